"""`pkd pre-commit` before each commit, ahead of whatever hook is there."""

import os
import re
import shlex
from pathlib import Path
from urllib.parse import quote

from pkd.cli.integrations.blocks import Block
from pkd.cli.integrations.edits import Change, Edits, naming
from pkd.model.errors import InvalidArgument, UnsafePath
from pkd.store.git import Git

_HOOK = "pre-commit"
_SET_ASIDE = f"{_HOOK}.before-pkd"
_SHELL_SCRIPT = re.compile(rb"#![^\n]*[/ ](?:ba|da|k|z)?sh(?: [^\n]*)?\n")
_OWN_HOOK = f"""\
#!/bin/sh
# Made by pkd. A hook that was here before runs last.
earlier="$(dirname "$0")/{_SET_ASIDE}"
[ ! -x "$earlier" ] || exec "$earlier" "$@"
"""


class Hook:
    def __init__(self, git: Git) -> None:
        self._git = git
        configured = git.run("config", "--path", "core.hooksPath")
        self._folder = Path(os.path.realpath(git.top / configured if configured else git.common_folder / "hooks"))
        self._file, self._set_aside = self._folder / _HOOK, self._folder / _SET_ASIDE
        # Hooks run at the top of a worktree, and one repository may hold several projects.
        project = str(git.root.relative_to(git.top))
        self._command = f"pkd pre-commit --root {shlex.quote(project)}"
        self._check = Block(
            "# {}" if project == "." else f"# {{}} {quote(project)}",
            "# A commit goes ahead where the project, or pkd itself (126, 127), is not there.\n"
            f"[ ! -d {shlex.quote(f'{project}/context')} ] || {self._command} || [ $? -ge 126 ] || exit 1",
        )

    def refuse_unless_installable(self) -> None:
        by_hand = f"Nothing was changed. Leave out --hook, and call `{self._command}` from your own hook."
        if not self._belongs_to_repository():
            raise UnsafePath(f"The hooks in {self._folder} are not this repository's alone.", by_hand)
        if self._must_make_way() and os.path.lexists(self._set_aside):
            raise InvalidArgument(f"{self._file} has to be set aside, but {_SET_ASIDE} is taken.", by_hand)

    def install(self) -> list[Change]:
        changes = [self._move(self._file, self._set_aside)] if self._must_make_way() else []
        edits = Edits(self._folder)
        edits.change(_HOOK, self._with_check)
        return changes + edits.save(mode=0o755)

    def remove(self) -> list[Change]:
        if not (self._belongs_to_repository() and self._is_editable()):
            return []
        edits = Edits(self._folder)
        edits.change(_HOOK, self._without_check)
        changes = edits.save()
        if not self._file.exists() and os.path.lexists(self._set_aside):
            changes.append(self._move(self._set_aside, self._file))
        return changes

    def _with_check(self, script: str | None) -> str:
        """Right below the #! line, where no `exit` or `exec` can come before it."""
        script = script or _OWN_HOOK
        if self._check.span_in(script):
            return self._check.add(script)
        return script.replace("\n", f"\n{self._check.lines}\n", 1)

    def _without_check(self, script: str | None) -> str | None:
        if not (script and (span := self._check.span_in(script))):
            return script
        remaining = script[: span[0]] + script[span[1] :]
        return None if remaining == _OWN_HOOK else remaining

    def _belongs_to_repository(self) -> bool:
        git = self._git
        is_chosen_here = os.path.isabs(git.run("config", "--local", "--path", "core.hooksPath"))
        return is_chosen_here or any(map(self._folder.is_relative_to, (git.top, git.common_folder)))

    def _must_make_way(self) -> bool:
        return os.path.lexists(self._file) and not (self._is_editable() and os.access(self._file, os.X_OK))

    def _is_editable(self) -> bool:
        """A shell script in UTF-8, and not a link to one that others may share."""
        if self._file.is_symlink() or not self._file.is_file():
            return False
        with naming(str(self._file)):
            content = self._file.read_bytes()
        is_text = b"\0" not in content and content.decode(errors="ignore").encode() == content
        return is_text and bool(_SHELL_SCRIPT.match(content))

    def _move(self, source: Path, target: Path) -> Change:
        with naming(str(source)):
            source.rename(target)
        return Change(f"moved {source.name} to", str(target))
