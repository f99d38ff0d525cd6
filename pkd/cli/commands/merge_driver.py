"""The merge driver that git runs for an entity which both branches changed."""

import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from pkd.drift.merging import Merged, merge_entity
from pkd.model.document import decode
from pkd.model.errors import BrokenFile
from pkd.model.values import printable

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MOST_CONFLICTS = 127  # `git merge-file` exits with their number; anything else is a failure


@click.command()
@click.argument("base", type=_FILE)
@click.argument("ours", type=_FILE)
@click.argument("theirs", type=_FILE)
@click.argument("path", required=False)
def merge_driver(base: Path, ours: Path, theirs: Path, path: str | None) -> None:
    """Merge two versions of an entity by field. Git runs this as %O %A %B %P; see `pkd setup git`.

    The result replaces OURS. The exit status is 1 where it holds a conflict.
    """
    try:
        content, has_conflict = _merge_fields(base, ours, theirs) or _merge_files(base, ours, theirs)
        ours.write_bytes(content)
    except OSError as error:
        raise click.ClickException(printable(f"{path or ours} cannot be merged: {error}")) from None
    raise click.exceptions.Exit(int(has_conflict))


def _merge_fields(*files: Path) -> tuple[bytes, bool] | None:
    with suppress(BrokenFile):
        base, ours, theirs = (decode(file.read_bytes()) for file in files)
        if merged := merge_entity(base, ours, theirs, merge_lines):
            return merged.text.encode(), merged.has_conflict
    return None


def merge_lines(base: str, ours: str, theirs: str) -> Merged:
    with tempfile.TemporaryDirectory(prefix="pkd-merge-") as folder:
        files = [Path(folder, name) for name in ("base", "ours", "theirs")]
        for file, text in zip(files, (base, ours, theirs), strict=True):
            file.write_bytes(text.encode())
        content, has_conflict = _merge_files(*files)
    return Merged(content.decode(), has_conflict)


def _merge_files(base: Path, ours: Path, theirs: Path) -> tuple[bytes, bool]:
    """Git's ordinary text merge, in the user's conflict style."""
    labels = ["-L", "ours", "-L", "base", "-L", "theirs"]
    files = [str(file.absolute()) for file in (ours, base, theirs)]
    done = subprocess.run(["git", "merge-file", "--stdout", *labels, *files], capture_output=True)
    if not 0 <= done.returncode <= _MOST_CONFLICTS:
        raise ChildProcessError(done.stderr.decode(errors="replace").strip())
    return done.stdout, done.returncode > 0
