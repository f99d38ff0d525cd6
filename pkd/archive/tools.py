"""Tiers: packing what is finished, and getting it back."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Annotated

import orjson
from anyio import from_thread

from pkd.archive import packing, policy
from pkd.archive.policy import Selection
from pkd.index.tiers import Candidate, packed_paths, sizes
from pkd.model.advice import Advice
from pkd.model.errors import InvalidArgument, PkdError, RevisionConflict
from pkd.model.findings import ERROR, Finding
from pkd.model.times import parse_time, stamp
from pkd.model.values import Json
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.store import layout, packs
from pkd.store.project import Project
from pkd.tools.call import Call
from pkd.tools.definition import Domain

domain = Domain("context-archiving")

SCHEDULE = "archive schedule"  # a memo: when the schedule was started or last ran, and what that run did

_OF_A_PACK = ("archive_id", "archive_path", "manifest_path", "sha256", "log_id")
_NAMED = 10_000  # entities in one reply; the counts cover all


@domain.read()
def describe_archive_policy(view: View) -> Json:
    """Learn what is packed when, whether the schedule is on, and its last and next run."""
    settings, chosen = view.project.settings, policy.policies(view, Selection())
    active = {
        state for each, kept in chosen if each.lifecycle for state in each.lifecycle.steps if state not in kept.packable
    }
    if is_under_git(view.project):
        how = "Under git the schedule only says what is due: pack it with create_archive, and commit the result."
    elif settings.archive_apply:
        how = "It runs by itself."
    else:
        how = "Set apply = true under [archive] in pkd.toml to schedule it."
    return {
        "version": 1,
        "write_path_enabled": True,
        "terminal_states": sorted({state for _, kept in chosen for state in kept.states}),
        "active_states_never_archived": sorted(active),
        "defaults": {
            each.name: {
                "states": list(kept.states),
                "on_request": list(kept.on_request),
                "after_days": kept.after_days,
                "by_month": kept.by_month,
            }
            for each, kept in chosen
        },
        "apply": settings.archive_apply,
        "under_git": is_under_git(view.project),
        "every_seconds": settings.archive_every.total_seconds(),
        "last_run": schedule(view).get("last_run"),
        "next_run": stamp(next_run(view)),
        "note": f"Packed entities stay in every query, and a write restores one. {how}",
    }


@domain.read(slow=True)
def describe_tiers(view: View) -> Json:
    """Count the hot, warm and cold entities with their bytes on disk, and what is due to be packed."""
    due = Counter((each.held_back, each.kind) for each in policy.candidates(view, Selection()))
    held_back = Counter(reason for reason, _ in due.elements() if reason)
    return {
        "tiers": tier_sizes(view),
        "due": {kind: count for (reason, kind), count in due.items() if not reason},
        "held_back": dict(held_back),
    }


@domain.read(slow=True)
def plan_archive(
    view: View,
    kind: str | None = None,
    state: str | None = None,
    older_than_days: int | None = None,
    limit: int | None = None,
) -> Json:
    """See what would be packed, oldest first, and why anything is held back. What is left out, the policy decides."""
    found = policy.within_limit(view, _selection(kind, state, older_than_days, limit))
    return {"write_path_enabled": True, "kind": kind, "state": state, "older_than_days": older_than_days} | _listed(
        found
    )


@domain.task(writes=True)
async def create_archive(
    call: Call,
    kind: str | None = None,
    state: str | None = None,
    older_than_days: int | None = None,
    limit: int | None = None,
    dry_run: bool = True,
    expected_count: Annotated[int | None, "refuse unless so many are due"] = None,
) -> Json:
    """Pack finished entities to keep the tree small; they stay searchable. Only a dry run unless dry_run=false."""
    return await run(call, _selection(kind, state, older_than_days, limit), dry_run=dry_run, expected=expected_count)


@domain.read()
def extract_archive_payload(view: View, entity_id: str) -> Json:
    """Read the full text of a cold (archived) entity from its pack, with its digest checked."""
    row = view.row(entity_id)
    location = next((copy.location for copy in view.index.copies(row.id) if copy.location), None)
    if location is None:
        raise InvalidArgument(
            f"{row.id} is not archived.",
            Advice("Read it with get_entity.", "Read it with `pkd show`."),
            field="entity_id",
        )
    archive_path, _, member_path = location.partition("::")
    text = packs.extract(view.project.disk, location).decode()
    return {"id": row.id, "archive_path": archive_path, "member_path": member_path, "text": text}


@domain.write()
def restore_archived(tx: Transaction, entity_id: str) -> Json:
    """Bring a cold entity back as a plain file, byte for byte. Any write does this by itself."""
    row = tx.row(entity_id)
    if row.location:
        tx.open(row.id)
    return {"id": row.id, "restored": row.location is not None}


@domain.task(writes=False)
async def verify_archives(call: Call) -> Json:
    """Read every pack and check every digest in it, when you doubt the disk or a copy."""

    def verify(view: View) -> Json:
        manifests = _manifests(view)
        findings = []
        for done, manifest in enumerate(manifests, 1):
            findings += [finding._asdict() for finding in pack_findings(view, [manifest])]
            from_thread.run(call.caller.progress, done, len(manifests), "Verifying packs")
        cold = sum(1 for _ in packed_paths(view.index))
        return {"ok": not findings, "packs": len(manifests), "entities": cold, "errors": findings}

    return await call.read(verify)


async def run(call: Call, selection: Selection, *, dry_run: bool, expected: int | None = None) -> Json:
    """One pack a transaction, so that other writes get their turn and a crash costs at most one."""
    await call.runtime.sweep()
    made: list[Json] = []
    archived: list[str] = []
    total = 0
    # The plan waits in a file, so that neither memory nor an open snapshot of the index grows with it.
    with tempfile.TemporaryFile() as plan:

        def noted(each: Candidate) -> Candidate:
            plan.write(b"" if each.held_back or dry_run else orjson.dumps(tuple(each)) + b"\n")
            return each

        listed = await call.read(lambda view: _listed(map(noted, policy.within_limit(view, selection))))
        if expected not in (None, due := listed["candidate_count"]):
            raise RevisionConflict(f"{due:,} are due now, not {expected:,}.", "Look at what is due, then pack again.")
        plan.seek(0)
        for members in policy.in_packs(Candidate(*orjson.loads(line)) for line in plan):
            result = await call.write(partial(packing.pack, members=members))
            if ids := result.get("archived"):
                made.append({key: result[key] for key in (*_OF_A_PACK, "index_updated")} | {"count": len(ids)})
                archived += ids[: _NAMED - len(archived)]
                total += len(ids)
            await call.caller.progress(total, listed["candidate_count"], "Packing")
    first = {key: made[0][key] if made else None for key in _OF_A_PACK}
    indexed = all(each["index_updated"] for each in made)
    counts = {"archived": archived, "removed": total, "archives": made, "reindex": {"updated": indexed}}
    return {"ok": True, "dry_run": dry_run} | listed | first | counts


def tier_sizes(view: View) -> Json:
    tiers: Json = {name: {"count": 0, "bytes": 0, "kinds": {}} for name in ("hot", "warm", "cold")}
    for name, kind, count, length in sizes(view.index, view.now_text):
        tiers[name]["kinds"][kind] = count
        tiers[name]["count"] += count
        tiers[name]["bytes"] += length
    files = [view.project.root / path for manifest in _manifests(view) for path in (manifest, layout.pack_of(manifest))]
    tiers["cold"] |= {"bytes": sum(file.lstat().st_size for file in files if file.exists()), "packs": len(files) // 2}
    return tiers


def schedule(view: View) -> Json:
    memo: Json = orjson.loads(view.index.memo(SCHEDULE) or "{}")
    return memo


def next_run(view: View) -> datetime:
    """Counted from the last run, or from the first start; from now, if a clock that was ahead recorded those."""
    since = parse_time(schedule(view).get("since")) or view.now
    return min(since, view.now) + view.project.settings.archive_every


def is_under_git(project: Project) -> bool:
    """If so, the schedule packs nothing. Deletions that nobody asked for would stop a rebase and be committed without
    their pack by `git commit -a`, and an untracked pack would stop the pull that brings the same one."""
    return bool(project.git or project.git_error)


def pack_findings(view: View, manifests: list[str] | None = None) -> Iterator[Finding]:
    for path in _manifests(view) if manifests is None else manifests:
        try:
            if manifest := packs.find_manifest(view.project.disk, path):
                packs.read_pack(view.project.disk, manifest)
        except (OSError, PkdError) as error:
            where = error.details.get("path", path) if isinstance(error, PkdError) else path
            yield Finding("damaged_pack", ERROR, str(where), 1, str(error))


def _manifests(view: View) -> list[str]:
    return list(filter(layout.is_manifest, view.index.stamps_under(layout.ARCHIVES)))


def _selection(kind: str | None, state: str | None, older_than_days: int | None, limit: int | None) -> Selection:
    if limit is not None and limit < 1:
        raise InvalidArgument("limit must be at least 1.", field="limit")
    return Selection(kind, state, older_than_days, limit)


def _listed(found: Iterator[Candidate]) -> Json:
    named: dict[bool, list[Json]] = {True: [], False: []}
    counts = Counter[bool]()
    for each in found:
        counts[held := each.held_back is not None] += 1
        if counts[held] <= _NAMED:
            named[held].append(each.as_json())
    return {
        "candidate_count": counts[False],
        "candidates": named[False],
        "held_back_count": counts[True],
        "held_back": named[True],
    }
