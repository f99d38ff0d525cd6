"""One entity: what it waits for, its children, text, comments, commits, decisions, links and history."""

from typing import NamedTuple

from pkd.code.governing import governing
from pkd.commits.links import latest_commits
from pkd.entities.expecting import as_it_stands
from pkd.entities.progress import progress_of
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION, SUPERSEDED, current_decisions
from pkd.kinds.names import WORK_ITEM
from pkd.model.comments import OWN_EVENTS
from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.criteria import criteria_in
from pkd.model.document import body_of
from pkd.model.errors import PkdError
from pkd.model.paths import APPLIES_TO
from pkd.model.seals import RESERVED_DETAILS
from pkd.model.values import Json, strings_in
from pkd.rules import graph
from pkd.rules.view import View
from pkd.web.cards import cards_by_id, cards_for
from pkd.web.events import tell
from pkd.web.forms import BODY, Form
from pkd.web.pickers import choices_of
from pkd.web.relations import BLOCKED_BY, CHILDREN, DECISIONS, PARENT_OF_IT, related_by_name
from pkd.web.visit import Visit
from pkd.work import standing

_CHILDREN = 50
_EVENTS = 20
_COMMENTS = 30
_SHORT_TEXT = 100
_PROSE_FIELDS = ("description", "body", "decision", "rationale", "context", "consequences")
_TYPED_FIELDS = ("due", "defer_until", APPLIES_TO)


class Passage(NamedTuple):
    """A text that is edited in place."""

    field: str
    text: str
    first_criterion: int | None = None


def entity(visit: Visit) -> Json:
    home, row = visit.view.row_anywhere(visit.query.pop("id", ""))
    contract, [card] = home.contract(row), cards_by_id(visit.view, [row.id])
    body, problem = _body(visit, home, row)
    chosen = [name for name in ("priority", "type") if choices_of(contract, name) and card.seen]
    typed = [name for name in _TYPED_FIELDS if card.seen and _offers(contract, card.spec, name)]
    shown_apart = ("state", contract.title_field, contract.owner_field, *chosen, *typed)
    links = () if home is not visit.view or row.kind == LOG_ENTRY else contract.references
    fields = {name: value for name, value in _fields(row, card.spec).items() if name not in (*shown_apart, *links)}
    long = {name: value for name, value in fields.items() if name in _PROSE_FIELDS or _is_long(value)}
    comments = visit.read("list_comments", id=row.id, limit=_COMMENTS, cursor=visit.query.get("cursor"))
    page = {
        "card": card,
        "contract": contract,
        "problem": problem,
        "steps": _steps(contract, row),
        "chosen": chosen,
        "typed": typed,
        "passages": [] if problem else _passages(long, body),
        "structures": {name: value for name, value in long.items() if not isinstance(value, str)},
        "facts": {name: value for name, value in fields.items() if name not in long},
        "comments": comments | {"result": comments["result"][::-1]},
    }
    return page | (_surroundings(visit, row) if home is visit.view else {"related": {}})


def preview(visit: Visit, form: Form) -> Json:
    """A draft as it would read; or beside the text as it is now, which may not be what the draft began from."""
    draft = form.fields.get("value", form.fields.get("description", ""))
    if form["shown"] != "changes":
        return {"draft": draft}
    item, name = form.items[0], form["field"]
    now = item.body if name == BODY else item.text_of(name) or ""
    return {"draft": draft, "now": now, "seen": as_it_stands(visit.view, item.id)}


def _surroundings(visit: Visit, row: Row) -> Json:
    view = visit.view
    related = related_by_name(view, row)
    children = sorted(
        (each.row for each in related.pop(CHILDREN, ()) if each.row), key=lambda child: (not child.open, child.born)
    )
    ancestors, own_blockers = graph.ancestors(view, row.id), related.pop(BLOCKED_BY, [])
    removals = {each.name: each.removal for each in own_blockers}
    blockers = graph.inherited_blockers(view, [row.id])[row.id] if row.open else []
    related["Was blocked by"] = [each for each in own_blockers if each.row not in blockers]
    history = visit.read("query_events", subject=row.id, limit=_EVENTS)
    is_log = row.kind == LOG_ENTRY
    decisions = {} if is_log else _decisions(view, row, ancestors)
    linked = {each.name: each.removal for each in related.get(DECISIONS, ())}
    related[DECISIONS] = [each for each in related.get(DECISIONS, ()) if each.name not in decisions]
    return {
        "ancestors": ancestors[::-1],
        "parents": related.pop(PARENT_OF_IT, []),
        "blockers": [(card, removals.get(card.row.id)) for card in cards_for(view, blockers)],
        "why_blocked": standing.why_blocked(view, [row])[row] if row.state == standing.BLOCKED else None,
        "children": cards_for(view, children[:_CHILDREN]),
        "progress": progress_of(view, row) if children else None,
        "child_count": len(children),
        "related": {name: group for name, group in related.items() if group},
        "decisions": [(decision, why, linked.get(decision.id)) for decision, why in decisions.values()],
        "commits": {} if is_log else latest_commits(view, row),
        "history": tell(visit, [each for each in history["result"] if each["event_type"] not in OWN_EVENTS]),
        "has_more_history": bool(history["next_cursor"]),
    }


def _decisions(view: View, row: Row, ancestors: list[Row]) -> dict[str, tuple[Row, str]]:
    """Those that are linked to it or to a parent, and those on its files; each with why it is there."""
    if row.kind == DECISION:
        return {}
    found: dict[str, tuple[Row, str]] = {}
    for ids, why in (([row.id], ""), ([each.id for each in ancestors], "through its parent")):
        for decision in current_decisions(view, standing.related_to(view, ids)):
            found.setdefault(decision.id, (decision, why))
    for bearing in governing(view, row):
        found.setdefault(bearing.row.id, (bearing.row, f"governs {bearing.targets[0]}"))
    return found


def _steps(contract: Contract, row: Row) -> list[str]:
    """The moves that get a button of their own. Giving work up is under Close, and superseding has its own."""
    if not (contract.lifecycle and row.open):
        return []
    apart = contract.lifecycle.given_up if row.kind == WORK_ITEM else [SUPERSEDED] if row.kind == DECISION else []
    return [state for state in contract.lifecycle.next_states(row.state) if state not in apart]


def _offers(contract: Contract, spec: Json, name: str) -> bool:
    return name in spec or (contract.kind, name) in ((WORK_ITEM, "due"), (DECISION, APPLIES_TO))


def _fields(row: Row, spec: Json) -> Json:
    if row.kind == LOG_ENTRY and isinstance(details := spec.get("details"), dict):
        spec = spec | {"details": {name: value for name, value in details.items() if name not in RESERVED_DETAILS}}
    return {name: value for name, value in spec.items() if value not in ([], {}, None)}


def _passages(long: Json, body: str) -> list[Passage]:
    """The body is left out where it only repeats a field. Criteria count through the description, then the body."""
    texts = {name: value for name, value in long.items() if isinstance(value, str)}
    passages = [Passage(name, text, 1 if name == "description" else None) for name, text in texts.items()]
    if body.strip() and body.strip() in map(str.strip, texts.values()):
        return passages
    described = len(criteria_in([texts.get("description", "")]))
    repeats = described and len(criteria_in([texts["description"], body])) == described
    return [*passages, Passage(BODY, body, 1 if repeats else described + 1)] if body.strip() or not texts else passages


def _body(visit: Visit, home: View, row: Row) -> tuple[str, Json | None]:
    """The text, or why it cannot be had: a damaged pack hides a cold entity's body, but not the rest."""
    if not row.location:
        return body_of(home.index.text(row)), None
    try:
        return body_of(visit.read("extract_archive_payload", entity_id=row.id)["text"]), None
    except PkdError as error:
        return "", error.as_json(to_a_person=True)


def _is_long(value: object) -> bool:
    """Whether a field needs the main column. Ids do not, however long."""
    texts = [text for text in strings_in(value) if " " in text or "\n" in text]
    is_nested = isinstance(value, dict) or (isinstance(value, list) and any(isinstance(each, dict) for each in value))
    return is_nested or sum(map(len, texts)) > _SHORT_TEXT or any("\n" in text for text in texts)
