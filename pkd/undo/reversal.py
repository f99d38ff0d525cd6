"""One entity as it would be without the writes, and what of them must stay."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from pkd.model.changes import read_alike
from pkd.model.differences import UPDATED, body_field, changed_fields, fields_of, stored_path_of
from pkd.model.entity import Entity, with_value
from pkd.model.seals import Seal
from pkd.model.times import stamp
from pkd.model.values import Json
from pkd.rules.placement import home_of
from pkd.rules.transaction import Transaction
from pkd.undo.runs import UNKNOWN, Run, runs_of
from pkd.undo.values import Clash, taken_back

WHOLE = ""  # in place of a field's name
_CHANGED_SINCE = "It was changed again since."
_GONE = "The earlier text is neither in .pkd/ nor in git's history."


class Reversal:
    """`current` and `target` are None for an entity that does not exist."""

    def __init__(self, tx: Transaction, entity_id: str, current: Entity | None) -> None:
        self._tx, self.id, self.current, self.target = tx, entity_id, current, current
        self.left: dict[str, str] = {}  # why, by field
        self._with_state = {"state"}

    @property
    def changes_something(self) -> bool:
        if self.current and self.target:
            return (self.current.digest, self.current.path) != (self.target.digest, self.target.path)
        return self.current is not self.target

    def take_back(self, seals: Sequence[Seal]) -> None:
        for run in runs_of(self._tx, seals, self.current.path if self.current else ""):
            if run.creates:
                self._unmake(run)
            elif run.deletes:
                self._bring_back(run)
            elif self.target:
                self._revert(run, self.target)
            elif WHOLE not in self.left:
                self.left[WHOLE] = "It was deleted since."

    def give_up(self, why: str) -> None:
        self.target, self.left = self.current, {WHOLE: why}

    def steps(self) -> list[list[str]]:
        """The fields that change, in groups that can be taken back apart."""
        assert self.current
        assert self.target
        names = changed_fields(self.current, self.target)
        move = [name for name in names if name in self._with_state]
        return [*([move] if move else []), *([name] for name in names if name not in move)]

    def only(self, names: Collection[str]) -> Entity:
        """The entity with no more than these fields taken back."""
        assert self.current
        assert self.target
        values = fields_of(self.target)
        entity = self._with_fields(self.current, {name: values.get(name) for name in names}, stamp(self._tx.now))
        return replace(entity, path=self.target.path) if "state" in names else entity

    def _unmake(self, run: Run) -> None:
        if run.deletes or not self.target:
            return
        if run.left_as(self.target):
            self.target, self.left = None, {}
        else:
            self.left[WHOLE] = "It was changed since, so it is not deleted."

    def _bring_back(self, run: Run) -> None:
        if self.target:
            return
        self.target = run.before()
        if not self.target:
            self.left[WHOLE] = _GONE

    def _revert(self, run: Run, entity: Entity) -> None:
        changes = run.changes(entity)
        if changes is None:
            self.left[WHOLE] = _GONE
            return
        now, values, left = fields_of(entity), {}, {}
        for name, (old, new) in changes.items():
            try:
                if old is UNKNOWN or new is UNKNOWN:
                    left[name] = _GONE if old is UNKNOWN else _CHANGED_SINCE
                else:
                    values[name] = taken_back(old, new, now.get(name))
            except Clash:
                left[name] = _CHANGED_SINCE
        if "state" in changes:
            # Half a move would leave work that is done with no closing time, or started with no holder.
            move = {"state", *entity.contract.stamps.values(), *(run.set_with_state() & {*entity.contract.references})}
            self._with_state |= move
            if clashes := sorted(move & left.keys()):
                values = {name: value for name, value in values.items() if name not in move}
                left = {name: why for name, why in left.items() if name not in move}
                left["state"] = _CHANGED_SINCE if "state" in clashes else f"Its {clashes[0]} was changed again since."
        self.left |= left
        self.target = self._placed(run, entity, self._rewritten(run, entity, values))

    def _rewritten(self, run: Run, entity: Entity, values: Json) -> Entity:
        """A file that nothing else has touched gets its very bytes back, so that git sees no change."""
        before, after = run.remembered or (None, None)
        if before and after and entity.revision == after.revision:
            return replace(before, path=entity.path)
        reverted = self._with_fields(entity, values, stamp(self._tx.now))
        if before and reverted is not entity:
            as_it_was = self._with_fields(entity, values, before.metadata.get("updated"))
            return as_it_was if read_alike(as_it_was, before) else reverted
        return reverted

    def _with_fields(self, entity: Entity, values: Json, updated: Any) -> Entity:
        now = fields_of(entity)
        if not (values := {name: value for name, value in values.items() if value != now.get(name)}):
            return entity
        document, data = entity.document, entity.document.data
        for name, value in (values | {UPDATED: updated}).items():
            if name == body_field(entity):
                document = document.with_body(value or "")
            else:
                data = with_value(data, stored_path_of(entity, name), value)
        return self._tx.parse(entity.path, document.with_data(data))

    def _placed(self, run: Run, entity: Entity, reverted: Entity) -> Entity:
        project, path = self._tx.project, reverted.path
        if (move := run.move()) and move[1] == path and "state" not in self.left:
            path = move[0] if project.is_private(move[0]) == project.is_private(path) else path
        elif reverted.state != entity.state:
            path = home_of(project, reverted.contract, path, reverted.state, reverted.created) or path
        return reverted if path == reverted.path else self._tx.parse(path, reverted.document)
