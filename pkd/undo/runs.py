"""What writes did to one entity, from their seals and from the versions that can still be found."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from pkd.drift.versions import Versions
from pkd.model.changes import ABSENT, IDENTITY, MOVED, SET, Mark, Marks, marks_of, sealed_marks
from pkd.model.differences import UPDATED, field_changes, fields_of
from pkd.model.entity import Entity
from pkd.model.seals import TOMBSTONE, Seal
from pkd.model.values import Json
from pkd.rules.view import View

UNKNOWN: Any = object()


class Change(NamedTuple):
    """Either value may be UNKNOWN."""

    old: Any
    new: Any


class Run:
    """Seals of one entity with no other change between them, oldest first. Only its two ends need to be known."""

    def __init__(self, view: View, versions: Versions, seals: list[Seal]) -> None:
        self._view, self._versions, self.seals = view, versions, seals
        self.id, self.start, self.end = seals[0].id, seals[0].replaces, seals[-1].digest

    @property
    def creates(self) -> bool:
        return self.start is None

    @property
    def deletes(self) -> bool:
        return self.end == TOMBSTONE

    @cached_property
    def remembered(self) -> tuple[Entity, Entity] | None:
        """The versions at both ends, where they are known without asking git."""
        texts = [self._view.index.earlier_text(self.id, digest or "") for digest in (self.start, self.end)]
        before, after = (self._view.project.parse_or_none(*text) if text else None for text in texts)
        return (before, after) if before and after else None

    def before(self) -> Entity | None:
        return self._versions.with_digest([self.start] if self.start else [])

    def left_as(self, entity: Entity) -> bool:
        """Whether the entity still reads as the run left it."""
        if entity.digest == self.end:
            return True
        marks = sealed_marks(self.seals[-1])
        if marks is None and (after := self._versions.with_digest([self.end])):
            marks = marks_of(after)
        return marks is not None and set(marks.differing_from(marks_of(entity))) <= {UPDATED}

    def move(self) -> tuple[str, str] | None:
        """The file's path before and after, if it moved."""
        moves = [move for seal in self.seals if (move := _section(seal, MOVED))]
        return (str(moves[0].get("from")), str(moves[-1].get("to"))) if moves else None

    def set_with_state(self) -> set[str]:
        """The fields that were changed in one write with the state."""
        told = [_section(seal, SET) for seal in self.seals]
        return {name for fields in told if "state" in fields for name in fields}

    def changes(self, current: Entity) -> dict[str, Change] | None:
        """By field. None where not even the fields are known."""
        told = [_section(seal, SET) for seal in self.seals]
        ends = self.remembered
        if not ends and (any(seal.changes is None for seal in self.seals) or any(IDENTITY in each for each in told)):
            before = self.before()
            after = current if current.digest == self.end else self._versions.with_digest([self.end])
            if not (before and after):
                return None
            ends = before, after
        if ends:
            return {name: Change(*pair) for name, pair in field_changes(*ends).items() if name != UPDATED}
        names = dict.fromkeys(name for fields in told for name in fields)
        changes = {name: [each[name] for each in told if isinstance(each.get(name), dict)] for name in names}
        return {name: self._told(name, steps[0], steps[-1], current) for name, steps in changes.items() if steps}

    def _told(self, name: str, first: Json, last: Json, current: Entity) -> Change:
        held = (sealed_marks(self.seals[-1]) or Marks())[name]
        old = self._value(name, Mark.parse(str(first["was"])), current) if "was" in first else first.get("from")
        return Change(old, self._value(name, held, current) if "was" in last else last.get("to"))

    def _value(self, name: str, mark: Mark, current: Entity) -> Any:
        """From any version in which the field had that digest, since git holds only those that were committed."""
        if mark == ABSENT:
            return None
        if marks_of(current)[name] == mark:
            return fields_of(current).get(name)
        digests = {self.start, self.end}
        alike = set()
        for seal in self._view.index.seals(self.id):
            if (marks := sealed_marks(seal)) and marks[name] == mark:
                alike |= {seal.digest, None if name in _section(seal, SET) else seal.replaces}
        for wanted in (*([digest] for digest in digests if digest), list(filter(None, alike))):
            if (version := self._versions.with_digest(wanted)) and marks_of(version)[name] == mark:
                return fields_of(version).get(name)
        return UNKNOWN


def runs_of(view: View, seals: Sequence[Seal], path: str) -> Iterator[Run]:
    """Newest first, given one entity's seals with the oldest first."""
    versions = Versions(view.project, view.index, seals[0].id, path, None)
    runs = [[seals[0]]]
    for seal in seals[1:]:
        if seal.replaces == runs[-1][-1].digest:
            runs[-1].append(seal)
        else:
            runs.append([seal])
    return (Run(view, versions, run) for run in reversed(runs))


def _section(seal: Seal, name: str) -> Json:
    section = (seal.changes or {}).get(name)
    return section if isinstance(section, dict) else {}
