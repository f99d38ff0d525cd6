"""Which files under context/ mean something, and where an entity belongs."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from pkd.model.contract import Contract
from pkd.model.errors import UnsafePath
from pkd.model.findings import ERROR, Finding
from pkd.model.ids import slugify
from pkd.model.values import Json
from pkd.schema.catalog import FLAT, GENERATED, MACHINES
from pkd.store.disk import Disk
from pkd.store.settings import SETTINGS_FILES, SETTINGS_FOLDERS

CONTEXT = "context"
ARCHIVES = "context/archives"
PACK_SUFFIX = ".tar.gz"
OWN_PACK = "ARCHIVE-????????[0-9a-f]*"  # a glob for the name, which processkit's `ARCHIVE-date_time` does not fit
DEFINITION_FOLDERS = (MACHINES, FLAT, GENERATED)

_SKILL_DEPTH = 4  # context/skills/<category>/<name>


def is_manifest(path: str) -> bool:
    return path.startswith(ARCHIVES + "/") and path.endswith(".json")


def is_own_pack(path: str) -> bool:
    """Whether pkd made the pack or manifest, which then holds nothing private."""
    return fnmatchcase(path, f"{ARCHIVES}/[0-9][0-9][0-9][0-9]/[0-9][0-9]/{OWN_PACK}")


def is_indexed(path: str) -> bool:
    """Entities and the manifests of packs. Hidden files are editors' and pkd's own scratch files."""
    if (
        not path.startswith("context/")
        or path.startswith("context/templates/")
        or path[path.rfind("/") + 1 :][:1] == "."
    ):
        return False
    if path.startswith("context/skills/"):
        return path.count("/") == _SKILL_DEPTH and path.endswith("/SKILL.md")
    return path.endswith(".md") or is_manifest(path)


def is_staged(path: str) -> bool:
    return path.endswith(".tmp") and "/.pkd-" in path


def is_definition(path: str) -> bool:
    """Settings, schemas and state machines: a change to one may change how everything reads."""
    return path in SETTINGS_FILES or (path.endswith(".yaml") and path.rpartition("/")[0] in DEFINITION_FOLDERS)


def may_hold_definitions(folder: str) -> bool:
    return any(f"{each}/".startswith(f"{folder}/") for each in (*DEFINITION_FOLDERS, *SETTINGS_FOLDERS))


def is_scanned(folder: str) -> bool:
    parts = folder.split("/")
    if parts[0] != CONTEXT or parts[-1].lower() == ".git" or parts[1:2] == ["templates"]:
        return False
    return parts[1:2] != ["skills"] or len(parts) <= _SKILL_DEPTH or folder in SETTINGS_FOLDERS


def name_of(path: str) -> str:
    """An entity's file goes by this wherever it is moved or packed."""
    return path.rpartition("/")[2].removesuffix(".md")


def manifest_of(path: str) -> str:
    """A pack is indexed through its manifest; any other path stands for itself."""
    is_pack = path.startswith(ARCHIVES + "/") and path.endswith(PACK_SUFFIX)
    return path.removesuffix(PACK_SUFFIX) + ".json" if is_pack else path


def pack_of(manifest: str) -> str:
    return manifest.removesuffix(".json") + PACK_SUFFIX


def stamp_of(disk: Disk, path: str) -> str:
    """What a sweep compares to learn that a file is unchanged.

    Empty for a file so fresh that a second edit could share its timestamp, so that its content decides.
    """
    location = f"{disk.root}/{path}"
    stamp = stamp_at(location)
    if stamp and path.endswith(".json") and os.path.lexists(pack := pack_of(location)):
        return (of_pack := stamp_at(pack)) and f"{stamp} {of_pack}"
    return stamp


def stamp_at(location: str) -> str:
    """As `stamp_of`, for any file or folder. Also empty where there is none."""
    try:
        status = os.lstat(location)
    except OSError:
        return ""
    changed = status.st_ctime_ns
    tick = 20_000_000 if changed % 1_000_000_000 else 2_000_000_000
    if -tick < time.time_ns() - changed < tick:
        return ""
    return str(hash((changed, status.st_mtime_ns, status.st_size, status.st_ino)))


@dataclass
class Listing:
    """One folder's indexed files, and what could not be listed."""

    folder: str
    paths: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    is_unreadable: bool = False
    is_link: bool = False


def scan(disk: Disk, top: str = CONTEXT) -> Iterator[Listing]:
    waiting = [top]
    while waiting:
        listing = Listing(waiting.pop())
        try:
            for entry in disk.entries(listing.folder):
                path = f"{listing.folder}/{entry.name}"
                if not entry.name.isascii() and (shown := os.fsencode(path).decode(errors="replace")) != path:
                    listing.findings.append(Finding("unreadable", ERROR, shown, 1, "The name is not UTF-8; rename it."))
                elif entry.is_dir(follow_symlinks=False) or (
                    entry.is_symlink() and not is_indexed(path) and entry.is_dir()
                ):
                    waiting += [path] if is_scanned(path) else []
                elif is_indexed(path):
                    listing.paths.append(path)
        except UnsafePath:
            message = "The folder is a symbolic link, which pkd does not follow."
            listing.findings.append(Finding("symlink", ERROR, listing.folder, 1, message))
            listing.is_link = True
        except OSError as error:
            message = f"The folder cannot be read: {error.strerror}."
            listing.findings.append(Finding("unreadable", ERROR, listing.folder, 1, message))
            listing.is_unreadable = True
        yield listing


def folders_under(disk: Disk, top: str) -> set[str]:
    """A quick guess at what `scan` will find. Most file systems count a folder's subfolders in its links, so
    the large folders, which have none, need not be listed."""
    found, waiting = set(), [top]
    while waiting:
        folder = waiting.pop()
        with suppress(OSError, UnsafePath):
            if os.stat(disk.locate_folder(folder)).st_nlink != 2:
                inner = (
                    f"{folder}/{entry.name}" for entry in disk.entries(folder) if entry.is_dir(follow_symlinks=False)
                )
                waiting += [path for path in inner if is_scanned(path) and path.isprintable()]
            found.add(folder)
    return found


def folder_for(contract: Contract, state: str | None, when: str) -> str:
    """`when` is the entity's creation, or a log entry's timestamp."""
    template = contract.sharding.states.get(state or "", contract.sharding.template)
    shard = _filled(template, {"year": when[:4], "month": when[5:7], "state": state or ""}).strip("/")
    if shard.startswith(CONTEXT + "/"):
        return shard
    return f"{contract.directory}/{shard}" if shard else contract.directory


def path_for(contract: Contract, entity_id: str, spec: Json, when: str) -> str:
    return f"{folder_for(contract, spec.get('state'), when)}/{file_name_for(contract, entity_id, spec)}"


def file_name_for(contract: Contract, entity_id: str, spec: Json) -> str:
    """For some kinds it includes a folder of the entity's own."""
    return _filled(contract.file_pattern, spec) if contract.file_pattern else f"{entity_id}.md"


def _filled(template: str, values: Json) -> str:
    return re.sub(r"\{(\w+)\}", lambda match: slugify(str(values.get(match[1], "")), words=20) or "other", template)
