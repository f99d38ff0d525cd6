"""Finding the texts nearest to a question.

Memory holds only the sign of each of a vector's numbers, which is a thirty-second of it. Signs narrow all passages
down to a few hundred, and the cache's vectors, of a byte a number, rank those.
"""

from array import array
from collections.abc import Collection, Sequence

import numpy
from numpy.typing import NDArray

from pkd.index.vectors import Embedded, Signs, VectorCache

Vector = NDArray[numpy.float32]

_PASSAGES_RANKED, _NEAREST = 300, 100


def stored_form(vectors: Sequence[Vector]) -> Embedded:
    matrix = numpy.array(vectors)
    scaled = numpy.rint(matrix * (127 / numpy.abs(matrix).max(axis=1, keepdims=True)))
    return Embedded(len(vectors), _signs(matrix).tobytes(), scaled.astype(numpy.int8).tobytes())


class Neighbours:
    """The embedded texts of one index, by the id of their entity or comment. One that is gone stays until the
    embedder ends, and the daemon passes it over."""

    def __init__(self) -> None:
        self._slots: dict[str, int] = {}
        self._ids: list[str] = []  # by slot, as the next is
        self._texts = array("q")
        self._owners = array("i")  # by passage: its slot
        self._columns: list[array[int]] = []  # by passage: 64 of its signs

    def add(self, found: Sequence[tuple[str, Signs]]) -> None:
        """Each takes the place of what its id had."""
        fresh = []
        for entity_id, signs in found:
            if (slot := self._slots.get(entity_id)) is None or self._texts[slot] != signs.text:
                slot = self._slots[entity_id] = len(self._ids)
                self._ids.append(entity_id)
                self._texts.append(signs.text)
                self._owners.extend([slot] * signs.passages)
                fresh.append(signs)
        if fresh:
            bits = numpy.frombuffer(b"".join(signs.bits for signs in fresh), numpy.uint64)
            by_column = bits.reshape(sum(signs.passages for signs in fresh), -1).T
            self._columns = self._columns or [array("Q") for _ in by_column]
            for column, values in zip(self._columns, by_column, strict=True):
                column.frombytes(values.tobytes())

    def nearest(self, question: Vector, among: Collection[str] | None, cache: VectorCache) -> dict[str, float]:
        """The cosine of each one's best passage, by id."""
        slots = [slot for slot in self._shortlist(question, among) if self._slots[self._ids[slot]] == slot]
        if not (vectors := cache.vectors({self._texts[slot] for slot in slots})):
            return {}
        matrix = numpy.frombuffer(b"".join(vectors.values()), numpy.int8).reshape(-1, len(question)).astype("float32")
        # Unlike a matrix product, this gives a passage the same result wherever in the matrix it is.
        cosines = numpy.einsum("ij,j->i", matrix, question) / numpy.sqrt(numpy.einsum("ij,ij->i", matrix, matrix))
        starts = numpy.cumsum([0, *(len(each) // len(question) for each in vectors.values())])[:-1]
        best = dict(zip(vectors, numpy.maximum.reduceat(cosines, starts).tolist(), strict=True))
        found = [(best[self._texts[slot]], self._ids[slot]) for slot in slots if self._texts[slot] in best]
        return {entity_id: cosine for cosine, entity_id in sorted(found)[-_NEAREST:]}

    def _shortlist(self, question: Vector, among: Collection[str] | None) -> list[int]:
        if not self._columns:
            return []
        owners = numpy.frombuffer(self._owners, numpy.int32)
        distances = numpy.zeros(len(owners), numpy.uint16)
        for column, wanted in zip(self._columns, _signs(question[None])[0], strict=True):
            distances += numpy.bitwise_count(numpy.frombuffer(column, numpy.uint64) ^ wanted)
        if among is not None:
            is_allowed = numpy.zeros(len(self._ids), bool)
            is_allowed[[self._slots[each] for each in among if each in self._slots]] = True
            owners, distances = owners[is_allowed[owners]], distances[is_allowed[owners]]
        # With all that tie for the last place, so that the choice does not depend on the order of adding.
        farthest = numpy.searchsorted(numpy.bincount(distances).cumsum(), _PASSAGES_RANKED)
        return list(set(owners[distances <= farthest].tolist()))


def _signs(matrix: Vector) -> NDArray[numpy.uint64]:
    packed = numpy.packbits(matrix > 0, axis=1)
    return numpy.pad(packed, [(0, 0), (0, -packed.shape[1] % 8)]).view(numpy.uint64)
