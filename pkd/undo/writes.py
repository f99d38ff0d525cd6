"""Choosing what to take back. A write is all the log entries of one call."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import islice

from pkd.drift.duplicates import JOINED
from pkd.index import comments, undoing
from pkd.index.reader import Row
from pkd.index.undoing import Author
from pkd.model.advice import Advice
from pkd.model.comments import WITHDRAWN, is_comment
from pkd.model.contract import LOG_ENTRY
from pkd.model.errors import InvalidArgument, PkdError
from pkd.model.seals import BROUGHT, PASSES, SAME_WRITE, UNDOES, UNDONE, Seal, seals_in
from pkd.model.values import at_path
from pkd.rules.elsewhere import RESUMED
from pkd.rules.hand_edits import ACCEPTED
from pkd.rules.view import View
from pkd.store.blocking import about_to_block

AUTHOR = "author"  # in a withdrawal: of the comment, whose own entry may be gone
QUICK = 20  # so many entries or entities are undone while other calls wait


class NothingToUndo(PkdError):
    """No such write is left to take back."""

    remedy = Advice("query_events lists the writes; give one's id as event_id.", "`pkd log` lists the writes.")


class Logged:
    """One log entry."""

    def __init__(self, view: View, row: Row) -> None:
        self.id, self.row, self._view = row.id, row, view
        self.spec = view.spec(row)
        self.event_type, self.actor, self.subject, self.summary = (
            str(self.spec.get(name, "")) for name in ("event_type", "actor", "subject", "summary")
        )

    def detail(self, name: str) -> list[str]:
        return list(map(str, at_path(self.spec, f"details.{name}")))

    @property
    def is_comment(self) -> bool:
        return is_comment(self.event_type)

    @cached_property
    def seals(self) -> list[Seal]:
        return seals_in(self._view.load(self.row))

    @cached_property
    def changes(self) -> list[Seal]:
        """The seals of what the write itself did, rather than found."""
        if self.event_type in (ACCEPTED, JOINED):
            return []
        brought = (each.partition(" ") for each in self.detail(BROUGHT))
        made = [Seal(entity_id, self.id, digest, None, ()) for entity_id, _, digest in brought]
        return [*made, *(seal for seal in self.seals if not _only_joins_histories(seal))]

    @property
    def stands(self) -> bool:
        if self.is_comment:
            return not comments.is_withdrawn(self._view.index, self.id)
        return not undoing.standing_undo(self._view.index, self.id)


def named_write(view: View, event_id: str) -> list[Logged]:
    if (row := view.find(event_id.strip())) and row.kind != LOG_ENTRY:
        remedy = Advice(
            "Give a write's event_id; query_events(subject) lists them.", f"`pkd log {row.id}` lists its events."
        )
        raise InvalidArgument(f"{row.id} is a {row.contract}, not an event.", remedy, field="event_id")
    entry = Logged(view, view.row(event_id, LOG_ENTRY))
    if standing := _whole_writes(view, [entry]):
        return standing
    undo = undoing.standing_undo(view.index, entry.id)
    raise NothingToUndo(f"{entry.id} was undone already.", undo and f"To bring it back, undo {undo}.", undone_by=undo)


def last_write(view: View, author: Author) -> list[Logged]:
    """Undos, and what they have dealt with, are stepped over: each further undo goes further back."""
    for count, log_id in enumerate(undoing.by_author(view.index, author, None)):
        if count == 10 * QUICK:
            about_to_block()
        entry = Logged(view, view.row(log_id))
        if entry.event_type in (UNDONE, WITHDRAWN, RESUMED) or not entry.stands:
            continue
        is_bookkeeping = bool(entry.seals) and all(map(_only_joins_histories, entry.seals))
        if not is_bookkeeping and not undoing.standing_undo(view.index, log_id, PASSES):
            return _whole_writes(view, [entry])
    raise _nothing_by(view, author, "no write")


def writes_since(view: View, author: Author, since: str) -> list[Logged]:
    """An undo of their own writes is not among them, so that asking twice brings nothing back."""
    about_to_block()
    theirs = {actor.lower() for actor in author.names}

    def counts(entry: Logged) -> bool:
        if entry.event_type == UNDONE:
            return any(each.actor.lower() not in theirs for each in _entries(view, entry.detail(UNDOES)))
        if entry.event_type == WITHDRAWN:
            return any(author.lower() not in theirs for author in entry.detail(AUTHOR))
        return entry.stands and entry.event_type != RESUMED

    found = _entries(view, undoing.by_author(view.index, author, since))
    if chosen := _whole_writes(view, list(filter(counts, found))):
        return chosen
    raise _nothing_by(view, author, "no write since then")


def count_writes(entries: Iterable[Logged]) -> int:
    return len({next(iter(entry.detail(SAME_WRITE)), entry.id) for entry in entries})


def _nothing_by(view: View, author: Author, no_write: str) -> NothingToUndo:
    name = author.names[0]
    own, any_of_the_name = (
        list(islice(undoing.by_author(view.index, each, None), QUICK)) for each in (author, Author(author.names))
    )
    if own == any_of_the_name:
        return NothingToUndo(f"{name} has made {no_write} that is not undone.")
    others = f"Other conversations have written as {name}."
    remedy = Advice(
        f"{others} To take back one of their writes, give its event_id; query_events lists them.",
        f"{others} To take back the last of their writes, give `--by`.",
    )
    return NothingToUndo(f"You have made {no_write} that is not undone.", remedy)


def _whole_writes(view: View, entries: list[Logged]) -> list[Logged]:
    """With the other entries of their calls, less what is undone already. Oldest first."""
    whole = {entry.id: entry for entry in entries}
    calls: dict[str, list[Logged]] = defaultdict(list)
    for entry in entries:
        for call in entry.detail(SAME_WRITE):
            calls[call].append(entry)
    for call, chosen in calls.items():
        if len(ids := undoing.of_write(view.index, call)) > QUICK:
            about_to_block()
        others = _entries(view, set(ids) - whole.keys())
        # A comment that an undo brought back bears its author's name, but the rest of that undo is not theirs.
        if not (all(each.is_comment for each in chosen) and any(each.event_type == UNDONE for each in others)):
            whole |= {each.id: each for each in others}
    return sorted((entry for entry in whole.values() if entry.stands), key=lambda entry: (entry.row.born, entry.id))


def _entries(view: View, ids: Iterable[str]) -> list[Logged]:
    return [Logged(view, row) for row in view.index.rows_of(list(ids))]


def _only_joins_histories(seal: Seal) -> bool:
    """As an import's does for an entity that may have been here before."""
    return seal.replaces is None and seal.changes is None and bool(seal.follows)
