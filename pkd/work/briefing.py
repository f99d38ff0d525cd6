"""The briefing: what to know first, within a budget."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from pkd.code.context import gist_of
from pkd.code.governing import governing, standing_rules
from pkd.entities.comments import comments_on
from pkd.entities.progress import progress_of
from pkd.entities.reading import lost_pack, lost_text_note
from pkd.index import activity, comments
from pkd.index.comments import Comment
from pkd.index.filters import Filters, newest_first
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION, current_decisions, is_in_force
from pkd.kinds.gates import gates_of, outcome_of
from pkd.kinds.names import WORK_ITEM
from pkd.model.comments import is_comment
from pkd.model.document import body_of
from pkd.model.edges import BLOCKS, MENTIONS, PARENT
from pkd.model.times import span
from pkd.model.values import Json, as_list, as_text, printable
from pkd.rules import graph
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.gaps import gaps_in
from pkd.tools.prose import age, joined, named, person, shortened, with_names
from pkd.tools.sections import CHARACTERS_A_TOKEN, GATHERED, Section, characters_for, fitted, listing, passage
from pkd.work import other_trees, standing
from pkd.work.ready import ready_rows
from pkd.work.recent import change_lines, latest_events
from pkd.work.standing import BLOCKED, STALLED_AFTER

domain = Domain("workitem")

_FEW = 5  # lines of a list that matters less
_ALL_CLAIMS = "list_claims has all"
_LONGEST_FIELD = 240
_OLD_HANDOVER_LINES = 3  # all of one from months ago would crowd out what holds today
_LONGEST_COMMENT = 600
_LIKE_A_SECTION = re.compile("^## ", re.MULTILINE)
_TOLD_ELSEWHERE = ("state", "priority", "assignee", PARENT, BLOCKS, "blocked_by", "children")


@domain.read(common=True, in_loop=True)
def get_briefing(view: View, id: str | None = None, budget_tokens: int = 2000) -> Json:
    """What to know first about the project or, with an id, about one entity."""
    budget = characters_for(budget_tokens)
    view, row = view.row_anywhere(id) if id else (view, None)
    heading = joined("# ", _line(view, row, with_progress=True) if row else view.project.root.name)
    sections = list(_about(view, row) if row else _overview(view))
    text, omitted = fitted(heading, sections, budget)
    return {"id": row and row.id, "text": text, "tokens": -(-len(text) // CHARACTERS_A_TOKEN), "omitted": omitted}


def _about(view: View, row: Row) -> Iterator[Section]:
    parents, names = graph.ancestors(view, row.id), view.names([row.id])
    related = standing.related_to(view, [each.id for each in (row, *parents)])
    decisions = [each for each in current_decisions(view, [row, *related]) if each.id != row.id]
    in_force = [each for each in decisions if is_in_force(view, each)]
    risks = [each for each in related if each.contract == "Risk"]
    gates = gates_of(view, row.id)
    handover = next(iter(comments_on(view, row.id, 1, handovers=True)), None)
    children = sorted(view.linked(row.id, PARENT, outgoing=False), key=lambda child: (not child.open, child.born))

    if drift := view.drift.open.get(row.id):
        yield Section("Drift", [f"- {drift.change} outside the tools; see list_drift"])
    yield listing("On other branches", other_trees.versions_of(view, row))
    if row.state == BLOCKED:
        yield Section("Blocked", [standing.why_blocked(view, [row])[row]])
    yield passage("Text", _text(view, row), "get_entity has all")
    if handover:
        yield _handover(view, handover, says_on_what=False)
    yield _rows(view, "Open blockers", graph.inherited_blockers(view, [row.id])[row.id])
    yield _rows(view, "Decisions in force", in_force, "decision")
    yield _standing_rules(view, besides=[row, *in_force])
    yield listing("Decisions on its files", _governing_lines(view, row, besides=in_force), "get_code_context has all")
    yield _rows(view, "Proposed decisions", (each for each in decisions if each not in in_force))
    yield _from_abroad(view, "Decisions on other branches", other_trees.decisions_about(view, [row, *parents]))
    latest = (each for each in comments_on(view, row.id, _FEW + 2) if each != handover)
    yield listing("Latest comments", (_comment_line(view, each) for each in latest), "list_comments has all", _FEW)
    yield _rows(view, "Parents", parents)
    yield listing("Gates", (f"- {named(view, gate)}: {outcome_of(view, gate.id) or 'not evaluated'}" for gate in gates))
    open_risks = (each for each in risks if view.spec(each).get("risk_status") != "closed")
    yield _rows(view, "Risks", open_risks, "impact", "mitigation")
    yield _rows(view, "Children", children)
    yield _rows(view, "Blocks", view.linked(row.id, BLOCKS, outgoing=True))
    history = (event for event in latest_events(view, names) if not is_comment(event.event_type))
    yield listing("History", change_lines(view, history), most=2 * _FEW)
    own = {link.other for link in graph.all_links(view, row.id) if link.edge.relation not in (PARENT, BLOCKS, MENTIONS)}
    others = (each for each in related if each.id in own and each.kind != DECISION and each not in [*risks, *gates])
    yield _rows(view, "Related", others)


def _overview(view: View) -> Iterator[Section]:
    work = Filters(kinds=[WORK_ITEM])
    lifecycle = view.catalog.named(WORK_ITEM).lifecycle
    assert lifecycle
    going = [state for state in standing.started_states(view) if state != BLOCKED]
    blocked = activity.last_changed_first(view.index, replace(work, states=[BLOCKED]), GATHERED + 1)
    waiting = map(view.row, activity.waiting_ids(view.index, replace(work, states=[lifecycle.initial])))
    alerts = (drift for drift in view.drift.open.values() if drift.is_alert)

    yield listing("Open drift", (f"- {drift.key}: {drift.change} outside the tools" for drift in alerts))
    yield Section("Gaps", list(gaps_in(view, [WORK_ITEM], states=[]).values()))
    yield _standing_rules(view)
    yield _in_progress(view, activity.last_changed_first(view.index, replace(work, states=going), GATHERED + 1))
    yield listing("In progress on other branches", other_trees.claim_lines(view), _ALL_CLAIMS)
    yield listing("Blocked", _with_reasons(view, blocked))
    if handover := comments.latest_handover(view.index):
        yield _handover(view, handover, only_its_start=age(view, handover.timestamp) >= STALLED_AFTER)
    ready = (joined("- ", _line(view, row)) for row in ready_rows(view, None, None, _FEW + 1))
    yield listing("Ready", ready, "ready_work has all", _FEW)
    yield listing("Waiting for other work", _with_reasons(view, list(islice(waiting, _FEW + 1))), most=_FEW)
    yield listing("Finished, but not merged here", other_trees.claim_lines(view, finished=True), most=_FEW)
    yield from _recent_decisions(view)
    yield _from_abroad(view, "New on other branches", other_trees.newest_only_there(view, _FEW + 1), most=_FEW)
    yield listing("Recent changes", change_lines(view, latest_events(view)), most=2 * _FEW)


def _standing_rules(view: View, besides: Sequence[Row] = ()) -> Section:
    def line(rule: Row) -> str:
        gist = shortened(gist_of(view, rule), _LONGEST_COMMENT)
        return joined("- ", joined(named(view, rule), gist, between=": "))

    rules = [rule for rule in standing_rules(view) if rule not in besides]
    return listing("Standing rules", map(line, rules), most=len(rules))


def _governing_lines(view: View, row: Row, besides: Sequence[Row]) -> Iterator[str]:
    for found in governing(view, row):
        if found.row not in besides:
            why = shortened(printable(f"{found.targets[0]}: {found.why}"), _LONGEST_FIELD)
            yield joined("- ", _line(view, found.row, "decision"), " | ", why)


def _in_progress(view: View, rows: list[Row]) -> Section:
    idle = {row: age(view, activity.last_touched(view.index, row)) for row in rows}
    if len(rows) > 1 and (least := min(idle.values())) >= STALLED_AFTER:
        warning = f"All of these are stale: none was touched for {span(least)}. Check before you rely on them."
        return listing("In progress", [warning, *_with_reasons(view, rows[: _FEW + 1])], _ALL_CLAIMS, _FEW + 1)
    marks = [f"stale: untouched for {span(idle[row])}" if idle[row] >= STALLED_AFTER else "" for row in rows]
    lines = (joined(line, mark, between=" | ") for line, mark in zip(_with_reasons(view, rows), marks, strict=True))
    return listing("In progress", lines, _ALL_CLAIMS)


def _recent_decisions(view: View) -> Iterator[Section]:
    lifecycle = view.catalog.named(DECISION).lifecycle
    if not lifecycle:
        return
    in_force = [state for state in lifecycle.steps if state != lifecycle.initial and state not in lifecycle.terminal]
    for title, states, fields in (
        ("Latest decisions in force", in_force, ["decision"]),
        ("Proposed decisions", [lifecycle.initial], []),
    ):
        found = newest_first(view.index, Filters(kinds=[DECISION], states=states), limit=_FEW + 1)
        yield listing(title, (joined("- ", _line(view, row, *fields)) for row in found), most=_FEW)


def _text(view: View, row: Row) -> str:
    """Its long fields, its short ones, and its body."""
    if pack := lost_pack(view, row):
        return lost_text_note(pack)
    body, skipped = body_of(view.index.text(row)), (view.contract(row).title_field, *_TOLD_ELSEWHERE)
    fields = [
        f"{name}: {_field(view, value)}"
        for name, value in view.spec(row).items()
        if name not in skipped and value not in (body.strip(), [], {})
    ]
    text = "\n".join([*sorted(fields, key=lambda field: len(field) < 60), body])
    return _LIKE_A_SECTION.sub("### ", text)


def _field(view: View, value: object) -> str:
    """Prose stays as it was written; a reference is named."""
    texts = map(as_text, as_list(value))
    return ", ".join(text if " " in text else with_names(view, text) for text in texts)


def _handover(view: View, handover: Comment, *, says_on_what: bool = True, only_its_start: bool = False) -> Section:
    subject = view.find(handover.subject) if says_on_what and handover.subject else None
    on = f", on {named(view, subject)}" if subject else ""
    lead = f"By {_speaker(view, handover)}, {span(age(view, handover.timestamp))} ago{on}:"
    quoted = [f"> {line}" for line in handover.text.split("\n") if line.strip()]
    most = _OLD_HANDOVER_LINES if only_its_start else len(quoted)
    return listing("Latest handover", [lead, *quoted], f"get_entity has all of {handover.id}", 1 + most)


def _rows(view: View, title: str, rows: Iterable[Row], *fields: str) -> Section:
    return listing(title, (joined("- ", _line(view, row, *fields)) for row in rows))


def _line(view: View, row: Row, *fields: str, with_progress: bool = False) -> str:
    spec = view.spec(row)
    progress = progress_of(view, row) if with_progress else None
    marks = [
        row.state or row.contract,
        as_text(spec.get("priority") or ""),
        person(row.owner) if row.owner and row.open and not standing.is_released(view, row) else "",
        f"{progress['done']}/{progress['total']} done" if progress else "",
        "cold" if row.location else "",
    ]
    telling = [name for name in fields if spec.get(name) not in (None, row.title)]
    details = [joined(f" | {name}: ", shortened(spec[name], _LONGEST_FIELD)) for name in telling]
    return joined(named(view, row), " [", shortened(joined(*marks, between=", "), _LONGEST_FIELD), "]", *details)


def _with_reasons(view: View, rows: list[Row]) -> list[str]:
    """A line for each, which says why it is blocked, if it is."""
    reasons = standing.why_blocked(view, rows)
    return [joined("- ", joined(_line(view, row), reasons[row], between=" | ")) for row in rows]


def _from_abroad(view: View, title: str, rows: Iterable[Row], most: int = GATHERED) -> Section:
    """`rows` are of `view.abroad`."""
    abroad, tree_of = view.abroad or view, view.elsewhere.tree_of
    lines = (joined("- ", _line(abroad, row, "decision"), f" | {tree_of(row.id)}") for row in rows)
    return listing(title, lines, most=most)


def _comment_line(view: View, comment: Comment) -> str:
    said = shortened(comment.text, _LONGEST_COMMENT)
    return joined(f"- {comment.timestamp[:16]} {_speaker(view, comment)}: ", said)


def _speaker(view: View, comment: Comment) -> str:
    tree = view.elsewhere.said_in.get(comment.id)
    return f"{person(comment.actor)} {tree}" if tree else person(comment.actor)
