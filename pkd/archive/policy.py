"""The archive policy: what is due, what is held back, and what goes into one pack."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import groupby

from pkd.index import census, tiers
from pkd.index.tiers import Candidate
from pkd.model.contract import LONGEST_RETENTION_DAYS, Contract, Retention
from pkd.model.errors import InvalidArgument
from pkd.model.limits import MEGABYTE
from pkd.rules.view import View

_PACK_MEMBERS = 250
_PACK_BYTES = MEGABYTE


@dataclass(frozen=True)
class Selection:
    """What is left out is the policy's to say."""

    kind: str | None = None
    state: str | None = None
    older_than_days: float | None = None
    limit: int | None = None


def policies(view: View, selection: Selection) -> list[tuple[Contract, Retention]]:
    asked = view.catalog.named(selection.kind) if selection.kind else None
    named = [each for each in view.catalog if asked is None or each is asked or each.kind == asked.name]
    found = [(each, each.retention) for each in named if each.retention]
    if not found and asked:
        remedy = f"Name it under [archive.kinds.{asked.name}] in pkd.toml if it should be."
        raise InvalidArgument(f"The policy never packs a {asked.name}.", remedy, field="kind")
    if state := (selection.state or "").lower():
        finished = sorted({each for _, retention in found for each in retention.packable})
        if state not in finished:
            problem = f"{state!r} is not a finished state that the policy packs, and active states are never archived."
            raise InvalidArgument(problem, f"Leave it out, or use one of: {', '.join(finished)}.", field="state")
        found = [(each, replace(kept, states=(state,))) for each, kept in found if state in kept.packable]
    if (days := selection.older_than_days) is not None:
        if not 0 <= days <= LONGEST_RETENTION_DAYS:
            raise InvalidArgument(
                f"older_than_days must be from 0 to {LONGEST_RETENTION_DAYS}.", field="older_than_days"
            )
        found = [(each, replace(retention, after_days=days)) for each, retention in found]
    return found


def candidates(view: View, selection: Selection) -> Iterator[Candidate]:
    """Everything that is due, oldest first, whether it can be packed or is held back."""
    chosen = policies(view, selection)
    if not chosen:
        return
    is_private = view.project.privacy()
    private = [entity_id for entity_id, path in census.plain_paths(view.index) if is_private(path)]
    naming_private = {link.edge.holder for side in (True, False) for link in view.links(private, outgoing=side)}
    yield from _judged(view, tiers.due(view.index, chosen, view.now), is_private, naming_private)


def some_candidates(view: View, start: int, end: int) -> list[Candidate]:
    """A stretch of the policy's `candidates`, without asking git about the whole tree."""
    chosen, is_private = policies(view, Selection()), cache(view.project.is_private)
    due = list(tiers.due(view.index, chosen, view.now, end))[start:] if chosen and start < end else []
    links = [link for side in (True, False) for link in view.links([each.id for each in due], outgoing=side)]
    named = [(link.own, view.find(link.other)) for link in links if link.edge.holder == link.own]
    naming_private = {own for own, other in named if other and not other.location and is_private(other.path)}
    return list(_judged(view, due, is_private, naming_private))


def _judged(
    view: View, due: Iterable[Candidate], is_private: Callable[[str], bool], naming_private: set[str]
) -> Iterator[Candidate]:
    broken = {fault.path for fault in view.index.file_faults()}
    for each in due:
        if is_private(each.path):
            yield each._replace(held_back="private")
        elif each.id in naming_private:
            yield each._replace(held_back="names a private entity")
        elif each.path in broken:
            yield each._replace(held_back="broken")
        elif drift := view.drift.open.get(each.id):
            yield each._replace(held_back=f"drift: {drift.change}")
        else:
            yield each


def within_limit(view: View, selection: Selection) -> Iterator[Candidate]:
    """The limit counts what would be packed, and never splits a month of logs."""
    packed, months = 0, set[tuple[str, str]]()
    by_month = {contract.kind for contract, retention in policies(view, selection) if retention.by_month}
    for each in candidates(view, selection):
        month = (each.kind, each.changed[:7])
        if selection.limit is None or packed < selection.limit or month in months:
            packed += not each.held_back
            months.update([month] if each.kind in by_month and not each.held_back else [])
            yield each
        elif all(each.changed[:7] > taken for _, taken in months):
            return


def in_packs(chosen: Iterator[Candidate]) -> Iterator[list[Candidate]]:
    """One kind and month to a pack, and none so large that taking one entity out is slow."""
    for _, of_month in groupby(chosen, key=lambda each: each.changed[:7]):
        filling: dict[str, list[Candidate]] = {}
        for each in of_month:
            members = filling.setdefault(each.kind, [])
            members.append(each)
            if len(members) >= _PACK_MEMBERS or sum(member.size for member in members) >= _PACK_BYTES:
                yield filling.pop(each.kind)
        yield from filling.values()
