"""What a transaction would do to the files, for a person to review."""

from difflib import unified_diff

from pkd.model.digests import revision_of
from pkd.model.values import Json, present
from pkd.rules.bulk import LISTED
from pkd.rules.transaction import Transaction

_DIFFS_SHOWN = 200


def changes_of(tx: Transaction) -> list[Json]:
    origins = _origins(tx)
    vacated = set(origins.values())
    changes: list[Json] = []
    for path, before, after, _ in sorted(change for change in tx.files.values() if change.path not in vacated)[:LISTED]:
        origin = origins.get(path)
        change = "removed" if after is None else "moved" if origin else "changed" if before else "created"
        has_diff = (origin or before) and len(changes) < _DIFFS_SHOWN
        diff = _diff(tx, origin or path, path, after) if after and has_diff else None
        changes.append(present(path=path, change=change, moved_from=origin, diff=diff or None))
    return changes


def _origins(tx: Transaction) -> dict[str, str]:
    """For each new file, the removed one that held the same bytes or the same entity."""
    removed: dict[str | None, list[str]] = {}
    for change in tx.files.values():
        if change.after is None:
            for name in (change.before, *(row.id for row in tx.index.in_file(change.path))):
                removed.setdefault(name, []).append(change.path)
    names_at = {each.path: [each.id, *each.former_ids] for each in tx.staged.values() if each}
    origins = {}
    for change in tx.files.values():
        if change.before is None and change.after is not None:
            names = names_at.get(change.path) or [revision_of(change.after)]
            if paths := next(filter(None, map(removed.get, names)), None):
                origins[change.path] = paths.pop(0)
    return origins


def _diff(tx: Transaction, origin: str, path: str, content: bytes) -> str:
    old, new = (each.decode(errors="replace").splitlines() for each in (tx.project.disk.read(origin) or b"", content))
    return "\n".join(unified_diff(old, new, origin, path, n=2, lineterm=""))
