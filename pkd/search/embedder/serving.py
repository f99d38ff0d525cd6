"""The embedder's loop. One thread owns all state and answers the daemon; another only runs the model on the backlog,
at low priority, so that a question waits neither for the backlog nor for other programs.

Requests and replies are lines of JSON. A request names an `index` and gives its `mark`, and may have the wordings
of a `question`, with the ids to look `among`. The reply says how many are `waiting`, at which `mark`, and gives the
`nearest`. It is empty if the index cannot be read, and for a request without a mark, which ends the following of it.
"""

import json
import os
import queue
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from pkd.index.vectors import Embedded, VectorCache
from pkd.index.words import in_parts
from pkd.model.values import Json
from pkd.search.embedder.following import Following, IndexUnreadable, Job
from pkd.search.embedder.neighbours import stored_form
from pkd.search.embedder.passages import passages
from pkd.search.embedder_process import FAREWELL

if TYPE_CHECKING:
    from pkd.search.embedder.model import Model

_BATCH = 8
_EMBEDDED_FOR_A_QUESTION = 16  # so few are done at once, so that a question finds what was just written
_NICENESS = 15


class Server:
    def __init__(self, folder: Path, cache: VectorCache) -> None:
        self._folder, self._cache = folder, cache
        self._followed: dict[str, Following] = {}
        self._events = queue.SimpleQueue[Callable[[], None] | None]()
        self._background = ThreadPoolExecutor(1, initializer=_lower_priority)
        self._is_embedding = False
        self._model: Model | None = None

    def run(self, idle_seconds: float) -> None:
        """Until the daemon hangs up, or nothing has happened for that long."""
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            while event := self._events.get(timeout=None if self._is_embedding else idle_seconds):
                event()
                self._go_on()
        except queue.Empty:
            self._cache.drop_unused()
            _write(FAREWELL)

    def _listen(self) -> None:
        for line in sys.stdin.buffer:
            self._events.put(partial(self._answer, json.loads(line)))
        self._events.put(None)

    def _answer(self, request: Json) -> None:
        if "mark" not in request:
            self._followed.pop(request["index"], None)
            return _send({})
        try:
            _send(self._reply(request))
        except IndexUnreadable:
            self._followed.pop(request["index"], None)
            _send({})

    def _reply(self, request: Json) -> Json:
        following = self._followed.get(request["index"])
        if following is None or following.is_replaced():
            following = self._followed[request["index"]] = Following(Path(request["index"]), self._cache)
        following.catch_up(request["mark"])
        reply: Json = {}
        if "question" in request:
            if 0 < following.waiting <= _EMBEDDED_FOR_A_QUESTION:
                following.take(_EMBEDDED_FOR_A_QUESTION)
                following.finish(jobs := following.under_way(), _embedded(self._loaded(), jobs))
            question = self._loaded().mean_vector(map(in_parts, request["question"]))
            reply["nearest"] = following.neighbours.nearest(question, request["among"], self._cache)
        return reply | {"waiting": following.waiting, "mark": following.mark}

    def _go_on(self) -> None:
        """With the next batch, of the worktree that has the least left."""
        if self._is_embedding or not (behind := [index for index, each in self._followed.items() if each.waiting]):
            return
        index = min(behind, key=lambda each: self._followed[each].waiting)
        following = self._followed[index]
        try:
            jobs = following.take(_BATCH)
        except IndexUnreadable:
            jobs = []
            del self._followed[index]  # until the daemon names it again
        if not jobs:
            return self._events.put(lambda: None)  # go on, once any request has had its turn
        self._is_embedding = True
        results = self._background.submit(_embedded, self._loaded(), jobs)
        results.add_done_callback(lambda _: self._events.put(partial(self._finish, following, jobs, results)))

    def _finish(self, following: Following, jobs: list[Job], results: Future[list[Embedded]]) -> None:
        self._is_embedding = False
        following.finish(jobs, results.result())

    def _loaded(self) -> "Model":
        """Not before it is needed: most starts only find that all is embedded."""
        if self._model is None:
            from pkd.search.embedder.model import Model

            self._model = Model(self._folder)
        return self._model


def _send(reply: Json) -> None:
    _write(orjson.dumps(reply) + b"\n")


def _write(line: bytes) -> None:
    sys.stdout.buffer.write(line)
    sys.stdout.buffer.flush()


def _embedded(model: "Model", jobs: list[Job]) -> list[Embedded]:
    return [stored_form(list(map(model.vector, passages(job.wording)))) for job in jobs]


def _lower_priority() -> None:
    """On Linux this is for the calling thread alone, and elsewhere for the process."""
    with suppress(OSError):
        os.nice(_NICENESS)
