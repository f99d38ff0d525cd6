"""Counting and going through the whole project."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from pkd.index.reader import EACH, SHADOWED, Reader, Row, packed
from pkd.index.records import RowNumbers
from pkd.model.edges import MENTIONS, in_force
from pkd.model.values import Json

_READ_TOGETHER = 200
_PLAIN = "NOT shadowed AND location IS NULL"


class PlainKind(NamedTuple):
    kind: str
    files: int
    first_path: str


def count_by_kind(reader: Reader) -> dict[str, int]:
    copies = Counter(dict(reader.all("SELECT kind, count(*) FROM entities GROUP BY kind")))
    return dict(
        copies - Counter(reader.column("SELECT kind FROM entities INDEXED BY entities_shadowed WHERE shadowed"))
    )


def holds_kind(reader: Reader, kind: str) -> bool:
    return bool(reader.all("SELECT 1 FROM entities WHERE kind = ? LIMIT 1", kind))


def plain_kinds(reader: Reader) -> list[PlainKind]:
    query = f"SELECT kind, count(*), min(path) FROM entities WHERE {_PLAIN} GROUP BY kind"
    return list(map(PlainKind._make, reader.all(query)))


def every_entity(reader: Reader) -> list[Row]:
    return reader.rows("WHERE NOT shadowed ORDER BY id")


def with_contents(reader: Reader, rows: list[Row]) -> Iterator[tuple[Row, Json, Json, str]]:
    """Each row with its spec, its labels and its whole text."""
    for start in range(0, len(rows), _READ_TOGETHER):
        some = rows[start : start + _READ_TOGETHER]
        found = reader.all(f"SELECT n, spec, text FROM contents WHERE n IN {EACH}", packed([row.n for row in some]))
        contents = {n: (values, text) for n, values, text in found}
        for row in some:
            spec, labels = orjson.loads(contents[row.n][0])
            yield row, spec, labels, contents[row.n][1]


def ids_of_kind(reader: Reader, kind: str) -> list[str]:
    return reader.column("SELECT id FROM entities WHERE kind = ? AND NOT shadowed", kind)


def plain_paths(reader: Reader) -> Iterator[tuple[str, str]]:
    """The id and path of each plain file that is not a log entry."""
    return reader.each(f"SELECT id, path FROM entities WHERE n < {RowNumbers.FIRST_LOG} AND location IS NULL")


def plain_with_a_state(reader: Reader) -> Iterator[Row]:
    return reader.each_row(f"WHERE {_PLAIN} AND state IS NOT NULL")


def plain_holding(reader: Reader, text: str) -> list[Row]:
    """The plain files that hold the text, other than log entries."""
    holding = f"SELECT n FROM contents WHERE n < {RowNumbers.FIRST_LOG} AND instr(text, ?)"
    return reader.rows(f"WHERE {_PLAIN} AND n IN ({holding})", text)


def second_copies(reader: Reader) -> list[Row]:
    """The plain files whose id another plain file holds too, and wins with."""
    return reader.rows("INDEXED BY entities_shadowed WHERE shadowed AND location IS NULL ORDER BY path")


def outdated(reader: Reader, api_version: str, retired_contract: str | None) -> list[Row]:
    """The files of another version or of that contract, and such cold entities as are in force."""
    clauses = "WHERE (api_version != ? OR contract = ?) AND (NOT shadowed OR location IS NULL) ORDER BY path"
    return reader.rows(clauses, api_version, retired_contract)


def files_without_entities(reader: Reader) -> list[str]:
    return reader.column("SELECT path FROM files WHERE path NOT IN (SELECT file FROM entities)")


def every_revision(reader: Reader) -> Iterator[tuple[str, str]]:
    return reader.each("SELECT path, revision FROM files")


def ids_where(reader: Reader, field: str, value: str) -> list[str]:
    """By a spec field that no index covers."""
    query = "SELECT id FROM entities JOIN contents USING (n) WHERE json_extract(spec, ?) = ?"
    return reader.column(query, f"$[0].{field}", value)


def field_of_labelled(reader: Reader, label: str, field: str) -> dict[str, str]:
    """One spec field of each entity with the label, by id."""
    query = """
        SELECT id, json_extract(spec, ?) FROM labels JOIN entities USING (n) JOIN contents USING (n)
        WHERE label = ? AND NOT shadowed
    """
    return dict(reader.all(query, f"$[0].{field}", label))


def unresolved_references(reader: Reader) -> list[tuple[str, str, str]]:
    """The holder, field and name of each link in a plain file whose end is no entity's present id."""
    query = f"""
        SELECT DISTINCT holder, field, name FROM (
            SELECT n, holder, field, relation, source AS name FROM edges
            UNION ALL SELECT n, holder, field, relation, target FROM edges
        ) JOIN entities holding USING (n) WHERE {_PLAIN} AND relation != ?
        AND NOT EXISTS (SELECT 1 FROM entities WHERE id = name)
    """
    return reader.all(query, MENTIONS)


def links_in_force(reader: Reader, relation: str, now: str) -> Iterator[tuple[str, bool, str, bool]]:
    """The source and target of each, and after each whether it is an entity's present id."""
    ends = ", ".join(f"{end}, (SELECT id FROM entities WHERE id = {end})" for end in ("source", "target"))
    query = f"SELECT {ends}, valid_from, valid_until FROM edges WHERE relation = ? AND n NOT IN {SHADOWED}"
    for source, source_id, target, target_id, start, end in reader.each(query, relation):
        if in_force(start, end, now):
            yield source_id or source, bool(source_id), target_id or target, bool(target_id)
