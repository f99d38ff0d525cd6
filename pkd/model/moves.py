"""When entities reached their states, as log entries and their own stamps tell it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pkd.model.changes import ACCEPTED_EDIT, SET
from pkd.model.entity import Entity
from pkd.model.seals import Seal
from pkd.model.times import normal_time
from pkd.model.values import Json, at_path

_PROCESSKITS_SUMMARY = re.compile(r"Transitioned \w+ '[^']+' from '[^']+' to '([^']+)'")


class Move(NamedTuple):
    subject: str
    state: str
    timestamp: str
    actor: str | None


def logged_moves(entry: Entity, seals: Sequence[Seal]) -> list[Move]:
    """By the entry's seals; for an entry whose seals do not tell, by its details or its summary."""
    states = {
        seal.id: str(state)
        for seal in seals
        for section in (ACCEPTED_EDIT, SET)
        if seal.changes and section in seal.changes
        for state in at_path(seal.changes[section], "state.to")
    }
    if (subject := entry.text_of("subject")) and subject not in states and (state := state_told(entry.spec)):
        states[subject] = state
    if not states:
        return []
    timestamp = normal_time(entry.spec.get("timestamp")) or entry.created or ""
    return [Move(subject, state, timestamp, entry.text_of("actor")) for subject, state in states.items()]


def stamped_move(entity: Entity) -> Move | None:
    """The move to its present state, which the log may lack: by that state's stamp, or because it was made so."""
    lifecycle, state = entity.contract.lifecycle, entity.state
    if not lifecycle or state in (None, lifecycle.initial):
        return None
    if stamp := entity.spec.get(entity.contract.stamps.get(state, "")):
        timestamp = normal_time(stamp)
    else:
        timestamp = None if entity.updated else entity.created
    return Move(entity.id, state, timestamp, None) if timestamp else None


def state_told(spec: Json) -> str | None:
    """The state that a log entry says its subject was moved to."""
    if told := at_path(spec, "details.to_state"):
        return str(told[0])
    match = _PROCESSKITS_SUMMARY.match(str(spec.get("summary")))
    return match[1] if match else None
