"""move_path and archive_payload: changing where files are, and none of their bytes."""

import os
from collections.abc import Iterator

from pkd.archive import packing, policy
from pkd.migration.run import Run
from pkd.model.advice import Advice
from pkd.model.contract import LOG_ENTRY
from pkd.model.digests import revision_of
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument, NotFound, UnsafePath
from pkd.model.values import Json
from pkd.rules.bulk import batches
from pkd.rules.transaction import Transaction
from pkd.store import layout
from pkd.store.disk import Disk, checked_parts


def move_path(run: Run, operation: Json) -> None:
    source, target = (_movable(operation[key].removesuffix("/")) for key in ("path", "to"))
    if f"{target}/".startswith(f"{source}/"):
        raise InvalidArgument(f"{source} cannot move into itself.")
    if not (paths := _files_at(run.tx, source)):
        raise NotFound(f"There is no file at {source}.", "Give a path from the project's root.", path=source)
    staged = {entity.path: entity for entity in run.tx.staged.values() if entity}
    for some in batches(paths):
        with run.event(f"Moved files to {target}"):
            for path in some:
                _move(run, _movable(path), _movable(target + path.removeprefix(source)), staged.get(path))


def archive_payload(run: Run, operation: Json) -> None:
    """Whatever the policy would pack one day may be packed now."""
    tx = run.tx
    rows = {row.id: row for row in map(tx.row, operation.get("ids") or [operation["id"]]) if not row.location}
    due = policy.candidates(tx, policy.Selection(older_than_days=0))
    chosen = {each.id: each for each in due if each.id in rows and each.kind != LOG_ENTRY}
    for row in rows.values():
        run.require_changeable(row)
        if row.id in tx.staged:
            raise InvalidArgument(f"{row.id} is changed by an earlier operation.", "Pack it with a second Migration.")
        if reason := chosen[row.id].held_back if row.id in chosen else "not a finished entity that the policy names":
            raise InvalidArgument(
                f"{row.id} cannot be packed ({reason}).",
                Advice("See describe_archive_policy.", "See `pkd archive`."),
                id=row.id,
            )
    for members in policy.in_packs(iter(chosen.values())):
        run.packed.update(packing.pack(tx, members).get("archived", []))


def _movable(path: str) -> str:
    parts = checked_parts(path)
    if parts[0] != layout.CONTEXT or not parts[1:] or any(part.startswith(".") for part in parts):
        raise UnsafePath(f"{path!r} is hidden, or not under context/.", "Use a plain path under context/.", path=path)
    if f"{path}/".startswith(f"{layout.ARCHIVES}/") or layout.is_definition(path):
        raise UnsafePath(f"{path!r} is a place of packs, schemas or settings.", "Move such files yourself.", path=path)
    return path


def _files_at(tx: Transaction, path: str) -> list[str]:
    """The file, or the files in the folder, as earlier operations have left them."""
    staged = {each: change for each, change in tx.files.items() if f"{each}/".startswith(f"{path}/")}
    found = {*_walk(tx.project.disk, path), *staged}
    return sorted(each for each in found if each not in staged or staged[each].after is not None)


def _walk(disk: Disk, path: str) -> Iterator[str]:
    waiting = [path]
    while waiting:
        location = disk.locate(path := waiting.pop())
        if os.path.isdir(location):
            waiting += [f"{path}/{entry.name}" for entry in disk.entries(path) if not entry.name.startswith(".")]
        elif os.path.lexists(location):
            yield path


def _move(run: Run, path: str, target: str, staged: Entity | None) -> None:
    tx = run.tx
    run.require_vacant(target, path)
    content = tx.files[path].after if path in tx.files else tx.project.disk.read(path)
    if content is None:
        raise UnsafePath(f"{path} is not a regular file.", path=path)
    before, after = staged or _sound_entity(run, path), _read_as(tx, target, content)
    if (before and (before.id, before.kind)) != (after and (after.id, after.kind)):
        problem = f"{path} would {'stop being' if before else 'become'} an entity at {target}."
        raise InvalidArgument(problem, "Keep an entity a .md file outside context/templates/ and context/skills/.")
    if before:
        run.require_changeable(tx.row(before.id))
        tx.put(before, tx.parse(target, before.document))
    else:
        tx.write_file(target, content, None)
        tx.write_file(path, None, revision_of(content))


def _sound_entity(run: Run, path: str) -> Entity | None:
    row = next(iter(run.tx.index.in_file(path)), None)
    if obstacle := run.obstacles.to_moving(row) if row else run.obstacles.broken.get(path):
        raise InvalidArgument(f"{path} cannot be moved. {obstacle.message}", "Run `pkd doctor`.", path=path)
    return run.tx.load(row) if row else None


def _read_as(tx: Transaction, path: str, content: bytes) -> Entity | None:
    return tx.project.parse(path, content) if layout.is_indexed(path) else None
