"""Looking things up in one snapshot of the index."""

import sqlite3
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import orjson

from pkd.index.memory import Displaced, Memory, Version
from pkd.model.edges import Edge, in_force
from pkd.model.findings import FAULT_CODES, Finding
from pkd.model.ids import split_id
from pkd.model.seals import Seal
from pkd.model.values import Json
from pkd.store.blocking import give_way

_MATCHES_SHOWN = 25
_SEAL_COLUMNS = ", ".join(Seal._fields)


def tier_of(location: str | None, warm_from: str | None, now: str) -> str:
    if location:
        return "cold"
    return "warm" if warm_from is not None and warm_from <= now else "hot"


def with_functions(connection: sqlite3.Connection) -> sqlite3.Connection:
    connection.create_function("tier_of", 3, tier_of, deterministic=True)
    connection.create_function("in_force", 3, in_force, deterministic=True)
    return connection


class Row(NamedTuple):
    n: int
    id: str
    kind: str
    discriminator: str | None
    title: str | None
    state: str | None
    created: str | None
    updated: str | None
    path: str
    location: str | None
    warm_from: str | None
    api_version: str
    contract: str
    digest: str
    revision: str
    open: bool
    born: str
    changed: str | None
    owner: str | None

    def tier(self, now: str) -> str:
        return tier_of(self.location, self.warm_from, now)


ROW_COLUMNS = ", ".join(f"e.{name}" for name in Row._fields)
EACH = "(SELECT value FROM json_each(?))"
SHADOWED = "(SELECT n FROM entities WHERE shadowed)"


def packed(values: Collection[Any]) -> str:
    """The argument for `IN EACH`."""
    return orjson.dumps(list(values)).decode()


class Reader:
    """Valid on one thread, while the snapshot that gave it is open. What pkd remembers is read as it is now."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        memory: Memory,
        folder_findings: dict[str, list[Finding]],
        make_searchable: Callable[[], None] = lambda: None,
    ) -> None:
        self.make_searchable = make_searchable
        self._connection, self._memory = connection, memory
        self._folder_findings = folder_findings
        self._cursors: list[sqlite3.Cursor] = []

    def close(self) -> None:
        """A cursor that was not read to its end would keep the connection at this snapshot for the next reader."""
        for cursor in self._cursors:
            cursor.close()

    def all(self, query: str, *arguments: Any) -> list[Any]:
        give_way()
        return self._connection.execute(query, arguments).fetchall()

    def each(self, query: str, *arguments: Any) -> Iterator[Any]:
        self._cursors.append(cursor := self._connection.execute(query, arguments))
        return cursor

    def column(self, query: str, *arguments: Any) -> list[Any]:
        return [row[0] for row in self.all(query, *arguments)]

    def value(self, query: str, *arguments: Any) -> Any:
        rows = self.all(query, *arguments)
        return rows[0][0] if rows else None

    def rows(self, clauses: str, *arguments: Any) -> list[Row]:
        return list(map(Row._make, self.all(f"SELECT {ROW_COLUMNS} FROM entities e {clauses}", *arguments)))

    def each_row(self, clauses: str, *arguments: Any) -> Iterator[Row]:
        return map(Row._make, self.each(f"SELECT {ROW_COLUMNS} FROM entities e {clauses}", *arguments))

    def row(self, entity_id: str) -> Row | None:
        return next(iter(self.rows("WHERE id = ? AND NOT shadowed", entity_id)), None)

    def rows_of(self, ids: Collection[str]) -> list[Row]:
        return self.rows(f"WHERE id IN {EACH} AND NOT shadowed", packed(ids))

    def copies(self, entity_id: str) -> list[Row]:
        """The copy in force first."""
        return self.rows("WHERE id = ? ORDER BY shadowed, path", entity_id)

    def in_file(self, path: str) -> list[Row]:
        return self.rows("WHERE file = ?", path)

    def answering_to(self, name: str) -> list[Row]:
        """By a former id, a person's name, a token, or an id without its time or slug."""
        by_name = "JOIN names USING (n) WHERE name = ? AND NOT shadowed"
        if (rows := self.rows(by_name, name)) or not (parts := split_id(name)) or parts.slug:
            return rows
        start = f"{parts.prefix}-{parts.time or ''}"
        return [row for row in self.rows(by_name, parts.token) if row.id.startswith(start)]

    def starting_with(self, start: str) -> list[Row]:
        clauses = f"WHERE id > ? AND id < ? AND NOT shadowed LIMIT {_MATCHES_SHOWN}"
        return self.rows(clauses, f"{start}-", f"{start}.")

    def containing(self, part: str) -> list[Row]:
        """The only lookup that reads every id; log entries come last, because they repeat their subjects' words."""
        holds = "SELECT n FROM entities INDEXED BY entities_by_id WHERE instr(lower(id) || '-', ?)"
        clauses = f"WHERE n IN ({holds}) AND NOT shadowed ORDER BY kind = 'LogEntry' LIMIT {_MATCHES_SHOWN}"
        return self.rows(clauses, f"-{part.lower()}-")

    def neighbouring_ids(self, text: str) -> list[str]:
        """The ids that sort beside `text`, or whose tokens do."""
        nearby = []
        for side, order in ((">=", "ASC"), ("<", "DESC")):
            nearby += self.column(f"SELECT id FROM entities WHERE id {side} ? ORDER BY id {order} LIMIT 5", text)
            by_token = f"SELECT id FROM names JOIN entities USING (n) WHERE name {side} ? ORDER BY name {order} LIMIT 5"
            nearby += self.column(by_token, parts.token if (parts := split_id(text)) else text)
        return list(dict.fromkeys(nearby))

    def former_names(self, numbers: Collection[int]) -> list[str]:
        return self.column(f"SELECT name FROM names WHERE n IN {EACH} AND NOT is_token", packed(numbers))

    def has_name(self, name: str) -> bool:
        return bool(self.all("SELECT 1 FROM names WHERE name = ? LIMIT 1", name))

    def spec_and_labels(self, row: Row) -> tuple[Json, Json]:
        spec, labels = orjson.loads(self.value("SELECT spec FROM contents WHERE n = ?", row.n))
        return spec, labels

    def text(self, row: Row) -> str:
        return str(self.value("SELECT text FROM contents WHERE n = ?", row.n))

    def edges(self, names: Sequence[str], relation: str | None, *, outgoing: bool) -> list[Edge]:
        query = (
            f"SELECT {', '.join(Edge._fields)} FROM edges WHERE {'source' if outgoing else 'target'} IN {EACH}"
            f" AND relation {'=' if relation else 'IS NOT'} ? AND n NOT IN {SHADOWED}"
        )
        return list(map(Edge._make, self.all(query, packed(names), relation)))

    def seals(self, entity_id: str) -> list[Seal]:
        """An entity's whole history."""
        return list(map(_seal, self.all(f"SELECT DISTINCT {_SEAL_COLUMNS} FROM seals WHERE id = ?", entity_id)))

    def newest_seals(self, entity_id: str) -> list[Seal]:
        """The seals that none follows: one, or several after a merge."""
        query = f"SELECT DISTINCT {_SEAL_COLUMNS} FROM seals INDEXED BY seals_newest WHERE id = ? AND newest"
        return list(map(_seal, self.all(query, entity_id)))

    def is_tampered(self, row: Row) -> bool:
        """Whether it is a log entry that does not match its own seal."""
        return bool(self.value("SELECT tampered FROM entities WHERE n = ?", row.n))

    def log_of_request(self, key: str) -> str | None:
        """The log entry of the write that was made with this idempotency key."""
        return next(iter(self.column("SELECT id FROM events WHERE request = ?", key)), None)

    def versions_in(self, paths: Collection[str]) -> list[Version]:
        """What these plain files hold."""
        query = f"""
            SELECT id, digest, path, text FROM entities JOIN contents USING (n)
            WHERE file IN {EACH} AND location IS NULL
        """
        return list(map(Version._make, self.all(query, packed(paths))))

    def earlier_text(self, entity_id: str, digest: str) -> tuple[str, str] | None:
        """The path and text of a version that a write made or replaced here, or that an outside edit displaced."""
        return self._memory.version(entity_id, digest)

    def displaced(self, entity_id: str) -> list[Displaced]:
        """Oldest first."""
        return self._memory.displaced(entity_id)

    def displaced_ids(self) -> list[str]:
        return self._memory.displaced_ids()

    def unknown_among(self, ids: Collection[str]) -> list[str]:
        query = "SELECT value FROM json_each(?) WHERE NOT EXISTS (SELECT 1 FROM entities e WHERE e.id = value)"
        return self.column(query, packed(ids))

    def holds_files_under(self, folder: str) -> bool:
        return bool(self.all("SELECT 1 FROM files WHERE path > ? AND path < ? LIMIT 1", f"{folder}/", f"{folder}0"))

    def revisions(self, paths: Collection[str]) -> dict[str, str]:
        return dict(self.all(f"SELECT path, revision FROM files WHERE path IN {EACH}", packed(paths)))

    def stamps_under(self, folder: str) -> dict[str, str]:
        return dict(self.each("SELECT path, stamp FROM files WHERE path > ? AND path < ?", f"{folder}/", f"{folder}0"))

    def revisions_under(self, folder: str) -> dict[str, str]:
        query = "SELECT path, revision FROM files WHERE path > ? AND path < ?"
        return dict(self.each(query, f"{folder}/", f"{folder}0"))

    def ids_in_files(self, paths: Collection[str]) -> list[str]:
        """The entities that these files hold or seal."""
        held = f"SELECT n, id FROM entities WHERE file IN {EACH}"
        sealed = "SELECT seals.id FROM held JOIN seals USING (n)"
        return self.column(f"WITH held AS ({held}) SELECT id FROM held UNION {sealed}", packed(paths))

    def findings(self, codes: Collection[str]) -> list[Finding]:
        query = f"SELECT {', '.join(Finding._fields)} FROM findings WHERE code IN {EACH} ORDER BY path, line"
        return list(map(Finding._make, self.all(query, packed(codes))))

    def file_faults(self) -> list[Finding]:
        """Why entities' files cannot be read."""
        return [finding for finding in self.findings(FAULT_CODES) if finding.path.endswith(".md")]

    def folder_findings(self) -> list[Finding]:
        return [finding for findings in self._folder_findings.values() for finding in findings]

    def has_findings(self, path: str) -> bool:
        return bool(self.all("SELECT 1 FROM findings WHERE file = ? LIMIT 1", path))

    def has_errors(self, path: str) -> bool:
        return bool(self.all("SELECT 1 FROM findings WHERE file = ? AND severity = 'error' LIMIT 1", path))

    def memo(self, key: str) -> str | None:
        return self._memory.memo(key)

    def fact(self, key: str) -> str | None:
        """Something about the index itself, which goes with it."""
        return next(iter(self.column("SELECT value FROM facts WHERE key = ?", key)), None)


def _seal(row: Sequence[Any]) -> Seal:
    """Lists and mappings are stored as JSON."""
    entity_id, log, digest, replaces, follows, changes = row
    return Seal(entity_id, log, digest, replaces, tuple(orjson.loads(follows)), changes and orjson.loads(changes))
