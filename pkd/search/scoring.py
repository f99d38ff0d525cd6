"""BM25 over any of a query's words, in a time that does not grow with how common they are.

The score is a sum over *probes*: each term, piece of a term and pair of neighbours, in whole texts and in titles.
The rarest probes, which weigh most, are read whole and name the candidates. The others only add to those.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from itertools import count, pairwise
from typing import NamedTuple

from pkd.index import search
from pkd.index.reader import Reader
from pkd.index.search import Table
from pkd.index.words import any_of, phrase
from pkd.search.query import Query, Term

Scores = dict[int, float]  # by row
Rows = Collection[int]

_MATCHES_READ = 1500
_CANDIDATES = 200
_DEEPER = 8  # how much more of both each further round takes
_MOST_PIECES = 48
_TITLE_WEIGHT = 0.15  # on top of the title's share in the whole text's score
_PHRASE_WEIGHT = 0.3
_NEARLY_ALL, _FEWEST_TO_TELL = 0.9, 10  # a share of the rows, and how many there must be for it to mean anything


class Probe(NamedTuple):
    matches: int
    table: Table
    forms: tuple[str, ...]
    weight: float


class Scoring:
    """Of one query, in one index."""

    def __init__(self, reader: Reader, query: Query) -> None:
        self._reader, self._query = reader, query
        self.count = cache(lambda table, match: search.count(reader, table, match))
        self._size = cache(lambda table: search.size(reader, table))

    def rounds(self, also: Callable[[], Rows], only_wanted: Callable[[], Rows | None]) -> Iterator[Scores]:
        """Ever more rows with their scores, and at last all that match. What `also` gives is always among them.
        If `only_wanted` gives rows, the second round is of those, and is the last."""
        for depth in (_DEEPER**power for power in count()):
            read, unread = self._divided(_MATCHES_READ * depth)
            scores: Scores = defaultdict(float)
            for probe in read:
                self._add(scores, probe)
            least = least_of_best(scores.values(), _CANDIDATES * depth)
            candidates = {number: score for number, score in scores.items() if score >= least}
            is_last = not unread and len(candidates) == len(scores)
            candidates |= {number: scores.get(number, 0) for number in also()}
            for probe in unread:
                if 2 * probe.matches < self._size(probe.table):  # what most rows hold costs most, and weighs least
                    self._add(candidates, probe, only_to_those=True)
            yield candidates
            if is_last:
                return
            if depth == 1 and (wanted := only_wanted()) is not None:
                yield self._of_rows(wanted, also())
                return

    def in_another(self, other: Reader) -> Scores:
        """The rows of a small index, on the scale of this one: as if each were of the usual length here."""
        scores: Scores = defaultdict(float)
        for probe in self._probes:
            for number, _ in search.scores(other, probe.table, any_of(probe.forms)):
                scores[number] += probe.weight * _rarity(probe.matches, self._size(probe.table))
        return scores

    def terms_held_by_all(self) -> list[Term]:
        """Or by nearly all."""
        if (size := self._size("search")) < _FEWEST_TO_TELL:
            return []
        return [term for term in self._query.terms if self.count("search", term.match) > _NEARLY_ALL * size]

    @cached_property
    def _probes(self) -> list[Probe]:
        """The rarest first."""
        terms, weights = self._query.terms, dict[tuple[str, ...], float]()
        for term in terms:
            pieces = term.pieces() if len(weights) < _MOST_PIECES else []
            weights[term.forms] = _PHRASE_WEIGHT if pieces else 1
            weights |= {(phrase(piece.lower()),): 1 for piece in pieces[:_MOST_PIECES]}
        probes = [self._probe("search", forms, weight) for forms, weight in weights.items()]
        probes += [self._probe("titles", forms, weight * _TITLE_WEIGHT) for forms, weight in weights.items()]
        for pair in pairwise(terms):
            if all(self.count("search", term.match) <= _MATCHES_READ for term in pair):
                probes.append(self._probe("search", (phrase(" ".join(term.text for term in pair)),), _PHRASE_WEIGHT))
        return sorted(probes)

    def _of_rows(self, numbers: Rows, also: Rows) -> Scores:
        scores = dict.fromkeys([*numbers, *also], 0.0)
        for probe in self._probes:
            self._add(scores, probe, only_to_those=True)
        return {number: score for number, score in scores.items() if score or number in also}

    def _probe(self, table: Table, forms: tuple[str, ...], weight: float) -> Probe:
        return Probe(self.count(table, any_of(forms)), table, forms, weight)

    def _divided(self, room: int) -> tuple[list[Probe], list[Probe]]:
        """The probes to read whole, and the rest."""
        probes = [probe for probe in self._probes if probe.matches]
        fitting = 0
        while fitting < len(probes) and (not fitting or probes[fitting].matches <= room):
            room -= probes[fitting].matches
            fitting += 1
        return probes[:fitting], probes[fitting:]

    def _add(self, scores: Scores, probe: Probe, *, only_to_those: bool = False) -> None:
        """A row counts by the best of the forms that it holds, and each form is as rare as all are together."""
        size, best = self._size(probe.table), Scores()
        for form in probe.forms:
            if matches := self.count(probe.table, form):
                weight = probe.weight * _rarity(probe.matches, size) / search.rarity(matches, size)
                for number, score in search.scores(self._reader, probe.table, form, scores if only_to_those else None):
                    best[number] = max(weight * score, best.get(number, 0))
        for number, score in best.items():
            scores[number] += score


def _rarity(matches: int, size: int) -> float:
    """In place of FTS5's, which is nothing from half of the rows on: in a small project, that is most words."""
    return math.log(1 + (size - matches + 0.5) / (matches + 0.5))


def least_of_best(scores: Collection[float], count: int) -> float:
    """A cut by score keeps all that tie for the last place, so it does not depend on the rows' numbers."""
    return sorted(scores)[-count] if len(scores) > count else -math.inf
