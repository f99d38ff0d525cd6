"""Upgrading a tree that an older processkit wrote."""

from typing import Annotated

import orjson

from pkd.migration.tools import PROCESSKIT_VERSION, domain
from pkd.migration.upgrade import Upgrade, survey
from pkd.model.errors import InvalidArgument
from pkd.model.forms import API_VERSION
from pkd.model.values import Json
from pkd.rules.bulk import StalePlan
from pkd.rules.transaction import Transaction
from pkd.tools.call import Call

_REPORTS = ".processkit/migrations"
_NOTHING_LOST = {"field_loss_count": 0, "field_loss_percent": 0.0}  # a replaced value is kept in the metadata


@domain.task(writes=True)
async def migrate_context_to_v2(
    call: Call, dry_run: bool = True, scopes: Annotated[bool, "also turn each Scope into a Container"] = False
) -> Json:
    """Convert a tree's /v1 entities to /v2 without losing a field, and list what must stay as it is. Only a dry
    run unless dry_run=false."""

    def described(upgrade: Upgrade) -> Json:
        return {
            "ok": True,
            "dry_run": dry_run,
            "api_version": API_VERSION,
            "processkit_version": PROCESSKIT_VERSION,
            "changed_count": len(upgrade.conversions),
            "changed_paths": upgrade.paths,
        } | upgrade.report()

    def convert(tx: Transaction) -> Json:
        upgrade = survey(tx, scopes=scopes)
        upgrade.stage(tx, "migration.v2-context-converted")
        return described(upgrade)

    await call.runtime.sweep()
    return await (call.read(lambda view: described(survey(view, scopes=scopes))) if dry_run else call.write(convert))


@domain.task(writes=False)
async def plan_v0_to_v1_migration(
    call: Call, source_version: str = "v0.28.3", target_version: str = PROCESSKIT_VERSION
) -> Json:
    """Plan the upgrade of a processkit 0.x tree, file by file, when it should be reviewed first. Nothing changes;
    give the result to execute_v0_to_v1_migration."""
    versions = {"source_processkit_version": source_version, "target_processkit_version": target_version}
    await call.runtime.sweep()
    return await call.read(lambda view: versions | _plan(survey(view, scopes=True)))


@domain.task(writes=True)
async def execute_v0_to_v1_migration(call: Call, plan: Json) -> Json:
    """Apply what plan_v0_to_v1_migration returned, all of it or none. Refused if a file changed since. It is
    enough to give the plan's source_tree_sha256."""
    if "source_tree_sha256" not in plan:
        raise InvalidArgument("plan: it has no source_tree_sha256.", "Pass what plan_v0_to_v1_migration returned.")

    def execute(tx: Transaction) -> Json:
        upgrade = survey(tx, scopes=True)
        fresh = _plan(upgrade)
        # The plan that was given is only compared, so nothing in it can steer what is written.
        if any(plan.get(key, fresh[key]) != fresh[key] for key in ("source_tree_sha256", "operations")):
            raise StalePlan("The plan is stale: it is not what the files call for now.")
        upgrade.stage(tx, "migration.v0-v1-corpus-applied", plan_id=fresh["plan_id"])
        journal = _write_report(tx, fresh) if upgrade.conversions else None
        done = {"plan_id": fresh["plan_id"], "applied": len(upgrade.conversions), "paths": upgrade.paths}
        return done | {"journal": journal} | _NOTHING_LOST | upgrade.report()

    await call.runtime.sweep()
    return await call.write(execute)


def _plan(upgrade: Upgrade) -> Json:
    digest = upgrade.digest
    return {
        "plan_id": f"v0-v1-{digest[:16]}",
        "target_api_version": API_VERSION,
        "source_tree_sha256": digest,
        "operation_count": len(upgrade.conversions),
        "operations": upgrade.operations(),
        **_NOTHING_LOST,
        **upgrade.report(),
    }


def _write_report(tx: Transaction, plan: Json) -> str:
    """Where processkit leaves its own. It may be committed, so it names no private file."""
    report = {"plan_id": plan["plan_id"], "applied_at": tx.now_text}
    is_private = tx.project.privacy()
    for key in ("operations", "left"):
        report[key] = [each for each in plan[key] if not is_private(each["path"])]
    path = f"{_REPORTS}/{plan['plan_id']}.json"
    tx.replace_file(path, orjson.dumps(report, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    return path
