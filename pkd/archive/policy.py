"""The archive policy: what is due, what is held back, and packing it without losing anything."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from pkd.index import census, tiers
from pkd.index.tiers import Candidate
from pkd.model.contract import LONGEST_RETENTION_DAYS, Contract, Retention
from pkd.model.errors import InvalidArgument
from pkd.model.limits import MEGABYTE
from pkd.model.values import Json, counted
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.store import packs

CREATED = "context_archive.created"

_PACK_MEMBERS = 250
_PACK_BYTES = MEGABYTE


@dataclass(frozen=True)
class Selection:
    """What is left out is the policy's to say."""

    kind: str | None = None
    state: str | None = None
    older_than_days: float | None = None
    limit: int | None = None
    committed_only: bool = False


def policies(view: View, selection: Selection) -> list[tuple[Contract, Retention]]:
    asked = view.catalog.named(selection.kind) if selection.kind else None
    named = [each for each in view.catalog if asked is None or each is asked or each.kind == asked.name]
    found = [(each, each.retention) for each in named if each.retention]
    if not found and asked:
        remedy = f"Name it under [archive.kinds.{asked.name}] in pkd.toml if it should be."
        raise InvalidArgument(f"The policy never packs a {asked.name}.", remedy, field="kind")
    if state := (selection.state or "").lower():
        finished = sorted({each for _, retention in found for each in retention.states})
        if state not in finished:
            problem = f"{state!r} is not a finished state that the policy packs, and active states are never archived."
            raise InvalidArgument(problem, f"Leave it out, or use one of: {', '.join(finished)}.", field="state")
        found = [(each, replace(retention, states=(state,))) for each, retention in found if state in retention.states]
    if (days := selection.older_than_days) is not None:
        if not 0 <= days <= LONGEST_RETENTION_DAYS:
            raise InvalidArgument(
                f"older_than_days must be from 0 to {LONGEST_RETENTION_DAYS}.", field="older_than_days"
            )
        found = [(each, replace(retention, after_days=days)) for each, retention in found]
    return found


def candidates(view: View, selection: Selection) -> Iterator[Candidate]:
    """Everything that is due, oldest first, whether it can be packed or is held back."""
    git, chosen = view.project.git, policies(view, selection)
    if not chosen:
        return
    rows = tiers.due(view.index, chosen, view.now)
    broken = {fault.path for fault in view.index.file_faults()}
    in_head = git.committed() if git and selection.committed_only else None
    is_private = view.project.privacy()
    private = [entity_id for entity_id, path in census.plain_paths(view.index) if is_private(path)]
    naming_private = {link.edge.holder for side in (True, False) for link in view.links(private, outgoing=side)}
    for each in rows:
        if is_private(each.path):
            yield each._replace(held_back="private")
        elif each.id in naming_private:
            yield each._replace(held_back="names a private entity")
        elif each.path in broken:
            yield each._replace(held_back="broken")
        elif drift := view.drift.open.get(each.id):
            yield each._replace(held_back=f"drift: {drift.change}")
        elif in_head is not None and not _is_committed(view, each, in_head.get(each.path)):
            yield each._replace(held_back="uncommitted")
        else:
            yield each


def within_limit(view: View, selection: Selection) -> Iterator[Candidate]:
    """The limit counts what would be packed, and never splits a month of logs."""
    packed, months = 0, set[tuple[str, str]]()
    by_month = {contract.kind for contract, retention in policies(view, selection) if retention.by_month}
    for each in candidates(view, selection):
        month = (each.kind, each.changed[:7])
        if selection.limit is None or packed < selection.limit or month in months:
            packed += not each.held_back
            months.update([month] if each.kind in by_month and not each.held_back else [])
            yield each
        elif all(each.changed[:7] > taken for _, taken in months):
            return


def in_packs(chosen: Iterator[Candidate]) -> Iterator[list[Candidate]]:
    """One kind and month to a pack, and none so large that taking one entity out is slow."""
    for _, of_month in groupby(chosen, key=lambda each: each.changed[:7]):
        filling: dict[str, list[Candidate]] = {}
        for each in of_month:
            members = filling.setdefault(each.kind, [])
            members.append(each)
            if len(members) >= _PACK_MEMBERS or sum(member.size for member in members) >= _PACK_BYTES:
                yield filling.pop(each.kind)
        yield from filling.values()


def pack(tx: Transaction, members: Sequence[Candidate]) -> Json:
    """Stage one pack, its manifest, its event, and the removal of the members that are still as they were."""
    rows = [tx.find(each.id) for each in members]
    entities = [
        tx.load(row)
        for row, each in zip(rows, members, strict=True)
        if row
        and not row.location
        and (row.path, row.revision) == (each.path, each.revision)
        and row.id not in tx.drift.open
    ]
    if not entities:
        return {}
    built = packs.build_pack(entities)
    manifest = packs.parse_manifest(built.manifest_path, built.manifest)
    assert manifest
    packs.unpack(manifest, built.content)  # what the journal then reads back from the disk is known to be whole
    for path, content in ((built.path, built.content), (built.manifest_path, built.manifest)):
        # The very same pack is there already if its members were restored and have not changed since.
        if (present := tx.project.disk.read(path, len(content) + MEGABYTE)) != content:
            if present is not None:
                raise packs.DamagedPack(f"{path} exists with other contents, and a pack is written once.", path=path)
            tx.write_file(path, content, None, read_back=True)
    for entity in entities:
        tx.write_file(entity.path, None, entity.revision)
    described = {
        "archive_id": built.id,
        "archive_path": built.path,
        "manifest_path": built.manifest_path,
        "sha256": built.sha256,
    }
    summary = f"Packed {counted(len(entities), entities[0].kind, f'{entities[0].kind} entities')} into {built.path}"
    entry = tx.log(CREATED, summary, None, **described, count=len(entities))
    return described | {"log_id": entry.id, "archived": [entity.id for entity in entities]}


def _is_committed(view: View, candidate: Candidate, blob: str | None) -> bool:
    """Git may hold the same text with other line ends."""
    git, row = view.project.git, view.find(candidate.id)
    if not (git and row and blob) or blob == candidate.revision:
        return blob == candidate.revision
    committed = view.project.parse_or_none(candidate.path, next(git.contents([blob])))
    return committed is not None and committed.digest == row.digest
