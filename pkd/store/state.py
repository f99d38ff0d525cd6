"""`.pkd/`: the index, memory, journal and log. It may be deleted, and is trusted only if it was made here."""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from pkd.client import system
from pkd.client.locations import STATE_FOLDER, private_folder, project_key
from pkd.model.digests import revision_of
from pkd.store.blocking import about_to_block
from pkd.store.disk import opened
from pkd.store.git import Git

_KEPT = "displaced"


def was_made_here(folder: Path) -> bool:
    """Whether pkd made this state folder where it is, and can use it."""
    marker = folder / ".gitignore"
    with suppress(OSError):
        usable = not folder.is_symlink() and not marker.is_symlink() and os.access(folder, os.W_OK)
        return usable and marker.read_bytes() == _signature(folder).encode()
    return False


def _signature(folder: Path) -> str:
    """A clone or a copy cannot bring along the inode numbers that it will be given."""
    return f"# pkd state {folder.lstat().st_ino}-{(folder / '.gitignore').lstat().st_ino}\n*\n"


def _spare_name(root: Path) -> str:
    """A path and an inode both pass to another project once this one is deleted; the inode's generation does not."""
    with opened(str(root)) as descriptor:
        generation = system.generation(descriptor)
    return f"{project_key(str(root))}-{revision_of(os.fsencode(root) + generation)[:16]}"


class StateFolder:
    def __init__(self, root: Path, git: Git | None) -> None:
        self._root = root
        self.path = root / STATE_FOLDER
        if not was_made_here(self.path) and not self._can_take_over(git):
            in_memory = f"/dev/shm/pkd-{os.getuid()}"  # all that a read-only sandbox may leave to write in
            spare = private_folder(in_memory) or tempfile.mkdtemp(prefix="pkd-")
            self.path = Path(spare, _spare_name(root))
        self._prepare()

    def file(self, name: str) -> Path:
        """The path of a file in the folder, which is made again if it was deleted."""
        if not (self.path / ".gitignore").exists():
            self._prepare()
        return self.path / name

    def keep(self, path: str, content: bytes) -> str:
        """Save text that is about to be displaced, and say where."""
        about_to_block()
        kept = self.file(_KEPT) / revision_of(content)[:12] / Path(path).name
        kept.parent.mkdir(parents=True, exist_ok=True)
        with kept.open("wb") as file:
            file.write(content)
            file.flush()
            system.flush(file.fileno())
        return str(kept.relative_to(self._root) if kept.is_relative_to(self._root) else kept)

    def _can_take_over(self, git: Git | None) -> bool:
        if not os.path.lexists(self.path):
            return os.access(self._root, os.W_OK)
        is_folder = self.path.is_dir() and not self.path.is_symlink() and os.access(self.path, os.W_OK)
        return is_folder and not (git and git.tracked([STATE_FOLDER]))

    def _prepare(self) -> None:
        if was_made_here(self.path):
            return
        self.path.mkdir(mode=0o700, exist_ok=True)
        self.path.chmod(0o700)
        for entry in self.path.iterdir():
            if entry.is_symlink() or not entry.is_dir():
                entry.unlink(missing_ok=True)
            elif entry.name != _KEPT or any(inner.is_symlink() for inner in entry.rglob("*")):
                shutil.rmtree(entry)
        (self.path / ".gitignore").touch()
        (self.path / ".gitignore").write_text(_signature(self.path))
