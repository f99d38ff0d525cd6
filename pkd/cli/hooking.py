"""Answering one of a client's hooks, with as few imports as can be."""

import json
import os
import signal
import sys
from contextlib import suppress

from pkd.cli.stdio import in_process
from pkd.client.client import Client
from pkd.client.connection import connect
from pkd.client.conversations import note_conversation, options_of
from pkd.client.locations import find_root
from pkd.hooks.events import Event, Json
from pkd.hooks.places import by_project
from pkd.model.errors import NoProject

PATIENCE_SECONDS = 10

_NO_ANSWER = b"{}\n"


def answer_hook(client: str, root: str | None = None, actor: str | None = None) -> None:
    """From standard input to standard output. Whatever goes wrong, it prints JSON that lets the agent go on."""
    signal.signal(signal.SIGALRM, _give_up)
    signal.alarm(PATIENCE_SECONDS)
    answer: Json = {}
    try:
        said = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
        answer = _Hook(client, Event(json.loads(said)), root, actor).answer()
    except Exception as error:
        print(f"pkd hook: {type(error).__name__}: {error}", file=sys.stderr)
    signal.alarm(0)
    print(json.dumps(answer))


def _give_up(*_: object) -> None:
    os.write(sys.stdout.fileno(), _NO_ANSWER)
    os._exit(0)


class _Hook:
    def __init__(self, client: str, event: Event, root: str | None, actor: str | None) -> None:
        self._event = event
        self._options: Json = {"is_command": True, "read_only": True}  # so a hook never takes a claim
        if event.session:
            note_conversation(client, event.session, event.folder, agent_id=event.subagent, call_id=event.call_of_pkd)
            self._options |= options_of(client, event.session, event.subagent)
        if named := actor or os.environ.get("PKD_ACTOR"):
            self._options["actor"] = named
        self._conversation = self._options.get("conversation")
        self._clients: dict[str, Client] = {}
        self._home = None
        given = root and os.path.abspath(root)
        with suppress(NoProject, OSError):
            os.chdir(event.folder)
            self._home = find_root(given)

    def answer(self) -> Json:
        try:
            return self._at_start() if self._event.is_start else self._at_edit()
        finally:
            for client in self._clients.values():
                client.close()

    def _at_start(self) -> Json:
        if not self._home:
            return {}
        briefed = self._call(
            self._home, "brief_conversation", conversation=self._conversation, goes_on=self._event.goes_on
        )
        return self._event.with_context(briefed["text"])

    def _at_edit(self) -> Json:
        event, texts = self._event, []
        projects = by_project(event.edited_files(), self._home)
        for root, paths in projects.items() if event.can_refuse else ():
            in_context = [path for path in paths if path.startswith("context/")]
            if in_context and (refusal := self._call(root, "check_edit", paths=in_context)["refusal"]):
                return event.refused(refusal)
        for root, paths in projects.items() if event.takes_context else ():
            if text := self._call(root, "brief_edit", paths=paths, conversation=self._conversation)["text"]:
                texts.append(text)
        return event.with_context("\n\n".join(texts)) if texts else {}

    def _call(self, root: str, tool: str, **arguments: object) -> Json:
        if root not in self._clients:
            self._clients[root] = Client(connect(root, self._options, in_process))
        return self._clients[root].call(tool, arguments)
