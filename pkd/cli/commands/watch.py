"""Streaming changes and alerts."""

import json
import time
from contextlib import closing, suppress

import click

from pkd.cli.invocation import Invocation, running_daemon, with_project
from pkd.cli.options import examples
from pkd.cli.output.names import Names
from pkd.cli.output.rows import person, summary_of
from pkd.cli.output.terminal import Part, Styled, dim, hint, say
from pkd.cli.output.wording import tree_name
from pkd.client.client import Client, Json
from pkd.model.errors import DaemonUnreachable, OutcomeUnknown
from pkd.model.values import counted

_REDIAL_SECONDS = 0.2
_FLOOD = 12  # entities in one change; more are given as a count


@click.command(epilog=examples("pkd watch", """pkd watch --json | jq 'select(.type == "drift")'"""))
@with_project()
def watch(pkd: Invocation) -> None:
    """Stream changes and alerts until Ctrl-C.

    With --json, each is one line. If the daemon stops, this waits for the next one.
    """
    pkd.call("list_errors", limit=1)  # starts the daemon, and waits out the first indexing, which is no news
    if pkd.call("gateway_health")["runtime"] != "daemon":
        raise DaemonUnreachable("There is no daemon to watch.", "Run `pkd serve` to see why none starts.")
    pkd.disconnect()
    while True:
        # Starting one here would undo `pkd stop`.
        while not (daemon := running_daemon(pkd.root, watch=True, for_people=not pkd.as_json)):
            time.sleep(_REDIAL_SECONDS)
        with closing(daemon), suppress(ConnectionResetError, OutcomeUnknown):
            _stream(pkd, daemon)
        hint("The daemon stopped. Waiting for the next one.")


def _stream(pkd: Invocation, daemon: Client) -> None:
    alerts = daemon.call("list_drift", {"limit": 1})["alerts"]
    still_open = f" {counted(alerts, 'alert is', 'alerts are')} open; see `pkd drift`." if alerts else ""
    hint(f"Watching {pkd.root}.{still_open}")
    for notice in daemon.notices():
        if notice["type"] == "change" and not notice["count"]:
            continue  # only tells a page to redraw
        if pkd.as_json:
            click.echo(json.dumps(notice))
            continue
        for parts in _described(notice, Names(daemon)):
            say(dim(time.strftime("%H:%M:%S  ")), *parts)


def _described(notice: Json, names: Names) -> list[list[Part]]:
    if notice["type"] != "change":
        label = Styled(f"{notice['type']}: ", "yellow" if notice.get("acceptable", True) else "red")
        return [[label, names.in_text(notice["message"])]]
    where = dim("on disk: " if notice["by_hand"] else "")
    if notice["count"] > _FLOOD:
        return [[where, f"{notice['count']:,} entities changed"]]
    if "elsewhere" in notice:
        return [[names(each), f"  {_news_of(places)}"] for each, places in notice["elsewhere"].items()]
    entities = {each: names.entity(each) for each in notice["ids"]}
    # A log entry says it best. Without one, the entities speak for themselves.
    if events := [each["spec"] for each in entities.values() if each.get("kind") == "LogEntry"]:
        events.sort(key=lambda event: str(event.get("timestamp")))
        return [
            [where, summary_of(names, each), dim(f"  by {person(names, str(each.get('actor')))}")] for each in events
        ]
    return [
        [where, names(entity_id), f"  {entity['title'] or ''}" if entity else "  is gone"]
        for entity_id, entity in entities.items()
    ]


def _news_of(places: list[Json]) -> str:
    told = (f"{place['summary']} (on {tree_name(place)})" for place in places[:1])
    return next(told, "no longer differs on any other branch")
