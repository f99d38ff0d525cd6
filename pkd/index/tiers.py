"""Questions about the tiers: how large each is, and what is due to be packed."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from pkd.index.filters import Conditions
from pkd.index.reader import Reader
from pkd.model.contract import Contract, Retention
from pkd.model.seals import RESTORED
from pkd.model.values import Json


class Candidate(NamedTuple):
    id: str
    kind: str
    state: str | None
    path: str
    changed: str
    revision: str
    size: int
    held_back: str | None = None

    def as_json(self) -> Json:
        row = {"id": self.id, "kind": self.kind, "state": self.state, "path": self.path, "updated": self.changed}
        return row | ({"reason": self.held_back} if self.held_back else {})


class TierSize(NamedTuple):
    tier: str
    kind: str
    entities: int
    plain_bytes: int


def sizes(reader: Reader, now: str) -> list[TierSize]:
    """One pass over each kind's index. It says in SQL what `tier_of` says of a row, since a call for each is slow."""
    query = """
        SELECT count(*), total(size),
            count(*) FILTER (WHERE warm_from <= ?1), total(size) FILTER (WHERE warm_from <= ?1)
        FROM entities INDEXED BY entities_by_kind WHERE kind = ?2 AND NOT shadowed AND location IS NULL
    """
    found = []
    for kind, count in reader.all("SELECT kind, sum(count) FROM tallies WHERE NOT shadowed GROUP BY kind"):
        plain, plain_bytes, warm, warm_bytes = map(int, reader.all(query, now, kind)[0])
        found += [
            TierSize("hot", kind, plain - warm, plain_bytes - warm_bytes),
            TierSize("warm", kind, warm, warm_bytes),
            TierSize("cold", kind, count - plain, 0),
        ]
    return [each for each in found if each.entities]


def packed_paths(reader: Reader) -> Iterator[tuple[str, str]]:
    """The manifest and the member's path of each cold copy."""
    return reader.each("SELECT file, path FROM entities WHERE location IS NOT NULL")


def due(
    reader: Reader, policies: Sequence[tuple[Contract, Retention]], now: datetime, limit: int = -1
) -> Iterator[Candidate]:
    """The plain files that are old enough, oldest first. Those that are pinned or duplicate are held back."""
    conditions = [_due(contract, retention, now) for contract, retention in policies]
    source = "entities e" if limit < 0 else "entities e INDEXED BY entities_by_change"
    query = f"""
        SELECT id, kind, state, path, changed, revision, size,
            CASE
                WHEN EXISTS (SELECT 1 FROM labels WHERE n = e.n AND label = 'pinned')
                AND NOT EXISTS (SELECT 1 FROM labels WHERE n = e.n AND label IN ('pinned=false', 'pinned=no'))
                THEN 'pinned'
                WHEN EXISTS (SELECT 1 FROM entities copy WHERE copy.id = e.id AND shadowed AND location IS NULL)
                THEN 'duplicate'
            END
        FROM {source} WHERE NOT shadowed AND location IS NULL AND ({" OR ".join(f"({each})" for each in conditions)})
        ORDER BY changed, id LIMIT ?
    """
    arguments = [value for each in conditions for value in each.arguments]
    return map(Candidate._make, reader.each(query, *arguments, limit))


def count_due(reader: Reader, contract: Contract, retention: Retention, now: datetime) -> int:
    """Those that are held back count too."""
    where = _due(contract, retention, now)
    query = (
        f"SELECT count(*) FROM entities INDEXED BY entities_by_kind WHERE NOT shadowed AND location IS NULL AND {where}"
    )
    return int(reader.value(query, *where.arguments))


def _due(contract: Contract, retention: Retention, now: datetime) -> Conditions:
    cutoff = now - timedelta(retention.after_days)
    where = Conditions("1")
    where.add("kind = ? AND contract = ?", contract.kind, contract.name)
    where.add_any("+state", None if retention.by_month and not retention.states else retention.states)
    if retention.by_month:
        where.add("changed < ?", f"{cutoff:%Y-%m}")
    else:
        where.add("changed <= ?", cutoff.isoformat())
    restored = "SELECT subject FROM events WHERE event_type = ? AND timestamp > ? AND subject IS NOT NULL"
    where.add(f"id NOT IN ({restored})", RESTORED, cutoff.isoformat())
    return where
