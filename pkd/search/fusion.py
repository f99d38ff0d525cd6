"""One score from two: how well a row's words match, and how near its meaning is."""

from pkd.search.meaning import Nearest
from pkd.search.scoring import Scores

_MEANING_WEIGHT = 0.7
_NEAR = 0.3  # the cosine from which a row that has none of the words is worth showing


def fused(by_source: list[Scores], nearest: Nearest) -> list[Scores]:
    """The first of the sources is the one that has vectors.

    A row that is not among the nearest counts as the farthest of them. One that may have no vector yet is taken to be
    as near as its words match, so that it is not pushed down for that.
    """
    if not nearest.cosines:
        return by_source
    best = max((score for scores in by_source for score in scores.values()), default=0) or 1
    lowest, highest = min(nearest.cosines.values()), max(_NEAR, *nearest.cosines.values())

    def score(words: float, cosine: float | None, *, has_vector: bool) -> float:
        if cosine is None:
            cosine = lowest if has_vector else lowest + (highest - lowest) * words / best
        return _MEANING_WEIGHT * cosine + (1 - _MEANING_WEIGHT) * words / best

    here, *elsewhere = by_source
    fused_here = {
        number: score(words, nearest.cosines.get(number), has_vector=not nearest.waiting)
        for number, words in here.items()
        if words or nearest.cosines[number] >= _NEAR
    }
    others = [{number: score(words, None, has_vector=False) for number, words in each.items()} for each in elsewhere]
    return [fused_here, *others]
