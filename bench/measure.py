"""Stopwatches."""

import os
import statistics
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

Figures = dict[str, float | None]
Table = dict[str, Figures]  # by column

_ENOUGH_SECONDS = 10


def timed_ms(call: Callable[[], Any]) -> float:
    start = time.perf_counter()
    call()
    return (time.perf_counter() - start) * 1000


def median_ms(call: Callable[[Any], Any], sample: Iterable[Any], expect: Callable[[Any], str] | str = "") -> float:
    """Each answer must hold the expected text. A slow call is timed only five times."""
    times: list[float] = []
    for each in sample:
        start = time.perf_counter()
        answer = call(each)
        times.append(time.perf_counter() - start)
        assert (expect(each) if callable(expect) else expect) in str(answer), f"wrong answer: {str(answer)[:300]}"
        if len(times) >= 5 and sum(times) > _ENOUGH_SECONDS:
            break
    return statistics.median(times) * 1000


def ms_until(holds: Callable[[], bool], start: float, patience: float) -> float | None:
    while not holds():
        if (waited := time.perf_counter() - start) > patience:
            return None
        time.sleep(max(0.002, waited / 20))
    return (time.perf_counter() - start) * 1000


def megabytes(pid: int, field: str = "VmRSS") -> float:
    return int(Path(f"/proc/{pid}/status").read_text().partition(f"{field}:")[2].split()[0]) / 1024


def shared_megabytes(pids: Iterable[int]) -> float:
    """The proportional set size of these processes and their descendants."""
    family, waiting = set(), list(pids)
    while waiting:
        family.add(pid := waiting.pop())
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            waiting += map(int, children.read_text().split())
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in family)
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups) / 1024


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")
