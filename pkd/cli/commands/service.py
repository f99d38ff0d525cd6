"""Keeping a project's daemon running as a systemd user service."""

import os
import shlex
import shutil
import subprocess

import click

from pkd.cli.integrations import units
from pkd.cli.integrations.report import report
from pkd.cli.invocation import Invocation, with_project
from pkd.model.errors import PkdError

_WITHOUT_SYSTEMD = (
    "pkd needs none: `pkd start --notify-desktop` runs the daemon until you stop it. For a service, log in as "
    "this user directly (not through su or sudo), or run `loginctl enable-linger`; in WSL, turn systemd on."
)
_NO_DESKTOP_ALERTS = "Desktop alerts need `notify-send` (libnotify), which is not installed."


class ServiceFailed(PkdError):
    """systemd is not there, or refused."""


@click.group()
def service() -> None:
    """Keep the daemon running as a systemd user service."""


@service.command()
@with_project(starts_daemon=False)
def install(pkd: Invocation) -> None:
    """Start the daemon now and at each login, with desktop alerts. It takes over from one that is running."""
    unit = units.unit_name(pkd.root)
    if not _has_manager():
        raise ServiceFailed("No systemd user manager runs here, so nothing was installed.", _WITHOUT_SYSTEMD)
    changes = units.write(pkd.root)
    _require(unit, "daemon-reload")
    _require(unit, "enable", unit)
    _systemctl("reset-failed", unit)  # a unit that gave up earlier would refuse to start
    _require(unit, "restart", unit)
    notes = [f"pkd is running, and starts at each login. Its log: {_journal(unit)}"]
    report(pkd, changes, notes if shutil.which("notify-send") else [*notes, _NO_DESKTOP_ALERTS], unit=unit)


@service.command()
@with_project(starts_daemon=False)
def uninstall(pkd: Invocation) -> None:
    """Stop the service and remove it. --root may name a project that is gone."""
    root = os.path.realpath(pkd.given_root) if pkd.given_root else pkd.root
    unit = units.unit_name(root)
    has_unit = (units.unit_folder() / units.TEMPLATE).exists() and _has_manager()
    if has_unit:
        _require(unit, "disable", "--now", unit)
        _systemctl("reset-failed", unit)
    changes = units.delete(root)
    if has_unit:
        _require(unit, "daemon-reload")
    report(pkd, changes, ["The daemon starts on demand."], unit=unit)


def _has_manager() -> bool:
    return bool(shutil.which("systemctl")) and _systemctl("show-environment").returncode == 0


def _systemctl(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True, errors="replace")


def _require(unit: str, *arguments: str) -> None:
    if (done := _systemctl(*arguments)).returncode:
        problem = f"`systemctl --user {arguments[0]}` failed: {done.stderr.strip()}"
        raise ServiceFailed(problem, f"See `{_journal(unit)}`. `pkd service uninstall` removes the service.")


def _journal(unit: str) -> str:
    return f"journalctl --user -u {shlex.quote(unit)}"
