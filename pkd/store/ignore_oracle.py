"""Which of git's ignore rules, if any, matches a path."""

import os
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from pkd.store import git_process

_CHECK_IGNORE = ["check-ignore", "--stdin", "-z", "--verbose", "--non-matching", "--no-index"]
_FIELDS = 4  # of an answer: a rule's three, then the path


class IgnoreRule(NamedTuple):
    file: str
    line: str
    pattern: str

    def __str__(self) -> str:
        return f"the rule `{self.pattern}` in {self.file}:{self.line}"


class IgnoreOracle:
    """One long-lived `git check-ignore`, because starting git costs more than a whole write."""

    def __init__(self, root: Path, top: Path, common_folder: Path) -> None:
        self._root, self._top, self._common_folder = root, top, common_folder
        self._process: subprocess.Popen[bytes] | None = None
        self._rule_files: dict[str, tuple[int, int] | None] = {}
        self._shared_rules: list[str] = []
        self._lock = threading.Lock()

    def rule_for(self, path: str) -> IgnoreRule | None:
        """The rule that ignores the path, which need not exist. Raises GitRefused where git does not say."""
        question = os.fsencode(f"./{path}\0")
        with self._lock:
            if self._rules_changed(path) or (self._process and self._process.poll() is not None):
                self.close()
            answer = self._ask(question)
            if answer.count(b"\0") < _FIELDS:
                self.close()
                answer = git_process.answer(self._root, _CHECK_IGNORE, question)  # this time, hearing its error
        if answer.count(b"\0") < _FIELDS:
            raise git_process.GitRefused(f"Git does not say whether it ignores {path}.")
        rule = IgnoreRule(*git_process.fields(answer)[:3])
        return rule if rule.pattern and not rule.pattern.startswith("!") else None

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.__exit__(None, None, None)
            self._process = None

    def _ask(self, question: bytes) -> bytes:
        process = self._process = self._process or git_process.start(self._root, _CHECK_IGNORE)
        assert process.stdin and process.stdout
        answer = b""
        with suppress(BrokenPipeError):
            process.stdin.write(question)
            while answer.count(b"\0") < _FIELDS and (chunk := process.stdout.read(8192)):
                answer += chunk
        return answer

    def _rules_changed(self, path: str) -> bool:
        """The process reads each file of rules once."""
        self._shared_rules = self._shared_rules or self._find_shared_rules()
        below = [f"{self._root}/{path[:end]}/.gitignore" for end, char in enumerate(path) if char == "/"]
        changed = False
        for rules in (*self._shared_rules, *below):
            status = os.stat(rules) if os.access(rules, os.F_OK) else None
            signature = status and (status.st_ctime_ns, status.st_size)
            changed |= self._rule_files.get(rules, signature) != signature
            self._rule_files[rules] = signature
        return changed

    def _find_shared_rules(self) -> list[str]:
        default = os.path.join(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "git/ignore")
        users = os.fsdecode(git_process.answer(self._root, ["config", "--path", "core.excludesFile"])).strip()
        above = [folder for folder in (self._root, *self._root.parents) if folder.is_relative_to(self._top)]
        return [users or default, f"{self._common_folder}/info/exclude", *(f"{up}/.gitignore" for up in above)]
