"""An entity's seals as a graph, and the proof that a version is what they add up to."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from pkd.model.changes import MODULUS, Mark, Marks, Step, sealed_marks, steps_of
from pkd.model.differences import UPDATED
from pkd.model.seals import TOMBSTONE, Seal, earlier_digests, heads

_MOST_SHARED_TERMS = 10
_UNSEEN = "unseen"  # the id of no log entry


class Lineage:
    """A *tip* is a seal that none follows, and a *line* is a tip with all that it follows. Needs no git."""

    def __init__(self, seals: Sequence[Seal], more_tips: Sequence[Seal] = ()) -> None:
        self._seals = {seal.log: seal for seal in seals}
        self.tips = [tip for tip in (*heads(seals), *more_tips) if tip.digest != TOMBSTONE]
        self._marks: dict[str, Marks | None] = {}

    @property
    def names_fields(self) -> bool:
        """Whether every tip says what each field holds. Without that, nothing is proved."""
        return bool(self.tips) and all(self.marks(tip.log) is not None for tip in self.tips)

    @property
    def has_mute_fork(self) -> bool:
        """Whether a write since the lines parted does not say what it changed."""
        logs = {*(tip.log for tip in self.tips), *(self._everything - self._shared)}
        return any(self.marks(log) is None for log in logs if log in self._seals)

    @property
    def is_adrift(self) -> bool:
        """Whether the entity's first seal is gone, so that none tells where it began."""
        return all(seal.follows for seal in self._seals.values())

    def marks(self, log: str) -> Marks | None:
        if log not in self._marks:
            self._marks[log] = sealed_marks(self._seals[log]) if log in self._seals else None
        return self._marks[log]

    def proves(self, found: Marks) -> bool:
        """Whether each field holds what a line last set it to, or the union of the lines' changes."""
        return self.names_fields and not self.unexplained(found)

    def unexplained(self, found: Marks) -> list[str]:
        names = dict.fromkeys([*found, *(name for tip in self.tips for name in self.marks(tip.log) or ())])
        open_names = [name for name in names if not self._explains(found, name)]
        for reading in self._other_readings if open_names else ():
            open_names = [name for name in open_names if not reading._explains(found, name)]
        return open_names

    def drops_a_line(self, found: Marks) -> bool:
        """Whether some field has one line's old value, though another line changed it."""
        names = (name for name in self.unexplained(found) if name != UPDATED)
        return any(self._held(tip, name).whole == found[name].whole for name in names for tip in self.tips)

    def is_stale(self, found: Marks) -> bool:
        """Whether it was made from an earlier version: it has that one's time, and a value that was since replaced."""
        time = found[UPDATED]
        if any(self._held(tip, UPDATED) == time for tip in self.tips) or not self.has_held(UPDATED, time):
            return False
        return any(self.has_held(name, found[name]) for name in self.unexplained(found) if name != UPDATED)

    def is_union(self, name: str, mark: Mark) -> bool:
        """Whether the field holds the changes of all lines, rather than those of a conflict's winner."""
        if len(set(self.last_set(name))) == 1:
            return True
        return any(mark.parts in self._unions(tip, name) for tip in self.tips)

    def has_held(self, name: str, mark: Mark) -> bool:
        sealed = filter(None, map(self.marks, reversed(self._seals)))
        return any(marks[name].whole == mark.whole for marks in sealed)

    def last_set(self, name: str) -> list[Mark]:
        """The field's value on each line, but for those that another line has since replaced."""
        return [self._held(tip, name) for tip in self._claimants(name)]

    def is_shared(self, digest: str) -> bool:
        """Whether every line has passed through that version."""
        shared = (self._seals[log] for log in self._shared if log in self._seals)
        return digest in earlier_digests(list(shared)) or digest in self.fork_digests()

    def fork_digests(self) -> list[str]:
        """The digests of the version at which the lines parted."""
        shared = [self._seals[log] for log in self._shared if log in self._seals]
        first = (seal for seal in self._seals.values() if seal.log not in self._shared)
        replaced = [seal.replaces for seal in first if seal.replaces and self._shared.issuperset(_origins(seal))]
        return list(dict.fromkeys([*(seal.digest for seal in heads(shared)), *replaced]))

    def _explains(self, found: Marks, name: str) -> bool:
        mark = found[name]
        if all(self._held(tip, name).whole == mark.whole for tip in self.tips):
            return True
        if name == UPDATED:  # a rebase may put the writes in any order
            return self.has_held(name, mark)
        claimants = self._claimants(name)
        if any(self._held(tip, name).whole == mark.whole for tip in claimants):
            return True
        if any(self._held(tip, name).whole == mark.whole for tip in self.tips):
            return name != "state" and all(self._was_overruled(tip, name, found) for tip in claimants)
        is_union = len(self.tips) > 1 and name != "state" and mark.parts not in self._parts_held(name)
        return is_union and any(mark.parts in self._unions(tip, name) for tip in self.tips)

    def _parts_held(self, name: str) -> set[int]:
        """A value with one line's very parts is that line's value put in another order, not a union."""
        sums = {self._held(tip, name).parts for tip in self._claimants(name)}
        return sums if len(sums) == 1 and not self._has_any_gap else set()

    def _claimants(self, name: str) -> list[Seal]:
        current = [tip for tip in self.tips if not any(self._replaces(other, tip, name) for other in self.tips)]
        return current or self.tips  # two merges that settled one conflict in opposite ways

    def _replaces(self, other: Seal, tip: Seal, name: str) -> bool:
        held = self._held(tip, name).whole
        if held == self._held(other, name).whole:
            return False
        follows_it = self._setters(tip, name) <= self._lines[other.log]
        if not self._has_gap(other):
            return follows_it
        # What the missing write did may be missing from the file too, so only the writes that are here count.
        later = self._steps(self._lines[other.log] - self._lines[tip.log], name)
        return any(follows_it or (step.was.whole == held and not self._has_gap(tip)) for step in later)

    def _setters(self, tip: Seal, name: str) -> set[str]:
        """Where the tip's value came from: a write, or the place before which the seals do not say."""
        held, setters, seen, waiting = self._held(tip, name), set(), {tip.log}, [tip]
        while waiting:
            seal = waiting.pop()
            origins = {log: self.marks(log) for log in _origins(seal)}
            alike = {log for log, marks in origins.items() if marks is not None and marks[name].whole == held.whole}
            unknown = {log for log, marks in origins.items() if marks is None}
            if steps_of(seal, name, held) or not (alike or unknown):
                setters.add(seal.log)
            elif not alike:
                setters |= unknown
            else:
                waiting += [self._seals[log] for log in alike - seen]
                seen |= alike
        return setters

    def _was_overruled(self, tip: Seal, name: str, found: Marks) -> bool:
        """A write that lost a conflict in one field may be dropped whole, as a closing time is with its state."""
        lost = [
            each
            for each in found.differing_from(self.marks(tip.log) or Marks())
            if each != UPDATED and tip in self._claimants(each)
            if any(mark.whole == found[each].whole for mark in self.last_set(each))
        ]
        setters = self._setters(tip, name)
        return all(any(self._steps({log}, each) for each in lost) for log in setters)

    def _unions(self, tip: Seal, name: str) -> set[int]:
        """The sums that the field may have once the other lines' changes are made to this one's value. A part
        that two lines both added or removed counts once or twice, depending on where they put it."""
        line = self._lines[tip.log]
        incoming, own = (self._terms(logs, name) for logs in (self._everything - line, line - self._shared))
        shared = [term for term, count in incoming.items() for _ in range(count - (term not in own))]
        total = self._held(tip, name).parts + sum(incoming.elements())
        sums = {total}
        for term in shared if len(shared) <= _MOST_SHARED_TERMS else [sum(shared)]:
            sums |= {each - term for each in sums}
        return {each % MODULUS for each in sums}

    def _terms(self, logs: set[str], name: str) -> Counter[int]:
        terms = Counter(term for step in self._steps(logs, name) for term in step.terms if term)
        return terms - Counter({-term: count for term, count in terms.items()})

    def _steps(self, logs: set[str], name: str) -> list[Step]:
        sealed = ((log, marks) for log in logs if (marks := self.marks(log)))
        return [step for log, marks in sealed for step in steps_of(self._seals[log], name, marks[name])]

    def _held(self, tip: Seal, name: str) -> Mark:
        return (self.marks(tip.log) or Marks())[name]

    def _has_gap(self, tip: Seal) -> bool:
        return not self._missing.isdisjoint(self._lines[tip.log])

    @cached_property
    def _other_readings(self) -> list["Lineage"]:
        return list(filter(None, (self._branched_at_gaps(), self._branched_at_stashes(), self._branched_at_picks())))

    def _branched_at_picks(self) -> "Lineage | None":
        """A write that follows both a seal and its descendant saw a gap between them, as after a cherry-pick. The
        writes that have filled it since are a line of their own."""
        picked = {
            log
            for seal in self._seals.values()
            if len(seal.follows) > 1
            for log in seal.follows
            if log in self._seals and len(set(seal.follows).intersection(self._ancestry(log))) > 1
        }
        cut = [seal._replace(follows=(_UNSEEN,)) if seal.log in picked else seal for seal in self._seals.values()]
        return Lineage(cut) if picked else None

    def _branched_at_stashes(self) -> "Lineage | None":
        """A write follows those that git had taken back, but starts from the version before them. They may
        return, as with `git stash pop`, and are then a line of their own."""
        seals = list(self._seals.values())
        branched = [seal._replace(follows=first.follows) if (first := self._skipped(seal)) else seal for seal in seals]
        return Lineage(branched) if branched != seals else None

    def _skipped(self, seal: Seal) -> Seal | None:
        """The earlier write that started from the same version as this one."""
        if any(self._seals[log].digest == seal.replaces for log in seal.follows if log in self._seals):
            return None
        earlier = (self._seals[log] for log in self._ancestry(seal.log) if log in self._seals and log != seal.log)
        return next((each for each in earlier if seal.replaces and each.replaces == seal.replaces), None)

    def _branched_at_gaps(self) -> "Lineage | None":
        """Where a write followed a merge whose other side has since been reverted, the side that is still here
        counts as a line of its own."""
        beside_a_gap = (seal for seal in self._seals.values() if not self._missing.isdisjoint(seal.follows))
        logs = {log for seal in beside_a_gap for log in seal.follows if self.marks(log)}
        return Lineage(list(self._seals.values()), [self._seals[log] for log in logs]) if logs else None

    @cached_property
    def _has_any_gap(self) -> bool:
        return any(map(self._has_gap, self.tips))

    @cached_property
    def _missing(self) -> set[str]:
        return {log for seal in self._seals.values() for log in seal.follows} - self._seals.keys()

    @cached_property
    def _lines(self) -> dict[str, set[str]]:
        return {tip.log: set(self._ancestry(tip.log)) for tip in self.tips}

    @cached_property
    def _everything(self) -> set[str]:
        return set().union(*self._lines.values())

    @cached_property
    def _shared(self) -> set[str]:
        return self._everything.intersection(*self._lines.values())

    def _ancestry(self, log: str) -> Iterator[str]:
        seen, waiting = {log}, [log]
        while waiting:
            yield (log := waiting.pop())
            earlier = set(_origins(self._seals[log])) - seen if log in self._seals else set()
            seen |= earlier
            waiting += earlier


def _origins(seal: Seal) -> tuple[str, ...]:
    """The first seal of an adopted entity starts from the version that it found."""
    return seal.follows or ((seal.replaces,) if seal.replaces else ())
