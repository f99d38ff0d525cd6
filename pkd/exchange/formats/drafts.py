"""What a format is read into: plain drafts, which know nothing of the project that they will join."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from pkd.exchange.formats.people import People
from pkd.kinds.names import WORK_ITEM
from pkd.model.errors import BrokenFile, UnsafePath
from pkd.model.values import Json
from pkd.store.blocking import give_way

BODY = "/body"  # the text below the front matter, where fields are named
BLOCKED_BY, PARENT, RELATED, SUPERSEDED_BY = "blocked_by", "parent", "related", "superseded_by"
UNREADABLE = "unreadable records"
ID_TAKEN = "old ids that were given twice (these items come over, but the id means the other)"


class Term(NamedTuple):
    """A source's status, type or priority, with what pkd's built-in schemas call it."""

    word: str
    meaning: str | None
    is_guess: bool = False


class Ref(NamedTuple):
    """Which item of a source is meant."""

    key: str
    place: str | None = None  # the repository or folder within which keys count


class Link(NamedTuple):
    field: str
    target: Ref
    written: str  # the target as the source spells it


class Comment(NamedTuple):
    author: str | None
    time: str | None
    text: str


@dataclass(slots=True)
class Draft:
    ref: Ref
    name: str  # its id in the source
    title: str
    kind: str = WORK_ITEM
    former_ids: list[str] = field(default_factory=list)  # what it will answer to
    terms: dict[str, Term] = field(default_factory=dict)  # under `status`, `type` and `priority`
    created: str | None = None
    updated: str | None = None
    started: str | None = None
    closed: str | None = None  # when it was finished, or decided
    fields: Json = field(default_factory=dict)  # of its spec, with people by their names
    body: str = ""
    labels: list[str] = field(default_factory=list)
    links: list[Link] = field(default_factory=list)
    mentions: list[Ref] = field(default_factory=list)  # whatever in its text may be an item's id
    paths: list[str] = field(default_factory=list)  # whatever in its text may be a file that it applies to
    comments: list[Comment] = field(default_factory=list)
    kept: Json = field(default_factory=dict)  # what has no field here
    unsaid: frozenset[str] = frozenset()  # fields that a partial export omits, which is not to say that they are empty

    def texts(self) -> list[str]:
        prose = (value for value in self.fields.values() if isinstance(value, str))
        return [self.title, self.body, *prose, *(comment.text for comment in self.comments)]


@dataclass
class Source:
    """All that was read."""

    drafts: dict[Ref, Draft] = field(default_factory=dict)
    deleted: list[Ref] = field(default_factory=list)  # what the source itself marks as deleted
    left_out: dict[str, list[str]] = field(default_factory=dict)  # for each reason, the items or files
    why_absent: dict[Ref, str] = field(default_factory=dict)  # to tell of the links that lead to what is left out
    warnings: list[str] = field(default_factory=list)
    people: People = field(default_factory=People)

    def add(self, draft: Draft) -> None:
        self.drafts[draft.ref] = draft

    def leave_out(self, reason: str, name: str, ref: Ref | None = None) -> None:
        self.left_out.setdefault(reason, []).append(name)
        if ref:
            self.why_absent[ref] = reason

    def note_odd_times(self, draft: Draft, odd: list[str]) -> None:
        for each in odd:
            self.leave_out("dates that cannot be read, and are kept as text", f"{draft.name}: {each}")

    @contextmanager
    def reading(self, path: str, line: int | None = 1) -> Iterator[None]:
        """Around one record. A BrokenFile lists it, counting lines from `line`, and keeps no other record out."""
        give_way()
        try:
            yield
        except BrokenFile as error:
            where = path if line is None else f"{path}:{line + error.line - 1}"
            self.leave_out(UNREADABLE, f"{where}: {error.message}")
        except UnsafePath as error:
            self.leave_out(UNREADABLE, error.message)
