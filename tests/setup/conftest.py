import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from pkd.cli.commands.setup import setup as setup_command
from tests.support.command import PKD


@pytest.fixture(autouse=True)
def pkd_on_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(PKD).parent}:{os.environ['PATH']}")


@pytest.fixture
def take_pkd_off_path(monkeypatch):
    def take():
        folders = [folder for folder in os.get_exec_path() if not Path(folder, "pkd").exists()]
        monkeypatch.setenv("PATH", ":".join(folders))

    return take


@pytest.fixture
def files(root):
    """Everything in the project, links and empty folders included, to compare before and after."""

    def listing():
        paths = [path for path in root.rglob("*") if not {".git", ".pkd"} & set(path.relative_to(root).parts)]
        return {path: path.readlink() if path.is_symlink() else path.is_dir() or path.read_bytes() for path in paths}

    return listing


@pytest.fixture
def setup(root):
    def run(*arguments, refused=False):
        done = CliRunner().invoke(setup_command, [*arguments, "--root", str(root), "--json"], catch_exceptions=False)
        assert done.exit_code == refused, done.output
        return json.loads(done.output)

    return run
