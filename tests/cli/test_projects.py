"""Making a project, and giving it kinds of its own."""

import re
import tomllib

from tests.cli.screen import on_terminal
from tests.support.trees import snapshot, write, write_entity

IGNORE = "context/.gitignore"


def is_scheduled(root):
    return tomllib.loads((root / "pkd.toml").read_text())["archive"]["apply"]


def test_init_makes_an_empty_folder_a_project_with_the_archiver_on(command, tmp_path):
    said = command("init", "--root", folder := tmp_path / "new").stdout
    assert (folder / "context").is_dir()
    assert is_scheduled(folder)
    assert "The archiver is on. Every day" in said
    assert "done, cancelled: packed after 30 days" in said
    assert not command.at(folder).json("status")["running"]


def test_init_leaves_an_adopted_tree_as_it_is_and_the_archiver_off(command, root):
    write_entity(root, "BACK-old", state="done")
    before = snapshot(root)
    assert "The archiver is off" in command("init").stdout
    assert not is_scheduled(root)
    assert snapshot(root).items() - before.items() == {(IGNORE, (root / IGNORE).read_bytes())}
    assert snapshot(root).items() >= before.items()


def test_init_asks_about_an_adopted_tree_where_someone_can_answer(command, root):
    write_entity(root, "BACK-old", state="done", created="2020-01-05T10:00:00+00:00")
    said = on_terminal(command, "init", typed="y\nn\n")
    assert "1 is due now" in said and "Download it from" in said and "pkd setup search" in said
    assert is_scheduled(root)


def test_init_keeps_existing_settings_and_changes_only_what_a_flag_asks(command, root):
    settings = write(root / "pkd.toml", mine := "# Mine\n[ids]\nslug = false  # short\n")
    assert command.json("init")["created"] == []
    assert settings.read_text() == mine
    command("init", "--archive")
    assert settings.read_text().startswith(mine)
    assert is_scheduled(root)


def test_init_does_not_write_through_a_link(command, root, tmp_path):
    (root / "pkd.toml").symlink_to(tmp_path / "outside")
    assert "symbolic link" in command("init", "--archive", check=False).stderr
    assert not (tmp_path / "outside").exists()


def test_a_refusal_of_the_systems_is_an_error_without_a_traceback(command, root):
    done = command("init", "--root", root / "AGENTS.md/below", check=False)
    assert done.returncode == 1
    assert done.stderr.splitlines()[0] == f"pkd: The system refused: Not a directory ({root}/AGENTS.md/below/context)."


def test_a_new_kind_is_scaffolded_checked_and_generated_without_a_daemon(command, root):
    source = root / command.json("schemas", "new", "Incident")["path"]
    assert "exists already" in command("schemas", "new", "Incident", check=False).stderr
    stale = command("schemas", "generate", "--check", check=False)
    assert stale.returncode == 1
    assert stale.stderr.startswith("context/schemas/_generated/incident.yaml:1: Stale")

    assert "Generated Incident" in command("schemas", "generate").stdout
    assert "up to date" in command("schemas", "generate", "--check").stdout
    assert "context/incidents" in command("schemas", "show", "incident").stdout

    source.write_text(source.read_text() + "nonsense: 1\n")
    broken = command("schemas", "generate", "--check", check=False)
    assert broken.returncode == 1
    assert re.match(r"context/schemas/src/incident.yaml.j2:\d+: Unknown key", broken.stderr)
    assert not command.json("status")["running"]
