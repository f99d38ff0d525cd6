"""Help and completion, which need no daemon."""

import os
import subprocess
from pathlib import Path

import pytest

from pkd.cli.main import COMMANDS, SECTIONS
from tests.support.command import PKD
from tests.support.trees import write_entity


def completed(root, *words):
    """What bash offers, with the script that `pkd completion` prints."""
    script = """eval "$(pkd completion bash)"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _pkd_completion pkd"""
    path = {"PATH": f"{Path(PKD).parent}:{os.environ['PATH']}"}
    shell = ["bash", "-c", script + '; echo "${COMPREPLY[@]}"', "bash", "pkd", *words]
    done = subprocess.run(shell, cwd=root, env=os.environ | path, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.split()


def test_help_lists_every_command_under_its_section(command):
    text = command("--help").stdout
    assert [title for title in SECTIONS if f"\n{title}:\n" not in text] == []
    assert [name for name in COMMANDS if f"\n  {name} " not in text] == []
    assert "Examples:" in command("drift", "accept", "-h").stdout


def test_a_mistyped_command_gets_the_nearest_one(command):
    assert "Did you mean 'list'?" in command("lsit", check=False).stderr


def test_tab_completes_commands_and_ids_without_starting_a_daemon(command, root):
    twins = ["BACK-20260105_1001-SameName-one", "BACK-20260105_1002-SameName-two"]
    for entity_id in ("BACK-20260105_1000-BoldCrow-login", *twins):
        write_entity(root, entity_id)
    assert completed(root, "dr") == ["drift"]
    assert completed(root, "show", "") == [*twins, "BoldCrow"]
    assert completed("/", "--root", str(root), "add", "x", "--parent", "bo") == ["BoldCrow"]
    assert not command.json("status")["running"]


def test_tab_outside_a_project_offers_nothing(tmp_path):
    assert completed(tmp_path, "show", "") == []


@pytest.mark.parametrize("shell", ["zsh", "fish"])
def test_each_shell_gets_its_own_script(command, shell):
    assert f"_PKD_COMPLETE={shell}_complete" in command("completion", shell).stdout
