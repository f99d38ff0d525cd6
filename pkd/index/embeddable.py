"""The rows that get vectors: entities and comments. The embedder reads them from the index's file itself."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pkd.index.connections import connect
from pkd.index.reader import EACH, Reader, packed
from pkd.index.records import RowNumbers
from pkd.index.texts import Querying

# Rows are numbered as they come, so the highest number in each group tells how far a reader has got.
Mark = Sequence[int]

_GROUP = RowNumbers.ENDS[0]
NO_MARK: Mark = [end - _GROUP for end in RowNumbers.ENDS]

_NUMBERS = [f"SELECT n FROM {'entities' if end <= RowNumbers.FIRST_LOG else 'comments'}" for end in RowNumbers.ENDS]
_GROUPS = list(zip(_NUMBERS, RowNumbers.ENDS, strict=True))
_MARK = "SELECT " + ", ".join(
    f"coalesce(({numbers} WHERE n >= {end - _GROUP} AND n < {end} ORDER BY n DESC LIMIT 1), {end - _GROUP})"
    for numbers, end in _GROUPS
)
_AFTER = " UNION ALL ".join(f"{numbers} WHERE n > max(?, {end - _GROUP}) AND n < {end}" for numbers, end in _GROUPS)


class Version(NamedTuple):
    changed: str
    n: int
    id: str
    digest: str


class _Snapshot:
    def __init__(self, file: Path) -> None:
        self.connection = connect(file, read_only=True)

    def all(self, query: str, *arguments: Any) -> list[Any]:
        return self.connection.execute(query, arguments).fetchall()


@contextmanager
def snapshot_of(file: Path) -> Iterator[Querying]:
    """For a moment only: the daemon may put another file in its place."""
    snapshot = _Snapshot(file)
    with closing(snapshot.connection):
        snapshot.all("BEGIN")
        yield snapshot


def mark_of(index: Querying) -> Mark:
    return list(index.all(_MARK)[0])


def after(index: Querying, mark: Mark) -> list[Version]:
    columns = "coalesce(changed, ''), n, id, digest"
    query = f"SELECT {columns} FROM ({_AFTER}) CROSS JOIN entities USING (n) WHERE NOT shadowed"
    return list(map(Version._make, index.all(query, *mark)))


def count_after(reader: Reader, mark: Mark) -> int:
    return int(reader.value(f"SELECT count(*) FROM ({_AFTER})", *mark))


def numbers_of(reader: Reader, ids: Collection[str]) -> dict[str, int]:
    return dict(reader.all(f"SELECT id, n FROM entities WHERE id IN {EACH} AND NOT shadowed", packed(ids)))
