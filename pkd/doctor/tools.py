"""Doctor and the release gate."""

import sqlite3
import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Annotated

from pkd import __version__
from pkd.code import checks as code_checks
from pkd.doctor import checks, drift_checks, git_checks, similar_work
from pkd.drift.duplicates import drop_identical_copies, join_copies
from pkd.entities.schemas import generate_for, regenerate_schemas
from pkd.model.errors import InvalidArgument, PkdError, StorageFailed
from pkd.model.findings import ERROR, INFO, WARNING, Finding
from pkd.model.values import Json, counted, did_you_mean
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.schema.catalog import FLAT, GENERATED
from pkd.store.git_process import GitRefused
from pkd.tools.call import Call
from pkd.tools.definition import Domain

domain, release = Domain("pk-doctor"), Domain("release-audit")

_FIXABLE = ("misplaced", "stale_schema", "index_behind", "duplicate_id")
_NOT_FOR_RELEASE = ("drift", "stale_schema")  # warnings that the release gate makes errors
_SEVERITIES = (ERROR, WARNING, INFO)
_LISTED_OF_A_CODE = 1000


def _generated_schemas(view: View) -> Iterator[Finding]:
    sources = view.project.root / FLAT / "src"
    if not sources.is_dir() or (sources / "registry.yaml").exists():
        return  # with a registry, they are processkit's to generate
    try:
        generation = generate_for(view.project)
    except PkdError as error:
        yield Finding("invalid_schema", ERROR, f"{FLAT}/src", 1, error.message)
        return
    for each in generation.errors:
        yield Finding("invalid_schema", ERROR, str(each["path"]), int(each["line"] or 1), str(each["message"]))
    for name in (*generation.files, *generation.removed):
        yield Finding(
            "stale_schema", WARNING, f"{GENERATED}/{name}", 1, "The generated schema does not match its source."
        )


_CHECKS = (
    checks.CHECKS | {"generated": _generated_schemas} | drift_checks.CHECKS | git_checks.CHECKS | code_checks.CHECKS
)
REMEDIES = checks.REMEDIES | drift_checks.REMEDIES | git_checks.REMEDIES | code_checks.REMEDIES


@domain.task(writes=False, always=True, indexed=False, may_write=True)
async def run_pk_doctor(
    call: Call,
    check: Annotated[str | None, "checks to run, with commas; default all"] = None,
    fix: Annotated[str | None, "all, or finding codes to repair"] = None,
) -> Json:
    """Check the whole project: schemas, references, cycles, duplicates, drift, packs and the index."""
    started = time.monotonic()
    chosen = _chosen("check", check or "all", [*_CHECKS, "daemon", similar_work.CHECK])
    seeks_duplicates, chosen = similar_work.CHECK in chosen, [name for name in chosen if name != similar_work.CHECK]
    repairs = _chosen("fix", fix or "", _FIXABLE)
    findings, fixed = await _examine(call, chosen), Counter[str]()
    if repairable := Counter(finding.code for finding in findings if finding.code in repairs):
        await _repair(call, [finding for finding in findings if finding.code in repairs])
        findings = await _examine(call, chosen)
        fixed = repairable - Counter(finding.code for finding in findings)
    untried = set(_FIXABLE).difference(repairs)  # what a repair has left needs a person
    fixable = sum(finding.code in untried for finding in findings)
    return _report(findings, untried) | {
        "likely_duplicates": await call.read(similar_work.likely_duplicates) if seeks_duplicates else [],
        "action_totals": {"fixed": fixed.total(), "fixable": fixable, "manual": len(findings) - fixable},
        "invocation": {"check": check, "fix": fix},
        "duration_ms": round((time.monotonic() - started) * 1000),
        "doctor_version": __version__,
    }


@release.task(writes=False, always=True, indexed=False)
async def run_pk_release_audit(call: Call, tree: Annotated[str | None, "context, the one tree"] = None) -> Json:
    """Run before a release: doctor, failing also on any unresolved hand edit or stale generated schema."""
    if tree not in (None, "context", "all", "both", "live"):
        raise InvalidArgument(f"pkd audits one tree, context, not {tree!r}.", "Leave the argument out.", field="tree")
    findings = await _examine(call, [*_CHECKS, "daemon"])
    report = _report([each._replace(severity=ERROR) if each.code in _NOT_FOR_RELEASE else each for each in findings])
    return report | {"per_tree": {"context": report["totals"]}, "audit_version": __version__}


async def _examine(call: Call, names: list[str]) -> list[Finding]:
    await _sweep(call)
    findings: list[Finding] = []
    for done, name in enumerate(names):
        await call.caller.progress(done, len(names), f"Checking {name}")
        findings += await _run_check(call, name) if name in _CHECKS else _daemon(call.runtime.health())
    return list(dict.fromkeys(findings))


async def _run_check(call: Call, name: str) -> list[Finding]:
    try:
        findings = await call.read(lambda view: list(_CHECKS[name](view)))
    except GitRefused:
        return await call.read(lambda view: list(_CHECKS["git"](view)))  # which says what git said
    if name == "index" and findings:
        # A file that was being written just now is no fault: only what is still behind a moment later counts.
        await _sweep(call)
        findings = await call.read(lambda view: list(checks.index(view, [finding.path for finding in findings])))
    return findings


async def _sweep(call: Call) -> None:
    with suppress(StorageFailed, sqlite3.Error):  # the index check then reports what is behind
        await call.runtime.sweep()


def _daemon(health: Json) -> Iterator[Finding]:
    if cause := health.get("no_daemon_because"):
        yield Finding(
            "daemon_unhealthy", INFO, ".pkd", 1, f"No daemon can start, so each call reads all files anew. {cause}"
        )
    for name, actor in health["actors"].items():
        if actor["restarts"]:
            message = f"The {name} failed {counted(actor['restarts'], 'time')}: {actor['last_error']}"
            yield Finding("daemon_unhealthy", ERROR if actor["state"] == "restarting" else WARNING, ".pkd", 1, message)
        if actor.get("blind"):
            yield Finding("daemon_unhealthy", WARNING, ".pkd", 1, f"Edits cannot be watched for: {actor['blind']}.")


async def _repair(call: Call, findings: list[Finding]) -> None:
    codes = {finding.code for finding in findings}
    if "index_behind" in codes:
        await call.runtime.sweep(call.caller.progress, rebuild=True)
    if "stale_schema" in codes:
        await regenerate_schemas(call)
    if "duplicate_id" in codes:
        await call.write(partial(_join_duplicates, {each.id for each in findings if each.code == "duplicate_id"}))
    if "misplaced" in codes:
        await call.write(_move_home)


def _join_duplicates(ids: set[str | None], tx: Transaction) -> Json:
    committed_twice = {drift.key for drift in tx.drift.open.values() if drift.change == "duplicate"}
    for entity_id in sorted(filter(None, ids | committed_twice)):
        if not drop_identical_copies(tx, entity_id) and entity_id in committed_twice:
            join_copies(tx, entity_id)
    return {}


def _move_home(tx: Transaction) -> Json:
    """Only the path changes, so nothing needs a seal, and a hand edit stays as visible as it was."""
    moves = [(row, home) for row, home in checks.misplaced(tx) if tx.project.disk.read(home) is None]
    broken = {fault.path for fault in tx.index.file_faults()}
    for row, home in moves:
        if row.path not in broken and home not in tx.files:
            tx.write_file(home, tx.index.text(row).encode(), None)
            tx.write_file(row.path, None, row.revision)
    return {}


def _report(findings: list[Finding], fixable: Collection[str] = _FIXABLE) -> Json:
    findings = sorted(findings, key=lambda each: (_SEVERITIES.index(each.severity), each.code, each.path, each.line))
    totals, codes, listed = Counter(each.severity for each in findings), Counter[str](), []
    for each in findings:
        codes[each.code] += 1
        if codes[each.code] <= _LISTED_OF_A_CODE:
            listed.append(each._asdict() | {"remedy": REMEDIES[each.code], "fixable": each.code in fixable})
    counts = {severity: totals[severity] for severity in _SEVERITIES}
    return {"findings": listed, "totals": counts, "codes": dict(codes), "exit_code": int(totals[ERROR] > 0)}


def _chosen(argument: str, text: str, choices: Iterable[str]) -> list[str]:
    names, choices = [name.strip().lower() for name in text.split(",") if name.strip()], list(choices)
    if "all" in names or "true" in names:
        return choices
    for name in names:
        if name not in choices:
            problem = f"{argument}: there is no {name!r}.{did_you_mean(name, choices)}"
            raise InvalidArgument(problem, f"Use all, or some of: {', '.join(choices)}.", field=argument)
    return names
