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
from pkd.index.words import phrase
from pkd.search.query import Query

Scores = dict[int, float]  # by row

_MATCHES_READ = 1500
_CANDIDATES = 200
_DEEPER = 8  # how much more of both each further round takes
_MOST_PIECES = 48
_TITLE_WEIGHT = 0.15  # on top of the title's share in the whole text's score
_PHRASE_WEIGHT = 0.3


class Probe(NamedTuple):
    matches: int
    table: Table
    match: str
    weight: float


class Scoring:
    """Of one query, in one index."""

    def __init__(self, reader: Reader, query: Query) -> None:
        self._reader, self._query = reader, query
        self.count = cache(lambda table, match: search.count(reader, table, match))
        self._size = cache(lambda table: search.size(reader, table))

    def rounds(self, also: Callable[[], Collection[int]]) -> Iterator[Scores]:
        """Ever more rows with their scores, and at last all that match. What `also` gives is always among them."""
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

    def in_another(self, other: Reader) -> Scores:
        """The rows of a small index, on the scale of this one: as if each were of the usual length here."""
        scores: Scores = defaultdict(float)
        for probe in self._probes:
            for number, _ in search.scores(other, probe.table, probe.match):
                scores[number] += probe.weight * _rarity(probe.matches, self._size(probe.table))
        return scores

    @cached_property
    def _probes(self) -> list[Probe]:
        """The rarest first."""
        terms, weights = self._query.terms, dict[str, float]()
        for term in terms:
            pieces = term.pieces() if len(weights) < _MOST_PIECES else []
            weights[term.match] = _PHRASE_WEIGHT if pieces else 1
            weights |= dict.fromkeys((phrase(piece.lower()) for piece in pieces[:_MOST_PIECES]), 1)
        wanted: list[tuple[Table, str, float]] = [("search", match, weight) for match, weight in weights.items()]
        wanted += [("titles", match, weight * _TITLE_WEIGHT) for match, weight in weights.items()]
        for pair in pairwise(terms):
            if all(self.count("search", term.match) <= _MATCHES_READ for term in pair):
                wanted.append(("search", phrase(" ".join(term.text for term in pair)), _PHRASE_WEIGHT))
        return sorted(Probe(self.count(table, match), table, match, weight) for table, match, weight in wanted)

    def _divided(self, room: int) -> tuple[list[Probe], list[Probe]]:
        """The probes to read whole, and the rest."""
        probes = [probe for probe in self._probes if probe.matches]
        fitting = 0
        while fitting < len(probes) and (not fitting or probes[fitting].matches <= room):
            room -= probes[fitting].matches
            fitting += 1
        return probes[:fitting], probes[fitting:]

    def _add(self, scores: Scores, probe: Probe, *, only_to_those: bool = False) -> None:
        size = self._size(probe.table)
        weight = probe.weight * _rarity(probe.matches, size) / search.rarity(probe.matches, size)
        for number, score in search.scores(self._reader, probe.table, probe.match, scores if only_to_those else None):
            scores[number] += weight * score


def _rarity(matches: int, size: int) -> float:
    """In place of FTS5's, which is nothing from half of the rows on: in a small project, that is most words."""
    return math.log(1 + (size - matches + 0.5) / (matches + 0.5))


def least_of_best(scores: Collection[float], count: int) -> float:
    """A cut by score keeps all that tie for the last place, so it does not depend on the rows' numbers."""
    return sorted(scores)[-count] if len(scores) > count else -math.inf
