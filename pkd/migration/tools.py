"""Migrations: their lifecycle, and executing the operations that they declare."""

from typing import Annotated

from pkd import __version__
from pkd.migration import plans, renaming, syntax
from pkd.migration.run import MIGRATION, Run
from pkd.model.advice import Advice
from pkd.model.entity import Entity
from pkd.model.errors import GuardFailed, InvalidArgument
from pkd.model.forms import API_VERSION
from pkd.model.times import stamp
from pkd.model.values import Json, as_list, present
from pkd.rules.bulk import LISTED
from pkd.rules.transaction import Transaction, guard
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page
from pkd.tools.writing import moved

domain = Domain("migration")

PROCESSKIT_VERSION = "v1.0.0-alpha.1"  # the release whose format pkd writes

_LISTED_FIELDS = (
    "state source kind from_version to_version source_api_version source_processkit_version target_api_version "
    "target_processkit_version apply_mode summary"
)
_OTHER_FIELDS = (
    "source_url generated_by generated_at started_at applied_at applied_by rejected_reason affected_groups "
    "affected_files plan progress_notes operations planned"
)
# What both generations of processkit's schema need in order to move it. They share no apply_mode.
_VERSIONS = {
    "from_version": PROCESSKIT_VERSION,
    "to_version": PROCESSKIT_VERSION,
    "source_api_version": API_VERSION,
    "target_api_version": API_VERSION,
    "source_processkit_version": PROCESSKIT_VERSION,
    "target_processkit_version": PROCESSKIT_VERSION,
}


@guard
def operations_well_formed(tx: Transaction, before: Entity | None, after: Entity) -> None:
    if (operations := after.spec.get("operations")) and operations != (before and before.spec.get("operations")):
        syntax.checked(operations)


@guard
def operations_executed(tx: Transaction, before: Entity | None, after: Entity) -> None:
    if after.spec.get("operations"):
        problem = f"{after.id} has operations, so it is applied by executing them."
        raise GuardFailed(
            problem,
            Advice(
                "Call plan_migration and then execute_migration, or remove its operations.",
                "Run `pkd migrate` on it, or remove its operations.",
            ),
        )


@domain.write(creates=True)
def draft_migration(
    tx: Transaction,
    kind: str,
    summary: str,
    affected_files: Annotated[list[Json], "each {path, classification}; may be empty"],
    related_decisions: list[str] | None = None,
    body: str = "",
    operations: Annotated[list[Json] | None, syntax.SUMMARY] = None,
) -> Json:
    """Propose a change to many entities or files, to be reviewed before it is made. kind: data-fix,
    schema-extension, content or runtime. With operations, plan_migration and execute_migration carry it out."""
    if not summary.strip():
        raise InvalidArgument("summary: say in one line what changes.", field="summary")
    if not all(isinstance(each.get("path"), str) for each in affected_files):
        raise InvalidArgument("affected_files: every entry needs a path.", field="affected_files")
    modes = tx.catalog.named(MIGRATION).fields.get("apply_mode", {}).get("enum", [])
    spec = present(
        summary=summary.strip(),
        kind=kind,
        source="local-project",
        **_VERSIONS,
        apply_mode=next(iter(modes), "one-shot"),
        generated_by=f"pkd {__version__}",
        generated_at=stamp(tx.now),
        affected_files=[{"path": None, "classification": "changed-locally-only"} | each for each in affected_files],
        related_decisions=related_decisions,
        operations=operations,
    )
    return {"id": tx.create(MIGRATION, spec, body).id}


@domain.read()
def get_migration(view: View, id: str) -> Json:
    """Read a Migration's versions, affected files, operations and briefing before you act on it."""
    row = view.row(id, MIGRATION)
    shape = flat(view, f"{_LISTED_FIELDS} {_OTHER_FIELDS}", affected_groups=[], affected_files=[], progress_notes=[])
    return shape(row) | {"body": view.load(row).body}


@domain.read()
def list_migrations(view: View, state: str | None = None, limit: int = 100, cursor: str | None = None) -> Json:
    """List Migrations, newest first; state=pending gives those that wait for a decision."""
    return page(view, filters_for(view, kind=MIGRATION, state=state), limit, cursor, flat(view, _LISTED_FIELDS))


@domain.write()
def start_migration(tx: Transaction, id: str) -> Json:
    """Mark a pending Migration as in progress, when you begin to work through it by hand."""
    return moved(tx, tx.open(id, MIGRATION), "in-progress")


@domain.write()
def apply_migration(tx: Transaction, id: str, notes: str | None = None) -> Json:
    """Record that a Migration was carried out by hand. One with operations needs execute_migration instead."""
    return _applied(tx, tx.open(id, MIGRATION), notes)


@domain.write()
def reject_migration(tx: Transaction, id: str, reason: str) -> Json:
    """Turn a Migration down for good, saying why."""
    if not reason.strip():
        raise InvalidArgument("reason: say why it is turned down.", field="reason")
    return moved(tx, tx.open(id, MIGRATION), "rejected", rejected_reason=reason)


@domain.write(slow=True)
def plan_migration(tx: Transaction, id: str) -> Json:
    """See the diff of a Migration's operations before executing them. No target changes; the Migration records
    the digests of the files, so that exactly this is what execute_migration does."""
    return plans.plan(tx, tx.open(id, MIGRATION))


@domain.write(slow=True, destructive=True)
def execute_migration(tx: Transaction, id: str) -> Json:
    """Carry out a planned Migration, all of it or none, and mark it applied. Refused if anything changed since
    plan_migration."""
    migration = tx.open(id, MIGRATION)
    report = plans.execute(tx, migration)
    with tx.waiving(operations_executed):
        return {"id": migration.id} | report | _applied(tx, migration, None)


@domain.write(slow=True, destructive=True)
def normalize_migration_filename(tx: Transaction, id: str, target_id: str) -> Json:
    """Give a Migration another id and the file name to match. References are rewritten, history stays as it is,
    and the old id still works."""
    migration, new_id = tx.open(id, MIGRATION), target_id.strip()
    run, rewritten = Run(tx), list[Entity]()
    history = [event.id for event in tx.history(migration.id, LISTED)]
    ids = {"old_id": migration.id, "new_id": new_id}
    if new_id != migration.id or not migration.path.endswith(f"/{new_id}.md"):
        with tx.event("migration.filename-normalized", f"Renamed {migration.id} to {new_id}", new_id, **ids):
            rewritten = renaming.rename(run, migration, new_id)
    return ids | {
        "id": new_id,
        "updated_references": [entity.path for entity in rewritten],
        "preserved_history": history,
        "left": [each._asdict() for each in run.left.values()],
    }


def _applied(tx: Transaction, migration: Entity, notes: str | None) -> Json:
    """A pending one passes through in-progress, as its lifecycle asks."""
    lifecycle = migration.contract.lifecycle
    if lifecycle and migration.state == "pending" and "applied" not in lifecycle.next_states("pending"):
        tx.transition(migration, "in-progress")
    noted = {"timestamp": stamp(tx.now), "actor": tx.actor, "note": notes}
    progress = [*as_list(migration.spec.get("progress_notes")), noted] if notes else None
    return moved(tx, migration, "applied", applied_by=tx.actor, progress_notes=progress)
