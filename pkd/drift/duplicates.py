"""Joining the files that git left for one entity, where one branch moved it and another changed it."""

from dataclasses import replace

from pkd.drift.joining import is_divisible
from pkd.drift.versions import Versions
from pkd.model.changes import marks_of
from pkd.model.differences import changed_fields, fields_of
from pkd.model.entity import Entity
from pkd.model.seals import earlier_digests
from pkd.rules.placement import home_of
from pkd.rules.transaction import Transaction
from pkd.rules.view import View

JOINED = "doctor.fixed"


def join_copies(tx: Transaction, entity_id: str) -> list[str]:
    """Replace the files by one, merged by field and sealed. Returns where their texts are kept; nothing if they
    cannot be joined."""
    copies = _joinable_copies(tx, entity_id)
    if not copies or not (joined := _joined(tx, copies)):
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


def drop_identical_copies(tx: Transaction, entity_id: str) -> bool:
    """Keep one of files that are the same to the byte: that which is named after the id. Says whether they were.
    Nothing is sealed, since nothing changes."""
    copies = _joinable_copies(tx, entity_id)
    if len({copy.revision for copy in copies}) != 1:
        return False
    kept = max(copies, key=lambda copy: copy.path.endswith(f"/{entity_id}.md"))
    for copy in copies:
        if copy is not kept:
            tx.write_file(copy.path, None, copy.revision)
    return True


def _joinable_copies(view: View, entity_id: str) -> list[Entity]:
    copies = [view.load(row) for row in view.index.copies(entity_id) if not row.location]
    broken = {fault.path for fault in view.index.file_faults()}
    if len(copies) < 2 or any(copy.path in broken or copy.contract.append_only for copy in copies):
        return []
    return copies if len({(copy.id, view.project.is_private(copy.path)) for copy in copies}) == 1 else []


def _joined(view: View, copies: list[Entity]) -> Entity | None:
    """None unless the tools wrote all that is in the result, since it would seal a hand edit."""
    versions = Versions(view.project, view.index, copies[0].id, copies[0].path, None)
    lineage, sealed = versions.lineage, earlier_digests(view.index.seals(copies[0].id))

    def is_tool_made(copy: Entity) -> bool:
        """A list or text may be the union of an earlier merge, which no seal names."""
        marks, fields = marks_of(copy), fields_of(copy)
        unheld = [
            name for name, mark in marks.items() if copy.digest not in sealed and not lineage.has_held(name, mark)
        ]
        return not unheld or (is_proved and all(is_divisible(fields.get(name)) for name in unheld))

    outdated = sealed - {tip.digest for tip in lineage.tips}
    joined = versions.joined([copy for copy in copies if copy.digest not in outdated] or copies)
    is_proved = joined is not None and lineage.proves(marks_of(joined))
    return joined if all(map(is_tool_made, copies)) else None
