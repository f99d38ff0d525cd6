"""A source's comments as log entries, each with its own author and time."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta

from pkd.entities.comments import withdraw_comment
from pkd.exchange.formats.drafts import Comment
from pkd.exchange.formats.people import People
from pkd.exchange.imports.identity import derived_id, drawn
from pkd.index import comments
from pkd.model.comments import COMMENTED
from pkd.model.contract import LOG_ENTRY
from pkd.model.entity import Entity
from pkd.model.ids import slugify
from pkd.rules import log_entries
from pkd.rules.changeset import Entry
from pkd.rules.transaction import Transaction

_NOBODY = "unknown"


class Comments:
    """An entry's token follows from who spoke when, and the digits after it from the words."""

    def __init__(self, tx: Transaction, people: People) -> None:
        self._tx, self._people = tx, people
        self._rewritten: list[str] = []  # the entries of comments that the source has since edited

    def new_on(self, subject: Entity, said: list[Comment], *, is_held: bool) -> Iterator[Entity]:
        tx, style, prefix = self._tx, self._tx.project.settings.ids, self._tx.catalog.named(LOG_ENTRY).prefix
        is_private = is_held and bool(said) and tx.is_private_path(subject.path)
        earlier_at: Counter[str] = Counter()
        earlier_by: Counter[tuple[str | None, str]] = Counter()
        for author, written, text in said:
            time = written or subject.created or tx.now_text
            token, _ = drawn(style, subject.id, author, time, earlier_by[author, time])
            stem = derived_id(style, prefix, time, token)
            log_id = f"{stem}-{drawn(style, subject.id, text)[1]}-{slugify(COMMENTED)}"
            moment = datetime.fromisoformat(time) + timedelta(microseconds=earlier_at[time])  # to keep their order
            earlier_at[time] += 1
            earlier_by[author, time] += 1
            if tx.index.row(log_id) or comments.is_withdrawn(tx.index, log_id):
                continue
            if is_held:
                versions = tx.index.starting_with(stem)
                self._rewritten += [row.id for row in versions if tx.spec(row).get("subject") == subject.id]
            summary, details = f"Comment on: {subject.caption}", {"text": self._people.masked(text)}
            entry = Entry(log_id, moment, COMMENTED, summary, author or _NOBODY, subject.id, details)
            entry.fields = {"subject_kind": subject.kind}
            yield log_entries.as_entity(tx, entry, [], private=is_private)

    def withdraw_rewritten(self) -> None:
        for log_id in self._rewritten:
            withdraw_comment(self._tx, log_id)
