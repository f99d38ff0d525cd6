"""The rows that files give, each named for its columns in schema.sql."""

from typing import NamedTuple

from pkd.index.reader import Row
from pkd.model.edges import Edge
from pkd.model.findings import Finding
from pkd.model.moves import Move
from pkd.model.seals import Seal


class File(NamedTuple):
    path: str
    stamp: str
    revision: str


class Packed(NamedTuple):
    """An entity whose file has gone into a pack byte for byte, so that its rows need only say where it is."""

    id: str
    path: str
    location: str
    manifest: str


class Placement(NamedTuple):
    """What `entities` holds besides a Row."""

    priority: int | None
    tampered: bool
    size: int
    file: str
    type: str | None
    urgency: str | None
    due: str | None
    defer_until: str | None


class Content(NamedTuple):
    n: int
    spec: str
    text: str


class Words(NamedTuple):
    n: int
    is_comment: bool
    title: str
    body: str


class Name(NamedTuple):
    n: int
    name: str
    is_token: bool


class Label(NamedTuple):
    n: int
    label: str


class Path(NamedTuple):
    n: int
    is_declared: bool
    path: str


class Event(NamedTuple):
    n: int
    id: str
    timestamp: str
    event_type: str | None
    actor: str | None
    subject: str | None
    summary: str | None
    request: str | None


class Subject(NamedTuple):
    n: int
    id: str


class Followed(NamedTuple):
    n: int
    id: str
    log: str


class Comment(NamedTuple):
    n: int
    id: str
    subject: str | None
    timestamp: str
    actor: str | None
    is_handover: bool


class Withdrawal(NamedTuple):
    n: int
    comment: str


COLUMNS: dict[str, tuple[str, ...]] = {
    "files": File._fields,
    "findings": (*Finding._fields, "file"),
    "entities": (*Row._fields, *Placement._fields),
    "contents": Content._fields,
    "new_words": Words._fields,
    "names": Name._fields,
    "labels": Label._fields,
    "paths": Path._fields,
    "edges": ("n", "position", *Edge._fields),
    "events": Event._fields,
    "subjects": Subject._fields,
    "comments": Comment._fields,
    "withdrawals": Withdrawal._fields,
    "moves": ("n", *Move._fields),
    "seals": ("n", *Seal._fields),
    "followed": Followed._fields,
}
