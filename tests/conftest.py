"""Real parts for every test: a folder, git, the daemon's actors, and the installed command."""

import os
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support.command import Command
from tests.support.running import Running, Time, running
from tests.support.trees import Git

SHARED = Path(__file__).parents[2] / "shared"

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test sees the settings of whoever runs it."""
    home = tmp_path_factory.mktemp("home")
    (home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
    for name in [
        name for name in os.environ if name.startswith(("PKD_", "GIT_", "XDG_", "CLAUDE_", "CODEX_", "GEMINI_"))
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    return home


@pytest.fixture
def root(tmp_path):
    """An empty project."""
    folder = tmp_path / "project"
    (folder / "context").mkdir(parents=True)
    (folder / "AGENTS.md").touch()
    return folder


@pytest.fixture
def git(root):
    """The project as a repository with one commit. Ask for it before `pkd`."""
    repository = Git(root)
    repository("init")
    repository.commit()
    return repository


@pytest.fixture
def time():
    return Time()


@pytest.fixture
async def pkd(root, time) -> Running:
    """The daemon's actors in this process: `await pkd("tool", argument=...)`."""
    async with running(root, time) as project:
        yield project


@pytest.fixture
def command(root):
    """The installed `pkd` command, run in the project. Daemons that it starts are stopped afterwards."""
    runner = Command(root)
    yield runner
    runner.stop_daemons()


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data is not here")
    return SHARED


@pytest.fixture
def real_tree(shared, tmp_path):
    """Unpacks `processkit` or `aibox` as a committed repository."""

    def unpack(name):
        with tarfile.open(shared / "corpora" / f"{name}.tar.gz") as archive:
            wanted = [member for member in archive if "/context/templates/" not in member.name]
            archive.extractall(tmp_path, wanted, filter="data")
        repository = Git(tmp_path / name)
        repository("init")
        repository.commit()
        return tmp_path / name

    return unpack
