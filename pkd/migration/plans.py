"""Planning a Migration's operations, and executing them only on the files that the plan saw."""

import hashlib
from collections.abc import Callable
from typing import NamedTuple

import orjson

from pkd.migration import fields, moving, renaming, syntax
from pkd.migration.diffs import changes_of
from pkd.migration.run import PLANNED, Run
from pkd.model.advice import Advice
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument, InvalidTransition, PkdError
from pkd.model.values import Json, at_path
from pkd.rules.bulk import LISTED, StalePlan
from pkd.rules.transaction import Transaction

_OPERATIONS: dict[str, Callable[[Run, Json], None]] = {
    "move_path": moving.move_path,
    "update_field": fields.update_field,
    "rename_entity": renaming.rename_entity,
    "rewrite_reference": renaming.rewrite_reference,
    "archive_payload": moving.archive_payload,
}
_SOURCES_RECORDED = 1000  # they only explain a refusal; the digest covers all


class _Outcome(NamedTuple):
    planned: Json  # what the Migration records
    report: Json


def plan(tx: Transaction, migration: Entity) -> Json:
    """Try the operations in a transaction that is thrown away, and record what they read."""
    trial = Transaction(tx, tx.actor)
    outcome = _stage(trial, migration)
    tx.warnings += trial.warnings
    tx.update(migration, {PLANNED: outcome.planned}, event="migration.planned")
    return outcome.report | {"changes": changes_of(trial)}


def execute(tx: Transaction, migration: Entity) -> Json:
    """Stage the operations. A refusal discards the transaction, and so all of them."""
    recorded = migration.spec.get(PLANNED)
    outcome = _stage(tx, migration)
    if not isinstance(recorded, dict):
        raise StalePlan(
            f"{migration.id} has not been planned.",
            Advice(
                "Call plan_migration and review its diff first.",
                "Run `pkd migrate` without --apply, and review its diff first.",
            ),
        )
    if recorded.get("digest") != outcome.planned["digest"]:
        then, now = (_sources(each) for each in (recorded, outcome.planned))
        paths = sorted({path for path, _ in then ^ now})
        what = ", ".join(paths[:3]) or "its operations or their files"
        raise StalePlan(f"The plan of {migration.id} is stale: {what} changed since it was made.", paths=paths)
    return outcome.report


def _stage(tx: Transaction, migration: Entity) -> _Outcome:
    if migration.contract.is_finished(migration.state):
        raise InvalidTransition(f"{migration.id} is {migration.state} already.", "Draft a new Migration.")
    if not (operations := syntax.checked(migration.spec.get("operations", []))):
        raise InvalidArgument(f"{migration.id} has no operations.", "Add some, or mark it with apply_migration.")
    run = Run(tx, migration.id)
    for number, operation in enumerate(operations, 1):
        try:
            _OPERATIONS[operation["op"]](run, operation)
        except PkdError as error:
            error.message = f"Operation {number} ({operation['op']}): {error.message}"
            error.details["operation"] = number
            raise
    sources = {path: change.before for path, change in sorted(tx.files.items()) if path != migration.path}
    digest = hashlib.sha256(orjson.dumps([operations, sources], option=orjson.OPT_SORT_KEYS)).hexdigest()
    read = [path for path, revision in sources.items() if revision][:_SOURCES_RECORDED]
    is_private = tx.project.privacy()  # the Migration is tracked, so it must not name them
    recorded = [{"path": path, "revision": sources[path]} for path in read if not is_private(path)]
    report = {
        "digest": digest,
        "operation_count": len(operations),
        "file_count": len(sources),
        "paths": list(sources)[:LISTED],
        "left": [each._asdict() for each in run.left.values()][:LISTED],
    }
    return _Outcome({"digest": digest, "sources": recorded}, report)


def _sources(planned: Json) -> set[tuple[str, str]]:
    listed = (each for each in at_path(planned, "sources") if isinstance(each, dict))
    return {(str(each.get("path")), str(each.get("revision"))) for each in listed}
