"""Files on their way in or out. Tools reach only inside the project, so a command passes all others through here."""

import io
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from pkd.model.errors import InvalidArgument, StorageFailed
from pkd.store.blocking import give_way
from pkd.store.disk import Disk

TRANSIT = ".pkd/transit"  # each folder in it stands for the machine's root, and holds files at their own paths


@contextmanager
def in_transit(root: str, copied: Iterable[str] = ()) -> Iterator[Path]:
    """A folder with copies of these files of the machine. It is removed afterwards."""
    home = Disk(root).locate_folder(TRANSIT)
    os.makedirs(home, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=home) as name:
        for path in copied:
            (copy := Path(name, path)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(f"/{path}", copy, follow_symlinks=False)
        yield Path(name)


def refuse_if_taken(location: str, shown: str) -> None:
    if os.path.lexists(location) and (not os.path.isdir(location) or os.listdir(location)):
        raise InvalidArgument(f"{shown} exists already.", "Choose a new folder, or delete it.", field="output_dir")


def write_folder(root: str, location: str, texts: Iterable[tuple[str, str]]) -> None:
    """Make a folder of these files, which appears only once it is whole. They are copies, so none is flushed."""
    try:
        with in_transit(root) as top:
            made, folders = f"{top}/made", set()
            for path, text in texts:
                give_way()
                if (folder := path.rpartition("/")[0]) not in folders:
                    folders.add(folder)
                    os.makedirs(f"{made}/{folder}", exist_ok=True)
                with open(f"{made}/{path}", "xb", io.DEFAULT_BUFFER_SIZE) as file:
                    file.write(text.encode())
            move_folder(made, location)
    except OSError as error:
        raise StorageFailed.because(error, "The disk refused the folder") from error


def move_folder(made: str, location: str) -> None:
    """An empty folder that is there already stays, since a shell may be in it."""
    if os.path.isdir(location):
        for inner in Path(made).iterdir():
            shutil.move(inner, location)
    else:
        os.makedirs(os.path.dirname(location), exist_ok=True)
        shutil.move(made, location)
