"""Which entities a query finds, and in what order."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property
from typing import NamedTuple

from pkd.index import comments, search
from pkd.index.filters import Filters
from pkd.index.search import Match
from pkd.model.contract import LOG_ENTRY
from pkd.model.values import Json, present
from pkd.rules.view import View
from pkd.search.fusion import fused
from pkd.search.meaning import Nearest, meaning_of
from pkd.search.query import Query
from pkd.search.scoring import Scores, Scoring, least_of_best
from pkd.search.spelling import mended
from pkd.store.blocking import about_to_block
from pkd.tools.across_trees import narrowed

_Place = tuple[View, search.Table]

_NONE_NEAR = Nearest({}, 0)
_FEW_PASS = 2000  # entities
_FIRST_TRACED = 60  # rows, to their entities; most searches need no more


class Found(NamedTuple):
    home: View  # in which to read the entity
    match: Match
    is_whole: bool  # it is known to hold every term
    said_in: View  # in which to read the row that matched


class Source(NamedTuple):
    view: View
    filters: Filters | None


class Ranking:
    """One search. The order does not depend on how many are asked for, so pages follow on from each other."""

    def __init__(self, view: View, query: Query, filters: Filters | None) -> None:
        self.query = query  # as it was understood, once `first` has run
        self.remarks: Json = {}  # on how the answer came about
        self._view, self._filters = view, filters
        self._sources = [Source(view, filters)]
        if view.elsewhere.only_there and view.abroad:
            self._sources.append(Source(view.abroad, narrowed(filters or Filters(), view.elsewhere.only_there)))

    def first(self, count: int, *, prefer_whole: bool = False, only_whole: bool = False) -> list[Found]:
        """Keywords find only what holds them all, if anything does; with `prefer_whole`, so does any query but a
        question. With `only_whole`, nothing looser is tried."""
        if not self.query.terms:
            return []
        self._view.index.make_searchable()
        wants_whole = only_whole or self.query.is_keywords or (prefer_whole and not self.query.is_question)
        if wants_whole and (found := _distinct(self._with_every_term(count), count)):
            return found
        if only_whole or self.query.is_quoted:
            return []
        about_to_block()
        as_typed, readers = self.query, [view.index for view in (self._view, self._view.abroad) if view]
        self.query, slips = mended(as_typed.in_all_forms(), readers)
        self.remarks |= present(corrected=slips or None)
        if wants_whole and self.query != as_typed and (found := _distinct(self._with_every_term(count), count)):
            return found
        return _distinct(self._with_any_term(count), count)

    def most_like(self, count: int) -> list[Found]:
        """The query is another entity's text, so it is not mistyped, and log entries are of no interest."""
        about_to_block()
        return _distinct(self._by_relevance(), count) if self.query.terms else []

    def is_relevant(self, found: Found) -> bool:
        """Whether it holds any of the terms."""
        return self.lacking([found]) != [[term.text for term in self.query.terms]]

    def lacking(self, shown: list[Found]) -> list[list[str]]:
        """For each, the terms that it does not hold."""
        doubtful: dict[_Place, list[int]] = defaultdict(list)
        for found in shown:
            for place, number in _texts_of(found) if not found.is_whole else ():
                doubtful[place].append(number)
        lacks: list[list[str]] = [[] for _ in shown]
        for term in self.query.terms if doubtful else ():
            held = {
                (place, n) for place, numbers in doubtful.items() for n in self._meeting(place, term.match, numbers)
            }
            for found, own in zip(shown, lacks, strict=True):
                if not found.is_whole and held.isdisjoint(_texts_of(found)):
                    own.append(term.text)
        return lacks

    @cached_property
    def _scoring(self) -> Scoring:
        return Scoring(self._view.index, self.query)

    def _meeting(self, place: _Place, match: str, numbers: list[int]) -> list[int]:
        view, table = place
        expected = self._scoring.count(table, match) if view is self._view else 0
        return search.meeting(view.index, table, match, numbers, expected)

    def _with_every_term(self, count: int) -> Iterator[Found]:
        """In bands, each of which is ranked only if those before it leave room."""
        match = self.query.every_term
        yield from self._in_titles(count)
        for view, filters in self._sources:
            yield from _found(view, search.in_entities(view.index, match, filters, count), is_whole=True)
        for view, filters in self._sources:
            yield from _found(view, search.in_comments(view.index, match, filters), is_whole=True)
        yield from self._in_logs([match], count)

    def _with_any_term(self, count: int) -> Iterator[Found]:
        if not self.query.is_question:
            yield from self._in_titles(count)
        if not (self._filters and list(self._filters.kinds or ()) == [LOG_ENTRY]):
            yield from self._by_relevance()
        yield from self._in_logs([term.match for term in self.query.terms], count)

    def _by_relevance(self) -> Iterator[Found]:
        nearest = self._ask_nearest()
        elsewhere = [self._scoring.in_another(view.index) for view, _ in self._sources[1:]]
        for scores in self._scoring.rounds(lambda: nearest().cosines, self._few_that_pass):
            by_source = fused([scores, *elsewhere], nearest())
            least = least_of_best([score for each in by_source for score in each.values()], _FIRST_TRACED)
            yield from self._best_first(by_source, least, math.inf)
            yield from self._best_first(by_source, -math.inf, least)

    def _few_that_pass(self) -> list[int] | None:
        """The rows of all that pass a narrow filter, and of their comments. Deeper rounds might come to them last."""
        view = self._view
        ids = search.passing(view.index, self._filters, _FEW_PASS + 1, with_logs=True) if self._filters else None
        if ids is None or len(ids) > _FEW_PASS:
            return None
        return [*ids, *comments.numbers_on(view.index, view.names(list(ids.values())))]

    def _ask_nearest(self) -> Callable[[], Nearest]:
        if not self.query.has_meaning:
            return lambda: _NONE_NEAR
        meaning = meaning_of(self._view.project)
        # The model cannot know which words, such as the product's name, say nothing in this project.
        wordings = dict.fromkeys([self.query.text, self.query.text_without(self._scoring.terms_held_by_all())])
        answer = meaning.ask_nearest(self._view.index, list(filter(None, wordings)), self._filters)

        @cache
        def nearest() -> Nearest:
            found = answer()
            self.remarks |= present(not_embedded=found.waiting or None) if found else meaning.excuse()
            return found or _NONE_NEAR

        return nearest

    def _in_titles(self, count: int) -> Iterator[Found]:
        for view, filters in self._sources:
            yield from _found(view, search.in_titles(view.index, self.query.every_term, filters, count), is_whole=True)

    def _in_logs(self, matches: list[str], count: int) -> Iterator[Found]:
        """Comments that only other trees hold come first, as the entities that they are on."""
        is_whole = len(matches) == 1
        if self._view.elsewhere.said_in and (abroad := self._view.abroad):
            comments = search.in_logs(abroad.index, matches, Filters(kinds=[LOG_ENTRY]), count)
            for comment in filter(None, (abroad.find(each.id) for each in comments)):
                subject = self._view.find(str(abroad.spec(comment).get("subject")))
                for match in search.standing_for(self._view.index, [subject.n], self._filters) if subject else ():
                    yield Found(self._view, match._replace(matched=comment.n), is_whole, abroad)
        for view, filters in self._sources:
            if not (filters and filters.kinds) or LOG_ENTRY in filters.kinds:
                yield from _found(view, search.in_logs(view.index, matches, filters, count), is_whole=is_whole)

    def _best_first(self, by_source: list[Scores], least: float, below: float) -> Iterator[Found]:
        scored = [
            (scores[match.matched], Found(view, match, False, view))
            for (view, filters), scores in zip(self._sources, by_source, strict=True)
            for match in search.standing_for(view.index, [n for n in scores if least <= scores[n] < below], filters)
        ]
        scored.sort(key=lambda each: (each[0], each[1].match.born, each[1].match.id), reverse=True)
        return (found for _, found in scored)


def _found(view: View, matches: Iterable[Match], *, is_whole: bool) -> Iterator[Found]:
    return (Found(view, match, is_whole, view) for match in matches)


def _distinct(found: Iterable[Found], count: int) -> list[Found]:
    by_id: dict[str, Found] = {}
    for each in found:
        by_id.setdefault(each.match.id, each)
        if len(by_id) == count:
            break
    return list(by_id.values())


def _texts_of(found: Found) -> list[tuple[_Place, int]]:
    """Where its words are: in its own row, and in the comment that matched."""
    rows = ((found.home, found.match.n), (found.said_in, found.match.matched))
    return [((view, search.table_of(number)), number) for view, number in rows]
