"""Packs: a deterministic tar.gz of finished entities, and the manifest that commits it."""

import gzip
import hashlib
import io
import tarfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from pkd.model import limits
from pkd.model.document import Document
from pkd.model.errors import PkdError, UnsafePath
from pkd.model.forms import form_at
from pkd.model.times import parse_time
from pkd.model.values import Json
from pkd.store import layout
from pkd.store.blocking import about_to_block
from pkd.store.disk import Disk, checked_parts

FORMAT = "pkd-pack-v2"
MANIFEST_BYTES_A_MEMBER = 800
_STAND_IN = "---\n# A stand-in, made from the manifest: the pack that holds this entity's text cannot be read.\n"
_EPOCH = "1970-01-01T00:00:00+00:00"


class DamagedPack(PkdError):
    """A pack or its manifest is missing, altered or unreadable."""

    remedy = "Restore the pack and its manifest from git."


@dataclass(frozen=True)
class Member:
    id: str
    path: str
    listed: Json  # its entry in the manifest

    def matches(self, content: bytes) -> bool:
        exact = self.listed.get("sha256_bytes")
        return _sha256(content) == exact if exact else _text_sha256(content) == self.listed.get("sha256")

    def from_manifest(self) -> bytes:
        """As much of the entity as the manifest holds, for when the pack cannot be read. See `is_stand_in`."""
        envelope = {key: self.listed.get(key) for key in ("apiVersion", "kind", "metadata", "spec")}
        with suppress(RecursionError, TypeError):
            front_matter = form_at(self.path).front_matter(envelope)
            text = Document.new(front_matter, str(self.listed.get("body_index") or "")).text
            return (_STAND_IN + text.removeprefix("---\n")).encode()
        return b""


@dataclass(frozen=True)
class Manifest:
    path: str
    pack_path: str
    sha256: str
    members: list[Member]

    def location(self, member: Member) -> str:
        return f"{self.pack_path}::{member.path}"


class Packable(NamedTuple):
    """An entity on its way into a pack."""

    path: str
    content: bytes
    changed: str | None
    envelope: Json  # its identity, state and times, which the manifest always holds
    captions: Json  # more fields of its spec, the most telling first, which the manifest holds where they fit


@dataclass(frozen=True)
class Pack:
    id: str
    path: str
    content: bytes
    manifest_path: str
    manifest: bytes
    sha256: str


def is_stand_in(location: str | None, text: str) -> bool:
    """Whether the text that the index holds for a row at this location is not the entity's own, because its pack is
    missing or damaged. Such a text must never be given out as the entity."""
    return location is not None and text.startswith(_STAND_IN)


def parse_manifest(path: str, content: bytes) -> Manifest | None:
    """None for JSON that is not a manifest. The pack is the file beside it, whatever the manifest claims."""
    try:
        data = orjson.loads(content.decode("utf-8-sig"))
        if not isinstance(data, dict) or "entities" not in data:
            return None
        members = [Member(str(each["metadata"]["id"]), each["member_path"], each) for each in data["entities"] or []]
        for member in members:
            if checked_parts(member.path)[0] != layout.CONTEXT or not layout.is_indexed(member.path):
                raise UnsafePath(f"{member.path!r} is not a place for an entity.")
    except (ValueError, KeyError, TypeError, AttributeError, UnsafePath) as error:
        raise DamagedPack(f"The manifest cannot be read: {error}", path=path) from None
    return Manifest(path, layout.pack_of(path), str(data.get("sha256")), members)


def find_manifest(disk: Disk, path: str) -> Manifest | None:
    content = disk.read(path, limits.MANIFEST_BYTES)
    return None if content is None else parse_manifest(path, content)


def extract(disk: Disk, location: str) -> bytes:
    """The bytes of the entity at a `pack::member` location."""
    about_to_block()
    pack_path, _, member = location.partition(f"{layout.PACK_SUFFIX}::")
    manifest = find_manifest(disk, pack_path + ".json")
    found = read_pack(disk, manifest, only=member) if manifest else {}
    if member not in found:
        raise DamagedPack(f"The manifest no longer lists {member}.", path=pack_path + ".json")
    return found[member]


def read_pack(disk: Disk, manifest: Manifest, only: str | None = None) -> dict[str, bytes]:
    """Each member's bytes by its path, or just those of `only`, with every digest checked."""
    content = disk.read(manifest.pack_path, limits.UNPACKED_BYTES)
    if content is None:
        raise DamagedPack(f"{manifest.pack_path} is missing.", path=manifest.pack_path)
    return unpack(manifest, content, only)


def unpack(manifest: Manifest, content: bytes, only: str | None = None) -> dict[str, bytes]:
    def damaged(problem: str) -> DamagedPack:
        return DamagedPack(f"{manifest.pack_path} {problem}.", path=manifest.pack_path)

    if _sha256(content) != manifest.sha256:
        raise damaged("does not match the digest in its manifest")
    members = {member.path: member for member in manifest.members if only in (None, member.path)}
    try:
        found = dict(_files_in(content, set(members)))
    except (tarfile.TarError, OSError, EOFError, zlib.error, ValueError) as error:
        raise damaged(f"cannot be unpacked: {error}") from None
    for path, member in members.items():
        if path not in found or not member.matches(found[path]):
            raise damaged(f"does not hold {path} as its manifest describes it")
    return found


def build_pack(members: Sequence[Packable]) -> Pack:
    """Everything about a pack follows from its members, so two clones that pack the same agree byte for byte."""
    members = sorted(members, key=lambda member: member.path)
    moment = parse_time(max(member.changed or _EPOCH for member in members))
    assert moment
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as archive:
        for member in members:
            header = tarfile.TarInfo(member.path)
            header.size, header.mtime = len(member.content), max(0, int(moment.timestamp()))
            archive.addfile(header, io.BytesIO(member.content))
    compressed = io.BytesIO()
    # With the format in its header, a pack never shares its name with one whose manifest is in another format.
    with gzip.GzipFile(f"{FORMAT}.tar", mode="wb", compresslevel=6, fileobj=compressed, mtime=0) as stream:
        stream.write(tar.getbuffer())
    content = compressed.getvalue()
    digest = _sha256(content)
    pack_id = f"ARCHIVE-{digest[:32]}"
    path = f"{layout.ARCHIVES}/{moment:%Y/%m}/{pack_id}{layout.PACK_SUFFIX}"
    return Pack(pack_id, path, content, layout.manifest_of(path), _manifest(path, digest, members), digest)


def _manifest(pack_path: str, digest: str, members: Sequence[Packable]) -> bytes:
    """One line a member."""
    about = (orjson.dumps(FORMAT), orjson.dumps(pack_path), orjson.dumps(digest))
    opening, between, closing = b'{"format":%b,"archive_path":%b,"sha256":%b,"entities":[\n' % about, b",\n", b"\n]}\n"
    room = MANIFEST_BYTES_A_MEMBER - len(between) - len(opening + closing) // len(members)
    return opening + between.join(_listed(member, room) for member in members) + closing


def _listed(member: Packable, room: int) -> bytes:
    entry: Json = member.envelope | {"member_path": member.path, "sha256_bytes": _sha256(member.content)}
    for field, value in member.captions.items():
        fuller = entry | {"spec": entry["spec"] | {field: value}}
        if len(orjson.dumps(fuller)) <= room:
            entry = fuller
    return orjson.dumps(entry)


def _files_in(content: bytes, wanted: set[str]) -> Iterator[tuple[str, bytes]]:
    """Read in memory only: no member's name is ever used as a path."""
    inflater = zlib.decompressobj(wbits=31)
    tar = inflater.decompress(content, limits.UNPACKED_BYTES)
    if inflater.unconsumed_tail:
        raise ValueError(f"it unpacks to more than {limits.UNPACKED_BYTES // limits.MEGABYTE} MB")
    with tarfile.open(fileobj=io.BytesIO(tar), mode="r:", encoding="utf-8") as archive:
        for header in archive:
            if header.name in wanted and header.isreg() and not header.issparse() and header.size <= limits.FILE_BYTES:
                wanted.remove(header.name)
                yield header.name, tar[header.offset_data : header.offset_data + header.size]
            if not wanted:
                return


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _text_sha256(content: bytes) -> str:
    """processkit digests the text with its line ends read as LF."""
    return _sha256(content.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
