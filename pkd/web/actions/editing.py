"""Making entities, and changing their fields, texts and links."""

from pkd.model.criteria import with_more_criteria
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument
from pkd.model.labels import labels_in
from pkd.model.paths import APPLIES_TO
from pkd.model.values import Json, as_list, as_text, between_commas
from pkd.web.actions.plans import Plan, action, as_seen, batch, operation
from pkd.web.forms import BODY, Form
from pkd.web.replies import Outcome
from pkd.web.wording import spoken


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
    steps = [operation("record_decision", **given, applies_to=between_commas(form.fields.get("applies_to")) or None)]
    old = form.ids[0] if form.seen else None
    steps += [operation("supersede_decision", old_id=old, new_id=f"${len(form.seen)}")] if old else []

    def outcome(reply: Json) -> Outcome:
        new = reply["results"][len(form.seen)]["id"]
        return Outcome(f"Superseded {old} with {new}." if old else f"Recorded {new}.", links={"Open": [new]})

    return Plan("apply_batch", as_seen(form, steps), outcome)


@action
def edit(form: Form) -> Plan:
    name, text = form["field"], form["value"]
    steps = [operation("update_entity", id=item.id, **_change(item, name, text)) for item in form.items]
    what = "text" if name in (BODY, "description") else spoken(name).lower()
    if not text.strip():
        return batch(form, steps, f"Cleared the {what} of {form.named}.")
    contract = form.items[0].contract
    if name == contract.owner_field:
        return batch(form, steps, f"Assigned {form.named} to {form.view.person(text)}.")
    if "enum" in contract.fields.get(name, {}):
        return batch(form, steps, f"Set the {what} of {form.named} to {spoken(text).lower()}.")
    return batch(form, steps, f"Changed the {what} of {form.named}.")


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
        elif is_added and key and equals:
            labels = {key: value}
        elif is_added:  # a bare key must not wipe out the value that it has
            labels = {name: item.labels.get(name) or bare for name, bare in labels_in(text)}
        else:
            labels = {key: None}
        steps.append(operation("update_entity", id=item.id, labels=labels))
    words = text.replace("=", ": ", 1)
    return batch(form, steps, f"Labelled {form.named} {words}." if is_added else f"Took {words} off {form.named}.")


@action
def link(form: Form) -> Plan:
    relation, other = form["relation"], form["value"]
    reference = form.items[0].contract.references.get(relation)
    if reference and reference.person:  # who need not be recorded
        steps = [
            operation("update_entity", id=item.id, set={relation: _with_person(item, relation, other)})
            for item in form.items
        ]
    else:
        steps = [operation("link_entities", from_id=each, to_id=other, relation=relation) for each in form.ids]
    return batch(form, steps, f"Linked {form.named}: {spoken(relation).lower()} {other}.")


@action
def unlink(form: Form) -> Plan:
    ends = {name: form[name] for name in ("from_id", "to_id", "relation")}
    return batch(form, [operation("unlink_entities", **ends)], f"Unlinked {ends['from_id']} from {ends['to_id']}.")


@action
def tick(form: Form) -> Plan:
    done = "tick" in form.fields
    number = form["tick" if done else "untick"]
    step = operation("check_criteria", id=form.ids[0], numbers=number, done=done)
    return batch(form, [step], f"{'Ticked' if done else 'Unticked'} criterion {number} of {form.named}.")


@action
def criterion(form: Form) -> Plan:
    if not form["value"].strip():
        raise InvalidArgument("The criterion is blank.", "Say what must hold.")
    item = form.items[0]
    step = operation("update_entity", id=item.id, body=with_more_criteria(item.body, [form["value"]]))
    return batch(form, [step], f"Added a criterion to {item.id}.")


@action
def comment(form: Form) -> Plan:
    """It holds whatever has become of the entity, so it expects nothing."""
    arguments = {"id": form.ids[0], "text": form["value"], "handover": "handover" in form.fields}
    return Plan("add_comment", arguments, lambda reply: Outcome(f"Commented on {reply['id']}."))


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
