"""The open entities whose titles may be like a new one. Every create asks, so the work has a fixed bound."""

from collections import defaultdict
from collections.abc import Collection

import orjson

from pkd.index.reader import Reader, packed
from pkd.index.records import RowNumbers
from pkd.index.words import phrase

_ROWS_READ = 300  # for one title, however common its words
_SHORTLIST, _CANDIDATES, _SHORTEST = 48, 10, 3
_FIRST_COLD = RowNumbers.ENDS[0]

_LATEST_WITH_EACH = f"""
    SELECT (
        SELECT json_group_array(rowid) FROM (
            SELECT rowid FROM titles WHERE titles MATCH value AND rowid < {_FIRST_COLD} ORDER BY rowid DESC LIMIT ?
        )
    ) FROM json_each(?)
"""
# The last few writes are not in `titles` yet, and putting them there would double the cost of a create.
_CANDIDATES_AND_LATEST = f"""
    SELECT * FROM (
        SELECT e.id, title FROM json_each(?) CROSS JOIN entities e ON n = value WHERE open AND NOT shadowed
        LIMIT {_CANDIDATES}
    )
    UNION ALL SELECT * FROM (
        SELECT e.id, title FROM (SELECT rowid AS n FROM titles WHERE titles MATCH ? LIMIT {_ROWS_READ})
        CROSS JOIN entities e USING (n) WHERE open AND NOT shadowed ORDER BY length(title) LIMIT {_SHORTEST}
    )
    UNION ALL SELECT id, title FROM entities WHERE +open AND NOT shadowed AND title NOTNULL AND n < {_FIRST_COLD}
    AND n > (SELECT coalesce(max(id), 0) FROM titles_docsize WHERE id < {_FIRST_COLD})
"""


def sharing_words(reader: Reader, words: Collection[str]) -> dict[str, str]:
    """Titles by id: those with the most, and the rarest, of the words. For a common word only the latest count, so
    the shortest that have all the words are added."""
    matches = list(map(phrase, words))
    weights: dict[int, float] = defaultdict(float)
    for found in reader.column(_LATEST_WITH_EACH, _ROWS_READ // len(words), packed(matches)):
        numbers = orjson.loads(found)
        weight = 1 + 10 / (len(numbers) or 1)
        for number in numbers:
            weights[number] += weight
    shortlist = sorted(weights, key=weights.__getitem__, reverse=True)[:_SHORTLIST]
    return dict(reader.all(_CANDIDATES_AND_LATEST, packed(shortlist), " ".join(matches)))
