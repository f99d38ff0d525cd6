"""Finishing work: ticking its criteria, and closing it."""

from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from pkd.entities.progress import criteria_of
from pkd.kinds.names import WORK_ITEM
from pkd.model.advice import Advice
from pkd.model.criteria import Criterion, ticked
from pkd.model.edges import BLOCKS, DUPLICATES, PARENT
from pkd.model.entity import Entity
from pkd.model.errors import GuardFailed, InvalidArgument, InvalidTransition
from pkd.model.lifecycle import DONE, is_giving_up
from pkd.model.values import Json, as_list, as_text, counted, present
from pkd.rules import graph
from pkd.rules.transaction import Transaction, guard
from pkd.tools.arguments import Ids, ReadBy
from pkd.tools.definition import Domain
from pkd.tools.writing import CLOSED_BY, for_each, named_once
from pkd.work.ready import is_free_again, ready_among

domain = Domain("workitem")

CLOSED_BY[WORK_ITEM] = Advice(
    "close_workitem closes it from any open state.", "`pkd close` closes it from any open state."
)

_ALL = "all"
_DUPLICATE = "duplicate"
_WORDS_FOR_DONE = (DONE, "complete", "completed", "finished", "fixed", "resolved", "closed")
_NAMED = 5
_NAMED_AS_READY = 3
_CRITERION_SHOWN = 60


def _numbers(value: Any) -> list[int] | str:
    """As in `[1, 3]`, `"1, 3"` or `"all"`."""
    words = [word for each in as_list(value) for word in as_text(each).lower().replace(",", " ").split()]
    if words in ([_ALL], ["true"]):
        return _ALL
    if not all(word.isascii() and word.isdigit() and len(word) < 10 for word in words):
        raise InvalidArgument(f"Criteria go by their numbers, not by {value!r:.80}.", 'Give [1, 3], or "all".')
    return list(map(int, words))


Numbers = Annotated[list[int] | Literal["all"], ReadBy(_numbers)]
# A project's own final states are resolutions too.
Resolution = Annotated[Literal["done", "cancelled", "duplicate"], ReadBy(as_text)]


@guard
def blockers_finished(tx: Transaction, before: Entity | None, after: Entity) -> None:
    if blockers := [row.id for row in graph.open_blockers(tx, after.id)]:
        problem = f"{after.id} cannot be {after.state} while it is blocked by {', '.join(blockers[:_NAMED])}."
        raise GuardFailed(problem, "Finish or cancel the blockers, or unlink them.", blockers=blockers)


@guard
def children_finished(tx: Transaction, before: Entity | None, after: Entity) -> None:
    if children := [row.id for row in graph.open_children(tx, [after.id])[after.id]]:
        have = counted(len(children), "open child", "open children")
        problem = f"{after.id} cannot be {after.state} while it has {have}: {', '.join(children[:_NAMED])}."
        raise GuardFailed(problem, "Finish or cancel them, or give them another parent.", children=children)


@domain.write(common=True)
def check_criteria(tx: Transaction, id: str, numbers: Numbers, done: bool = True) -> Json:
    """Tick an item's acceptance criteria, counted from 1."""
    if not numbers:
        raise InvalidArgument("numbers: it is empty.", 'Give [1, 3], or "all".', field="numbers")
    entity = tx.open(id)
    _tick(tx, entity, numbers, done=done)
    criteria = criteria_of(tx, tx.row(entity.id))
    unmet = [each for each in criteria if not each.done]
    return {"progress": {"done": len(criteria) - len(unmet), "total": len(criteria)}, "open": in_short(unmet)}


@domain.write(common=True, in_loop=True)
def close_workitem(
    tx: Transaction,
    id: Ids,
    resolution: Resolution | None = None,
    duplicate_of: str | None = None,
    note: str | None = None,
    criteria_met: Annotated[Numbers | None, "numbers to tick"] = None,
) -> Json:
    """Finish work (done by default) from any open state."""
    outcome = _outcome(resolution, duplicate_of)
    ids = named_once(tx, id, WORK_ITEM)
    original = tx.row(duplicate_of, WORK_ITEM).id if duplicate_of else None
    if original in ids:
        raise InvalidArgument("An item is no duplicate of itself.", "Name the one that stays.", field="duplicate_of")
    if len(ids) > 1 and criteria_met and criteria_met != _ALL:
        raise InvalidArgument("Numbers of criteria belong to one item.", 'Close one at a time, or give "all".')
    reply = for_each(
        tx, _in_closing_order(tx, ids), lambda each: _close(tx, tx.open(each), outcome, original, note, criteria_met)
    )
    waiting = [link.other for relation in (BLOCKS, PARENT) for link in tx.links(ids, relation, outgoing=True)]
    freed = [row for row in map(tx.find, dict.fromkeys(waiting)) if row and is_free_again(tx, row)]
    now_ready = [row.id for row in (*freed, *ready_among(tx, waiting))]
    return reply | present(now_ready=now_ready[:_NAMED_AS_READY] or None)


def in_short(criteria: list[Criterion]) -> list[Json]:
    """For a reply to someone who has the item's text."""
    return [each._asdict() | {"text": _shortened(each.text)} for each in criteria]


def _shortened(text: str) -> str:
    return text if len(text) <= _CRITERION_SHOWN else f"{text[: _CRITERION_SHOWN - 1]}…"


def _outcome(resolution: str | None, duplicate_of: str | None) -> str:
    outcome = (resolution or "").strip().lower() or (_DUPLICATE if duplicate_of else DONE)
    if outcome == _DUPLICATE and not duplicate_of:
        remedy = Advice("Name the item that stays in duplicate_of.", "Name the item that stays with --duplicate-of.")
        raise InvalidArgument("A duplicate needs its original.", remedy, field="duplicate_of")
    if duplicate_of and not is_giving_up(outcome):
        raise InvalidArgument(f"A duplicate is not {outcome}.", "Leave the resolution out.", field="resolution")
    return _DUPLICATE if duplicate_of else outcome


def _in_closing_order(tx: Transaction, ids: list[str]) -> list[str]:
    """Children before their parents, and blockers before what they block."""
    if len(ids) == 1:
        return ids
    sorter = TopologicalSorter[str](dict.fromkeys(ids, ()))
    for relation in (BLOCKS, PARENT):
        for link in tx.links(ids, relation, outgoing=False):
            if link.other in ids:
                sorter.add(link.own, link.other)
    with suppress(CycleError):  # then a guard says what waits for what
        return list(sorter.static_order())
    return ids


def _close(
    tx: Transaction, item: Entity, outcome: str, original: str | None, note: str | None, met: Numbers | None
) -> Json:
    goal = _final_state(item, outcome)
    reply = {"title": item.title, "from_state": item.state, "to_state": goal}
    originals = [tx.canonical(name) for name in map(as_text, as_list(item.spec.get(DUPLICATES)))]
    fields = {DUPLICATES: [*originals, original]} if original and original not in originals else {}
    if item.state == goal:  # as when a call is repeated
        tx.warnings.append(f"{item.id} was {goal} already.")
        tx.update(_tick(tx, item, met or [], done=True), fields, note=note)
        return reply
    *on_the_way, _ = _route(item, goal)
    event = item.contract.events.get(goal) or item.contract.event("transitioned")
    summary = f"{item.state} -> {goal}{f' (duplicate of {original})' if original else ''}: {item.caption}"
    with tx.event(event, summary, item.id, from_state=item.state, to_state=goal, duplicate_of=original):
        _tick(tx, item, met or [], done=True)
        _warn_of_what_is_left(tx, item, goal)
        for state in on_the_way:
            tx.transition(item, state)
        tx.transition(item, goal, note, fields)
    return reply


def _final_state(item: Entity, outcome: str) -> str:
    lifecycle = item.contract.lifecycle
    if lifecycle is None or not lifecycle.terminal:
        raise InvalidTransition(f"A {item.contract.name} has no final state.", "Name one in its state machine.")
    if (named := lifecycle.spelled(outcome)) in lifecycle.terminal:
        return named
    if outcome in _WORDS_FOR_DONE and lifecycle.done:
        return lifecycle.done
    if is_giving_up(outcome) and lifecycle.cancelled:
        return lifecycle.cancelled
    choices = sorted(lifecycle.terminal)
    problem = f"resolution: {outcome!r:.80} names no one final state."
    raise InvalidArgument(problem, f"Use one of: {', '.join(choices)}.", field="resolution", choices=choices)


def _route(item: Entity, goal: str) -> list[str]:
    lifecycle = item.contract.lifecycle
    assert lifecycle
    if route := lifecycle.route(item.state, goal):
        return route
    if item.state in lifecycle.terminal:
        remedy = Advice("Call reopen_entity first.", "Run `pkd reopen` first.")
        raise InvalidTransition(f"{item.id} is {item.state} already.", remedy, state=item.state)
    problem = f"No steps lead from {item.state!r} to {goal!r}."
    raise InvalidTransition(problem, "Choose another resolution.", state=item.state)


def _warn_of_what_is_left(tx: Transaction, item: Entity, goal: str) -> None:
    if is_giving_up(goal):
        if children := graph.open_children(tx, [item.id])[item.id]:
            left = counted(len(children), "open child, which is", "open children, which are")
            tx.warnings.append(f"{item.id} has {left} no longer ready work.")
    elif unmet := [each for each in criteria_of(tx, tx.row(item.id)) if not each.done]:
        named = "; ".join(f"{each.number}. {_shortened(each.text)}" for each in unmet[:_NAMED])
        rest = f"; and {', '.join(str(each.number) for each in unmet[_NAMED:])}" if unmet[_NAMED:] else ""
        left = counted(len(unmet), "criterion", "criteria")
        tx.warnings.append(f"{item.id} is closed with {left} unticked: {named}{rest}")


def _tick(tx: Transaction, entity: Entity, numbers: Numbers, *, done: bool) -> Entity:
    if not numbers:
        return entity
    count = len(criteria_of(tx, tx.row(entity.id)))
    chosen = range(1, count + 1) if isinstance(numbers, str) else numbers
    if unknown := [number for number in chosen if not 1 <= number <= count]:
        problem = f"{entity.id} has {counted(count, 'criterion', 'criteria')}, so there is no number {unknown[0]}."
        remedy = "Count from 1." if count else "A criterion is a line such as `- [ ] It builds` in its text."
        raise InvalidArgument(problem, remedy, field="numbers")
    described = entity.text_of("description") or ""
    description, body = ticked([described, entity.body], set(chosen), done=done)
    fields = {"description": description} if description != described else {}
    summary = f"{'Ticked' if done else 'Unticked'} {', '.join(map(str, chosen))}: {entity.caption}"
    if not fields and body == entity.body:
        return entity
    updated = [*fields, *(["body"] if body != entity.body else [])]
    with tx.event(entity.contract.event("updated"), summary, entity.id, updated=updated):
        return tx.update(entity, fields, body=body)
