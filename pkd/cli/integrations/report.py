"""Telling the user what was done to their files."""

import os
from collections.abc import Sequence

from pkd.cli.integrations.edits import Change
from pkd.cli.invocation import Invocation


def report(pkd: Invocation, changes: Sequence[Change], notes: Sequence[str], **more: object) -> None:
    lines = [f"{action} {target.removeprefix(os.getcwd() + '/')}" for action, target in changes]
    result = {"changes": [{"action": action, "path": target} for action, target in changes], "notes": list(notes)}
    pkd.answer(result | more, "\n".join([*(lines or ["No file needed a change."]), *notes]))
