"""The files that make one project a systemd user service: the shared template, and its instance's own settings."""

import hashlib
import os
import re
import sys
from pathlib import Path

from pkd.cli.integrations.edits import Change, Edits
from pkd.schema.locations import DATA_ROOT

TEMPLATE = "pkd@.service"

_SETTINGS = "00-pkd.conf"  # sorts before the override.conf of `systemctl edit`
_LONGEST_INSTANCE = 200  # a unit's name, and so its folder's, ends at 255


def unit_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "systemd", "user")


def unit_name(root: str) -> str:
    """The instance is what `systemd-escape --path` gives, or a digest where that is too long."""
    path = os.fsencode(root).strip(b"/")
    instance = re.sub(rb"^\.|[^A-Za-z0-9:_./]", lambda byte: b"\\x%02x" % ord(byte[0]), path).replace(b"/", b"-")
    name = instance.decode() if len(instance) <= _LONGEST_INSTANCE else hashlib.sha256(path).hexdigest()[:16]
    return f"pkd@{name or '-'}.service"


def write(root: str) -> list[Change]:
    edits = Edits(unit_folder())
    edits.change(TEMPLATE, lambda _: (DATA_ROOT / "systemd" / TEMPLATE).read_text(encoding="utf-8"))
    edits.change(_settings_file(root), lambda _: _settings(root))
    return edits.save()


def delete(root: str) -> list[Change]:
    """The template goes with the last project."""
    edits = Edits(unit_folder())
    (edits.folder / "default.target.wants" / unit_name(root)).unlink(missing_ok=True)
    edits.change(_settings_file(root), lambda _: None)
    users = [*edits.folder.glob(f"pkd@*.service.d/{_SETTINGS}"), *edits.folder.glob("*.wants/pkd@*.service")]
    if set(users) <= {edits.folder / _settings_file(root)}:
        edits.change(TEMPLATE, lambda _: None)
    return edits.save()


def _settings_file(root: str) -> str:
    return f"{unit_name(root)}.d/{_SETTINGS}"


def _settings(root: str) -> str:
    # Through env, because systemd refuses quotes and backslashes in a program's own path.
    pkd = f"/usr/bin/env {_quoted(sys.executable)} -P -m pkd"
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path()))
    return f"""\
# Written by `pkd service install`. Make your own changes with `systemctl --user edit`.
[Unit]
Description=pkd for {_quoted(root)}

[Service]
Environment={_quoted(f"PATH={path}")}
ExecStartPre=
ExecStartPre=-:{pkd} stop --root {_quoted(root)}
ExecStart=
ExecStart=:{pkd} serve --notify-desktop --root {_quoted(root)}
"""


def _quoted(word: str) -> str:
    def escaped(char: str) -> str:
        if not char.isprintable():
            return "".join(f"\\x{byte:02x}" for byte in os.fsencode(char))
        return {"%": "%%", '"': '\\"', "\\": "\\\\"}.get(char, char)

    return f'"{"".join(map(escaped, word))}"'
