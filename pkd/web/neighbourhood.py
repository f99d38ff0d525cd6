"""The layout of an entity's picture: what points at it on the left, what it points at on the right."""

from dataclasses import dataclass
from typing import NamedTuple

from pkd.model.edges import MENTIONS
from pkd.model.values import Json

_A_SIDE = 8


class Neighbour(NamedTuple):
    row: Json
    x: int
    y: int
    arrow: str  # an SVG path


@dataclass
class Picture:
    neighbours: list[Neighbour]
    height: int
    left_out: int
    has_more: bool  # than were counted

    box_width = 236
    box_height = 46
    gap = 56
    row_height = 56
    width = 3 * box_width + 2 * gap


def draw(incoming: Json, outgoing: Json) -> Picture | None:
    """Given two pages of traverse_relations. Stated links come before mentions."""
    pages = (incoming, outgoing)
    left, right = (sorted(page["result"], key=lambda row: row["relation"] == MENTIONS)[:_A_SIDE] for page in pages)
    if not (height := max(len(left), len(right)) * Picture.row_height):
        return None
    box, gap, middle = Picture.box_width, Picture.gap, height // 2
    neighbours = [
        *(Neighbour(row, 0, y, _curve(box, y, middle)) for row, y in _spread(left, middle)),
        *(Neighbour(row, 2 * (box + gap), y, _curve(2 * box + gap, middle, y)) for row, y in _spread(right, middle)),
    ]
    left_out = sum(len(page["result"]) for page in pages) - len(neighbours)
    return Picture(neighbours, height, left_out, any(page["next_cursor"] for page in pages))


def _spread(rows: list[Json], middle: int) -> list[tuple[Json, int]]:
    first = middle - (len(rows) - 1) * Picture.row_height // 2
    return [(row, first + position * Picture.row_height) for position, row in enumerate(rows)]


def _curve(x: int, start_y: int, end_y: int) -> str:
    """Across one gap, ending level so that the arrowhead meets its box squarely."""
    end_x, bend = x + Picture.gap - 1, x + Picture.gap // 2 - 4
    return f"M{x} {start_y}C{bend} {start_y} {bend} {end_y} {end_x - 8} {end_y}H{end_x}"
