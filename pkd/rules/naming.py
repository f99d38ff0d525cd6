"""Which id a caller means by a part of one. A read may go by any of its words; a write needs its token."""

from collections.abc import Iterable

from pkd.model.errors import AmbiguousId, NotFound
from pkd.model.ids import holds_token, is_part_of

_MATCHES_NAMED = 5


class InexactId(NotFound):
    """A write, or a reference to be stored, named its target by words of an id, without the id's token."""

    remedy = "Give the id of the one that you mean, or its token."


def only_match(text: str, matches: Iterable[str], *, exact: bool) -> str | None:
    """The one of the ids that `text` fits; None if there are none. With `exact`, only those count whose token
    `text` includes. Raises AmbiguousId for several."""
    ids = sorted({each for each in matches if not exact or holds_token(text, each)})
    if len(ids) > 1:
        raise AmbiguousId(f"{text!r} fits several entities: {', '.join(ids[:_MATCHES_NAMED])}.", matches=ids)
    return ids[0] if ids else None


def id_among(text: str, ids: Iterable[str], *, exact: bool) -> str | None:
    """What `View.row` does, for ids that the index may not hold, such as those of deleted entities.
    None where `text` is part of none. Raises AmbiguousId, and with `exact`, InexactId."""
    text = text.strip()
    matches = [each for each in ids if is_part_of(text, each)]
    whole = next((each for each in matches if each.lower() == text.lower()), None)
    if found := whole or only_match(text, matches, exact=True):
        return found
    if exact and matches:
        raise guess_refused(text, matches)
    return only_match(text, matches, exact=False)


def guess_refused(text: str, matches: Iterable[str]) -> InexactId:
    ids = sorted(set(matches))
    problem = f"{text!r} is not an id or a token, and a write does not guess."
    return InexactId(f"{problem} It may mean {', '.join(ids[:_MATCHES_NAMED])}.", id=text, matches=ids)
