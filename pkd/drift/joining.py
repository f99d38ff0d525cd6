"""Making one version of an entity out of several, where git could not."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pkd.drift.line_merge import unite_lines
from pkd.drift.merging import merge_entity
from pkd.model.changes import marks_of
from pkd.model.differences import UPDATED, body_field, changed_fields, fields_of, stored_path_of
from pkd.model.entity import Entity, with_value
from pkd.model.lineage import Lineage
from pkd.store.project import Project


def joined(project: Project, versions: Sequence[Entity], lineage: Lineage, base: Entity | None) -> Entity | None:
    """The versions merged by field, from their common `base` if that is known. Texts keep the lines of all. In any
    other conflict a finished version wins, or else the later one."""
    ranked = sorted(versions, key=lambda each: (each.contract.is_finished(each.state), each.changed or ""))
    ours = ranked.pop() if ranked else None
    while ours and ranked:
        if (theirs := ranked.pop()).digest != ours.digest:
            old = _base_of(ours, theirs, lineage, base).document
            merged = merge_entity(old.text, ours.document.text, theirs.document.text, unite_lines, ours_wins=True)
            ours = project.parse_or_none(ours.path, merged.text) if merged else None
    return ours


def is_divisible(value: Any) -> bool:
    """Whether two changes to such a value can both be kept."""
    return isinstance(value, list | dict) or "\n" in str(value)


def _base_of(ours: Entity, theirs: Entity, lineage: Lineage, known: Entity | None) -> Entity:
    """The two may have met since the known base, and that may be gone. The seals still tell which side's value
    another write has replaced."""
    base = known or ours
    document, data = base.document, base.document.data
    sides = [(fields_of(each), marks_of(each)) for each in (ours, theirs)]
    for name in changed_fields(ours, theirs):
        current = lineage.last_set(name) if lineage.names_fields else []
        older = [fields.get(name) for fields, marks in sides if current and marks[name] not in current]
        is_whole = name != UPDATED and not any(is_divisible(fields.get(name)) for fields, _ in sides)
        if known and not (is_whole and len(older) == 1):
            continue
        value = next(iter(older), None)
        if name == body_field(ours):
            document = document.with_body(value or "")
        else:
            data = with_value(data, stored_path_of(ours, name), value)
    return replace(base, document=document.with_data(data))
