"""Checking the project, and rebuilding its index."""

from collections import Counter, defaultdict

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples
from pkd.cli.output.layout import say_cut, say_wrapped
from pkd.cli.output.terminal import DONE, Styled, bold, dim, hint, say, warn
from pkd.client.client import Json
from pkd.model.values import counted

_EXAMPLES = 3
_CLIENTS = "clients"
_IF_DUPLICATES = "Close one with `pkd close ID --duplicate-of OTHER`. If they differ, `pkd link` them as related."
_STYLES = {"error": "red", "warning": "yellow", "info": "blue"}


@click.command(
    epilog=examples("pkd doctor", "pkd doctor --check references,cycles --all", "pkd doctor --release    # in CI")
)
@click.option("-a", "--all", "show_all", is_flag=True, help="List every finding, not a few of each code.")
@click.option("--check", "checks", metavar="NAMES", multiple=True, help="Run only these checks, such as drift,clients.")
@click.option("--fix", is_flag=True, help="Make the safe repairs.")
@click.option("--release", is_flag=True, help="Fail also on any unresolved hand edit or stale generated schema.")
@with_project(starts_daemon=False)
def doctor(pkd: Invocation, show_all: bool, checks: tuple[str, ...], fix: bool, release: bool) -> None:
    """Check the whole project; exit with 1 on any error.

    It needs no daemon and starts none, so it works in CI on a fresh clone.
    """
    pkd.shows_drift = True
    if release and (checks or fix):
        raise click.UsageError("--release runs every check and changes nothing, so it takes no --check or --fix.")
    if release:
        report = pkd.call_slow("Checking", "run_pk_release_audit")
    else:
        names = [name.strip().lower() for name in ",".join(checks).split(",") if name.strip()] or ["all"]
        # The daemon's own check costs nothing, and stands in where `clients` is the only one named.
        of_project = ",".join(name for name in names if name != _CLIENTS) or "daemon"
        report = pkd.call_slow(
            "Checking", "run_pk_doctor", check=of_project if checks else None, fix="all" if fix else None
        )
        if {"all", _CLIENTS} & set(names):
            _add_client_findings(pkd, report)
    pkd.answer(report, lambda: _say_report(pkd, report, show_all))
    raise click.exceptions.Exit(report["exit_code"])


@click.command(epilog=examples("pkd reindex"))
@with_project()
def reindex(pkd: Invocation) -> None:
    """Rebuild the index from the files.

    The daemon keeps the index current, so this is only for when you doubt it.
    """
    result = pkd.call_slow("Indexing", "reindex")
    pkd.answer(result, lambda: say(DONE, f"Indexed {counted(result['entities'], 'entity', 'entities')}."))
    if result["errors"]:
        warn(f"{counted(result['errors'], 'file')} cannot be read; see `pkd doctor`.")


def say_finding(pkd: Invocation, finding: Json, *, err: bool = False) -> None:
    """In the form that editors and CI turn into a link."""
    say(f"{pkd.path(finding['path'])}:{finding['line'] or 1}: {finding['message']}", err=err)


def _add_client_findings(pkd: Invocation, report: Json) -> None:
    from pkd.cli.integrations import client_checks  # slow to import, and other commands import this module

    for finding in client_checks.client_findings(pkd.root):
        report["findings"].append(finding._asdict() | {"remedy": client_checks.remedy_for(finding), "fixable": False})
        report["totals"][finding.severity] += 1
        report["codes"][finding.code] = report["codes"].get(finding.code, 0) + 1
        report["action_totals"]["manual"] += 1


def _say_report(pkd: Invocation, report: Json, show_all: bool) -> None:
    groups = defaultdict(list)
    for finding in report["findings"]:
        groups[finding["severity"], finding["code"]].append(finding)
    # The tool lists only so many of a code, and counts the rest.
    unlisted = Counter[str](report["codes"]) - Counter(finding["code"] for finding in report["findings"])
    is_abridged = False
    for (severity, code), findings in groups.items():
        total, shown = len(findings) + unlisted.pop(code, 0), findings if show_all else _varied(findings)
        is_abridged |= len(shown) < len(findings)
        say(Styled(severity, _STYLES[severity]), " ", bold(code), dim(f" ({total:,})"))
        for finding in shown:
            if show_all:
                say_finding(pkd, finding)
            else:
                say(dim(f"  {pkd.path(finding['path'])}:{finding['line']}"))
                say_cut("    ", finding["message"])
        if total > len(shown):
            say(dim(f"  and {total - len(shown):,} more"))
        say_wrapped(Styled("→ ", "cyan"), findings[0]["remedy"], indent=2)
        say()
    if duplicates := report.get("likely_duplicates"):
        _say_duplicates(duplicates, show_all)
    _say_totals(report)
    if is_abridged:
        hint("--all lists every finding.")


def _say_duplicates(duplicates: list[Json], show_all: bool) -> None:
    say(bold("likely duplicates"), dim(f" ({len(duplicates):,})"))
    for each in duplicates if show_all else duplicates[:_EXAMPLES]:
        say(f"  {each['id']}", dim(" is like "), each["like"])
    if not show_all and len(duplicates) > _EXAMPLES:
        say(dim(f"  and {len(duplicates) - _EXAMPLES:,} more, which --all lists"))
    say_wrapped(Styled("→ ", "cyan"), _IF_DUPLICATES, indent=2)
    say()


def _varied(findings: list[Json]) -> list[Json]:
    """Examples of the commonest complaints, rather than three of the first."""
    alike = defaultdict(list)
    for finding in findings:
        alike[finding["message"].partition(":")[0]].append(finding)
    if len(findings) <= _EXAMPLES:
        return findings
    return [each[0] for each in sorted(alike.values(), key=len, reverse=True)[:_EXAMPLES]]


def _say_totals(report: Json) -> None:
    totals, actions = report["totals"], report.get("action_totals", {})
    if actions.get("fixed"):
        say(DONE, f"Repaired {counted(actions['fixed'], 'finding')}.")
    if not any(totals.values()):
        return say(DONE, "No problems found.")
    counts = [counted(totals["error"], "error"), counted(totals["warning"], "warning")]
    counts += [counted(totals["info"], "note")] if totals["info"] else []
    fixable = f" `pkd doctor --fix` repairs {actions['fixable']:,}." if actions.get("fixable") else ""
    say(Styled(", ".join(counts) + ".", "red" if totals["error"] else "yellow"), fixable)
