"""The values that a filter may take. Each function gives them as the index spells them, or refuses with the near
ones. A value that some file holds is always taken, whatever the schemas say."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache

from pkd.index import vocabulary
from pkd.index.filters import held_values
from pkd.index.records import person_id
from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.errors import InvalidArgument
from pkd.model.ids import holds_token, is_part_of, person_name, short_id
from pkd.model.labels import labels_in
from pkd.model.values import as_list, did_you_mean
from pkd.rules.view import View

_CHOICES_SHOWN = 12
_PEOPLE_KEPT = 4096


def spelled(field: str, word: str, choices: Iterable[str]) -> list[str]:
    """The choices that are this word, whatever its letter case and whichever of `-`, `_` and space it has."""
    choices = list(dict.fromkeys(choices))
    if found := [choice for choice in choices if _plain(choice) == _plain(word)]:
        return found
    near = choices if len(choices) <= _CHOICES_SHOWN else get_close_matches(word[:100], choices, n=5, cutoff=0.5)
    problem = f"{field}: there is no {word!r:.80}.{did_you_mean(word, choices)}"
    raise InvalidArgument(problem, _use_one_of(near), field=field, choices=near)


def choices_for(contracts: Iterable[Contract], field: str) -> list[str]:
    """Empty where the field is free text."""
    schemas = [schema for contract in contracts if isinstance(schema := contract.fields.get(field), dict)]
    return [str(choice) for schema in schemas for choice in schema.get("enum") or as_list(schema.get("const"))]


def states(
    view: View, words: Sequence[str], contracts: Sequence[Contract], kinds: Sequence[str] | None
) -> tuple[list[str], bool]:
    """The states, and whether `open` asks for every one that is not final. `closed` stands for the final ones.
    Where the kind that was asked for has a state of such a name, that one is meant."""
    lifecycles = [contract.lifecycle for contract in contracts if contract.lifecycle]
    known = [*(state for lifecycle in lifecycles for state in lifecycle.steps), *choices_for(contracts, "state")]
    found: list[str] = []
    open_too = False
    for word in words:
        is_known = _plain(word) in map(_plain, known)
        is_group = bool(lifecycles) and not (is_known and kinds)
        if is_group and _plain(word) == "open":
            open_too = True
        elif is_group and _plain(word) == "closed":
            found += dict.fromkeys(state for lifecycle in lifecycles for state in sorted(lifecycle.terminal))
        else:
            found += spelled("state", word, known if is_known else [*known, *vocabulary.states(view.index, kinds)])
    return found, open_too


def field_values(view: View, field: str, words: Sequence[str], contracts: Sequence[Contract]) -> list[str]:
    """For `type` and `priority`. Where no schema lists the values, any may exist."""
    if not (choices := choices_for(contracts, field)):
        return list(words)
    held = {_plain(value): value for value in held_values(view.index, "type" if field == "type" else "urgency")}
    found = []
    for word in words:
        stored = [held[_plain(word)]] if _plain(word) in held else []
        found += spelled(field, word, [*choices, *stored])
    return found


def event_types(view: View, words: Sequence[str]) -> list[str]:
    known = [*choices_for([view.catalog.named(LOG_ENTRY)], "event_type"), *vocabulary.event_types(view.index)]
    return [event_type for word in words for event_type in spelled("event_type", word, known)]


def labels(view: View, texts: Sequence[str]) -> list[str]:
    """Any label can exist. Commas part them, unless a stored label has that very comma."""
    found = []
    for text in texts:
        if vocabulary.has_label(view.index, text):
            found.append(text)
        else:
            found += [key if value is True else f"{key}={value}" for key, value in labels_in(text)]
    return found


def people(view: View, field: str, names: Sequence[str]) -> list[str]:
    """Every way in which files name these people. One who is not recorded must own or have done something."""
    written = list(dict.fromkeys([*vocabulary.owners(view.index), *vocabulary.actors(view.index)]))
    found = []
    for name in names:
        if not (spellings := _spellings_of(view, name, written)):
            near = get_close_matches(name[:100], set(map(person_name, written)), n=5, cutoff=0.5)
            problem = f"{field}: nobody called {name!r:.80} is recorded, owns anything or has done anything."
            raise InvalidArgument(problem + did_you_mean(name, near), _use_one_of(near), field=field, choices=near)
        found += spellings
    return found


def _spellings_of(view: View, name: str, written: Sequence[str]) -> list[str]:
    shortened = [each for each in written if _is_short_for(name, each)]
    names = [each for person in shortened or [name] for each in view.person_names(person)]
    keys = set(map(_key, names))
    found = [each for each in written if _key(each) in keys]
    return found or ([view.person(name)] if view.find(view.person(name)) else [])


def _is_short_for(name: str, person: str) -> bool:
    """Only an id with a time and a token has short forms: `sam` is not short for ACTOR-sam-smith."""
    return short_id(person) != person and is_part_of(person_name(name), person) and holds_token(name, person)


@lru_cache(maxsize=_PEOPLE_KEPT)
def _key(person: str) -> str:
    """The same for `Claude Code` and ACTOR-claude-code."""
    return person_id(person_name(person))


def _plain(word: str) -> str:
    return word.strip().lower().replace("_", "-").replace(" ", "-")


def _use_one_of(choices: Sequence[str]) -> str:
    return f"Use one of: {', '.join(choices)}." if choices else "Leave that filter out."
