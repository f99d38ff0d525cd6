"""From evidence to an answer: the decisions in force, the work, and whatever else applies, the surest first."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, partial

from pkd.code import evidence
from pkd.code.evidence import DECLARED, FOLDER, LINE, SPELLED, STANDING, Reason
from pkd.code.inheritance import declarers_for
from pkd.code.targets import Name, Target, names_of
from pkd.commits.chronicle import Reach
from pkd.index.commit_cache import Commit
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION, current_decisions, is_in_force
from pkd.kinds.names import WORK_ITEM
from pkd.model.edges import MENTIONS
from pkd.rules.view import View
from pkd.tools.prose import token_of

_LINKED, _MENTIONED = "linked", "mentioned"  # how a decision is tied to work on the file
_FAINT = (FOLDER, _MENTIONED)  # these count only where the title has a word of the path
_TIERS = {LINE: 3, DECLARED: 2, STANDING: 0}  # whatever is only inferred lies between the last two
_INFERRED = 1

_LEAST_SCORE = 0.15
_LEAST_SHARE = 0.25  # of the best inferred score
_REASONS_KEPT = 8
_WORK_FOLLOWED = 5  # to its decisions
_WORD = re.compile(r"[^\W_]{3,}")
_PARTS_COMPARED = 3  # of a path, with a title
_STEM = 5  # letters


@dataclass
class Bearing:
    """An entity that bears on some files."""

    row: Row
    reasons: list[Reason]  # the strongest first
    score: float
    targets: list[Target]

    @property
    def rank(self) -> tuple[int, float, str]:
        return _tier(self.reasons[0]), self.score, self.row.born

    @property
    def is_inferred(self) -> bool:
        return _tier(self.reasons[0]) == _INFERRED

    @property
    def is_standing(self) -> bool:
        return self.reasons[0].source == STANDING

    @property
    def commits(self) -> list[Commit]:
        """Newest first."""
        return sorted({reason.commit for reason in self.reasons if reason.commit}, reverse=True)

    @property
    def why(self) -> str:
        """The strongest reason from each of the two strongest sources."""
        strongest = {reason.source: reason for reason in reversed(self.reasons)}
        return "; ".join([each.words for each in self.reasons if strongest[each.source] is each][:2])


@dataclass
class Answer:
    decisions: list[Bearing] = field(default_factory=list)  # in force
    work: list[Bearing] = field(default_factory=list)
    others: list[Bearing] = field(default_factory=list)  # proposed decisions, and any kind that declares the path


def bearing_on(
    view: View,
    reach: Reach | None,
    targets: Sequence[Target],
    blamed: dict[Target, list[Commit]] | None = None,
    may_show: Callable[[Row], bool] = lambda row: True,
    in_depth: int | None = None,
) -> Answer:
    """What `may_show` refuses is not in the answer, and leads to nothing that is. After the first `in_depth`
    targets, only what is declared is looked for."""
    merged: dict[str, Bearing] = {}
    for position, target in enumerate(targets):
        if in_depth is None or position < in_depth:
            reasons = _evidence(view, reach, target, (blamed or {}).get(target, []))
        else:
            reasons = evidence.declared(view, [Name(target)])
        for found in _bearings(view, target, [reason for reason in reasons if may_show(reason.row)], may_show):
            earlier = merged.setdefault(found.row.id, found)
            if earlier is not found:
                earlier.reasons = _strongest_first([*earlier.reasons, *found.reasons])[:_REASONS_KEPT]
                earlier.score = max(earlier.score, found.score)
                earlier.targets.append(target)
    answer = Answer()
    for found in sorted(merged.values(), key=lambda each: each.rank, reverse=True):
        if found.row.kind == DECISION and is_in_force(view, found.row):
            answer.decisions.append(found)
        else:
            (answer.work if found.row.kind == WORK_ITEM else answer.others).append(found)
    return answer


def _evidence(view: View, reach: Reach | None, target: Target, blamed: list[Commit]) -> Iterator[Reason]:
    names = names_of(reach, target)
    yield from evidence.declared(view, names)
    yield from evidence.spelled(view, reach, names)
    yield from evidence.titled(view, target)
    if reach:
        yield from evidence.committed(view, reach, names)
        yield from evidence.blamed(view, reach, target, blamed)


def _bearings(view: View, target: Target, reasons: list[Reason], may_show: Callable[[Row], bool]) -> list[Bearing]:
    work = _strong(_scored(view, target, (reason for reason in reasons if reason.row.kind == WORK_ITEM)))
    on_decisions = [reason for reason in reasons if reason.row.kind == DECISION]
    on_decisions += _through(view, work[:_WORK_FOLLOWED], may_show)
    decisions = _scored(view, target, _on_those_in_force(view, on_decisions, may_show))
    declaring = (each for each in reasons if each.source in (DECLARED, STANDING) and is_live(each.row))
    others = _scored(view, target, (each for each in declaring if each.row.kind not in (WORK_ITEM, DECISION)))
    return [*work, *_strong(decisions), *others]


def is_live(row: Row) -> bool:
    return row.open or row.state is None


def _through(view: View, work: list[Bearing], may_show: Callable[[Row], bool]) -> Iterator[Reason]:
    """The decisions that are linked to the work."""
    by_id = {each.row.id: each for each in work}
    links = (link for side in (True, False) for link in view.links(by_id, outgoing=side)) if work else ()
    for link in links:
        row, holder = view.find(link.other), view.find(link.edge.holder)
        if row and holder and row.kind == DECISION and may_show(row) and may_show(holder):
            source, share = (_MENTIONED, 0.35) if link.edge.relation == MENTIONS else (_LINKED, 0.6)
            words = f"linked to the work {token_of(view, link.own)}"
            yield Reason(row, source, share * min(by_id[link.own].score, 1), words)


def _on_those_in_force(view: View, reasons: list[Reason], may_show: Callable[[Row], bool]) -> Iterator[Reason]:
    """What speaks for a superseded decision speaks for its successor. One that declares or inherits paths is not
    guessed to govern others."""
    current = {row: current_decisions(view, [row]) for row in {each.row for each in reasons if not each.row.open}}
    declarers = cache(partial(declarers_for, view))
    declaring_it = {each.row for each in reasons if each.source == DECLARED}

    def holds(reason: Reason, decision: Row) -> bool:
        if reason.source in (DECLARED, STANDING):
            return reason.row in declarers(decision)
        if reason.source == LINE and declaring_it.intersection(declarers(decision)):
            return True
        return reason.source == SPELLED or not declarers(decision)

    for reason in reasons:
        for decision in [reason.row] if reason.row.open else filter(may_show, current[reason.row]):
            if not holds(reason, decision):
                continue
            if decision == reason.row:
                yield reason
            else:
                yield reason._replace(row=decision, words=f"replaces {token_of(view, reason.row.id)} ({reason.words})")


def _scored(view: View, target: Target, reasons: Iterable[Reason]) -> list[Bearing]:
    """The surest first. Each further reason counts half as much as the one before."""
    by_row: dict[Row, list[Reason]] = defaultdict(list)
    for reason in reasons:
        by_row[reason.row].append(reason)
    own_words = _stems(" ".join(os.path.splitext(target.path)[0].split("/")[-_PARTS_COMPARED:]))
    found = []
    for row, own in by_row.items():
        shared_words = len(own_words & _stems(row.title or ""))
        if not (own := _strongest_first([each for each in own if shared_words or each.source not in _FAINT])):
            continue
        score = sum(reason.weight / 2**position for position, reason in enumerate(own[:_REASONS_KEPT]))
        if _tier(own[0]) == _INFERRED:
            score *= 1 + 0.5 * min(2, shared_words)
            score *= 0.5 if _was_never_done(view, row) else 1
        found.append(Bearing(row, own, score, [target]))
    return sorted(found, key=lambda each: each.rank, reverse=True)


def _was_never_done(view: View, row: Row) -> bool:
    """Work that is only filed, or was dropped, is often just committed beside other work."""
    lifecycle = view.contract(row).lifecycle
    return row.kind == WORK_ITEM and lifecycle is not None and row.state in (lifecycle.initial, "cancelled")


def _strong(found: list[Bearing]) -> list[Bearing]:
    best = max((each.score for each in found if each.is_inferred), default=0)
    least = max(_LEAST_SCORE, best * _LEAST_SHARE)
    return [each for each in found if not each.is_inferred or each.score >= least or _is_named(each)]


def _is_named(found: Bearing) -> bool:
    """By its whole path, which is never too weak."""
    return any(
        reason.source == SPELLED and reason.words == f"names {found.targets[0].path}" for reason in found.reasons
    )


def _strongest_first(reasons: list[Reason]) -> list[Reason]:
    """Each once, however many ways lead to it."""
    weakest_first = sorted(reasons, key=_strength)
    return sorted({reason.words: reason for reason in weakest_first}.values(), key=_strength, reverse=True)


def _strength(reason: Reason) -> tuple[int, float, int]:
    return _tier(reason), reason.weight, reason.commit.n if reason.commit else 0


def _tier(reason: Reason) -> int:
    return _TIERS.get(reason.source, _INFERRED)


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in _WORD.findall(text.lower())}
