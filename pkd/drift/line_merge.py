"""Git's ordinary three-way merge of lines. It needs no repository."""

import subprocess
import tempfile
from pathlib import Path

from pkd.drift.merging import Merged
from pkd.store.blocking import about_to_block

_MOST_CONFLICTS = 127  # `git merge-file` exits with their number; anything else is a failure


def merge_lines(base: str, ours: str, theirs: str, *options: str) -> Merged:
    about_to_block()
    with tempfile.TemporaryDirectory(prefix="pkd-merge-") as folder:
        files = [Path(folder, name) for name in ("base", "ours", "theirs")]
        for file, text in zip(files, (base, ours, theirs), strict=True):
            file.write_bytes(text.encode())
        content, has_conflict = merge_files(files[0], files[1], files[2], *options)
    return Merged(content.decode(), has_conflict)


def unite_lines(base: str, ours: str, theirs: str) -> Merged:
    """Where the sides conflict, the lines of both are kept."""
    return merge_lines(base, ours, theirs, "--union")


def merge_files(base: Path, ours: Path, theirs: Path, *options: str) -> tuple[bytes, bool]:
    """The result, in the user's conflict style, and whether it holds a conflict."""
    labels = ["-L", "ours", "-L", "base", "-L", "theirs"]
    files = [str(file.absolute()) for file in (ours, base, theirs)]
    done = subprocess.run(["git", "merge-file", "--stdout", *options, *labels, *files], capture_output=True)
    if not 0 <= done.returncode <= _MOST_CONFLICTS:
        raise ChildProcessError(done.stderr.decode(errors="replace").strip())
    return done.stdout, done.returncode > 0
