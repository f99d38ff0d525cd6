"""Which of the project's states, types and priorities each of a source's words becomes."""

from collections import Counter
from typing import NamedTuple

from pkd.exchange.formats.drafts import Term
from pkd.exchange.formats.terms import DEFERRED, IN_PROGRESS, plain
from pkd.kinds.names import WORK_ITEM
from pkd.model.contract import Contract
from pkd.model.errors import InvalidArgument
from pkd.model.lifecycle import CANCELLED, DONE, Lifecycle
from pkd.model.values import Json, did_you_mean

STATUS = "status"
FIELDS = (STATUS, "type", "priority")

Overrides = dict[tuple[str, str], str]  # by the field and the source's word, as `plain` spells it

_NEAREST = {"milestone": "epic", "feature": "story", "docs": "chore", "critical": "high"}
_EXAMPLE = "Write it as status:Parked=blocked; the field is status, type or priority."


class _Choice(NamedTuple):
    field: str
    kind: str
    word: str
    value: str | None
    how: str  # known, guessed or chosen


def overrides_in(texts: list[str]) -> Overrides:
    overrides = {}
    for text in texts:
        field, _, rest = text.partition(":")
        word, _, value = rest.rpartition("=")
        field = STATUS if plain(field) == "state" else plain(field)
        if field not in FIELDS or not word.strip() or not value.strip():
            raise InvalidArgument(f"map: {text!r:.80} is no mapping.", _EXAMPLE, field="map")
        overrides[field, plain(word)] = value.strip()
    return overrides


class Mapping:
    """Counts each use, for the summary."""

    def __init__(self, overrides: Overrides) -> None:
        self._overrides = overrides
        self._choices: dict[tuple[Contract, str, Term], _Choice] = {}
        self._uses: Counter[_Choice] = Counter()

    def value(self, contract: Contract, field: str, term: Term) -> str | None:
        """Raises InvalidArgument for an override that the kind does not allow."""
        if (key := (contract, field, term)) not in self._choices:
            self._choices[key] = self._chosen(*key)
        self._uses[choice := self._choices[key]] += 1
        return choice.value

    def rows(self) -> list[Json]:
        uses = sorted(
            self._uses.items(), key=lambda use: (FIELDS.index(use[0].field), use[0].kind != WORK_ITEM, -use[1])
        )
        return [
            {
                "field": each.field,
                "kind": each.kind,
                "from": each.word,
                "to": each.value,
                "how": each.how,
                "count": count,
            }
            for each, count in uses
        ]

    def refuse_unused(self, overrides: Overrides) -> None:
        """A mistyped word would leave the real one mapped as if nothing had been said."""
        for field, word in overrides:
            words = [each.word for each in self._uses if each.field == field]
            if word not in map(plain, words):
                problem = f"map: the source has no {field} {word!r:.80}.{did_you_mean(word, words)}"
                raise InvalidArgument(problem, f"It has: {', '.join(dict.fromkeys(words)) or 'none'}.", field="map")

    def _chosen(self, contract: Contract, field: str, term: Term) -> _Choice:
        allowed = _allowed(contract, field)
        if wanted := self._overrides.get((field, plain(term.word))):
            value = next((each for each in allowed or [wanted] if plain(each) == plain(wanted)), None)
            if value is None:
                problem = f"map: {wanted!r:.80} is no {field} of a {contract.name}.{did_you_mean(wanted, allowed)}"
                raise InvalidArgument(problem, f"Use one of: {', '.join(allowed)}.", field="map", choices=allowed)
            return _Choice(field, contract.name, term.word, value, "chosen")
        value, how = term.meaning, "guessed" if term.is_guess else "known"
        if allowed and value not in allowed and field == STATUS and contract.lifecycle:
            value = nearest_state(contract.lifecycle, value or "")
        elif allowed and value not in allowed:
            nearest = (_NEAREST.get(value or ""), contract.fields[field].get("default"))
            value, how = next((each for each in nearest if each in allowed), None), "guessed"
        return _Choice(field, contract.name, term.word, value, how)


def nearest_state(lifecycle: Lifecycle, state: str) -> str:
    """For a built-in state, in a project that may have a state machine of its own."""
    if lifecycle.spelled(state) in lifecycle.steps:
        return lifecycle.spelled(state)
    if state in (DONE, "completed"):
        return lifecycle.done or min(lifecycle.terminal, default=lifecycle.initial)
    if state in (CANCELLED, "rejected", "superseded"):
        return lifecycle.cancelled or min(lifecycle.terminal, default=lifecycle.initial)
    onward = [each for each in lifecycle.steps[lifecycle.initial] if each not in lifecycle.terminal]
    if state in (IN_PROGRESS, "review", "accepted", "active") and onward:
        return lifecycle.spelled(IN_PROGRESS) if lifecycle.spelled(IN_PROGRESS) in lifecycle.steps else onward[0]
    return DEFERRED if state == "blocked" else lifecycle.initial


def _allowed(contract: Contract, field: str) -> list[str]:
    """Empty where anything is."""
    if field == STATUS:
        states = list(contract.lifecycle.steps) if contract.lifecycle else []
        return list(dict.fromkeys([*states, DEFERRED])) if states and contract.kind == WORK_ITEM else states
    schema = contract.fields.get(field)
    return list(map(str, schema.get("enum", []))) if isinstance(schema, dict) else []
