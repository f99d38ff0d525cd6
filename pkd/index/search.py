"""Full-text search, ranked in bands: titles, then bodies, then log entries; in each, live before cold."""

import re
from collections.abc import Iterator

from pkd.index.filters import Filters
from pkd.index.reader import EACH, SHADOWED, Reader, Row, packed
from pkd.index.records import RowNumbers
from pkd.index.words import BETWEEN_FIELDS, joined, phrase, separated, terms_of, words_in

_SNIPPET_BEFORE, _SNIPPET_LENGTH = 50, 160
_TITLE_WEIGHT = 10
_QUESTION_TERMS = 3
_ENTITIES = f"search.rowid < {RowNumbers.FIRST_LOG}"
_LOGS = f"search.rowid >= {RowNumbers.FIRST_LOG}"


def search(reader: Reader, text: str, filters: Filters | None, count: int) -> list[Row]:
    """The best `count` matches. A band is ranked only if those before it leave room."""
    reader.make_searchable()
    where = filters.conditions() if filters else None
    source = "search CROSS JOIN entities e ON e.n = search.rowid" if where else "search"
    wanted = where or f"search.rowid NOT IN {SHADOWED}"
    found: dict[int, None] = {}
    for bands in _attempts(text):
        for match, rows in bands:
            if len(found) < count:
                query = (
                    f"SELECT search.rowid FROM {source} WHERE search MATCH ? AND {rows} AND {wanted} ORDER BY"
                    f" search.rowid >> {RowNumbers.GROUP_BITS}, bm25(search, {_TITLE_WEIGHT}, 1) LIMIT ?"
                )
                found |= dict.fromkeys(reader.column(query, match, *(where.arguments if where else ()), count))
        if found:
            break
    best = list(found)[:count]
    by_number = {row.n: row for row in reader.rows(f"WHERE n IN {EACH}", packed(best))}
    return [by_number[number] for number in best]


def snippets(reader: Reader, text: str, rows: list[Row]) -> list[str]:
    """For each row, a line of its text around the first word that was searched for."""
    stems = [word[: max(4, len(word) - 3)] for term in terms_of(text)[1] for word in words_in(term)]
    pattern = re.compile("|".join(re.escape(separated(stem)) for stem in stems), re.IGNORECASE)
    bodies = dict(reader.all(f"SELECT rowid, body FROM search WHERE rowid IN {EACH}", packed([r.n for r in rows])))

    def around_match(text: str) -> str:
        if match := pattern.search(text):
            field_start, position = text.rfind(BETWEEN_FIELDS, 0, match.start()) + 1, match.start()
        else:
            field_start = position = int(text.startswith(BETWEEN_FIELDS))
        start = field_start
        if position - field_start > _SNIPPET_BEFORE:
            start = text.find(" ", position - _SNIPPET_BEFORE, position) + 1 or position - _SNIPPET_BEFORE
        shown = text[start : start + _SNIPPET_LENGTH + 1].partition(BETWEEN_FIELDS)[0]
        words = " ".join(joined(shown[:_SNIPPET_LENGTH]).split())
        return ("…" if start > field_start else "") + words + ("…" if len(shown) > _SNIPPET_LENGTH else "")

    return [around_match(bodies[row.n]) for row in rows]


def _attempts(text: str) -> Iterator[list[tuple[str, str]]]:
    """Ever looser readings of the text, each a list of bands: a query, and the rows to run it on."""
    typed, meaningful = terms_of(text)
    if not typed:
        return
    phrases = list(map(phrase, meaningful))
    every, some = " ".join(phrases), " OR ".join(phrases)
    in_title = (f"title: ({every})", _ENTITIES)
    # Long texts hold every word of a question by chance, so a question is ranked on any of its words.
    is_question = len(meaningful) >= _QUESTION_TERMS and (
        len(typed) > len(meaningful) + 1 or text.rstrip().endswith("?")
    )
    if not is_question:
        yield [in_title, (every, _ENTITIES), (every, _LOGS)]
    if len(phrases) > 1:
        yield [in_title, (some, _ENTITIES), (some, _LOGS)]
    beginnings = " ".join(f"{each}*" for each in phrases)
    yield [(f"title: ({beginnings})", _ENTITIES), (beginnings, _ENTITIES), (beginnings, _LOGS)]
