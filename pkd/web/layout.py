"""A graph in columns, so that every arrow points to the right and passes between the boxes."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean

Arrow = tuple[str, str]

_SWEEPS = 2


@dataclass
class Picture:
    boxes: dict[str, tuple[int, int]]  # the left and top of each
    paths: dict[Arrow, str]  # for SVG
    width: int
    height: int

    box_width = 216
    box_height = 68
    gap = 56
    spacing = 14


def without_cycles(arrows: Sequence[Arrow]) -> list[Arrow]:
    """Hand edits can close a cycle; one arrow of each is left out."""
    kept = list(arrows)
    while True:
        try:
            _in_order(kept)
        except CycleError as error:
            kept.remove(tuple(error.args[1][:2]))
        else:
            return kept


def longest_chain(arrows: Sequence[Arrow]) -> list[str]:
    return max(_chains(arrows).values(), key=len, default=[])


def laid_out(arrows: Sequence[Arrow], first: Sequence[str]) -> Picture:
    """The nodes in `first` stand at the top of their columns."""
    depth = {node: len(chain) - 1 for node, chain in _chains(arrows).items()}
    columns: dict[int, list[Hashable]] = defaultdict(list)
    for node, column in depth.items():
        columns[column].append(node)
    # An arrow gets a lane of its own in each column that it crosses.
    routes: dict[Arrow, list[Hashable]] = {}
    for source, target in arrows:
        lanes = [(source, target, column) for column in range(depth[source] + 1, depth[target])]
        routes[source, target] = [source, *lanes, target]
        for lane in lanes:
            columns[lane[2]].append(lane)
    middles = _middles([columns[each] for each in sorted(columns)], list(routes.values()), set(first))
    step = Picture.box_width + Picture.gap
    return Picture(
        boxes={node: (column * step, middles[node] - Picture.box_height // 2) for node, column in depth.items()},
        paths={arrow: _path(depth[arrow[0]] * step, [middles[each] for each in way]) for arrow, way in routes.items()},
        width=len(columns) * step - Picture.gap,
        height=max((y + Picture.box_height // 2 * (node in depth) for node, y in middles.items()), default=0),
    )


def _in_order(arrows: Sequence[Arrow]) -> list[str]:
    sorter = TopologicalSorter[str]()
    for source, target in arrows:
        sorter.add(target, source)
    return list(sorter.static_order())


def _chains(arrows: Sequence[Arrow]) -> dict[str, list[str]]:
    """For each node, a longest chain that ends in it."""
    sources = defaultdict(list)
    for source, target in arrows:
        sources[target].append(source)
    chains: dict[str, list[str]] = {}
    for node in _in_order(arrows):
        chains[node] = [*max((chains[each] for each in sources[node]), key=len, default=[]), node]
    return chains


def _middles(columns: list[list[Hashable]], routes: list[list[Hashable]], first: set[str]) -> dict[Hashable, int]:
    """Each column is sorted by where its nodes' neighbours are, which spares most crossings."""
    neighbours = defaultdict(list)
    for left, right in (pair for route in routes for pair in pairwise(route)):
        neighbours[left].append(right)
        neighbours[right].append(left)
    middles: dict[Hashable, int] = {}

    def place(node: Hashable) -> tuple[bool, float]:
        return node not in first, fmean([middles[each] for each in neighbours[node] if each in middles] or [0])

    for column in columns * _SWEEPS:
        top = 0
        for node in sorted(column, key=place):
            height = Picture.box_height if isinstance(node, str) else 0
            middles[node] = top + height // 2
            top += height + Picture.spacing
    return middles


def _path(left: int, heights: list[int]) -> str:
    """From a box's right side, through each lane, and level into the last box."""
    steps: list[str] = []
    x = left + Picture.box_width
    for start, end in pairwise(heights):
        bend = x + Picture.gap // 2
        steps.append(
            f"{'L' if steps else 'M'}{x} {start}C{bend} {start} {bend - 8} {end} {x + Picture.gap - 9} {end}h8"
        )
        x += Picture.gap + Picture.box_width
    return "".join(steps)
