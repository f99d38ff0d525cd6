"""Notes, and the inbox items among them."""

from datetime import timedelta

from pkd.model.entity import Entity
from pkd.model.errors import AlreadyClaimed, GuardFailed, InvalidArgument
from pkd.model.times import stamp
from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction, guard
from pkd.tools.arguments import Tags
from pkd.tools.definition import Domain
from pkd.tools.writing import usual

domain = Domain("note")

NOTE = "Note"

_REVIEW_AFTER = timedelta(days=7)
_INBOX_STEPS = {
    "captured": ["claimed"],
    "claimed": ["completed", "failed", "captured"],
    "failed": ["claimed", "captured"],
}


@guard
def one_claimant(tx: Transaction, before: Entity | None, after: Entity) -> None:
    old, new = _inbox(before), _inbox(after)
    status, to_status, holder = old.get("status", "captured"), new.get("status", "captured"), old.get("claimed_by")
    if status == "claimed" and holder and old != new:
        changes_hands = to_status == "claimed" and new.get("claimed_by") != holder
        if changes_hands or (to_status != "claimed" and tx.person(tx.actor) != tx.person(str(holder))):
            raise AlreadyClaimed(f"{after.id} is claimed by {holder}.", "Leave it to them.", holder=holder)
    if before and to_status != status and to_status not in _INBOX_STEPS.get(str(status), []):
        raise GuardFailed(
            f"An inbox item cannot go from {status} to {to_status}.", "Claim a captured item, then finish it."
        )
    if to_status == "claimed" and old != new and not new.get("claimed_by"):
        raise GuardFailed("A claimed inbox item names its claimant.", "Use claim_inbox_item.")


@domain.write(common=True, creates=True, seldom=("slug_summary", "review_due", "idempotency_key"))
def create_note(
    tx: Transaction,
    title: str,
    body: str,
    type: str | None = None,
    tags: Tags | None = None,
    source: str | None = None,
    review_due: str | None = None,
    slug_summary: str | None = None,
    private: bool = False,
) -> Json:
    """Keep something worth remembering. type: fleeting (default), insight, reference or question."""
    type = type or usual(tx, NOTE, "type", "fleeting")
    note = _new_note(
        tx, title, body, slug_summary, private=private, type=type, tags=tags, source=source, review_due=review_due
    )
    return {"id": note.id}


@domain.write(creates=True)
def capture_inbox_item(
    tx: Transaction,
    title: str,
    body: str,
    injection_mode: str = "ambient",
    channel: str | None = None,
    source: str | None = None,
    target_workitem: str | None = None,
    tags: Tags | None = None,
) -> Json:
    """Put an incoming request in the inbox for someone to claim. injection_mode: interrupt, ambient or next-cycle."""
    target = target_workitem and tx.row(target_workitem, "WorkItem").id
    inbox = present(status="captured", injection_mode=injection_mode, channel=channel, target_workitem=target)
    note = _new_note(
        tx,
        title,
        body,
        None,
        type=usual(tx, NOTE, "type", "fleeting"),
        tags=tags,
        source=source,
        inbox=inbox | {"captured_at": stamp(tx.now)},
    )
    tx.log("inbox.captured", f"Captured in the inbox: {note.title}", note.id)
    return {"id": note.id, "inbox": note.spec["inbox"]}


@domain.write()
def claim_inbox_item(tx: Transaction, id: str, actor: str) -> Json:
    """Take an inbox item before you act on it. Only one claimant wins."""
    return _step(tx, id, "claimed", claimed_by=actor)


@domain.write()
def complete_inbox_item(tx: Transaction, id: str, actor: str, result: Json | None = None) -> Json:
    """Finish an inbox item that you claimed, with what came of it."""
    return _step(tx, id, "completed", result=result)


@domain.write()
def fail_inbox_item(tx: Transaction, id: str, actor: str, error: str) -> Json:
    """Give up an inbox item that you claimed, saying why. It can then be claimed again."""
    return _step(tx, id, "failed", error=error)


def _new_note(
    tx: Transaction, title: str, body: str, slug: str | None, *, private: bool = False, **fields: object
) -> Entity:
    """processkit reads a note's text from its spec, and people read it in the body."""
    spec = {"title": title, "body": body, "review_due": f"{tx.now + _REVIEW_AFTER:%Y-%m-%d}"} | present(fields)
    return tx.create(NOTE, spec, body, slug=slug, private=private)


def _step(tx: Transaction, id: str, status: str, **fields: object) -> Json:
    note = tx.open(id, NOTE)
    if not (inbox := _inbox(note)):
        raise InvalidArgument(f"{note.id} is not an inbox item.", "Use capture_inbox_item to make one.", field="id")
    if inbox.get("status") == status:
        holder = inbox.get("claimed_by")
        raise AlreadyClaimed(f"{note.id} is already {status} by {holder}.", "Take another item.", holder=holder)
    inbox = inbox | present(fields) | {"status": status, f"{status}_at": stamp(tx.now)}
    return {"inbox": tx.update(note, {"inbox": inbox}, event=f"inbox.{status}").spec["inbox"]}


def _inbox(note: Entity | None) -> Json:
    inbox = note.spec.get("inbox") if note else None
    return inbox if isinstance(inbox, dict) else {}
