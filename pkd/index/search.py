"""Full-text search, ranked in bands: titles, bodies, comments, other log entries; in each, live before cold."""

import re
from collections.abc import Iterator
from itertools import product
from typing import Literal

from pkd.index.comments import IS_WITHDRAWN, STANDS, entity_named
from pkd.index.filters import Filters
from pkd.index.reader import EACH, SHADOWED, Reader, Row, packed
from pkd.index.records import RowNumbers
from pkd.index.words import BETWEEN_FIELDS, joined, phrase, separated, terms_of, words_in
from pkd.model.contract import LOG_ENTRY

_SNIPPET_BEFORE, _SNIPPET_LENGTH = 50, 160
_TITLE_WEIGHT = 10
_QUESTION_TERMS = 3
_ENTITIES = f"search.rowid < {RowNumbers.FIRST_LOG}"
_LOGS = f"search.rowid >= {RowNumbers.FIRST_LOG}"
_BEST_FIRST = f"ORDER BY search.rowid >> {RowNumbers.GROUP_BITS}, bm25(search, {_TITLE_WEIGHT}, 1)"

_Band = Literal["entities", "comments", "logs"]


class FoundByComment(Row):
    """An entity that a search reached through one of its comments."""

    comment: int  # that comment's row


def search(
    reader: Reader,
    text: str,
    filters: Filters | None,
    count: int,
    also: tuple[Reader, Filters] | None = None,
    *,
    exact: bool = False,
) -> list[Row]:
    """The best `count` matches. A band is ranked only if those before it leave room. In each band, the matches of
    `also`, a second index with its own filters, follow the first one's. With `exact`, no looser reading is tried."""
    reader.make_searchable()
    sources = [(reader, filters), *filter(None, [also])]
    found: dict[tuple[Reader, int], int] = {}  # each row, and the row whose text matched
    for bands in _attempts(text):
        for (match, band), (index, wanted) in product(bands, sources):
            if len(found) < count:
                for number, matched in _ranked(index, match, band, wanted, count):
                    found.setdefault((index, number), matched)
                    if len(found) == count:
                        break
        if found or exact:
            break
    rows = {
        (index, row.n): row
        for index in {index for index, _ in found}
        for row in index.rows(f"WHERE n IN {EACH}", packed([number for home, number in found if home is index]))
    }
    return [_as_found(rows[place], matched) for place, matched in found.items()]


def _ranked(reader: Reader, match: str, band: _Band, filters: Filters | None, count: int) -> Iterator[tuple[int, int]]:
    """The rows that a band finds, best first, each with the row whose text matched."""
    where = filters.conditions() if filters else None
    arguments = where.arguments if where else []
    if band == "comments":
        # Ranked first, so that only as many comments are traced to their entities as it takes. One that is on no
        # entity stands for itself.
        query = f"""
            SELECT e.n, c.n FROM (
                SELECT c.* FROM search CROSS JOIN comments c ON c.n = search.rowid
                WHERE search MATCH ? AND {_LOGS} {_BEST_FIRST} LIMIT -1
            ) c CROSS JOIN entities e ON e.n = coalesce({entity_named("c.subject")}, c.n)
            WHERE {STANDS} AND {where or 1}
        """
        return reader.each(query, match, *arguments)
    rows = _ENTITIES
    if band == "logs":
        asks_for_logs = filters and LOG_ENTRY in (filters.kinds or ())
        hidden = IS_WITHDRAWN if asks_for_logs else 1
        rows = f"{_LOGS} AND NOT EXISTS (SELECT 1 FROM comments c WHERE c.n = search.rowid AND {hidden})"
    source = "search CROSS JOIN entities e ON e.n = search.rowid" if where else "search"
    wanted = where or f"search.rowid NOT IN {SHADOWED}"
    query = f"SELECT search.rowid, search.rowid FROM {source} WHERE search MATCH ? AND {rows} AND {wanted}"
    return reader.each(f"{query} {_BEST_FIRST} LIMIT ?", match, *arguments, count)


def _as_found(row: Row, matched: int) -> Row:
    if matched == row.n:
        return row
    found = FoundByComment._make(row)
    found.comment = matched
    return found


def snippets(reader: Reader, text: str, rows: list[Row]) -> list[str]:
    """For each row, a line of its text, or of the comment that matched, around the first word that was searched for."""
    stems = [word[: max(4, len(word) - 3)] for term in terms_of(text)[1] for word in words_in(term)]
    pattern = re.compile("|".join(re.escape(separated(stem)) for stem in stems), re.IGNORECASE)
    matched = [row.comment if isinstance(row, FoundByComment) else row.n for row in rows]
    bodies = dict(reader.all(f"SELECT rowid, body FROM search WHERE rowid IN {EACH}", packed(matched)))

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

    return [around_match(bodies[number]) for number in matched]


def _attempts(text: str) -> Iterator[list[tuple[str, _Band]]]:
    """Ever looser readings of the text, each a list of bands: a query, and the rows to run it on."""
    typed, meaningful = terms_of(text)
    if not typed:
        return
    phrases = list(map(phrase, meaningful))
    every, some = " ".join(phrases), " OR ".join(phrases)
    # Long texts hold every word of a question by chance, so a question is ranked on any of its words.
    is_question = len(meaningful) >= _QUESTION_TERMS and (
        len(typed) > len(meaningful) + 1 or text.rstrip().endswith("?")
    )
    if not is_question:
        yield _bands(every, every)
    if len(phrases) > 1:
        yield _bands(every, some)
    beginnings = " ".join(f"{each}*" for each in phrases)
    yield _bands(beginnings, beginnings)


def _bands(in_title: str, anywhere: str) -> list[tuple[str, _Band]]:
    return [(f"title: ({in_title})", "entities"), (anywhere, "entities"), (anywhere, "comments"), (anywhere, "logs")]
