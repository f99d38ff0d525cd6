import threading
from types import SimpleNamespace

import pytest

from pkd.daemon import pace


@pytest.fixture
def run(monkeypatch):
    """Runs jobs that seem to take so many seconds, and says of each whether it was on the event loop."""
    clock, pacer = SimpleNamespace(now=0), pace.Pace()
    monkeypatch.setattr(pace, "time", SimpleNamespace(monotonic=lambda: clock.now))

    async def jobs(*durations, is_small=True):
        threads = []
        for seconds in durations:

            def job(seconds=seconds):
                clock.now += seconds
                threads.append(threading.current_thread())

            await pacer.run(job, is_small=is_small)
        return [thread is threading.current_thread() for thread in threads]

    return jobs


async def test_a_slow_disk_holds_up_the_event_loop_once(run):
    assert await run(0, 0, 0, 0, 0) == [False, False, False, False, True]
    assert await run(1, 1, 0, 1) == [True, False, False, False]


async def test_a_large_job_and_those_after_it_go_to_a_thread(run):
    await run(0, 0, 0, 0)
    assert await run(0, is_small=False) + await run(0) == [False, False]
