"""The open entities whose titles may be like a new one. Every create asks, so the work has a fixed bound."""

from collections import Counter
from collections.abc import Collection

import orjson

from pkd.index.reader import Reader, packed
from pkd.index.records import RowNumbers
from pkd.index.words import phrase

_WORDS_LOOKED_UP = 6
_LATEST_READ = 30  # titles for each word
_WORDS_TOGETHER, _READ_TOGETHER = 3, 200
_SHORTLIST, _CANDIDATES = 40, 6
_FIRST_COLD = RowNumbers.ENDS[0]

_LATEST_WITH_EACH = f"""
    SELECT value, (
        SELECT json_group_array(rowid) FROM (
            SELECT rowid FROM titles WHERE titles MATCH value AND rowid < {_FIRST_COLD} ORDER BY rowid DESC LIMIT ?
        )
    ) FROM json_each(?)
"""
_SHORTEST_MATCHING = f"""
    SELECT e.id, title FROM (SELECT rowid AS n FROM titles WHERE titles MATCH ? LIMIT {_READ_TOGETHER})
    CROSS JOIN entities e USING (n) WHERE open AND NOT shadowed ORDER BY length(title) LIMIT {_CANDIDATES}
"""
# The last few writes are not in `titles` yet, and putting them there would double the cost of a create.
_CANDIDATES_AND_LATEST = f"""
    SELECT * FROM (
        SELECT e.id, title FROM json_each(?) CROSS JOIN entities e ON n = value WHERE open AND NOT shadowed
        LIMIT {_CANDIDATES}
    )
    UNION ALL SELECT id, title FROM entities WHERE +open AND NOT shadowed AND title NOTNULL AND n < {_FIRST_COLD}
    AND n > (SELECT coalesce(max(id), 0) FROM titles_docsize WHERE id < {_FIRST_COLD})
"""


def sharing_words(reader: Reader, words: Collection[str]) -> dict[str, str]:
    """Titles by id: those with the most of the longest words. For a common word only the latest are read, so where
    nearly all are common, the rarest are looked up together too."""
    matches = [phrase(word) for word in sorted(words, key=len, reverse=True)[:_WORDS_LOOKED_UP]]
    latest = {
        match: orjson.loads(found) for match, found in reader.all(_LATEST_WITH_EACH, _LATEST_READ, packed(matches))
    }
    # The rarer a word, the fewer titles have it, or the further back the latest of them go.
    rarest_first = sorted(latest, key=lambda match: (len(latest[match]), latest[match][-1:]))
    shared = Counter(number for match in rarest_first for number in latest[match])
    found = reader.all(_CANDIDATES_AND_LATEST, packed([number for number, _ in shared.most_common(_SHORTLIST)]))
    is_cut = [len(latest[match]) == _LATEST_READ for match in rarest_first]
    if any(is_cut[:2]) and latest[rarest_first[0]]:
        found += reader.all(_SHORTEST_MATCHING, " ".join(rarest_first[:_WORDS_TOGETHER]))
    return dict(found)
