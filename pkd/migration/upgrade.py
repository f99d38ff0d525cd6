"""Upgrading a whole tree: what can be converted, what is left and why, and staging it."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath

from pkd.index import census
from pkd.migration.conversion import OLD_SCOPE, Conversion, converted
from pkd.model import limits
from pkd.model.entity import Entity
from pkd.model.forms import API_VERSION
from pkd.model.ids import looks_like_id
from pkd.model.values import Json, counted
from pkd.rules.bulk import LISTED, Left, Obstacles, batches
from pkd.rules.transaction import Transaction
from pkd.rules.view import View


@dataclass(frozen=True)
class Upgrade:
    conversions: list[Conversion]
    left: list[Left]

    @property
    def digest(self) -> str:
        """Of every file that would change, before and after."""
        lines = (f"{each.before.path} {each.before.revision} {each.after.revision}\n" for each in self.conversions)
        return hashlib.sha256("".join(lines).encode()).hexdigest()

    @property
    def paths(self) -> list[str]:
        return [each.before.path for each in self.conversions[:LISTED]]

    def operations(self) -> list[Json]:
        return [
            {"path": old.path, "source_sha256": _sha256(old), "target_sha256": _sha256(new), "changes": changes}
            for old, new, changes in self.conversions[:LISTED]
        ]

    def report(self) -> Json:
        changes = Counter(
            f"{each.before.contract.name} {change}" for each in self.conversions for change in each.changes
        )
        return {
            "change_counts": dict(sorted(changes.items())[:LISTED]),
            "left": [each._asdict() for each in self.left[:LISTED]],
            "left_counts": dict(Counter(each.reason for each in self.left)),
            "errors": [{"path": each.path, "error": each.message} for each in self.left if each.reason == "broken"],
        }

    def stage(self, tx: Transaction, event_type: str, **details: object) -> None:
        """`updated` stays: a new format does not make finished work recent."""
        for some in batches(self.conversions):
            with tx.event(event_type, f"Upgraded {counted(len(some), 'file')}", None, count=len(some), **details):
                for each in some:
                    tx.put(each.before, each.after)


def survey(view: View, *, scopes: bool) -> Upgrade:
    obstacles = Obstacles(view)
    conversions, left = [], [*obstacles.broken.values(), *_without_envelope(view, obstacles)]
    for row in census.outdated(view.index, API_VERSION, OLD_SCOPE if scopes else None):
        if row.api_version == API_VERSION and view.load(row).contract.stored_kind != OLD_SCOPE:
            continue
        outcome = obstacles.to_rewriting(row) or _within_limit(converted(view.project, view.load(row), scopes=scopes))
        if isinstance(outcome, Conversion):
            conversions.append(outcome)
        elif row.path not in obstacles.broken:
            left.append(outcome)
    # What needs a person comes first, so that a long list of log entries cannot push it out.
    return Upgrade(conversions, sorted(left, key=lambda each: (each.reason in ("log_entry", "cold"), each.path)))


def _within_limit(outcome: Conversion | Left) -> Conversion | Left:
    if isinstance(outcome, Conversion) and len(outcome.after.document.text.encode()) > limits.FILE_BYTES:
        return Left(outcome.before.path, outcome.before.id, "too_large", "Converted, it would pass the size limit.")
    return outcome


def _without_envelope(view: View, obstacles: Obstacles) -> Iterator[Left]:
    """Files from before the envelope are named like entities, but no tool has ever read them as such."""
    for path in census.files_without_entities(view.index):
        file = PurePosixPath(path)
        is_named_so = looks_like_id(file.stem) and file.stem.partition("-")[0] in view.catalog.prefixes
        if is_named_so and file.suffix == ".md" and path not in obstacles.broken:
            yield Left(path, None, "no_envelope", "It has no apiVersion, so it is not an entity; create one from it.")


def _sha256(entity: Entity) -> str:
    return hashlib.sha256(entity.document.text.encode()).hexdigest()
