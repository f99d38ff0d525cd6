"""The daemon's end of the pipes that a sandboxed client makes in `.pkd/`."""

import asyncio
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from glob import glob
from io import FileIO
from pathlib import Path

from pkd.client.pipes import ACCEPTED, PREFIX, REPLIES, REQUESTS
from pkd.daemon.wire import Wire
from pkd.model import limits


def waiting_calls(state: Path) -> Iterator[tuple[FileIO, FileIO]]:
    """The requests and the replies of each client that waits. What a dead one has left is cleared away."""
    for name in glob(f"{PREFIX}*{REPLIES}", root_dir=state):  # which, unlike a Path's, lets the folder go meanwhile
        replies = state / name
        requests = replies.with_suffix(REQUESTS)
        with suppress(OSError), ExitStack() as on_failure:
            try:
                reading = on_failure.enter_context(_opened_pipe(requests, "rb"))
                writing = on_failure.enter_context(_opened_pipe(replies, "wb"))
            finally:
                requests.unlink(missing_ok=True)
                replies.unlink(missing_ok=True)
            writing.write(ACCEPTED)
            on_failure.pop_all()
            yield reading, writing


async def wire_on(requests: FileIO, replies: FileIO) -> Wire:
    loop, reader = asyncio.get_running_loop(), asyncio.StreamReader(limit=limits.REQUEST_BYTES)
    source, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), requests)
    sink, flow = await loop.connect_write_pipe(lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), replies)
    return Wire(reader, asyncio.StreamWriter(sink, flow, None, loop), source)


def _opened_pipe(path: Path, mode: str) -> FileIO:
    """Whoever made the name may be allowed less than the daemon is, so it is never made, emptied or followed."""
    access = os.O_RDONLY if mode == "rb" else os.O_WRONLY
    file = FileIO(os.open(path, access | os.O_NONBLOCK | os.O_NOFOLLOW), mode)
    if not stat.S_ISFIFO(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(f"{path} is not a pipe")
    return file
