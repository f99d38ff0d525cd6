"""Which entities declare or spell a path."""

from collections.abc import Collection
from typing import NamedTuple

from pkd.index.reader import EACH, ROW_COLUMNS, Reader, Row, packed
from pkd.index.words import phrase


class Spelling(NamedTuple):
    row: Row
    path: str
    among: int  # the paths that the entity spells in all


def declaring(reader: Reader, anchors: Collection[str], below: str | None = None) -> list[Row]:
    """The entities with a pattern that is anchored at one of these, or inside the folder `below`."""
    at = f"SELECT n FROM paths WHERE is_declared = 1 AND path IN {EACH}"
    inside = "SELECT n FROM paths WHERE is_declared = 1 AND path > ? AND path < ?"
    return reader.rows(f"WHERE n IN ({at} UNION {inside}) AND NOT shadowed", packed(anchors), *range_below(below))


def spelling(reader: Reader, paths: Collection[str], below: str | None, limit: int) -> list[Spelling]:
    """Each time that one of these, or a path inside the folder `below`, is spelled; the longest paths first."""
    query = f"""
        SELECT spelled.path, (SELECT count(*) FROM paths WHERE n = e.n AND is_declared = 0), {ROW_COLUMNS}
        FROM (
            SELECT n, path FROM paths WHERE is_declared = 0 AND path IN {EACH}
            UNION ALL SELECT n, path FROM paths WHERE is_declared = 0 AND path > ? AND path < ?
        ) spelled CROSS JOIN entities e USING (n)
        WHERE NOT shadowed ORDER BY length(spelled.path) DESC, born DESC LIMIT ?
    """
    found = reader.all(query, packed(paths), *range_below(below), limit)
    return [Spelling(Row._make(row), path, among) for path, among, *row in found]


def titled(reader: Reader, words: str, kinds: Collection[str], limit: int) -> list[Row]:
    """The entities of these kinds with the words in their titles, in that order; the live ones first."""
    reader.make_searchable()
    matching = "SELECT rowid FROM titles WHERE titles MATCH ? LIMIT ?"
    clauses = f"WHERE n IN ({matching}) AND +kind IN {EACH} AND NOT shadowed"
    return reader.rows(clauses, phrase(words), limit, packed(kinds))


def spelled_by(reader: Reader, row: Row) -> list[str]:
    return reader.column("SELECT path FROM paths WHERE n = ? AND is_declared = 0", row.n)


def range_below(folder: str | None) -> tuple[str, str]:
    """What the paths inside a folder lie between. The root is empty, and None holds nothing."""
    if folder is None:
        return "", ""
    return (f"{folder}/", f"{folder}0") if folder else ("", "\U0010ffff")
