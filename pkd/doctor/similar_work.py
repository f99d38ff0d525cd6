"""Doctor's list of open work that may have been filed twice. That is a guess, so it is no finding."""

from collections.abc import Iterator

from pkd.index.filters import Filters, newest_first
from pkd.kinds.names import WORK_ITEM
from pkd.model.values import Json
from pkd.rules.view import View
from pkd.search.duplicates import open_duplicates

CHECK = "similar"

_NEWEST = 1000


def likely_duplicates(view: View) -> list[Json]:
    return list(_with_an_older_twin(view))


def _with_an_older_twin(view: View) -> Iterator[Json]:
    """Of the newest open items. A link between two shows that someone has seen both."""
    for row in list(newest_first(view.index, Filters(kinds=[WORK_ITEM], open_too=True), limit=_NEWEST)):
        for other in open_duplicates(view, WORK_ITEM, row.title or "", [row.id]):
            if (other.born, other.id) < (row.born, row.id) and not _are_linked(view, row.id, other.id):
                yield {"id": row.id, "title": row.title, "like": other.id}
                break


def _are_linked(view: View, one: str, other: str) -> bool:
    return any({link.own, link.other} == {one, other} for link in view.links([one, other], outgoing=True))
