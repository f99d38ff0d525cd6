"""Notices go up from the actors to the clients, and never wait for one."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import anyio
from anyio.abc import ObjectReceiveStream

from pkd.model.values import Json

Listener = Callable[[Json], None]

_KEPT = 20


class Notices:
    """A notice has a `type`: `change` lists `ids`; the others are announcements with a `message`."""

    def __init__(self) -> None:
        self._recent: deque[Json] = deque(maxlen=_KEPT)
        self._listeners: list[Listener] = []
        self._listener_came = anyio.Event()
        self.announced = 0

    @property
    def has_listeners(self) -> bool:
        return bool(self._listeners)

    async def until_listened_to(self) -> None:
        while not self._listeners:
            self._listener_came = anyio.Event()
            await self._listener_came.wait()

    def publish(self, notice: Json) -> None:
        for listener in tuple(self._listeners):
            listener(notice)

    def announce(self, notice: Json) -> None:
        """Publish, and keep for each connection's next tool result."""
        self._recent.append(notice)
        self.announced += 1
        self.publish(notice)

    def since(self, announced: int) -> list[Json]:
        return list(self._recent)[announced - self.announced :] if announced < self.announced else []

    @contextmanager
    def listening(self, listener: Listener) -> Iterator[None]:
        """The listener is called on the event loop, and must neither block nor raise."""
        self._listeners.append(listener)
        self._listener_came.set()
        try:
            yield
        finally:
            self._listeners.remove(listener)

    @contextmanager
    def queued(self, size: int, only: str | None = None) -> Iterator[ObjectReceiveStream[Json]]:
        """Notices of every type, or `only` one. A slow reader loses the newest rather than holding anyone up."""
        send, receive = anyio.create_memory_object_stream[Json](size)

        def queue(notice: Json) -> None:
            if only in (None, notice["type"]) and send.statistics().current_buffer_used < size:
                send.send_nowait(notice)

        with send, receive, self.listening(queue):
            yield receive
