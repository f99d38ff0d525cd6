"""Moving plain files into a pack without losing anything."""

from collections.abc import Sequence

from pkd.index.reader import Row
from pkd.index.tables import Packed
from pkd.index.tiers import Candidate
from pkd.model import limits
from pkd.model.contract import LOG_ENTRY
from pkd.model.digests import revision_of, revision_or_none
from pkd.model.errors import PkdError
from pkd.model.values import Json, counted, present
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.store import packs
from pkd.store.project import Project

CREATED = "context_archive.created"

_LOG_CAPTIONS = ("event_type", "subject", "actor")


class PackIgnored(PkdError):
    """Git would ignore the pack, so a commit would hold only the deletion of its members."""

    remedy = "Run `pkd init`, which makes git take packs, or remove the rule."


def pack(tx: Transaction, members: Sequence[Candidate]) -> Json:
    """Stage one pack, its manifest, its event, and the removal of the members that are still as they were."""
    tx.preload(each.id for each in members)
    rows = [
        row
        for each in members
        if (row := tx.find(each.id))
        and not row.location
        and (row.path, row.revision) == (each.path, each.revision)
        and row.id not in tx.drift.open
    ]
    if not rows:
        return {}
    packables = [_packable(tx, row) for row in rows]
    built = packs.build_pack(packables)
    _refuse_if_ignored(tx.project, built)
    manifest = _stage(tx, built)
    is_verbatim = all(revision_of(each.content) == row.revision for each, row in zip(packables, rows, strict=True))
    is_new = {built.path, manifest.path} <= tx.files.keys() and not tx.index.revisions([manifest.path])
    if is_verbatim and is_new:
        tx.packed |= {
            each.path: Packed(each.id, each.path, manifest.location(each), manifest.path) for each in manifest.members
        }
    for row in rows:
        tx.write_file(row.path, None, row.revision)
    described = {
        "archive_id": built.id,
        "archive_path": built.path,
        "manifest_path": built.manifest_path,
        "sha256": built.sha256,
    }
    summary = f"Packed {counted(len(rows), rows[0].kind, f'{rows[0].kind} entities')} into {built.path}"
    with tx.event(CREATED, summary, None, **described, count=len(rows)) as entry:
        for row in rows:
            if _would_lose_to_an_older_copy(tx, row):
                tx.seal(row.id, row.path, row.digest, row.digest, after=tx.load(row))
    return described | {"log_id": entry.id, "archived": [row.id for row in rows]}


def _would_lose_to_an_older_copy(view: View, row: Row) -> bool:
    """Of two cold copies the sealed one wins, and no seal names the result of a merge."""
    if row.kind == LOG_ENTRY or len(view.index.copies(row.id)) < 2:
        return False
    return [tip.digest for tip in view.index.newest_seals(row.id)] != [row.digest]


def _packable(view: View, row: Row) -> packs.Packable:
    """From the index alone: parsing the members would take longer than all the rest."""
    contract, spec = view.contract(row), view.spec(row)
    essential = ["state", "timestamp", contract.discriminator_field]
    captions = _LOG_CAPTIONS if row.kind == LOG_ENTRY else [contract.title_field]
    envelope = {
        "apiVersion": row.api_version,
        "kind": contract.stored_kind,
        "metadata": present(id=row.id, created=row.created, updated=row.updated),
        "spec": {field: spec[field] for field in essential if field in spec},
    }
    content = view.index.text(row).encode()
    return packs.Packable(
        row.path, content, row.changed, envelope, present({each: spec.get(each) for each in captions})
    )


def _refuse_if_ignored(project: Project, built: packs.Pack) -> None:
    git = project.answering_git()
    for path in (built.path, built.manifest_path):
        if git and git.ignores(path):
            raise PackIgnored(f"Git would ignore {path}, by {git.ignore_rule(path)}.", path=path)


def _stage(tx: Transaction, built: packs.Pack) -> packs.Manifest:
    """The pack is there already if its members were restored and have not changed since. Its name is its digest, so
    other bytes under that name are damage, which this mends."""
    manifest = packs.parse_manifest(built.manifest_path, built.manifest)
    assert manifest
    packs.unpack(manifest, built.content)  # what the journal then reads back from the disk is known to be whole
    stored_pack = tx.project.disk.read(built.path, limits.UNPACKED_BYTES)
    if stored_pack != built.content:
        tx.write_file(built.path, built.content, revision_or_none(stored_pack), read_back=True)
    stored_manifest = tx.project.disk.read(built.manifest_path, limits.MANIFEST_BYTES)
    if not _says_the_same(stored_manifest, manifest):
        tx.write_file(built.manifest_path, built.manifest, revision_or_none(stored_manifest), read_back=True)
    return manifest


def _says_the_same(stored: bytes | None, manifest: packs.Manifest) -> bool:
    """Git's line ends and formatters change a manifest's bytes."""
    try:
        return stored is not None and packs.parse_manifest(manifest.path, stored) == manifest
    except packs.DamagedPack:
        return False
