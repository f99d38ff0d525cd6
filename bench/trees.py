"""Synthetic projects: work items of 120 words each, drawn from a Zipf vocabulary."""

import os
import random
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate
from pathlib import Path

from bench.clients import PKD
from pkd.model.digests import digest_of
from pkd.model.document import Document
from pkd.model.forms import API_VERSION

COMMON = ["service", "request", "cache", "schema", "deploy", "latency", "parser", "socket", "billing", "session"]

_START = datetime(2025, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class Item:
    number: int
    title: str
    words: str

    @property
    def marker(self) -> str:
        """A word that only this item holds."""
        return f"marker{self.number:06d}x"

    @property
    def body(self) -> str:
        return f"{self.words} {self.marker}"

    @property
    def state(self) -> str:
        return ("backlog", "in-progress", "done")[self.number % 3]

    @property
    def created(self) -> datetime:
        return _START + timedelta(minutes=5 * self.number)

    @property
    def id(self) -> str:
        return f"BACK-{self.created:%Y%m%d_%H%M}-Item{self.number:06d}-synthetic"


def generate(count: int, seed: int) -> list[Item]:
    draw = random.Random(seed)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = COMMON + ["".join(draw.choices(syllables, k=4)) for _ in range(4990)]
    weights = list(accumulate(1 / rank for rank in range(5, len(words) + 5)))
    texts = (draw.choices(words, cum_weights=weights, k=120) for _ in range(count))
    return [Item(n, f"Item {n} {' '.join(text[:4])}", " ".join(text[4:])) for n, text in enumerate(texts, 1)]


def write_item(root: Path, item: Item, *, logged: bool = False, **fields: object) -> Path:
    """`logged` adds the sealed log entry that a tool's write would have left."""
    when, month = item.created.isoformat(), f"{item.created:%Y/%m}"
    spec = {"title": item.title, "state": item.state, "type": "task", "priority": "medium"} | fields
    data = _envelope("WorkItem", item.id, when, spec)
    if logged:
        log_id = f"LOG-{item.created:%Y%m%d_%H%M}-Entry{item.number:06d}-workitem-created"
        details = {"seals": [{"id": item.id, "digest": digest_of(data, item.body)}]}
        event = {"event_type": "workitem.created", "timestamp": when, "summary": f"Created WorkItem: {item.title}"}
        log = _envelope("LogEntry", log_id, when, event | {"subject": item.id, "actor": "bench", "details": details})
        details["seal"] = digest_of(log, "")
        write(root / f"context/logs/{month}/{log_id}.md", Document.new(log).text)
    folder = "workitems/done" if spec["state"] == "done" else "workitems"
    return write(root / f"context/{folder}/{month}/{item.id}.md", Document.new(data, item.body).text)


def write_history(root: Path, entities: int, seed: int) -> list[Item]:
    """A committed project that the tools could have made: half items with two links each, half log entries."""
    items, draw = generate(entities // 2, seed), random.Random(seed)
    for position, item in enumerate(items):
        links = (
            {"parent": items[position // 20].id, "blocked_by": [draw.choice(items[20:position]).id]}
            if position > 20
            else {}
        )
        write_item(root, item, logged=True, **links)
    commit(root)
    return items


def commit(root: Path) -> None:
    for words in (["init", "--initial-branch=main"], ["add", "--all"], ["commit", "--message=Start"]):
        git(root, *words).check_returncode()
    os.sync()


def git(root: Path, *words: str | Path) -> subprocess.CompletedProcess[bytes]:
    settings = ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", "-c", "gc.auto=0"]
    return subprocess.run(["git", *settings, *words], cwd=root, capture_output=True)


def write(path: Path, text: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@contextmanager
def project(skeleton: Path | str | None = None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        root = Path(folder, "project")
        if skeleton:
            shutil.copytree(skeleton, root, ignore=shutil.ignore_patterns(".pkd"))
        (root / "context").mkdir(parents=True, exist_ok=True)
        (root / "AGENTS.md").touch()
        try:
            yield root
        finally:
            subprocess.run([PKD, "stop"], cwd=root, capture_output=True)


def _envelope(kind: str, entity_id: str, created: str, spec: dict) -> dict:
    return {"apiVersion": API_VERSION, "kind": kind, "metadata": {"id": entity_id, "created": created}, "spec": spec}
