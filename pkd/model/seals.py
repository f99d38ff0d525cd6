"""Seals: what a log entry says that its write left behind."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pkd.model.entity import Entity
from pkd.model.values import Json, as_list, at_path, present

SEALS = "seals"
OWN_SEAL = "seal"
REQUEST = "request"
SAME_WRITE = "same_write"  # on each of a call's several entries: the times of the first and the last, as `a/b`
BROUGHT = "brought"  # the id and digest of each entity that arrived with seals of its own
CONVERSATION = "conversation_digest"  # tells apart the agents that write under one name
RESERVED_DETAILS = (SEALS, OWN_SEAL, REQUEST, SAME_WRITE, BROUGHT, CONVERSATION)
TOMBSTONE = "deleted"
RESTORED = "context_archive.restored"  # the event of a cold entity that becomes a plain file again
UNDONE = "write.undone"  # the event of an undo, whose details list log entries under these two names:
UNDOES = "undoes"
PASSES = "passes"  # those of which nothing could be taken back


class Seal(NamedTuple):
    id: str
    log: str
    digest: str
    replaces: str | None
    follows: tuple[str, ...]
    changes: Json | None = None

    def as_json(self) -> Json:
        follows = list(self.follows) or None
        return present(id=self.id, digest=self.digest, replaces=self.replaces, follows=follows, changes=self.changes)


def seals_in(entry: Entity) -> list[Seal]:
    def text(value: Any) -> str | None:
        return None if value is None else str(value)

    return [
        Seal(
            str(seal["id"]),
            entry.id,
            str(seal["digest"]),
            text(seal.get("replaces")),
            tuple(map(str, as_list(seal.get("follows")))),
            seal["changes"] if isinstance(seal.get("changes"), dict) else None,
        )
        for seal in at_path(entry.spec, f"details.{SEALS}")
        if isinstance(seal, dict) and "id" in seal and "digest" in seal
    ]


def own_seal(entry: Entity) -> str | None:
    return next(map(str, at_path(entry.spec, f"details.{OWN_SEAL}")), None)


def heads(seals: Sequence[Seal]) -> list[Seal]:
    """The seals that none follows."""
    followed = {log for seal in seals for log in seal.follows}
    return [seal for seal in seals if seal.log not in followed]


def has_gap(seals: Sequence[Seal]) -> bool:
    """Whether the newest seals follow a log entry that is not here."""
    here = {seal.log for seal in seals}
    return any(log not in here for head in heads(seals) for log in head.follows)


def is_forked(seals: Sequence[Seal]) -> bool:
    """Whether git has joined histories, so that no one seal need match."""
    return len(heads(seals)) > 1 or has_gap(seals)


def earlier_digests(seals: Sequence[Seal]) -> set[str]:
    return {digest for seal in seals for digest in (seal.digest, seal.replaces) if digest}
