"""The files of a bundle that holds a project's entities."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from pkd.entities.privacy import Privacy
from pkd.exchange.okf.bundle import INDEX, LOG, VERSION
from pkd.exchange.okf.concepts import Relation, as_concept, description_of, escaped, one_line, title_of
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

_LOG_LINES = 1000


class Export:
    def __init__(self, view: View, kinds: list[str], *, with_log: bool) -> None:
        self._view = view
        rows = census.every_entity(view.index)
        view.preload(row.id for row in rows)
        privacy, broken = Privacy(view, rows), Obstacles(view).broken
        public = [row for row in rows if row.id not in privacy.ids and row.path not in broken]
        lost = {row.id: row for row in public if row.location and packs.is_stand_in(row.location, view.index.text(row))}
        entities = list(filter(None, (privacy.cleared(view.load(row)) for row in public if row.id not in lost)))
        wanted = [_kind_named(view, kind) for kind in kinds]
        self.entities = {each.id: each for each in entities if not wanted or any(map(each.contract.is_a, wanted))}
        self.paths = {entity_id: _path_of(each) for entity_id, each in self.entities.items()}
        self.left = [*broken.values(), *_duplicates(view), *map(_without_text, lost.values())]
        self.withheld_count = sum(row.path not in broken for row in rows) - len(entities) - len(lost)
        relations = {entity_id: list(self._relations(each)) for entity_id, each in self.entities.items()}
        self.relation_count = sum(bool(each.described) for found in relations.values() for each in found)
        texts = {self.paths[each.id]: as_concept(each, relations[each.id]) for each in self.entities.values()}
        texts |= dict(self._indexes()) | ({LOG: self._log(entities)} if with_log else {})
        self.files = {path: text.encode() for path, text in texts.items()}

    def _relations(self, entity: Entity) -> Iterator[Relation]:
        edges = list(stated_edges(entity))
        for edge in edges:
            described = {"type": edge.relation, "source": edge.source, "target": edge.target}
            yield Relation(described, edge.field, self._link(_other_end(edge), "../../"))
        text = "\n".join([entity.body, *strings_in(entity.spec)])
        known = {entity.id, *(end for edge in edges for end in (edge.source, edge.target))}
        for edge in mention_edges(entity, text, self._view.catalog.prefixes, known):
            yield Relation(None, edge.relation, self._link(edge.target, "../../"))

    def _link(self, name: str, to_root: str = "") -> str | None:
        entity = self.entities.get(self._view.canonical(name))
        return f"[{escaped(title_of(entity))}]({to_root}{self.paths[entity.id]})" if entity else None

    def _indexes(self) -> Iterator[tuple[str, str]]:
        folders = defaultdict(list)
        for entity in self.entities.values():
            folders[self.paths[entity.id].rpartition("/")[0]].append(entity)
        kinds = []
        for folder, entities in sorted(folders.items()):
            kind = escaped(one_line(entities[0].contract.name))
            lines = (
                " - ".join(filter(None, [self._link(each.id, "../../"), escaped(description_of(each) or "")]))
                for each in entities
            )
            yield f"{folder}/{INDEX}", f"# {kind}\n\n" + "".join(f"* {line}\n" for line in lines)
            kinds.append(f"* [{kind}]({folder}/{INDEX}) - {counted(len(entities), 'concept')}\n")
        about = {"okf_version": VERSION, "title": self._view.project.root.name}
        yield INDEX, Document.new(about, "# Kinds\n\n" + "".join(kinds)).text

    def _log(self, entities: list[Entity]) -> str:
        """The newest entries that are in the bundle, or about something that is."""
        lines = []
        for entry in (each for each in entities if each.is_log):
            link = self._link(entry.text_of("subject") or "")
            time = normal_time(entry.spec.get("timestamp")) or entry.created
            if time and (link or entry.id in self.entities):
                what = escaped(one_line(entry.text_of("event_type") or "event"))
                lines.append((time, f"* **{what}**: {escaped(title_of(entry))}{f' ({link})' if link else ''}\n"))
        days = groupby(sorted(lines, reverse=True)[:_LOG_LINES], key=lambda line: line[0][:10])
        return "# Log\n" + "".join(f"\n## {day}\n\n" + "".join(line for _, line in of_day) for day, of_day in days)


def _kind_named(view: View, kind: str) -> str:
    """A kind that no schema describes can still be exported."""
    return kind if census.holds_kind(view.index, kind) else view.catalog.named(kind).name


def _path_of(entity: Entity) -> str:
    """An id that was typed by hand may be anything, such as `index` or `../x`."""
    folder = slugify(re.sub(r"(?<=[a-z])(?=[A-Z])", "-", entity.contract.name)) or "other"
    name = entity.id if looks_like_id(entity.id) else f"{slugify(entity.id)}_{revision_of(entity.id.encode())[:12]}"
    return f"concepts/{folder}/{name}.md"


def _other_end(edge: Edge) -> str:
    return edge.source if edge.target == edge.holder else edge.target


def _without_text(row: Row) -> Left:
    return Left(row.path, row.id, "damaged_pack", "Its pack is missing or damaged; restore that from git.")


def _duplicates(view: View) -> Iterator[Left]:
    for row in census.second_copies(view.index):
        yield Left(row.path, row.id, "duplicate", "Another file holds this id, and that one is exported.")
