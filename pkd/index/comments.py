"""Comments: the log entries that are someone's words on an entity, less those that were withdrawn."""

from collections.abc import Sequence
from typing import NamedTuple

import orjson

from pkd.index.filters import Conditions
from pkd.index.reader import EACH, SHADOWED, Reader, Row, packed
from pkd.model.comments import comment_text
from pkd.model.edges import PARENT
from pkd.model.ids import split_id
from pkd.store import packs

# Both are conditions on `comments c`.
IS_WITHDRAWN = "EXISTS (SELECT 1 FROM withdrawals WHERE comment = c.id)"
STANDS = f"c.n NOT IN {SHADOWED} AND NOT {IS_WITHDRAWN}"

_HAS_COMMENTS_AND_CHILDREN = f"""
    SELECT
        max(EXISTS (SELECT 1 FROM comments WHERE subject = name)),
        max(EXISTS (SELECT 1 FROM edges WHERE target = name AND relation = '{PARENT}'))
    FROM (
        SELECT ? AS name UNION ALL SELECT ? UNION ALL SELECT ?
        UNION ALL SELECT name FROM names WHERE n = ? AND NOT is_token
    )
"""


def entity_named(subject: str) -> str:
    """SQL for the row number of the entity that a log entry's subject names, by its id, a former id, or an id
    without its slug."""
    return f"""coalesce(
        (SELECT n FROM entities WHERE id = {subject} AND NOT shadowed),
        (SELECT n FROM names CROSS JOIN entities USING (n) WHERE name = {subject} AND NOT is_token AND NOT shadowed),
        (SELECT n FROM entities WHERE {subject} GLOB '*-*_*-*' AND id > {subject} || '-' AND id < {subject} || '.'
            AND NOT shadowed)
    )"""


class Comment(NamedTuple):
    id: str
    subject: str | None
    actor: str | None
    timestamp: str
    is_handover: bool
    path: str
    text: str  # where its pack cannot be read, a line that says so


def has_comments_and_children(reader: Reader, row: Row) -> tuple[bool, bool]:
    """False where the entity surely has none. Every get asks, so this is one query over all that `View.names`
    gives."""
    parts = split_id(row.id)
    slugless = f"{parts.prefix}-{parts.time}-{parts.token}" if parts and parts.time else row.id
    timeless = f"{parts.prefix}-{parts.token}" if parts else row.id
    [(has_comments, has_children)] = reader.all(_HAS_COMMENTS_AND_CHILDREN, row.id, slugless, timeless, row.n)
    return has_comments, has_children


def count_on(reader: Reader, names: Sequence[str]) -> int:
    return int(reader.value(f"SELECT count(*) FROM comments c WHERE subject IN {EACH} AND {STANDS}", packed(names)))


def numbers_on(reader: Reader, names: Sequence[str]) -> list[int]:
    return reader.column(f"SELECT n FROM comments WHERE subject IN {EACH}", packed(names))


def latest_on(
    reader: Reader, names: Sequence[str], limit: int, cursor: str | None = None, *, handovers: bool = False
) -> list[Comment]:
    """Newest first."""
    where = Conditions("+c.is_handover" if handovers else "1")
    where.add(f"c.subject IN {EACH}", packed(names))
    where.add_cursor("+c.timestamp, c.id", cursor)
    return _latest(reader, where, limit)


def latest_handover(reader: Reader) -> Comment | None:
    """Of the whole project: on no entity, or on one that is not finished."""
    finished = f"SELECT 1 FROM entities WHERE n = {entity_named('c.subject')} AND state IS NOT NULL AND NOT open"
    return next(iter(_latest(reader, Conditions(f"c.is_handover AND NOT EXISTS ({finished})"), 1)), None)


def is_withdrawn(reader: Reader, log_id: str) -> bool:
    return bool(reader.all("SELECT 1 FROM withdrawals WHERE comment = ? LIMIT 1", log_id))


def _latest(reader: Reader, where: Conditions, limit: int) -> list[Comment]:
    order = "ORDER BY c.timestamp DESC, c.id DESC"
    query = f"""
        SELECT c.id, subject, actor, timestamp, is_handover, path, location, spec, iif(location IS NULL, '', text)
        FROM (SELECT * FROM comments c WHERE {where} AND {STANDS} {order} LIMIT ?) c
        CROSS JOIN entities USING (n) CROSS JOIN contents USING (n) {order}
    """
    found = []
    for log_id, subject, actor, timestamp, is_handover, path, location, spec, file in reader.all(
        query, *where.arguments, limit
    ):
        lost_pack = location.partition("::")[0] if packs.is_stand_in(location, file) else None
        text = (
            f"(This text is in {lost_pack}, which cannot be read.)"
            if lost_pack
            else comment_text(orjson.loads(spec)[0])
        )
        found.append(Comment(log_id, subject, actor, timestamp, bool(is_handover), path, text))
    return found
