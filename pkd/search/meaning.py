"""Search by meaning, as the daemon sees it: a repository's embedder, started when there is something for it to do."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakValueDictionary

from pkd.index import building, embeddable, search
from pkd.index.embeddable import NO_MARK, Mark
from pkd.index.filters import Filters
from pkd.index.reader import Reader
from pkd.index.vectors import cache_name
from pkd.model.advice import Advice
from pkd.model.values import Json, present
from pkd.search.embedder_process import EmbedderDied, EmbedderLeft, EmbedderProcess
from pkd.search.model_folder import CARD, card_in, model_folder
from pkd.store.blocking import about_to_block
from pkd.store.project import Project

_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 60, 3600  # after a failure
_DEATHS_BORNE = 3  # within that time
_MOST_NAMED = 1000  # entities that pass a filter; with more, the nearest of all are filtered instead
_NO_MODEL = Advice(
    "Search is by words alone, because no model is installed. A person can add one with `pkd setup search`.",
    "Search is by words alone. `pkd setup search` adds search by meaning.",
)


class Nearest(NamedTuple):
    cosines: dict[int, float]  # by row
    waiting: int  # the entities that have no vectors yet


class Embedder:
    """One for all the worktrees that share a cache. Any thread may ask, but not the event loop's."""

    def __init__(self, cache_folder: Path) -> None:
        self.problem: str | None = None  # why the last attempt failed
        self.restarts = 0
        self.asker = ThreadPoolExecutor(1, "pkd-embedder")
        self._cache_folder, self._folder = cache_folder, model_folder()
        self._turn = threading.Lock()
        self._process: EmbedderProcess | None = None
        self._started_with: int | None = None
        self._pause, self._paused_until = _PAUSE_SECONDS, 0.0
        self._deaths = deque[float](maxlen=_DEATHS_BORNE)

    @property
    def installation(self) -> int | None:
        """Differs whenever a model is installed. None without one."""
        try:
            return os.stat(self._folder / CARD).st_mtime_ns
        except OSError:
            return None

    def status(self) -> Json:
        card = card_in(self._folder)
        pid = process.pid if (process := self._process) else None
        return {"model": card and card.name, "pid": pid, "restarts": self.restarts, "problem": card and self.problem}

    def ask(self, request: Json, *, may_start: bool = True) -> Json | None:
        """None where there is no model, or it cannot be used."""
        with self._turn:
            if (installation := self.installation) != self._started_with:
                self._end()
                self._started_with, self._paused_until = installation, 0
                self.problem, self.restarts = None, 0
                self._deaths.clear()
            if installation is None or time.monotonic() < self._paused_until:
                return None
            if not (may_start or (self._process and self._process.pid)):
                return None
            try:
                reply = self._ask_until_answered(request)
            except (EmbedderDied, OSError) as error:
                self._end()
                self._pause = min(2 * self._pause, _LONGEST_PAUSE_SECONDS) if self.problem else _PAUSE_SECONDS
                self.problem, self._paused_until = str(error), time.monotonic() + self._pause
                return None
            self.problem = None
            return reply

    def _ask_until_answered(self, request: Json) -> Json:
        """An embedder that has left, was killed or threw a damaged cache away is replaced, unless that is a habit."""
        while True:
            try:
                return self._running().ask(request)
            except EmbedderLeft:
                self._end()
            except EmbedderDied:
                self._end()
                self._deaths.append(now := time.monotonic())
                self.restarts += 1
                if len(self._deaths) == self._deaths.maxlen and now - self._deaths[0] < _PAUSE_SECONDS:
                    raise

    def _running(self) -> EmbedderProcess:
        if self._process is None:
            card = card_in(self._folder)
            self._process = EmbedderProcess(self._folder, self._cache_folder / cache_name(card.digest if card else ""))
        return self._process

    def _end(self) -> None:
        if process := self._process:
            self._process = None
            process.end()


class Meaning:
    """One worktree's use of the embedder."""

    def __init__(self, embedder: Embedder, index_file: Path) -> None:
        self.embedder, self._index = embedder, str(index_file)
        self._mark, self._waiting, self._installation = NO_MARK, 0, embedder.installation  # at the last reply
        self._told: str | None = None

    def ask_nearest(self, reader: Reader, wordings: list[str], filters: Filters | None) -> Callable[[], Nearest | None]:
        """To the mean of a question's wordings.

        The embedder works while the caller ranks by words. What is returned waits for it, even if it has to be
        started first, and gives None where search must do with words.
        """
        about_to_block()
        if self.embedder.installation is None:
            return lambda: None
        among = list(search.passing(reader, filters, _MOST_NAMED + 1, with_logs=False).values()) if filters else None
        asked = {"question": wordings, "among": None if among is None or len(among) > _MOST_NAMED else among}
        answering = self.embedder.asker.submit(self._ask, embeddable.mark_of(reader), asked)

        def nearest() -> Nearest | None:
            if not (reply := answering.result()):
                return None
            numbers = embeddable.numbers_of(reader, reply["nearest"])
            return Nearest({number: reply["nearest"][each] for each, number in numbers.items()}, reply["waiting"])

        return nearest

    def is_behind(self, mark: Mark) -> bool:
        return self._waiting > 0 or mark != self._mark_embedded()

    def keep_up(self, mark: Mark) -> None:
        """Have the embedder see to the index's new rows, and learn how far it is."""
        self._ask(mark, {})

    def leave(self) -> None:
        self.embedder.ask({"index": self._index}, may_start=False)

    def status(self, reader: Reader | None) -> Json:
        """Without a reader, as while the index is built, it is not known how many are `waiting`."""
        status = self.embedder.status()
        if not status["model"]:
            return status | {"waiting": 0}
        return status | {"waiting": reader and self._waiting + embeddable.count_after(reader, self._mark_embedded())}

    def excuse(self) -> Json:
        """For a result that had to do with words. The reason is given once."""
        problem = (self.embedder.problem or "the index is being replaced") if self.embedder.installation else None
        reason: str = _NO_MODEL
        if problem:
            reason = f"Search is by words alone for now: {problem}. `pkd setup search` checks and mends the model."
        is_new, self._told = reason != self._told, reason
        return present(note=reason if is_new else None, by_words_alone=True if problem else None)

    def _mark_embedded(self) -> Mark:
        return self._mark if self._installation == self.embedder.installation else NO_MARK

    def _ask(self, mark: Mark, more: Json) -> Json | None:
        installation = self.embedder.installation
        if reply := self.embedder.ask({"index": self._index, "mark": mark} | more):
            self._mark, self._waiting, self._installation = reply["mark"], reply["waiting"], installation
            self._told = None if more else self._told
        return reply


_embedders = WeakValueDictionary[Path, Embedder]()
_meanings = WeakKeyDictionary[Project, Meaning]()


def meaning_of(project: Project) -> Meaning:
    if (meaning := _meanings.get(project)) is None:
        folder = _cache_folder(project)
        embedder = _embedders.setdefault(folder, Embedder(folder))
        meaning = _meanings.setdefault(project, Meaning(embedder, project.state.path / building.FILE))
    return meaning


def _cache_folder(project: Project) -> Path:
    """A sandbox may keep git's folder read-only."""
    if project.git and os.access(project.git.common_folder, os.W_OK):
        return project.git.common_folder / "pkd"
    return project.state.path
