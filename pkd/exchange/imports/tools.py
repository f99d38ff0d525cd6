"""The tool that brings another tracker's history in."""

from typing import Annotated, Literal

from pkd.exchange.files import Files
from pkd.exchange.formats.catalog import FORMATS
from pkd.exchange.imports.mapping import overrides_in
from pkd.exchange.imports.plan import Plan, planned
from pkd.model.values import Json
from pkd.rules.transaction import Transaction
from pkd.tools.arguments import Texts
from pkd.tools.call import Call
from pkd.tools.definition import Domain

domain = Domain("import")


@domain.task(writes=True)
async def import_project(
    call: Call,
    format: Literal["beads", "backlog", "github", "taskmaster", "adr"],
    path: Annotated[str | None, "in the project; default: the format's usual place"] = None,
    dry_run: bool = False,
    map: Annotated[Texts | None, "such as status:Parked=blocked"] = None,
    examples: Annotated[int, "how many to name for each reason in left_out"] = 10,
) -> Json:
    """Bring in the work, decisions and comments of Beads, Backlog.md, GitHub issues, Task Master or a folder of ADRs,
    as one write. Run again, it takes what changed there and keeps what changed here."""
    chosen, overrides = FORMATS[format], overrides_in(map or [])
    files, start = Files.holding(str(call.runtime.project.root), path or "")

    def run(tx: Transaction) -> Json:
        found = chosen.locate(files, start)
        plan = planned(tx, format, lambda: chosen.source_at(files, found), overrides)
        if not dry_run:
            plan.stage(files.stored(found.where))
        tx.warnings += plan.source.warnings
        about = {"format": format, "source": files.shown(found.where), "dry_run": dry_run}
        return about | _summary(plan, max(examples, 0))

    await call.runtime.sweep()
    return await call.write(run)


def _summary(plan: Plan, examples: int) -> Json:
    created, new_comments, updated = plan.news
    states = sorted(plan.states.items(), key=lambda counted: -counted[1])
    return {
        "created_count": created,
        "updated_count": updated,
        "unchanged_count": plan.updates.unchanged_count,
        "comment_count": plan.comment_count,
        "new_comment_count": new_comments,
        "items": [{"kind": kind, "state": state, "count": count} for (kind, state), count in states],
        "links": dict(+plan.links.counts),
        "mappings": plan.mapping.rows(),
        "left_out": [
            {"reason": reason, "count": len(names), "examples": names[:examples]}
            for reason, names in plan.source.left_out.items()
        ],
    }
