"""The briefing: what to know first, within a budget."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from pkd.index.filters import Event, EventFilters, Filters, events, newest_first
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION
from pkd.kinds.gates import gates_of, outcome_of
from pkd.kinds.names import WORK_ITEM
from pkd.model.edges import BLOCKS, MENTIONS, PARENT, SUPERSEDES
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json, as_text, counted
from pkd.rules import graph
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.work.ready import ready_rows

domain = Domain("workitem")

_CHARACTERS_A_TOKEN = 4
_LEAST_TOKENS = 50
_GATHERED = 15  # lines of one section, at most
_FIRST_ROUND = 3  # lines that every section gets before any gets more
_SHORT_LINE = 700  # a longer one waits until every section has had its first lines
_NOTE_ROOM = 120


@dataclass
class _Section:
    title: str
    lines: list[str]
    has_more: bool = False
    shown: int = 0


@domain.read(common=True)
def get_briefing(view: View, id: str | None = None, budget_tokens: int = 2000) -> Json:
    """What to know first. For an entity: its text, blockers, decisions in force, risks, gates and history.
    Without an id: work in progress, what is ready, and what changed."""
    if budget_tokens < _LEAST_TOKENS:
        raise InvalidArgument(f"budget_tokens must be at least {_LEAST_TOKENS}.", field="budget_tokens")
    row = view.row(id) if id else None
    heading = f"# {_line(view, row)}" if row else f"# {view.project.root.name}"
    sections = [section for section in (_about(view, row) if row else _overview(view)) if section.lines]
    text, omitted = _fitted(heading, sections, budget_tokens * _CHARACTERS_A_TOKEN)
    return {"id": row and row.id, "text": text, "tokens": -(-len(text) // _CHARACTERS_A_TOKEN), "omitted": omitted}


def _about(view: View, row: Row) -> Iterator[_Section]:
    def rows(title: str, found: Iterable[Row], *fields: str) -> _Section:
        return _section(title, (f"- {_line(view, each, *fields)}" for each in found))

    entity, parents = view.load(row), graph.ancestors(view, row.id)
    links = [link for each in (row, *parents) for link in graph.all_links(view, each.id)]
    related = [other for name in dict.fromkeys(link.other for link in links) if (other := view.find(name))]
    own = {link.other for link in links if link.own == row.id and link.edge.relation not in (PARENT, BLOCKS, MENTIONS)}
    risks = [each for each in related if each.contract == "Risk"]
    gates = gates_of(view, row.id)

    skipped = {entity.contract.title_field, "state", "priority", PARENT, BLOCKS, "blocked_by", "children"}
    fields = [
        f"{name}: {value}"
        for name, value in entity.spec.items()
        if name not in skipped and value != entity.body.strip()
    ]
    prose = [*sorted(fields, key=lambda field: len(field) < 60), *([] if row.location else [entity.body])]
    if drift := view.drift.open.get(row.id):
        yield _Section("Drift", [f"- {drift.change} outside the tools; see list_drift"])
    yield _Section("Text", [line for line in "\n".join(prose).split("\n") if line.strip()])
    yield rows("Open blockers", graph.inherited_blockers(view, [row.id])[row.id])
    yield rows(
        "Decisions in force",
        _in_force(view, [each for each in (row, *related) if each.kind == DECISION], row),
        "decision",
    )
    yield rows("Parents", parents)
    yield _section(
        "Gates", (f"- {gate.id} {gate.title}: {outcome_of(view, gate.id) or 'not evaluated'}" for gate in gates)
    )
    yield rows(
        "Risks", (each for each in risks if view.spec(each).get("risk_status") != "closed"), "impact", "mitigation"
    )
    yield rows("Children", sorted(view.linked(row.id, PARENT, outgoing=False), key=lambda child: not child.open))
    yield rows("Blocks", view.linked(row.id, BLOCKS, outgoing=True))
    yield _section("History", map(_event_line, view.history(row.id, _GATHERED + 1)))
    yield rows(
        "Related",
        (each for each in related if each.id in own and each.kind != DECISION and each not in [*risks, *gates]),
    )


def _overview(view: View) -> Iterator[_Section]:
    def newest(title: str, kind: str, states: Sequence[str], *fields: str) -> _Section:
        found = newest_first(view.index, Filters(kinds=[kind], states=states), limit=_GATHERED + 1)
        return _section(title, (f"- {_line(view, row, *fields)}" for row in found))

    lifecycle = view.catalog.named(WORK_ITEM).lifecycle
    assert lifecycle
    started = [state for state in lifecycle.steps if state != lifecycle.initial and state not in lifecycle.terminal]
    alerts = (drift for drift in view.drift.open.values() if drift.is_alert)
    yield _section("Open drift", (f"- {drift.key}: {drift.change} outside the tools" for drift in alerts))
    yield newest("In progress", WORK_ITEM, started, "assignee")
    yield _section("Ready", (f"- {_line(view, row)}" for row in ready_rows(view, None, None, _GATHERED + 1)))
    yield newest("Recent decisions", DECISION, ["accepted", "proposed"], "decision")
    yield _section("Recent changes", map(_event_line, events(view.index, EventFilters(), _GATHERED + 1)))


def _in_force(view: View, decisions: list[Row], besides: Row) -> list[Row]:
    """Each decision, or whatever has come to replace it."""
    line = [
        [each, *(view.find(step.id) for step in graph.traverse(view, each.id, SUPERSEDES, "in", 100))]
        for each in decisions
    ]
    current = {row.id: row for rows in line for row in rows if row and row.open and row.id != besides.id}
    return sorted(current.values(), key=lambda row: row.state != "accepted")


def _section(title: str, lines: Iterable[str]) -> _Section:
    gathered = list(islice(lines, _GATHERED + 1))
    return _Section(title, gathered[:_GATHERED], len(gathered) > _GATHERED)


def _line(view: View, row: Row, *fields: str) -> str:
    spec = view.spec(row)
    marks = ", ".join(filter(None, [row.state, as_text(spec.get("priority") or ""), "cold" if row.location else None]))
    details = "".join(f" | {name}: {_short(spec[name], 240)}" for name in fields if name in spec)
    return f"{_short(row.title or row.kind, 200)} [{marks or row.contract}] {row.id}{details}"


def _event_line(event: Event) -> str:
    return f"- {event.timestamp[:16]} {_short(event.actor, 40)}: {_short(event.summary or event.event_type, 160)}"


def _short(value: object, length: int) -> str:
    text = " ".join(str(value)[: 2 * length].split())
    return text if len(text) <= length else text[: length - 1] + "…"


def _fitted(heading: str, sections: list[_Section], budget: int) -> tuple[str, dict[str, int]]:
    """Every section gets its first lines before any gets the rest, so a long text cannot hide a blocker."""
    heading = heading[: budget // 2]
    room = budget - len(heading) - min(_NOTE_ROOM, budget // 3)
    for most in (1, _FIRST_ROUND, None):
        for section in sections:
            for line in section.lines[section.shown : most]:
                cost = len(line) + 1 + (0 if section.shown else len(section.title) + 5)
                if cost > (min(room, _SHORT_LINE) if most else room):
                    if not most and (kept := len(line) - (cost - room) - 1) > _NOTE_ROOM:
                        section.lines[section.shown : section.shown + 1] = [line[:kept] + "…", line[kept:]]
                        section.shown, room = section.shown + 1, 0
                    break
                room -= cost
                section.shown += 1
    parts = [heading, *(f"## {each.title}\n" + "\n".join(each.lines[: each.shown]) for each in sections if each.shown)]
    omitted = {each.title: left for each in sections if (left := len(each.lines) + each.has_more - each.shown)}
    cut = [
        f"{each.title} ({'more' if each.has_more else counted(omitted[each.title], 'line')})"
        for each in sections
        if each.title in omitted
    ]
    text = "\n\n".join(parts + ([f"Left out: {', '.join(cut)}."] if cut else []))
    return text if len(text) <= budget else text[: budget - 1] + "…", omitted
