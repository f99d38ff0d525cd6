"""What the page can do. An action turns a form into one call of the tools that agents use, and words its outcome.

The call begins with what the person saw of each entity, so that the write itself refuses if that no longer holds.
"""

from collections.abc import Callable
from typing import NamedTuple

from pkd.kinds.names import WORK_ITEM
from pkd.model.criteria import with_more_criteria
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument
from pkd.model.labels import labels_in
from pkd.model.paths import APPLIES_TO
from pkd.model.values import Json, as_list, as_text, between_commas, counted, present
from pkd.web.forms import BODY, Form
from pkd.web.replies import Outcome
from pkd.web.wording import spoken


class Plan(NamedTuple):
    tool: str
    arguments: Json
    outcome: Callable[[Json], Outcome]  # given the tool's reply


Action = Callable[[Form], Plan]

ACTIONS: dict[str, Action] = {}


def action(function: Action) -> Action:
    ACTIONS[function.__name__] = function
    return function


@action
def create(form: Form) -> Plan:
    def outcome(reply: Json) -> Outcome:
        similar = [row["id"] for row in reply["similar"]]
        return Outcome(f"Created {reply['id']}.", links={"Open": [reply["id"]], "Similar": similar})

    given = form.filled("description", "type", "priority", "assignee", "parent", "labels", "acceptance_criteria")
    if "labels" in given:
        given["labels"] = given["labels"].replace(": ", "=")
    return Plan("create_workitem", given | {"title": form["title"]}, outcome)


@action
def decide(form: Form) -> Plan:
    given = form.filled("rationale", "state") | {"title": form["title"], "decision": form["decision"]}
    steps = [_step("record_decision", **given, applies_to=between_commas(form.fields.get("applies_to")) or None)]
    old = form.ids[0] if form.seen else None
    steps += [_step("supersede_decision", old_id=old, new_id=f"${len(form.seen)}")] if old else []

    def outcome(reply: Json) -> Outcome:
        new = reply["results"][len(form.seen)]["id"]
        return Outcome(f"Superseded {old} with {new}." if old else f"Recorded {new}.", links={"Open": [new]})

    return Plan("apply_batch", _as_seen(form, steps), outcome)


@action
def edit(form: Form) -> Plan:
    name, text = form["field"], form["value"]
    steps = [_step("update_entity", id=item.id, **_change(item, name, text)) for item in form.items]
    what = "text" if name in (BODY, "description") else spoken(name).lower()
    if not text.strip():
        return _batch(form, steps, f"Cleared the {what} of {form.named}.")
    contract = form.items[0].contract
    if name == contract.owner_field:
        return _batch(form, steps, f"Assigned {form.named} to {form.view.person(text)}.")
    if "enum" in contract.fields.get(name, {}):
        return _batch(form, steps, f"Set the {what} of {form.named} to {spoken(text).lower()}.")
    return _batch(form, steps, f"Changed the {what} of {form.named}.")


@action
def label(form: Form) -> Plan:
    is_added = "add" in form.fields
    text = form["add" if is_added else "remove"]
    key, equals, value = text.partition("=")
    steps = []
    for item in form.items:
        held = item.labels.get(key)
        if isinstance(held, list) and equals:
            kept = [each for each in held if as_text(each) != value]
            labels: Json = {key: [*kept, value] if is_added else kept or None}
        elif is_added:
            labels = {key: value} if key and equals else dict(labels_in(text))
        else:
            labels = {key: None}
        steps.append(_step("update_entity", id=item.id, labels=labels))
    words = text.replace("=", ": ", 1)
    return _batch(form, steps, f"Labelled {form.named} {words}." if is_added else f"Took {words} off {form.named}.")


@action
def link(form: Form) -> Plan:
    relation, other = form["relation"], form["value"]
    reference = form.items[0].contract.references.get(relation)
    if reference and reference.person:  # who need not be recorded
        steps = [
            _step("update_entity", id=item.id, set={relation: _with_person(item, relation, other)})
            for item in form.items
        ]
    else:
        steps = [_step("link_entities", from_id=each, to_id=other, relation=relation) for each in form.ids]
    return _batch(form, steps, f"Linked {form.named}: {spoken(relation).lower()} {other}.")


@action
def unlink(form: Form) -> Plan:
    ends = {name: form[name] for name in ("from_id", "to_id", "relation")}
    return _batch(form, [_step("unlink_entities", **ends)], f"Unlinked {ends['from_id']} from {ends['to_id']}.")


@action
def tick(form: Form) -> Plan:
    done = "tick" in form.fields
    number = form["tick" if done else "untick"]
    step = _step("check_criteria", id=form.ids[0], numbers=number, done=done)
    return _batch(form, [step], f"{'Ticked' if done else 'Unticked'} criterion {number} of {form.named}.")


@action
def criterion(form: Form) -> Plan:
    if not form["value"].strip():
        raise InvalidArgument("The criterion is blank.", "Say what must hold.")
    item = form.items[0]
    step = _step("update_entity", id=item.id, body=with_more_criteria(item.body, [form["value"]]))
    return _batch(form, [step], f"Added a criterion to {item.id}.")


@action
def comment(form: Form) -> Plan:
    """It holds whatever has become of the entity, so it expects nothing."""
    arguments = {"id": form.ids[0], "text": form["value"], "handover": "handover" in form.fields}
    return Plan("add_comment", arguments, lambda reply: Outcome(f"Commented on {reply['id']}."))


@action
def move(form: Form) -> Plan:
    goal, steps, closing = form["value"], [], []
    for item in (each for each in form.items if each.state != goal):
        lifecycle = item.contract.lifecycle
        if lifecycle and item.state in lifecycle.terminal and goal == lifecycle.initial:
            steps.append(_step("reopen_entity", id=item.id))
        elif item.kind == WORK_ITEM and item.contract.is_finished(goal):
            closing.append(item.id)
        else:
            steps.append(_step("transition_entity", id=item.id, to_state=goal))
    steps += [_step("close_workitem", id=closing, resolution=goal)] if closing else []
    return _batch(form, steps, f"Moved {form.named} to {spoken(goal).lower()}.")


@action
def take(form: Form) -> Plan:
    steps = [_step("claim_workitem", id=each, take_over=True) for each in form.ids]
    return _batch(form, steps, f"Took on {form.named}.")


@action
def close(form: Form) -> Plan:
    original, resolution = form.fields.get("value"), form.fields.get("resolution")
    step = _step("close_workitem", id=form.ids, resolution=resolution, duplicate_of=original, **form.filled("note"))
    how = f"a duplicate of {original}" if original else spoken(resolution or "done").lower()
    return _batch(form, [step], f"Closed {form.named} as {how}.")


@action
def reopen(form: Form) -> Plan:
    return _batch(form, [_step("reopen_entity", id=form.ids)], f"Reopened {form.named}.")


@action
def delete(form: Form) -> Plan:
    return _batch(form, [_step("delete_entity", id=form.ids)], Outcome(f"Deleted {form.named}.", gone=form.ids))


@action
def supersede(form: Form) -> Plan:
    old, new = form.ids[0], form["value"]
    return _batch(form, [_step("supersede_decision", old_id=old, new_id=new)], f"Superseded {old} with {new}.")


@action
def restore(form: Form) -> Plan:
    steps = [_step("restore_archived", entity_id=each) for each in form.ids]
    return _batch(form, steps, Outcome(f"Restored {form.named} from the archive.", undo=None))


@action
def undo(form: Form) -> Plan:
    def outcome(reply: Json) -> Outcome:
        left = [f"{_field_of(row)} stays. {row['reason']}" for row in reply["left"]]
        if not (undone := reply["undone"]):
            return Outcome("Nothing could be undone.", left, undo=None, is_whole=False)
        more = reply.get("undone_count", len(undone)) - 1
        named = f"“{undone[0].get('title') or undone[0]['id']}”{f' and {more:,} more' if more else ''}"
        gone = [row["id"] for row in undone if row["change"] == "deleted"]
        is_redo = form.fields.get("word") == "Redo"
        message = f"{'Redid' if is_redo else 'Undid'} the change to {named}."
        return Outcome(message, left, undo="Undo" if is_redo else "Redo", gone=gone, is_whole=not left)

    return Plan("undo_events", {"event_id": form["event"]}, outcome)


@action
def resolve(form: Form) -> Plan:
    """Drift. Here `seen` has the ids and revisions that list_drift gave."""
    way = form["way"]
    did = "Accepted" if way == "accept" else "Reverted"

    def of_one(reply: Json) -> Outcome:
        kept = [f"What was there is kept in {reply['displaced']}"] if reply.get("displaced") else []
        return Outcome(f"{did} the hand edit to {form.seen[0]['id']}.", kept, undo=None)

    def of_many(reply: Json) -> Outcome:
        left = [f"Left {row['id']}. {row['reason']}" for row in reply["left"]]
        message = f"{did} {counted(len(reply['resolved']), 'hand edit')}{f', and left {len(left):,}' if left else ''}."
        return Outcome(message, left, undo=None, is_whole=not left)

    if len(form.seen) == 1:
        forcing = form.filled("reason") | {"force": "reason" in form.fields}
        arguments = {"id": form.seen[0]["id"], "expected_revision": form.seen[0]["revision"], "action": way}
        return Plan("resolve_drift", arguments | forcing, of_one)
    revisions = {each["id"]: each["revision"] for each in form.seen}
    return Plan("resolve_drifts", {"revisions": revisions, "action": way}, of_many)


@action
def pack(form: Form) -> Plan:
    advice = ["Commit the result with all of context/."] if form.view.project.git else []

    def outcome(reply: Json) -> Outcome:
        message = f"Packed {counted(reply['removed'], 'item')} into {counted(len(reply['archives']), 'pack')}."
        return Outcome(message, advice, undo=None)

    return Plan("create_archive", {"dry_run": False, "expected_count": form["count"]}, outcome)


def _step(tool: str, /, **arguments: object) -> Json:
    return {"tool": tool, "arguments": present(arguments)}


def _as_seen(form: Form, steps: list[Json]) -> Json:
    """The arguments of apply_batch."""
    return {"operations": [*(_step("expect_unchanged", **each) for each in form.seen), *steps]}


def _batch(form: Form, steps: list[Json], outcome: str | Outcome) -> Plan:
    told = Outcome(outcome) if isinstance(outcome, str) else outcome
    return Plan("apply_batch", _as_seen(form, steps), lambda reply: told)


def _change(item: Entity, name: str, text: str) -> Json:
    """The arguments of update_entity. A body that repeats the field, as processkit writes some, follows it."""
    if name == BODY:
        return {"body": text}
    is_repeated = bool(item.body.strip()) and item.body.strip() == (item.text_of(name) or "").strip()
    body = {"body": text} if is_repeated else {}
    if not text.strip():
        return {"unset": [name]} | body
    value = [line.strip() for line in text.splitlines() if line.strip()] if name == APPLIES_TO else text
    return {"set": {name: value}} | body


def _with_person(item: Entity, name: str, person: str) -> str | list[str]:
    if item.contract.fields.get(name, {}).get("type") == "string":
        return person
    return list(dict.fromkeys([*as_list(item.spec.get(name)), person]))


def _field_of(row: Json) -> str:
    return f"The {spoken(row['field']).lower()} of {row['id']}" if "field" in row else str(row.get("id", "A part"))
