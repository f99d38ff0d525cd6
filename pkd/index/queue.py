"""The queue of unstarted work. It leaves out only what `pkd.work.ready` would surely find not ready."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from pkd.index.filters import Filters
from pkd.index.reader import EACH, ROW_COLUMNS, Reader, Row, packed

_HAS_AN_OPEN_CHILD = """EXISTS (
    SELECT 1 FROM standing_links CROSS JOIN entities child ON child.id = source
    WHERE target = e.id AND relation = 'parent' AND child.open AND NOT child.shadowed
)"""

# Only a date or time as the tools write it is compared here.
_IS_DEFERRED = """(
    e.defer_until IS NOT NULL AND e.defer_until > ?
    AND e.defer_until IN (date(e.defer_until, '+0 days'), strftime('%Y-%m-%dT%H:%M:%S+00:00', e.defer_until, '+0 days'))
    IS TRUE
)"""

# A blocker that is itself in the line of ancestors does not count, so a line that may go on unseen is left alone.
_ANCESTOR_HOLDS_IT_BACK = f"""(
    EXISTS (SELECT 1 FROM edges WHERE source = e.id AND relation = 'parent') AND EXISTS (
        WITH RECURSIVE line (id) AS (
            SELECT e.id UNION SELECT target FROM line CROSS JOIN standing_links ON source = line.id
            WHERE relation = 'parent'
        )
        SELECT 1 FROM line CROSS JOIN entities above ON above.id = line.id
        WHERE above.n != e.n AND NOT above.shadowed AND (
            above.state COLLATE BINARY IN {EACH}
            OR EXISTS (
                SELECT 1 FROM open_blocks WHERE blocked = above.id
                AND NOT EXISTS (SELECT 1 FROM line other WHERE blocker = other.id)
            ) AND NOT EXISTS (
                SELECT 1 FROM line other CROSS JOIN edges ON source = other.id WHERE relation = 'parent' AND (
                    coalesce(valid_from, valid_until) IS NOT NULL
                    OR NOT EXISTS (SELECT 1 FROM entities WHERE id = target)
                )
            )
        )
    )
)"""


class Turn(NamedTuple):
    """A place in the queue. The least goes first."""

    rank: int
    minus_unblocks: int
    born: str
    row: Row


def queue(reader: Reader, filters: Filters, halting_states: Sequence[str], held: Collection[str]) -> Iterator[Turn]:
    """`halting_states` are those in which an entity holds back all that is below it. `held` are ids to leave out."""
    where = filters.conditions()
    where.add(f"+e.id NOT IN {EACH}", packed(held) if held else None)
    query = f"""
        SELECT priority, -unblocks, born, {ROW_COLUMNS} FROM entities e
        WHERE priority IS NOT NULL AND blockers = 0 AND {where}
        AND NOT {_IS_DEFERRED} AND NOT {_HAS_AN_OPEN_CHILD} AND NOT {_ANCESTOR_HOLDS_IT_BACK}
        ORDER BY priority, unblocks DESC, born, id
    """
    found = reader.each(query, *where.arguments, filters.now, packed(halting_states))
    return (Turn(each[0], each[1], each[2], Row._make(each[3:])) for each in found)
