"""Joining the files that git left for one entity, where one branch moved it and another changed it."""

from dataclasses import replace

from pkd.drift.versions import Versions
from pkd.model.changes import marks_of
from pkd.model.differences import changed_fields
from pkd.model.entity import Entity
from pkd.model.seals import earlier_digests
from pkd.rules.placement import home_of
from pkd.rules.transaction import Transaction
from pkd.rules.view import View

JOINED = "doctor.fixed"


def joinable_copies(view: View, entity_id: str) -> list[Entity]:
    """The entity's files, if the tools wrote all that is in them. Joining any others would seal a hand edit."""
    copies = [view.load(row) for row in view.index.copies(entity_id) if not row.location]
    broken = {fault.path for fault in view.index.file_faults()}
    if len(copies) < 2 or any(copy.path in broken or copy.contract.append_only for copy in copies):
        return []
    if len({(copy.id, view.project.is_private(copy.path)) for copy in copies}) > 1:
        return []
    sealed, lineage = earlier_digests(view.index.seals(entity_id)), _versions(view, copies[0]).lineage

    def is_tool_made(copy: Entity) -> bool:
        return copy.digest in sealed or all(lineage.has_held(name, mark) for name, mark in marks_of(copy).items())

    return copies if all(map(is_tool_made, copies)) else []


def join_copies(tx: Transaction, entity_id: str) -> list[str]:
    """Replace the files by one, merged by field and sealed. Returns where their texts are kept; nothing if they
    cannot be joined."""
    if not (copies := joinable_copies(tx, entity_id)):
        return []
    versions = _versions(tx, copies[0])
    tips = {tip.digest for tip in versions.lineage.tips}
    outdated = earlier_digests(tx.index.seals(entity_id)) - tips
    if not (joined := versions.joined([copy for copy in copies if copy.digest not in outdated] or copies)):
        return []
    home = home_of(tx.project, joined.contract, joined.path, joined.state, joined.created)
    kept = next((copy for copy in copies if copy.path == (home or joined.path)), None)
    kept = kept or next(copy for copy in copies if copy.path == joined.path)
    fields = sorted({name for copy in copies for name in changed_fields(copy, joined)})
    with tx.event(JOINED, f"Merged {len(copies)} files of {joined.caption}", entity_id, fields=fields or None):
        for copy in copies:
            if copy is not kept:
                tx.write_file(copy.path, None, copy.revision)
        tx.put(kept, replace(joined, path=kept.path))
    return [tx.project.state.keep(copy.path, copy.document.text.encode()) for copy in copies]


def _versions(view: View, copy: Entity) -> Versions:
    return Versions(view.project, view.index, copy.id, copy.path, None)
