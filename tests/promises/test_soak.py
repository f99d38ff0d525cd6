"""Kills under load, and a crowd of clients. CI runs a little of each; `make soak` sets the full sizes."""

import itertools
import json
import os
import random
import signal
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import pytest

from pkd.client.client import Client
from pkd.client.connection import Connection, Refusal, dial
from tests.support.command import PKD
from tests.support.raw import Raw

KILLS = int(os.environ.get("PKD_SOAK_KILLS", "4"))
KILLS_A_PROJECT = 50
CROWD_CALLS = int(os.environ.get("PKD_SOAK_CALLS", "20"))  # by each client, at least
CROWD_SECONDS = int(os.environ.get("PKD_SOAK_SECONDS", "0"))


@contextmanager
def agent(root):
    with subprocess.Popen([PKD, "mcp"], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Raw(process.stdout, process.stdin)


@pytest.mark.timeout(120 + 5 * KILLS)
@pytest.mark.parametrize("first", range(0, KILLS, KILLS_A_PROJECT))
def test_nothing_acknowledged_is_lost_to_kill_dash_nine(command, root, first):
    acknowledged, events, wrote, finished = {}, set(), threading.Semaphore(0), threading.Event()

    def keep_writing(number):
        with agent(root) as client:
            item = None
            for count in itertools.takewhile(lambda _: not finished.is_set(), itertools.count()):
                title = f"{number} {count:09}"
                reply = (
                    client.call("update_workitem", id=item, title=title)
                    if item
                    else client.call("create_workitem", title=title)
                )
                assert reply.get("ok") or reply["code"] == "outcome_unknown", reply
                if reply.get("ok"):
                    acknowledged[reply["id"]] = title
                    events.add(reply["event_id"])
                    item = None if count % 3 == 0 else reply["id"]
                    wrote.release()

    draw = random.Random(first)
    with ThreadPoolExecutor(8) as pool, agent(root) as observer:
        writers = [pool.submit(keep_writing, number) for number in range(8)]
        try:
            for _ in range(min(KILLS - first, KILLS_A_PROJECT)):
                pid = observer.call("gateway_health")["pid"]
                while wrote.acquire(blocking=False):
                    pass
                for _ in range(draw.randint(1, 40)):
                    assert wrote.acquire(timeout=60)
                os.kill(pid, signal.SIGKILL)
        finally:
            finished.set()
        for writer in writers:
            writer.result()
    assert command.call("run_pk_release_audit")["findings"] == []
    with closing(Client(Connection(dial(str(root)), {}))) as client:
        titles = {row["id"]: row["title"] for row in client.rows("query_entities", {"kind": "WorkItem", "limit": 1000})}
        assert events <= {row["id"] for row in client.rows("query_events", {"limit": 1000})}
    # A later write may have happened without its reply getting through.
    assert all(titles[item] >= title for item, title in acknowledged.items())
    assert not list(root.rglob("*.tmp"))
    print(f"{len(events)} acknowledged writes")


def resident_megabytes(pid):
    return int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="memory is read from /proc")
@pytest.mark.timeout(120 + 2 * CROWD_SECONDS)
def test_a_client_that_never_reads_starves_nobody_and_costs_no_memory(command, root):
    status = command.json("start")
    large = command.call("create_workitem", title="Large", description="text " * 10_000)["id"]
    request = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "get_entity", "arguments": {"id": large}},
    }
    memory, deadline = [], time.monotonic() + CROWD_SECONDS

    def keep_calling(number):
        with closing(Client(Connection(dial(str(root)), {}))) as client:
            item, count = client.call("create_workitem", {"title": "Mine"})["id"], 0
            while (count := count + 1) <= CROWD_CALLS or time.monotonic() < deadline:
                if count % 50 == 1:
                    client.call("update_workitem", {"id": item, "title": f"Mine {count}"})
                client.call(*[("get_entity", {"id": item}), ("query_entities", {"limit": 10})][count % 2])
                memory.extend([] if number else [resident_megabytes(status["pid"])])
            return count

    with closing(socket.socket(socket.AF_UNIX)) as deaf:
        deaf.connect(status["endpoint"])
        Raw(deaf.makefile("rb"), deaf.makefile("wb"))
        deaf.setblocking(False)

        def keep_asking():
            with suppress(BlockingIOError):
                while True:
                    deaf.send(json.dumps(request).encode() + b"\n")

        with ThreadPoolExecutor(63) as pool:
            counts = [pool.submit(keep_calling, number) for number in range(63)]
            while not all(each.done() for each in counts):
                keep_asking()
                with suppress(TimeoutError, Refusal):
                    counts[0].result(0.05)
    counts = [each.result() for each in counts]
    settled = memory[len(memory) // 4]
    print(f"{sum(counts)} calls, {min(counts)} to {max(counts)} a client; {settled:.0f} MB, then {memory[-1]:.0f} MB")
    assert min(counts) > max(counts) / 2
    assert max(memory) < settled + 30
