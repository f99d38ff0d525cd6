"""Parents and children, without the rest of their rows: an epic may have thousands."""

from collections.abc import Sequence
from typing import NamedTuple

from pkd.index.comments import entity_named
from pkd.index.reader import EACH, SHADOWED, Reader, packed
from pkd.model.edges import PARENT


class Child(NamedTuple):
    parent: str  # as the link names it
    id: str
    open: bool
    contract: str
    n: int


def children_of(reader: Reader, names: Sequence[str], now: str, limit: int = -1) -> list[Child]:
    """Of the entities with these names. Most links are held by the child, which then takes no looking up."""
    query = f"""
        SELECT target, coalesce(own.id, other.id, source), coalesce(own.open, other.open, 0),
            coalesce(own.contract, other.contract, ''), coalesce(own.n, other.n, 0)
        FROM edges link INDEXED BY edges_to_parents
        LEFT JOIN entities own ON own.n = link.n AND own.id = source
        LEFT JOIN entities other ON other.n = iif(own.n IS NULL, {entity_named("link.source")}, NULL)
        WHERE target IN {EACH} AND relation = '{PARENT}' AND link.n NOT IN {SHADOWED}
        AND (coalesce(valid_from, valid_until) IS NULL OR in_force(valid_from, valid_until, ?)) LIMIT ?
    """
    return list(map(Child._make, reader.all(query, packed(names), now, limit)))


def named_as_parents(reader: Reader) -> list[tuple[str, str | None]]:
    """Each name that a link gives as a parent, with the id that it spells, if it is one."""
    query = f"""
        SELECT target, (SELECT id FROM entities WHERE id = target)
        FROM (SELECT DISTINCT target FROM edges INDEXED BY edges_to_parents WHERE relation = '{PARENT}')
    """
    return reader.all(query)


def parents_among(reader: Reader, names: Sequence[str]) -> list[str]:
    """Those that any link gives as a parent, in force or not."""
    is_parent = f"EXISTS (SELECT 1 FROM edges WHERE target = name.value AND relation = '{PARENT}')"
    return reader.column(f"SELECT name.value FROM json_each(?) name WHERE {is_parent}", packed(names))
