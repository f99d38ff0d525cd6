from contextlib import AsyncExitStack

import pytest

from tests.support.running import running
from tests.support.trees import Git


@pytest.fixture
async def served(time):
    """Opens another folder, on the same clock, until the test ends."""
    async with AsyncExitStack() as stack:
        yield lambda folder, **options: stack.enter_async_context(running(folder, time, **options))


@pytest.fixture
def worktree(git, served, tmp_path):
    """Adds a worktree on a new branch, and gives its pkd and its git."""

    async def add(name):
        git("worktree", "add", "-b", name, tmp_path / name)
        return await served(tmp_path / name), Git(tmp_path / name)

    return add


@pytest.fixture
def time(time):
    """Git dates its commits by the real clock, and a branch's age counts."""
    time.start_now()
    return time
