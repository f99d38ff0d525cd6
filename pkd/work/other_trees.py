"""What a briefing says of other branches and worktrees."""

from collections.abc import Iterator

from pkd.index.filters import Filters, newest_first
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION
from pkd.model.times import span
from pkd.rules.holds import holds_on
from pkd.rules.view import View
from pkd.tools.prose import age, joined, shortened, token_of
from pkd.work import standing
from pkd.work.claims import Claim, claims_elsewhere, how_it_stands

_LONGEST_TITLE = 200


def claim_lines(view: View, *, finished: bool = False) -> Iterator[str]:
    """The latest first."""
    claims = sorted(claims_elsewhere(view, finished=finished), key=lambda claim: claim.hold.changed, reverse=True)
    for claim in claims:
        home = view.abroad if view.abroad and claim.id in view.elsewhere.only_there else view
        title = shortened(claim.title or "", _LONGEST_TITLE)
        yield joined("- ", title, f" ({token_of(home, claim.id)}) [{how_it_stands(view, claim)}]")


def versions_of(view: View, row: Row) -> Iterator[str]:
    """A line for each tree in which the entity is held, or differs."""
    if row.id in view.elsewhere.only_there:
        yield f"It exists only {view.elsewhere.tree_of(row.id)}, so it cannot be changed here."
    holds = holds_on(view, row.id)
    yield from (f"- {how_it_stands(view, Claim(row.id, row.title, hold))}" for hold in holds)
    for told in view.elsewhere.tidings.get(row.id, ()):
        if told.is_changed and not any(hold.tidings is told for hold in holds):
            yield f"- changed {told.tree}, {span(age(view, told.changed))} ago{f': {told.state}' if told.state else ''}"


def decisions_about(view: View, rows: list[Row]) -> list[Row]:
    """The open decisions that other trees made or changed, and link to any of these."""
    if not (abroad := view.abroad):
        return []
    names = view.names([row.id for row in rows])
    return [each for each in standing.related_to(abroad, names) if each.kind == DECISION and each.open]


def newest_only_there(view: View, limit: int) -> Iterator[Row]:
    if view.abroad:
        yield from newest_first(view.abroad.index, Filters(ids=list(view.elsewhere.only_there)), limit=limit)
