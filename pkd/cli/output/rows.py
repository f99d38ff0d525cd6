"""How listed entities and events look."""

from collections.abc import Iterator

from pkd.cli.invocation import Invocation
from pkd.cli.output.layout import Cells, say_cut, say_table
from pkd.cli.output.names import Names
from pkd.cli.output.terminal import Part, Styled, dim, hint, is_terminal, state, warn
from pkd.cli.output.wording import elsewhere_text, relative_time, value_text
from pkd.client.client import Json

_PRIORITY_STYLES = {"critical": "red", "high": "yellow", "low": "dim"}


def say_page(pkd: Invocation, page: Json, layout: str, if_empty: str) -> None:
    """`layout` is entities, matches or events."""
    layouts = {"entities": _say_entities, "matches": _say_matches, "events": _say_events}
    layouts[layout](pkd, page["result"])
    say_ending(page, if_empty, "lists")


def say_ending(page: Json, if_empty: str | None, verb: str) -> None:
    """What the rows alone do not tell: that there are none, that there are more, or that some may be missing."""
    if if_empty and not page["result"]:
        hint(if_empty)
    elif page["next_cursor"]:
        of_all = f" of {page['total']:,}" if page.get("total") else ""
        hint(f"These are the first {len(page['result']):,}{of_all}; -n 0 {verb} all.")
    if "incomplete" in page:
        warn(page["incomplete"])


def _say_entities(pkd: Invocation, rows: list[Json]) -> None:
    if not is_terminal():
        return say_table([_piped(row) for row in rows], stretch="title")
    is_mixed = len({kind_of(row) for row in rows}) > 1

    def cells(row: Json) -> Cells:
        spec = pkd.names.entity(row["id"]).get("spec", {})
        priority, assignee = (value_text(spec.get(field) or "") for field in ("priority", "assignee"))
        return {
            "ID": pkd.names(row["id"]),
            "KIND": kind_of(row) if is_mixed else None,
            "STATE": state(row["state"]),
            "ELSEWHERE": Styled(elsewhere_text(row), "yellow"),
            "DRIFT": Styled(row.get("drift", ""), "red"),
            "PRIORITY": Styled(priority, _PRIORITY_STYLES.get(priority, "")),
            "TITLE": row["title"],
            "ASSIGNEE": person(pkd.names, assignee),
            "UPDATED": dim(relative_time(row["updated"] or row["created"])),
        }

    say_table(list(map(cells, rows)), stretch="TITLE", spare=["UPDATED", "ASSIGNEE", "KIND", "PRIORITY"])


def _say_matches(pkd: Invocation, rows: list[Json]) -> None:
    if not is_terminal():
        cells = [_piped(row) | {"snippet": row["snippet"], "remarks": "; ".join(_remarks(pkd, row))} for row in rows]
        return say_table(cells, stretch="title")
    for row in rows:
        say_cut(*headline(pkd, row))
        if remarks := "; ".join(_remarks(pkd, row)):
            say_cut(Styled(f"    {remarks}", "yellow"))
        if row["snippet"]:
            say_cut(dim(f"    {row['snippet']}"))


def _remarks(pkd: Invocation, match: Json) -> Iterator[str]:
    if match.get("likely_duplicate"):
        yield "likely a duplicate"
    if "superseded_by" in match:
        yield f"superseded by {pkd.names.short(match['superseded_by'])}"
    if "lacks" in match:
        yield f"lacks: {', '.join(match['lacks'])}"


def _say_events(pkd: Invocation, events: list[Json]) -> None:
    def cells(event: Json) -> Cells:
        if not is_terminal():
            return {name: event[name] for name in ("timestamp", "actor", "event_type", "subject", "summary")}
        return {
            "WHEN": dim(relative_time(event["timestamp"])),
            "WHO": person(pkd.names, event["actor"] or ""),
            "EVENT": dim(event["event_type"] or ""),
            "WHAT": summary_of(pkd.names, event),
        }

    say_table(list(map(cells, events)), stretch="WHAT", spare=["EVENT", "WHO"])


def headline(pkd: Invocation, row: Json) -> list[Part]:
    """An entity in one line. The title comes last, where the terminal's edge may cut it."""
    if row.get("missing"):
        return [Styled(row["id"], "red"), dim("  does not exist")]
    standing = state(row["state"]) if row.get("state") else dim(kind_of(row))
    elsewhere = Styled(f"({text})  " if (text := elsewhere_text(row)) else "", "yellow")
    return [pkd.names(row["id"]), "  ", standing, "  ", elsewhere, " ".join((row.get("title") or "").split())]


def is_worth_drawing(link: Json) -> bool:
    """History belongs to `pkd log`, and a person need not be recorded."""
    return link.get("kind") != "LogEntry" and not (link.get("missing") and link["id"].startswith("ACTOR-"))


def kind_of(row: Json) -> str:
    return f"{row['kind']}/{row['discriminator']}" if row.get("discriminator") else str(row.get("kind", ""))


def person(names: Names, name: str) -> str:
    return names.short(name).removeprefix("ACTOR-").removeprefix("TEAMMEMBER-")


def summary_of(names: Names, event: Json) -> str:
    """Led by its subject, unless it names that itself."""
    summary, subject = " ".join(str(event.get("summary") or event.get("event_type")).split()), event.get("subject")
    return names.in_text(summary if str(subject or "") in summary else f"{subject}: {summary}")


def _piped(row: Json) -> Cells:
    """The same columns for every kind, so that scripts can count on them."""
    return {name: row[name] for name in ("id", "kind", "state", "title")} | {"time": row["updated"] or row["created"]}
