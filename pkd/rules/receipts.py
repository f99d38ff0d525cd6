"""Closing a transaction: its log entries, the fields that every write returns, and repeated requests."""

import hashlib
from typing import NamedTuple

import orjson

from pkd.model.entity import Entity
from pkd.model.errors import IdempotencyConflict
from pkd.model.seals import REQUEST, RESTORED
from pkd.model.values import Json, as_list, at_path, present
from pkd.rules.changeset import Entry
from pkd.rules.hand_edits import ACCEPTED
from pkd.rules.log_entries import write_entries
from pkd.rules.placement import keep_emptied_folders
from pkd.rules.transaction import Transaction

_LONGEST_SUMMARY = 2000

# Parts of a reply that quote entities, which need not be repeated and do not belong in the log.
_ONLY_READ = frozenset(["description", "body", "criteria", "similar", "handover"])


class Request(NamedTuple):
    """A call with an idempotency key. It is kept in the log entry, so it outlives the daemon and the index."""

    key: str
    arguments: str

    @classmethod
    def of(cls, key: str, tool: str, arguments: Json) -> "Request":
        call = orjson.dumps([tool, arguments], option=orjson.OPT_SORT_KEYS)
        return cls(*(hashlib.sha256(each).hexdigest()[:32] for each in (key.encode(), call)))

    def earlier_reply(self, tx: Transaction) -> Json | None:
        tx.looked_at.add(self.key)
        log_id = tx.index.log_of_request(self.key)
        if not log_id or not (row := tx.find(log_id)):
            return None
        [earlier] = at_path(tx.spec(row), f"details.{REQUEST}")
        if earlier.get("arguments") != self.arguments:
            raise IdempotencyConflict("That idempotency_key was used for a different request.", event_id=log_id)
        reply: Json = earlier.get("reply", {})
        return reply | {"event_id": log_id, "event_logged": True, "replayed": True}

    def remember(self, tx: Transaction, reply: Json) -> None:
        if tx.entries:
            tx.wrote.add(self.key)
            reply = present(id=tx.subject) | {key: value for key, value in reply.items() if key not in _ONLY_READ}
            tx.entries[0].details[REQUEST] = self._asdict() | {"reply": reply}


def _fold_bookkeeping(tx: Transaction) -> None:
    """A restore or an accepted hand edit that a write brought along is told in that write's entry."""
    writes: dict[str, Entry] = {}  # the next entry that seals each entity
    kept = []
    for entry in reversed(tx.entries):
        subject = entry.subject or ""
        if (write := writes.get(subject)) and _is_bookkeeping(entry) and not entry.is_private:
            if entry.event_type == ACCEPTED:
                write.sealed[subject] = write.sealed[subject]._replace(accepted_over=entry.sealed[subject].before)
                write.details.setdefault("accepted_edits", []).append(subject)
            write.details |= present({REQUEST: entry.details.get(REQUEST)})
        else:
            kept.append(entry)
            writes |= dict.fromkeys(entry.sealed, entry)
    tx.entries[:] = reversed(kept)


def _is_bookkeeping(entry: Entry) -> bool:
    if entry.event_type == RESTORED:
        return not entry.sealed
    is_plain_accept = entry.event_type == ACCEPTED and entry.details.keys() <= {"change", "fields", REQUEST}
    return is_plain_accept and list(entry.sealed) == [entry.subject] and entry.details.get("change") != "deleted"


def _fold_repeats(tx: Transaction) -> None:
    """Several updates of one entity, or several links of one relation from it, are told in one entry. Events of
    different types stay apart, since each must be found by its type."""
    latest: dict[str, Entry] = {}  # the last entry that seals each entity
    kept = []
    for entry in tx.entries:
        earlier = latest.get(entry.subject or "")
        if earlier and (gist := _gist(entry)) and gist == _gist(earlier):
            _absorb(earlier, entry)
        else:
            kept.append(entry)
            latest |= dict.fromkeys(entry.sealed, entry)
    tx.entries[:] = kept


def _gist(entry: Entry) -> tuple[object, ...] | None:
    """What entries must share to be one; None for an entry that has more to tell."""
    is_simple = entry.details.keys() - {REQUEST} in ({"updated"}, {"relation", "target"})
    if not is_simple or entry.is_private or len(entry.sealed) != 1 or len(entry.summary) > _LONGEST_SUMMARY:
        return None
    return entry.event_type, entry.actor, entry.subject, *entry.sealed, entry.details.get("relation")


def _absorb(earlier: Entry, later: Entry) -> None:
    [(entity_id, sealing)] = later.sealed.items()
    first = earlier.sealed[entity_id]
    earlier.sealed[entity_id] = sealing._replace(replaces=first.replaces, before=first.before)
    if "target" in later.details:
        earlier.details["target"] = [*as_list(earlier.details["target"]), later.details["target"]]
        earlier.summary += f", {later.details['target']}"
    else:
        assert sealing.after
        fields = earlier.details["updated"] = list(dict.fromkeys(earlier.details["updated"] + later.details["updated"]))
        earlier.summary = f"Updated {', '.join(fields) or 'the text'}: {sealing.after.caption}"


def close(tx: Transaction, result: Json) -> tuple[Json, list[Entity]]:
    """The full reply, and every entity that the transaction writes."""
    _fold_repeats(tx)
    _fold_bookkeeping(tx)
    own = [entry for entry in tx.entries if entry.event_type not in (ACCEPTED, RESTORED)] or tx.entries
    keep_emptied_folders(tx)
    logs = write_entries(tx)
    subject_id = result.get("id") or tx.subject
    subject = next((log for log in logs if log.id == subject_id), None)
    if subject is None and subject_id and (row := tx.find(subject_id)):
        subject = tx.load(row)
    receipt: Json = {"ok": True}
    if subject:
        receipt |= {
            "id": subject.id,
            "path": subject.path,
            "state": subject.state,
            "revision": subject.revision,
            "validation_mode": subject.validation_mode,
        }
    receipt |= {
        "warnings": list(dict.fromkeys(tx.warnings)),
        "event_id": own[0].id if own else None,
        "event_logged": bool(own),
    }
    return receipt | result, [*filter(None, tx.staged.values()), *logs]
