"""Drift: hand edits, and what to do about them."""

from functools import partial
from typing import Annotated, Literal

from pkd.drift import resolution
from pkd.index import census
from pkd.index.reader import Row
from pkd.model.advice import Advice
from pkd.model.changes import sealed_marks
from pkd.model.contract import LOG_ENTRY
from pkd.model.drift import Drift
from pkd.model.errors import Drifted, InvalidArgument, NotFound, RevisionConflict
from pkd.model.forms import form_at
from pkd.model.values import Json, counted
from pkd.rules.naming import id_among
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.call import Call
from pkd.tools.definition import Domain
from pkd.tools.paging import checked_limit, offset

domain = Domain("drift")

_SEALS_AN_ENTRY = 500


@domain.read(common=True, slow=True, seldom=("limit",))
def list_drift(view: View, limit: int = 50, cursor: str | None = None) -> Json:
    """List hand edits: before, after, and whether each is acceptable."""
    drifts = sorted(view.drift.open.values(), key=lambda drift: (not drift.is_alert, drift.key))
    start, end = offset(cursor), offset(cursor) + checked_limit(limit)
    return {
        "result": [resolution.describe(view, drift) for drift in drifts[start:end]],
        "next_cursor": str(end) if end < len(drifts) else None,
        "total": len(drifts),
        "alerts": sum(drift.is_alert for drift in drifts),
        "waiting_for_git": bool(view.project.git and view.project.git.is_busy()),
    }


@domain.write(common=True, slow=True, destructive=True)
def resolve_drift(
    tx: Transaction, id: str, action: Literal["accept", "revert"], force: bool = False, reason: str | None = None
) -> Json:
    """Accept a hand edit, or revert it. Accepting one that is not acceptable needs force and a reason."""
    drift = _drift_of(tx, id)
    if tx.expected_revision and tx.expected_revision != (revision := resolution.revision_of(tx, drift)):
        raise RevisionConflict(f"{drift.key} has changed since that revision.", id=drift.id, revision=revision)
    tx.expected_revision = None
    done = (
        resolution.accept(tx, drift, force=force, reason=reason)
        if action == "accept"
        else resolution.revert(tx, drift, reason)
    )
    return {"id": drift.id, "action": action, "change": drift.change} | done


@domain.write(slow=True, destructive=True)
def resolve_drifts(
    tx: Transaction, revisions: Annotated[Json, "{id or path: revision}"], action: Literal["accept", "revert"]
) -> Json:
    """Accept or revert many hand edits in one write, each at the revision that list_drift gave. One that was saved
    again since, is not acceptable or would lose writes is left, and named in left."""
    open_drift = {name: drift for drift in tx.drift.open.values() for name in (drift.path, drift.key)}
    left = {name: "It has no drift any more." for name in revisions if name not in open_drift}
    chosen: dict[str, Drift] = {}
    for name in (each for each in revisions if each in open_drift):
        drift = open_drift[name]
        if resolution.revision_of(tx, drift) != revisions[name]:
            left[name] = "It was saved again."
        elif action == "accept" and drift.loses_writes:
            left[name] = "It lacks writes that its log records, so it must be accepted by itself."
        elif action == "accept" and (why := resolution.refusal(tx, drift)):
            left[name] = why
        else:
            chosen[drift.key] = drift
    resolved = []
    # Deletions last: a file whose id was changed is both new and deleted, and must end up with its old text.
    for drift in sorted(chosen.values(), key=lambda each: each.change == "deleted"):
        if action == "accept":
            resolution.accept(tx, drift, force=False, reason=None)
        else:
            try:
                resolution.revert(tx, drift, None)
            except (resolution.ContentGone, Drifted, InvalidArgument) as refusal:  # raised before anything is staged
                left[drift.key] = refusal.message
                continue
        resolved.append(drift.key)
    return {"action": action, "resolved": resolved, "left": [{"id": key, "reason": why} for key, why in left.items()]}


@domain.task(writes=True, destructive=False)
async def seal_entities(call: Call) -> Json:
    """Seal the entities that are older than pkd, once after adopting a tree, so that a committed hand edit to
    one is noticed too. No entity file changes."""
    await call.runtime.sweep()
    rows = await call.read(_clean_and_unsealed)
    sealed = 0
    for start in range(0, len(rows), _SEALS_AN_ENTRY):
        some = rows[start : start + _SEALS_AN_ENTRY]
        sealed += (await call.write(partial(_seal, rows=some)))["sealed"]
        await call.caller.progress(start + len(some), len(rows), "Sealing entities")
    return {"ok": True, "sealed": sealed}


def _clean_and_unsealed(view: View) -> list[Row]:
    rows = view.index.rows_of([entity_id for entity_id, _ in census.plain_paths(view.index)])
    return [row for row in rows if _wants_a_seal(view, row)]


def _wants_a_seal(view: View, row: Row) -> bool:
    """Also where the newest seal names no fields, and so proves nothing in a shallow clone."""
    if row.kind == LOG_ENTRY or row.location or row.id in view.drift.open or form_at(row.path).is_foreign:
        return False
    tips = view.index.newest_seals(row.id)
    return not tips or not all(map(sealed_marks, tips))


def _seal(tx: Transaction, rows: list[Row]) -> Json:
    rows = [row for row in rows if tx.index.row(row.id) == row and _wants_a_seal(tx, row)]
    if rows:
        with tx.event(resolution.SEALED, f"Sealed {counted(len(rows), 'entity', 'entities')} as found"):
            for row in rows:
                tx.seal(row.id, row.path, row.digest, row.digest, after=tx.load(row))
    return {"sealed": len(rows)}


def _drift_of(view: View, text: str) -> Drift:
    """By id, short id or path. A deleted entity is not in the index, so the ledger is searched itself."""
    drifts, wanted = view.drift.open.values(), text.strip()
    if at_path := next((drift for drift in drifts if wanted and drift.path == wanted), None):
        return at_path
    key = id_among(wanted, [drift.id for drift in drifts if drift.id], exact=True) or view.row(wanted).id
    if key not in view.drift.open:
        raise NotFound(
            f"{text} has no drift.", Advice("list_drift names what has.", "`pkd drift` names what has."), id=text
        )
    return view.drift.open[key]
