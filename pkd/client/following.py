"""Whose call the relay carries, and which worktree it is for."""

import os
from contextlib import suppress
from functools import cached_property

from pkd.client import conversations
from pkd.client.conversations import Presence, Sighting
from pkd.client.lane import Message
from pkd.client.locations import is_project
from pkd.client.repository import common_folder_of, git_top

ASTRAY = "pkd/astray"  # in a call's `_meta`: a folder that its agent works in, and that pkd does not follow it to

_CLIENT_INFO = "io.modelcontextprotocol/clientInfo"


class Follower:
    def __init__(self, home: str, actor: str | None, *, is_pinned: bool) -> None:
        """`home` is the project that the server started in. One that was named outright `is_pinned`."""
        self.home, self._actor, self._is_pinned = home, actor, is_pinned
        self._given = conversations.conversation_of_this_server()
        self.conversation = self._main = self._given or conversations.new_conversation()
        self._client = "unknown"
        self._roots: list[str] = []
        self._presence = Presence()

    def note_client(self, info: object) -> None:
        match info:
            case {"name": str(name)}:
                self._client = name
                if self._given == self._main:  # it may work through its shell alone
                    self._presence.show(self._main, self._actor or name)

    def note_roots(self, answer: object) -> None:
        from urllib.parse import unquote_to_bytes

        roots = answer.get("roots") if isinstance(answer, dict) else None
        self._roots = []
        for root in roots if isinstance(roots, list) else ():
            match root:
                case {"uri": str(uri)} if uri.startswith(("file:///", "file://localhost/")):
                    with suppress(UnicodeError):
                        self._roots.append(os.fsdecode(unquote_to_bytes(uri[uri.index("/", len("file://")) :])))

    def direct(self, request: Message) -> str:
        """The root of the project that a request is for. What its daemon must know is added to the request."""
        self.note_client(request.meta.get(_CLIENT_INFO))
        named = conversations.conversation_of_call(request.meta)
        seen = conversations.seen_of_conversation(named) if named else self._seen(request)
        conversation = named or (seen.conversation if seen else self._main)
        self._presence.show(conversation, self._actor or self._client)
        more = {} if conversation in (named, self.conversation) else {conversations.IN_META: conversation}
        folders = [folder for folder in ([seen.folder] if seen else self._roots) if os.path.isdir(folder)]
        projects = [project for folder in folders if (project := self._project_for(os.path.realpath(folder)))]
        if folders and not projects:
            more[ASTRAY] = ascii(folders[0]) if not folders[0].isprintable() else folders[0]
        request.add_meta(more)
        return projects[0] if projects and self.home not in projects else self.home

    def leave(self) -> None:
        self._presence.withdraw()
        conversations.forget_old_conversations()

    def _seen(self, request: Message) -> Sighting | None:
        """What a hook saw of this very call, else of the program that makes it, else of its conversation."""
        seen = conversations.seen_of_call(request.meta)
        if not seen and (latest := conversations.seen_of_process(self._process)):
            seen = latest if latest.client in self._client.lower() else None
        if seen and seen.main != self._main:  # the conversation was cleared, and the server goes on with the next
            self._presence.withdraw()
            self._main = seen.main
            self._presence.show(seen.main, self._actor or self._client)
        return seen or conversations.seen_of_conversation(self._main)

    @cached_property
    def _process(self) -> str | None:
        return conversations.client_process()

    def _project_for(self, folder: str) -> str | None:
        """This project as the worktree that holds the folder has it; None for a folder that is in no such worktree."""
        if os.path.commonpath([folder, self.home]) == folder:
            return self.home
        top, home_top = git_top(folder), git_top(self.home)
        if top is None or home_top is None:
            return self.home if os.path.commonpath([folder, self.home]) == self.home else None
        if top == home_top:
            return self.home
        there = os.path.realpath(os.path.join(top, os.path.relpath(self.home, home_top)))
        with suppress(OSError):
            is_sibling = os.path.samefile(common_folder_of(top), common_folder_of(home_top))
            if is_sibling and not self._is_pinned and git_top(there) == top and is_project(there):
                return there
        return None
