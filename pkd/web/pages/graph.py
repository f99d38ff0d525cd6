"""An epic's work as a graph of what waits for what, with its critical path."""

import textwrap
from itertools import pairwise

from pkd.index.reader import Row
from pkd.model.edges import BLOCKS, PARENT
from pkd.model.values import Json
from pkd.rules.graph import inherited_blockers
from pkd.rules.view import View
from pkd.web.cards import cards_for, plain_card
from pkd.web.layout import laid_out, longest_chain, without_cycles
from pkd.web.visit import Visit
from pkd.work.ready import which_are_ready

_MOST_ITEMS = 120
_LINE = 27  # characters that fit a box


def graph(visit: Visit) -> Json:
    view = visit.view
    epic = view.row(visit.query.pop("id", ""))
    parents, is_whole = _members(view, epic)
    waits = _waits(view, epic, parents)
    rows = {name: view.row(name) for name in dict.fromkeys([*parents, *(name for pair in waits for name in pair)])}
    arrows = without_cycles(waits)
    critical = longest_chain([pair for pair in arrows if all(rows[name].open for name in pair)])
    picture = laid_out(arrows, first=critical)
    apart = [name for name in parents if name not in picture.boxes]
    drawn = [rows[name] for name in picture.boxes]
    return {
        "epic": epic,
        "boxes": {row.id: plain_card(view, row) for row in drawn},
        "ready": {row.id for row in which_are_ready(view, drawn)},
        "picture": picture,
        "lines": {
            name: textwrap.wrap(visit.say.title(row), _LINE, max_lines=2, placeholder="…") for name, row in rows.items()
        },
        "members": parents,
        "critical": critical,
        "critical_arrows": set(pairwise(critical)),
        "apart": cards_for(view, [rows[name] for name in apart]),
        "critical_cards": cards_for(view, [rows[name] for name in critical]),
        "is_whole": is_whole,
    }


def _members(view: View, epic: Row) -> tuple[dict[str, str], bool]:
    """The parent of each descendant, nearest and open first, and whether those are all."""
    parents: dict[str, str] = {}
    level = [epic.id]
    while level:
        found = {link.other: link.own for link in view.links(level, PARENT, outgoing=False)}
        rows = [row for row in map(view.find, found) if row and row.id not in parents and row.id != epic.id]
        rows.sort(key=lambda row: (not row.open, row.born))
        room = _MOST_ITEMS - len(parents)
        level = [row.id for row in rows[:room]]
        parents |= {name: found[name] for name in level}
        if len(rows) > room:
            return parents, False
    return parents, True


def _waits(view: View, epic: Row, parents: dict[str, str]) -> list[tuple[str, str]]:
    """Pairs in which the second waits for the first: for a blocker, its parent's blocker, or a child."""
    links = view.links(parents, BLOCKS, outgoing=False)
    among = [(link.other, link.own) for link in links if link.other in parents]
    held_back = inherited_blockers(view, [name for name in parents if view.row(name).open])
    by_open = [(blocker.id, name) for name, blockers in held_back.items() for blocker in blockers]
    by_children = [(child, parent) for child, parent in parents.items() if parent != epic.id]
    return list(dict.fromkeys([*among, *by_open, *by_children]))
