"""The common version of an entity that two branches each restored from a pack. Git sees two new files."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from pkd.model.document import Document, decode
from pkd.model.errors import PkdError
from pkd.model.times import normal_time
from pkd.model.values import at_path
from pkd.store import layout, packs
from pkd.store.disk import Disk


def packed_base(path: str, ours: str, theirs: str) -> str:
    """The latest packed text that is no newer than either side, or an empty one. `path` is from git's top level."""
    root, found, _ = f"/{path}".rpartition(f"/{layout.CONTEXT}/")
    document = Document.parse(ours)
    if not found or not document or not (ids := at_path(document.data, "metadata.id")):
        return ""
    restored = min(_changed(ours), _changed(theirs))
    copies = _packed_texts(Path(root.removeprefix("/")).absolute(), str(ids[0]))
    return max((text for text in copies if _changed(text) <= restored), key=_changed, default="")


def _packed_texts(root: Path, entity_id: str) -> Iterator[str]:
    disk = Disk(str(root))
    for file in sorted((root / layout.ARCHIVES).rglob("*.json")):
        with suppress(OSError, PkdError):  # without its base, the merge only finds more conflicts
            if manifest := packs.find_manifest(disk, file.relative_to(root).as_posix()):
                members = (member for member in manifest.members if member.id == entity_id)
                yield from (decode(packs.extract(disk, manifest.location(member))) for member in members)


def _changed(text: str) -> str:
    document = Document.parse(text)
    times = at_path(document.data, "metadata.updated") if document else []
    return normal_time(next(iter(times), None)) or ""
