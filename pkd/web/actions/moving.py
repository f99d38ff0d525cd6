"""Taking entities through their lives: moving, claiming, closing, superseding, deleting and restoring."""

from pkd.kinds.names import WORK_ITEM
from pkd.web.actions.plans import Plan, action, batch, operation
from pkd.web.forms import Form
from pkd.web.replies import Outcome
from pkd.web.wording import spoken


@action
def move(form: Form) -> Plan:
    goal, steps, closing = form["value"], [], []
    for item in (each for each in form.items if each.state != goal):
        lifecycle = item.contract.lifecycle
        if lifecycle and item.state in lifecycle.terminal and goal == lifecycle.initial:
            steps.append(operation("reopen_entity", id=item.id))
        elif item.kind == WORK_ITEM and item.contract.is_finished(goal):
            closing.append(item.id)
        else:
            steps.append(operation("transition_entity", id=item.id, to_state=goal))
    steps += [operation("close_workitem", id=closing, resolution=goal)] if closing else []
    return batch(form, steps, f"Moved {form.named} to {spoken(goal).lower()}.")


@action
def take(form: Form) -> Plan:
    steps = [operation("claim_workitem", id=each, take_over=True) for each in form.ids]
    return batch(form, steps, f"Took on {form.named}.")


@action
def close(form: Form) -> Plan:
    original, resolution = form.fields.get("value"), form.fields.get("resolution")
    step = operation("close_workitem", id=form.ids, resolution=resolution, duplicate_of=original, **form.filled("note"))
    how = f"a duplicate of {original}" if original else spoken(resolution or "done").lower()
    return batch(form, [step], f"Closed {form.named} as {how}.")


@action
def reopen(form: Form) -> Plan:
    return batch(form, [operation("reopen_entity", id=form.ids)], f"Reopened {form.named}.")


@action
def delete(form: Form) -> Plan:
    return batch(form, [operation("delete_entity", id=form.ids)], Outcome(f"Deleted {form.named}.", gone=form.ids))


@action
def supersede(form: Form) -> Plan:
    old, new = form.ids[0], form["value"]
    return batch(form, [operation("supersede_decision", old_id=old, new_id=new)], f"Superseded {old} with {new}.")


@action
def restore(form: Form) -> Plan:
    steps = [operation("restore_archived", entity_id=each) for each in form.ids]
    return batch(form, steps, Outcome(f"Restored {form.named} from the archive.", undo=None))
