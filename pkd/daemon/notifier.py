"""Alerts outside pkd: on the desktop, or to a command. Only the user's own flags and settings can ask for them."""

import os
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

import anyio
import orjson

from pkd.client import system
from pkd.daemon.actor import log
from pkd.daemon.notices import Notices
from pkd.model.errors import InvalidSettings
from pkd.model.values import printable

_PATIENCE_SECONDS = 10
_QUEUED = 16


@dataclass(frozen=True)
class Notifier:
    desktop: bool = False
    command: tuple[str, ...] = ()

    def with_user_settings(self) -> "Notifier":
        """Flags win over `[notify]` in the user's `pkd/config.toml`."""
        path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "pkd", "config.toml")
        try:
            chosen = tomllib.loads(path.read_text(encoding="utf-8-sig")).get("notify", {})
        except OSError:
            return self
        except ValueError as error:
            raise InvalidSettings(f"{path} cannot be read: {error}") from None
        desktop, command = chosen.pop("desktop", False), chosen.pop("command", [])
        if chosen or not isinstance(desktop, bool) or not isinstance(command, list):
            raise InvalidSettings(f'{path}: [notify] takes desktop = true and command = ["program", "argument"].')
        return Notifier(self.desktop or desktop, self.command or tuple(map(str, command)))

    async def run(self, notices: Notices, root: Path) -> None:
        if not (self.desktop or self.command):
            return
        with notices.queued(_QUEUED, only="drift") as queued:
            async for notice in queued:
                if self.desktop:
                    await _run(system.desktop_alert(f"{root.name}: {printable(notice['message'])}"), b"")
                if self.command:
                    await _run(list(self.command), orjson.dumps(notice | {"root": str(root)}) + b"\n")


async def _run(command: list[str], given: bytes) -> None:
    try:
        with anyio.fail_after(_PATIENCE_SECONDS):
            await anyio.run_process(command, input=given or b"\n", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError, anyio.BrokenResourceError) as error:
        log.warning("%s could not give an alert: %r", command[0], error)
