"""A report in Markdown, for people without pkd. It is made to be passed on, so it holds nothing private."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Annotated, NamedTuple

from pkd.entities.privacy import Masking, masking
from pkd.index import activity
from pkd.index.activity import Arrival
from pkd.index.filters import Filters
from pkd.index.reader import Row
from pkd.index.records import row_of
from pkd.kinds.decisions import DECISION
from pkd.kinds.names import WORK_ITEM
from pkd.model.entity import Entity
from pkd.model.errors import InvalidArgument, NotFound
from pkd.model.times import span
from pkd.model.values import Json, as_text, counted
from pkd.rules import graph
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.filters import Since, period
from pkd.tools.gaps import gaps_in
from pkd.tools.prose import age, escaped, person, shortened, token_of, with_names
from pkd.work import standing
from pkd.work.releases import Release, release_between
from pkd.work.standing import BLOCKED, STALLED_AFTER

domain = Domain("workitem")

_USUAL_PERIOD = "7d"
_LONGEST_DECISION = 400
_COMMITS_NAMED = 3
_HEADINGS = {"in-progress": "Started", "review": "In review"}


class _Part(NamedTuple):
    heading: str
    ids: Iterable[str]  # a list, where counting them is cheap
    remark: Callable[[Row], str]  # plain text


@domain.read(common=True, slow=True, seldom=("limit",))
def get_report(
    view: View,
    since: Since | None = None,
    until: str | None = None,
    container: str | None = None,
    refs: Annotated[str | None, "v1..v2, for release notes"] = None,
    limit: int = 15,
) -> Json:
    """Markdown for people: done, started, stalled, blocked, decided. Default: 7 days."""
    if refs and (since or until):
        raise InvalidArgument("A report is of a period or of a range of refs, not of both.", field="refs")
    if limit < 1:
        raise InvalidArgument("limit must be at least 1.", field="limit")
    subject, scope = _scope(view, container) if container else (view.project.root.name, None)
    report = _Report(view, scope, masking(view))
    gaps = gaps_in(view, None, None)
    if refs:
        release = release_between(view, refs)
        report.entities, report.commits = release.entities, release.commits
        title, parts = (f"{subject}: {refs.strip()}", [*report.moved(release.arrivals), report.also_worked_on(release)])
        unreadable = (
            f"This may be incomplete: {counted(release.unreadable, 'log entry', 'log entries')} cannot be read."
        )
        gaps = {"incomplete": unreadable} if release.unreadable else {}
    else:
        start, end = period(view, since or (None if until else _USUAL_PERIOD), until)
        title = f"{subject}: {start[:10] + ' to' if start else 'up to'} {(end or view.now_text)[:10]}"
        is_present = end is None or end >= view.now_text
        parts = list(
            report.moved(
                activity.arrivals(view.index, start, end, None if scope is None else view.names(scope)),
                is_present=is_present,
            )
        )
    text, omitted = report.written(title, parts, limit)
    return {"text": text, "omitted": omitted} | gaps


@dataclass
class _Report:
    view: View
    scope: set[str] | None  # the ids in the container
    masked: Masking
    entities: dict[str, Entity] = field(default_factory=dict)  # as of a git ref, in place of the index's
    commits: dict[str, list[str]] = field(default_factory=dict)  # between two git refs

    def may_show(self, path: str) -> bool:
        return not self.view.project.is_private(path)

    def moved(self, arrivals: list[Arrival], *, is_present: bool = False) -> Iterator[_Part]:
        """What has stalled, and what is still blocked from earlier, can be told only of the present."""
        work, decision = (self.view.catalog.named(kind).lifecycle for kind in (WORK_ITEM, DECISION))
        assert work
        by_id = {arrival.id: arrival for arrival in arrivals}

        def reached(kind: str, *states: str) -> list[str]:
            found = [each.id for each in arrivals if each.state in states and each.kind == kind]
            return found if self.scope is None else [each for each in found if each in self.scope]

        finished = sorted(work.terminal, key=lambda state: (state != "done", state))
        going = [state for state in standing.started_states(self.view) if state != BLOCKED]
        for state in (*finished, *going):
            heading = _HEADINGS.get(state, state.replace("-", " ").capitalize())
            yield _Part(heading, reached(WORK_ITEM, state), partial(self._by_whom, by_id))
        if is_present:
            yield from self._standing_still(going, work.initial)
        else:
            yield _Part("Blocked", reached(WORK_ITEM, BLOCKED), partial(self._by_whom, by_id))
        if decision:
            in_force = decision.steps.keys() - decision.terminal - {decision.initial}
            yield _Part("Decided", reached(DECISION, *in_force), self._decided)

    def also_worked_on(self, release: Release) -> _Part:
        """The work that has commits, and is under no other heading. Being filed beside code does not count."""
        lifecycle = self.view.catalog.named(WORK_ITEM).lifecycle
        assert lifecycle
        unstarted = {each.id for each in release.arrivals if each.state == lifecycle.initial}
        unmoved = (self.commits.keys() - {each.id for each in release.arrivals}) | (unstarted & release.named)
        work = [each for each in unmoved if each in self.entities and self.entities[each].kind == WORK_ITEM]
        ids = sorted((each for each in work if self.scope is None or each in self.scope), reverse=True)
        return _Part("Also worked on", ids, lambda row: ", ".join(filter(None, [row.state, self._commits_of(row)])))

    def _commits_of(self, row: Row) -> str:
        shas = [sha[:7] for sha in self.commits.get(row.id, ())]
        earlier = f" and {len(shas) - _COMMITS_NAMED:,} earlier" if len(shas) > _COMMITS_NAMED else ""
        return f"in {' '.join(shas[-_COMMITS_NAMED:])}{earlier}" if shas else ""

    def written(self, title: str, parts: list[_Part], limit: int) -> tuple[str, dict[str, int]]:
        """With how many lines at least each part leaves out."""
        paragraphs, omitted = [], {}
        for part in parts:
            lines: list[str] = []
            self.view.preload(part.ids[:limit] if isinstance(part.ids, list) else ())
            for position, entity_id in enumerate(part.ids):
                if len(lines) == limit:
                    left = len(part.ids) - position if isinstance(part.ids, list) else None
                    omitted[part.heading] = left or 1
                    lines.append(f"- and {left:,} more" if left else "- and more")
                    break
                if (row := self._row(entity_id)) and self.may_show(row.path):
                    lines.append(self._line(row, part.remark(row)))
            if lines:
                paragraphs += [f"## {escaped(part.heading)}", "\n".join(lines)]
        return "\n\n".join(
            [f"# {escaped(self.masked(title))}", *(paragraphs or ["Nothing to report."])]
        ) + "\n", omitted

    def _standing_still(self, going: list[str], unstarted: str) -> Iterator[_Part]:
        view = self.view

        def work_in(*states: str) -> Filters:
            return Filters(kinds=[WORK_ITEM], states=states, ids=None if self.scope is None else list(self.scope))

        def idle(row: Row) -> str:
            held = f" with {person(row.owner)}" if row.owner else ""
            return f"{row.state}{held}, untouched for {span(age(view, activity.last_touched(view.index, row)))}"

        def why(row: Row) -> str:
            return with_names(view, self.masked(standing.why_blocked(view, [row], self.may_show)[row]), titles=False)

        yield _Part(
            "Stalled",
            activity.untouched_since(view.index, work_in(*going), (view.now - STALLED_AFTER).isoformat()),
            idle,
        )
        blocked = [row.id for row in activity.last_changed_first(view.index, work_in(BLOCKED), -1)]
        yield _Part("Blocked", chain(blocked, activity.waiting_ids(view.index, work_in(unstarted))), why)

    def _row(self, entity_id: str) -> Row | None:
        return row_of(self.entities[entity_id]) if entity_id in self.entities else self.view.find(entity_id)

    def _spec(self, row: Row) -> Json:
        return self.entities[row.id].spec if row.id in self.entities else self.view.spec(row)

    def _line(self, row: Row, remark: str) -> str:
        name = escaped(f"{self.masked(row.title or row.kind)} ({token_of(self.view, row.id)})")
        return f"- {name}: {escaped(remark)}" if remark else f"- {name}"

    def _by_whom(self, arrivals: dict[str, Arrival], row: Row) -> str:
        arrival = arrivals[row.id]
        who = row.owner or (arrival.actor if arrival.actor != row.id else None)
        facts = [
            as_text(self._spec(row).get("type") or ""),
            who and person(who),
            arrival.timestamp[:10],
            self._commits_of(row),
        ]
        return ", ".join(filter(None, facts))

    def _decided(self, row: Row) -> str:
        decision = shortened(self.masked(as_text(self._spec(row).get("decision") or "")), _LONGEST_DECISION)
        return "" if decision == self.masked(row.title or "") else with_names(self.view, decision, titles=False)


def _scope(view: View, container: str) -> tuple[str, set[str]]:
    """What to call the container; and the ids of it, of what is in it, and of the decisions linked to those."""
    name, ids = container, set(graph.contents_of(view, container))
    with suppress(NotFound):  # a scope may be free text
        row = view.row(container)
        name = view.project.root.name if view.project.is_private(row.path) else row.title or row.id
        ids.add(row.id)
    return name, ids | {row.id for row in standing.related_to(view, ids) if row.kind == DECISION}
