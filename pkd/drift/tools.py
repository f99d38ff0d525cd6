"""Drift: hand edits, and what to do about them."""

from functools import partial
from typing import Literal

from pkd.drift import resolution
from pkd.index import census
from pkd.index.reader import Row
from pkd.model.advice import Advice
from pkd.model.changes import sealed_marks
from pkd.model.contract import LOG_ENTRY
from pkd.model.drift import Drift
from pkd.model.errors import NotFound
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


@domain.read(common=True, slow=True)
def list_drift(view: View, limit: int = 50, cursor: str | None = None) -> Json:
    """List the changes made outside the tools, each with before and after, and whether it is acceptable."""
    drifts = sorted(view.drift.open.values(), key=lambda drift: (not drift.is_alert, drift.key))
    start, end = offset(cursor), offset(cursor) + checked_limit(limit)
    return {
        "result": [resolution.describe(view, drift) for drift in drifts[start:end]],
        "next_cursor": str(end) if end < len(drifts) else None,
        "total": len(drifts),
        "alerts": sum(drift.is_alert for drift in drifts),
        "waiting_for_git": bool(view.project.git and view.project.git.is_busy()),
    }


@domain.write(common=True, slow=True)
def resolve_drift(
    tx: Transaction, id: str, action: Literal["accept", "revert"], force: bool = False, reason: str | None = None
) -> Json:
    """Accept a hand edit, or revert it. Accepting one that is not acceptable needs force and a reason."""
    drift = _drift_of(tx, id)
    if drift.id and (row := tx.find(drift.id)):
        tx.check_revision(row)
    done = (
        resolution.accept(tx, drift, force=force, reason=reason)
        if action == "accept"
        else resolution.revert(tx, drift, reason)
    )
    return {"id": drift.id, "action": action, "change": drift.change} | done


@domain.task(writes=True)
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
