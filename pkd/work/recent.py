"""What changed, told in few lines: a run of like changes by one actor is one line."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import islice

from pkd.index.comments import is_withdrawn
from pkd.index.filters import Event, EventFilters, events
from pkd.model.comments import WITHDRAWN, is_comment
from pkd.model.values import counted
from pkd.rules.view import View
from pkd.tools.prose import age, joined, named, person, shortened, with_names

_PAGE = 60
_LONGEST_RUN = 1000  # events that are read in all
_PAUSE = timedelta(hours=1)  # ends a run
_PLANNED_ONE_BY_ONE = 2
_OTHERS_ONE_BY_ONE = 6  # a move says more than a creation
_LONGEST_SUMMARY = 240
_PLANNING = (".created", ".linked")


def latest_events(view: View, subjects: Sequence[str] | None = None, since: str | None = None) -> Iterator[Event]:
    """Newest first, read as they are needed. A withdrawn comment has left no trace."""
    filters, cursor = EventFilters(subjects=subjects, since=since), None
    while page := events(view.index, filters, _PAGE, cursor):
        for event in page:
            is_hidden = is_comment(event.event_type) and is_withdrawn(view.index, event.id)
            if not is_hidden and event.event_type != WITHDRAWN:
                yield event
        if len(page) < _PAGE:
            return
        cursor = f"{page[-1].timestamp}|{page[-1].id}"


def change_lines(view: View, newest_first: Iterable[Event]) -> Iterator[str]:
    read = 0
    for run in _runs(view, islice(newest_first, _LONGEST_RUN)):
        read += len(run)
        if len(run) <= (_PLANNED_ONE_BY_ONE if _is_planning(run[0]) else _OTHERS_ONE_BY_ONE):
            yield from (_line(event, what_happened(view, event)) for event in run)
        else:
            told = _planned(view, run) if _is_planning(run[0]) else _repeated(view, run)
            yield _line(run[0], joined(told, " (and earlier ones)" if read == _LONGEST_RUN else ""))


def what_happened(view: View, event: Event) -> str:
    """The event's summary, in which its subject has its token."""
    summary = " ".join((event.summary or event.event_type or event.id).split())
    row = view.find(event.subject) if event.subject else None
    title = " ".join((row.title or "").split()) if row else ""
    if not row or str(event.subject) in summary or row.id in summary:
        text = with_names(view, summary)
    elif title and summary.endswith(title):
        text = with_names(view, summary.removesuffix(title)) + named(view, row)
    else:
        text = f"{named(view, row)}: {with_names(view, summary)}"
    return shortened(text, _LONGEST_SUMMARY)


def _runs(view: View, found: Iterable[Event]) -> Iterator[list[Event]]:
    run: list[Event] = []
    for event in found:
        if run and not _continues(view, run[-1], event):
            yield run
            run = []
        run.append(event)
    if run:
        yield run


def _continues(view: View, later: Event, event: Event) -> bool:
    is_alike = event.event_type == later.event_type or (_is_planning(event) and _is_planning(later))
    if not is_alike or event.actor != later.actor:
        return False
    is_same_hour = event.timestamp[:13] == later.timestamp[:13]
    return is_same_hour or age(view, event.timestamp) - age(view, later.timestamp) < _PAUSE


def _is_planning(event: Event) -> bool:
    return (event.event_type or "").endswith(_PLANNING)


def _planned(view: View, run: list[Event]) -> str:
    made = [event for event in run if (event.event_type or "").endswith(".created")]
    links = counted(len(run) - len(made), "link") if len(run) > len(made) else ""
    if not made:
        return joined(f"Made {links}; the last: ", what_happened(view, run[0]))
    first = view.find(made[-1].subject or "")
    return joined(
        joined("Created ", named(view, first)) if first else what_happened(view, made[-1]),
        f" and {len(made) - 1:,} more" if len(made) > 1 else "",
        f", with {links}" if links else "",
    )


def _repeated(view: View, run: list[Event]) -> str:
    return joined(what_happened(view, run[0]), f"; before it, {len(run) - 1:,} more of {run[0].event_type}")


def _line(event: Event, told: str) -> str:
    by = "" if event.actor == event.subject else shortened(person(event.actor), 80)  # processkit names the subject
    return joined(f"- {event.timestamp[:16]}", " " if by else "", by, ": ", told)
