"""The files of a bundle that holds a project's entities."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain, groupby
from operator import itemgetter

from pkd.entities.privacy import Privacy
from pkd.exchange.okf.bundle import INDEX, LOG, VERSION
from pkd.exchange.okf.concepts import Relation, as_concept, escaped, heading_of, one_line
from pkd.exchange.okf.outlines import outlines
from pkd.index import census
from pkd.index.reader import Row
from pkd.model.digests import revision_of
from pkd.model.document import Document
from pkd.model.edges import Edge, mention_edges, stated_edges
from pkd.model.entity import Entity
from pkd.model.ids import looks_like_id, slugify
from pkd.model.times import normal_time
from pkd.model.values import counted, strings_in
from pkd.rules.bulk import Left, Obstacles
from pkd.rules.view import View
from pkd.store import packs
from pkd.store.blocking import give_way

_LOG_LINES = 1000


class Export:
    def __init__(self, view: View, kinds: list[str], *, with_log: bool) -> None:
        self._view = view
        rows = census.every_entity(view.index)
        privacy, broken = Privacy(view, rows), Obstacles(view).broken
        public = [row for row in rows if row.id not in privacy.ids and row.path not in broken]
        lost = {row.id: row for row in public if row.location and packs.is_stand_in(row.location, view.index.text(row))}
        public = [row for row in public if row.id not in lost]
        read = (privacy.cleared(view.load(row)) for row in public) if privacy.ids else outlines(view, public)
        entities = list(filter(None, read))
        wanted = [_kind_named(view, kind) for kind in kinds]
        self.entities = {each.id: each for each in entities if not wanted or any(map(each.contract.is_a, wanted))}
        self._ids = {row.id for row in rows}
        self._headings = {entity_id: heading_of(each) for entity_id, each in self.entities.items()}
        self.paths = {entity_id: _path_of(each) for entity_id, each in self.entities.items()}
        self._labels = {entity_id: f"[{escaped(heading.title)}]" for entity_id, heading in self._headings.items()}
        self.left = [*broken.values(), *_duplicates(view), *map(_without_text, lost.values())]
        self.withheld_count = sum(row.path not in broken for row in rows) - len(entities) - len(lost)
        self.relation_count = 0
        self.documents = dict(chain(self._concepts(), self._indexes()))
        if with_log:
            self.documents[LOG] = _bare(self._log(entities))

    def _concepts(self) -> Iterator[tuple[str, Document]]:
        for entity in self.entities.values():
            give_way()
            relations = list(self._relations(entity))
            self.relation_count += sum(bool(each.described) for each in relations)
            yield self.paths[entity.id], as_concept(entity, self._headings[entity.id], relations)

    def _relations(self, entity: Entity) -> Iterator[Relation]:
        edges = list(stated_edges(entity))
        for edge in edges:
            described = {"type": edge.relation, "source": edge.source, "target": edge.target}
            yield Relation(described, edge.field, self._link(_other_end(edge), "../../"))
        text = "\n".join([entity.body, *strings_in(entity.spec)])
        known = {entity.id, *(end for edge in edges for end in (edge.source, edge.target))}
        for edge in mention_edges(entity, text, self._view.catalog.prefixes, known):
            yield Relation(None, edge.relation, self._link(edge.target, "../../"))

    def _exported(self, name: str) -> str | None:
        entity_id = name if name in self._ids else self._view.canonical(name)
        return entity_id if entity_id in self.entities else None

    def _link(self, name: str, to_root: str = "") -> str | None:
        entity_id = self._exported(name)
        return entity_id and f"{self._labels[entity_id]}({to_root}{self.paths[entity_id]})"

    def _indexes(self) -> Iterator[tuple[str, Document]]:
        folders = defaultdict(list)
        for entity in self.entities.values():
            folders[self.paths[entity.id].rpartition("/")[0]].append(entity)
        kinds = []
        for folder, entities in sorted(folders.items()):
            kind = escaped(one_line(entities[0].contract.name))
            yield f"{folder}/{INDEX}", _bare(f"# {kind}\n\n" + "".join(map(self._index_line, entities)))
            kinds.append(f"* [{kind}]({folder}/{INDEX}) - {counted(len(entities), 'concept')}\n")
        about = {"okf_version": VERSION, "title": self._view.project.root.name}
        yield INDEX, Document.new(about, "# Kinds\n\n" + "".join(kinds))

    def _index_line(self, entity: Entity) -> str:
        link, description = self._link(entity.id, "../../"), self._headings[entity.id].description
        return f"* {link} - {escaped(description)}\n" if description else f"* {link}\n"

    def _log(self, entities: list[Entity]) -> str:
        """The newest entries that are in the bundle, or about something that is."""
        told = (
            (time, entry)
            for entry in entities
            if entry.is_log and (entry.id in self.entities or self._exported(entry.text_of("subject") or ""))
            if (time := normal_time(entry.spec.get("timestamp")) or entry.created)
        )
        days = groupby(heapq.nlargest(_LOG_LINES, told, key=itemgetter(0)), key=lambda each: each[0][:10])
        sections = (f"\n## {day}\n\n" + "".join(self._log_line(entry) for _, entry in of_day) for day, of_day in days)
        return "# Log\n" + "".join(sections)

    def _log_line(self, entry: Entity) -> str:
        link, what = self._link(entry.text_of("subject") or ""), one_line(entry.text_of("event_type") or "event")
        return f"* **{escaped(what)}**: {escaped(heading_of(entry).title)}{f' ({link})' if link else ''}\n"


def _bare(text: str) -> Document:
    return Document("", "", "", text, {})


def _kind_named(view: View, kind: str) -> str:
    """A kind that no schema describes can still be exported."""
    return kind if census.holds_kind(view.index, kind) else view.catalog.named(kind).name


def _path_of(entity: Entity) -> str:
    """An id that was typed by hand may be anything, such as `index` or `../x`."""
    name = entity.id if looks_like_id(entity.id) else f"{slugify(entity.id)}_{revision_of(entity.id.encode())[:12]}"
    return f"concepts/{_folder_for(entity.contract.name)}/{name}.md"


@cache
def _folder_for(kind: str) -> str:
    return slugify(re.sub(r"(?<=[a-z])(?=[A-Z])", "-", kind)) or "other"


def _other_end(edge: Edge) -> str:
    return edge.source if edge.target == edge.holder else edge.target


def _without_text(row: Row) -> Left:
    return Left(row.path, row.id, "damaged_pack", "Its pack is missing or damaged; restore that from git.")


def _duplicates(view: View) -> Iterator[Left]:
    for row in census.second_copies(view.index):
        yield Left(row.path, row.id, "duplicate", "Another file holds this id, and that one is exported.")
