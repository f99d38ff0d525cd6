"""A project after a year of use: 3,000 items made by the tools, their 15,000 log entries, and 4,000 commits."""

import os
import random
import shutil
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import anyio

import pkd.registry  # noqa: F401
from bench import trees
from pkd.daemon.core import Core
from pkd.daemon.notices import Notices
from pkd.model.times import Clock
from pkd.store.project import Project
from pkd.tools.call import Caller

_ITEMS, _STILL_OPEN, _ITEMS_AN_EPIC, _ITEMS_A_DECISION = 3000, 300, 30, 50
_FOLDERS, _FILES = 40, 800
_YEAR = timedelta(days=365)


def write(root: Path, seed: int) -> None:
    draw, start = random.Random(seed), datetime.now(UTC) - _YEAR
    files_by_item = anyio.run(_work, root, trees.generate(_ITEMS, seed), start)
    shutil.rmtree(root / ".pkd")
    trees.git(root, "init", "--initial-branch=main").check_returncode()
    stream = b"".join(_commits(root, files_by_item, start, draw))
    subprocess.run(["git", "fast-import", "--quiet"], cwd=root, input=stream, check=True)
    for words in (["reset", "--hard"], ["add", "--all"], ["commit", "--message=The rest"]):
        trees.git(root, *words).check_returncode()
    os.sync()


async def _work(root: Path, items: list[trees.Item], start: datetime) -> list[list[str]]:
    """Five writes an item. Returns the names of each one's files."""
    now = start
    project, names, epic = Project(root, clock=Clock(lambda: now)), [], None
    async with Core(project, Notices(), listen=False).running() as core:

        async def call(tool: str, **arguments: object) -> str:
            reply = await core.call(tool, arguments, Caller(f"agent-{len(names) % 4}"))
            names[-1] += [reply["id"], reply["event_id"]]
            return reply["id"]

        for position, item in enumerate(items):
            now, is_open = start + _YEAR * position / _ITEMS, position >= _ITEMS - _STILL_OPEN
            names.append([])
            if position % _ITEMS_AN_EPIC == 0:
                epic = await call("create_workitem", title=f"Epic of {item.title}", type="epic")
            if position % _ITEMS_A_DECISION == 0:
                rule = {"title": item.title, "decision": item.words[:200], "state": "accepted"}
                await call("record_decision", **rule, applies_to=[f"src/part{position % _FOLDERS}/"])
            made = await call("create_workitem", title=item.title, description=item.body, parent=epic)
            await call("update_workitem", id=made, priority="high" if position % 3 else "low")
            await call("add_comment", id=made, text=item.words[:300])
            if not is_open:
                await call("claim_workitem", id=made)
                await call("close_workitem", id=made)
    project.close()
    return names


def _commits(root: Path, names_by_item: list[list[str]], start: datetime, draw: random.Random) -> Iterator[bytes]:
    """One for each item, with its files and some code; after every third, one with code alone."""
    paths = {path.stem: str(path.relative_to(root)) for path in root.glob("context/**/*.md")}
    for position, names in enumerate(names_by_item):
        moment = int((start + _YEAR * position / _ITEMS).timestamp())
        own = {paths[name]: (root / paths[name]).read_bytes() for name in names}
        for files in [own, {}] if position % 3 == 0 else [own]:
            code = {source_file(each): b"value = %d\n" % position for each in draw.sample(range(_FILES), 3)}
            yield b"commit refs/heads/main\ncommitter B <b@example.com> %d +0000\ndata 6\nChange\n" % moment
            for path, content in (files | code).items():
                yield b"M 100644 inline %b\ndata %d\n%b\n" % (path.encode(), len(content), content)


def source_file(number: int) -> str:
    return f"src/part{number % _FOLDERS}/file{number}.py"
