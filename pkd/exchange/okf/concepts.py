"""An entity as a concept, and back. The extension keys are for pkd; everything else is for other readers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from pkd import __version__
from pkd.exchange.okf.bundle import text_in
from pkd.exchange.okf.outlines import can_be_copied
from pkd.model import yaml_write
from pkd.model.document import Document
from pkd.model.entity import Entity
from pkd.model.forms import API_VERSION
from pkd.model.times import normal_time
from pkd.model.values import Json, as_list, as_text, present

PATH = "x-pkd-path"

_ENTITY = "x-pkd-entity"
_END_OF_BODY = "<!-- pkd: what follows is derived from the front matter -->"
_STATUS = dict.fromkeys(["draft", "proposed"], "draft") | dict.fromkeys(
    ["superseded", "deprecated", "retired", "rejected", "cancelled", "withdrawn"], "deprecated"
)
_PROSE_FIELDS = ("description", "decision", "question", "statement", "summary")
_PROSE_LENGTH = 80
_ONE_LINE = 200
_PRODUCER = f"pkd/{__version__}"
_MARKUP = re.compile(r"[][\\`*<]")


class Relation(NamedTuple):
    described: Json | None  # the typed edge; None for a mention
    label: str
    link: str | None  # None where the other end is not in the bundle


class Heading(NamedTuple):
    title: str
    description: str | None


def as_concept(entity: Entity, heading: Heading, relations: list[Relation]) -> Document:
    """Its `data` lacks the entity's own front matter, which only its text has."""
    tags = [as_text(tag) for tag in (*as_list(entity.spec.get("tags")), *entity.labels)]
    data = {
        "type": entity.contract.name,
        "title": heading.title,
        "description": heading.description,
        "tags": list(dict.fromkeys(tags)) or None,
        "status": _STATUS.get(entity.state or ""),
        "generated": present(by=_PRODUCER, at=entity.changed),
        "x-pkd-id": entity.id,
        "x-pkd-kind": entity.contract.stored_kind,
        "x-pkd-relations": [each.described for each in relations if each.described] or None,
        PATH: entity.path,
    }
    header = yaml_write.dump(data := present(data)) + _whole_front_matter(entity.document)
    derived = "\n\n".join(_derived_sections(entity, relations)).replace(_END_OF_BODY, "")
    return Document("---\n", header, "---\n", f"\n{entity.body}\n\n{_END_OF_BODY}\n\n{derived}".rstrip() + "\n", data)


def _whole_front_matter(document: Document) -> str:
    if not can_be_copied(document.header):
        return yaml_write.dump({_ENTITY: document.data})
    return f"{_ENTITY}:\n  " + document.header[:-1].replace("\n", "\n  ") + "\n"


def as_entity_document(concept: Document) -> Document | None:
    """The entity's file, where the concept carries it whole: as pkd exports it, or as processkit does."""
    data = concept.data
    if isinstance(envelope := data.get(_ENTITY), dict):
        above, end, below = concept.body.rpartition(_END_OF_BODY)
        return _document(envelope, above.removesuffix("\n\n") if end else below)
    if isinstance(spec := data.get("processkit_spec"), dict):
        metadata = present(
            id=text_in(data, "processkit_id"),
            created=normal_time(data.get("processkit_created") or data.get("timestamp")),
            updated=normal_time(data.get("processkit_updated")),
            labels=data.get("processkit_labels") or None,
        )
        envelope = {"apiVersion": API_VERSION, "kind": data.get("processkit_kind"), "metadata": metadata, "spec": spec}
        return _document(envelope, as_text(data.get("processkit_body") or ""))
    return None


def heading_of(entity: Entity) -> Heading:
    title = one_line(entity.title or "") or entity.id
    texts = (one_line(entity.text_of(field) or "") for field in _PROSE_FIELDS if field in entity.spec)
    return Heading(title, next((text for text in texts if text and text != title), None))


def one_line(text: str, length: int = _ONE_LINE) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def escaped(text: str) -> str:
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}", text)


def _document(envelope: Json, body: str) -> Document:
    empty = Document.new(envelope)
    return Document(empty.opening, empty.header, empty.closing, f"\n{body}" if body else "", envelope)


def _derived_sections(entity: Entity, relations: list[Relation]) -> Iterator[str]:
    """Most entities keep their text in fields, where a Markdown reader would not look."""
    for name, value in entity.spec.items():
        is_prose = isinstance(value, str) and (name in _PROSE_FIELDS or len(value) > _PROSE_LENGTH)
        if is_prose and value.strip() not in (entity.body.strip(), entity.title):
            quoted = "\n".join(f"> {line}".rstrip() for line in value.strip().splitlines())
            yield f"# {escaped(one_line(name)).replace('_', ' ').capitalize()}\n\n{quoted}"
    if links := dict.fromkeys(f"* {escaped(each.label)}: {each.link}" for each in relations if each.link):
        yield "# Related\n\n" + "\n".join(links)
