"""Undoing a write, resolving drift, and packing."""

from pkd.model.values import Json, counted
from pkd.web.actions.plans import Plan, action
from pkd.web.forms import Form
from pkd.web.replies import Outcome
from pkd.web.wording import spoken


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
    drift = form.view.drift.open.get(form.seen[0]["id"]) if form.seen else None
    is_duplicate = drift is not None and drift.change == "duplicate"

    def of_one(reply: Json) -> Outcome:
        kept = [f"What was there is kept in {reply['displaced']}"] if reply.get("displaced") else []
        what = "Removed a copy of" if is_duplicate else f"{did} the hand edit to"
        return Outcome(f"{what} {form.seen[0]['id']}.", kept, undo=None)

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


def _field_of(row: Json) -> str:
    return f"The {spoken(row['field']).lower()} of {row['id']}" if "field" in row else str(row.get("id", "A part"))
