"""The merge driver that git runs for an entity which both branches changed."""

from contextlib import suppress
from pathlib import Path

import click

from pkd.drift.line_merge import merge_files, merge_lines
from pkd.drift.merging import false_rename, merge_entity
from pkd.model.document import decode
from pkd.model.errors import BrokenFile
from pkd.model.values import printable

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FALSE_RENAME = (
    "pkd: git took {path} for a rename of {id}, which one side changed and the other packed or deleted. "
    "The file is right as it is: `git add` it and go on. Then `pkd drift` shows what {id} lacks."
)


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
        content, has_conflict = _merge_fields(path, base, ours, theirs) or merge_files(base, ours, theirs)
        ours.write_bytes(content)
    except OSError as error:
        raise click.ClickException(printable(f"{path or ours} cannot be merged: {error}")) from None
    raise click.exceptions.Exit(int(has_conflict))


def _merge_fields(path: str | None, *files: Path) -> tuple[bytes, bool] | None:
    with suppress(BrokenFile):
        base, ours, theirs = (decode(file.read_bytes()) for file in files)
        if path and not base:
            from pkd.drift.packed_base import packed_base  # slow to load, and few merges come here

            base = packed_base(path, ours, theirs)
        if merged := merge_entity(base, ours, theirs, merge_lines):
            return merged.text.encode(), merged.has_conflict
        if mistake := false_rename(base, ours, theirs):
            click.echo(printable(_FALSE_RENAME.format(path=path or "a new entity", id=mistake.gone_id)), err=True)
            return mistake.added_text.encode(), True
    return None
