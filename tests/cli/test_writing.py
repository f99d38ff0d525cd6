"""Commands that write. They share one project, in which each test makes its own entities."""

import os
import shlex
from pathlib import Path

import pytest

from tests.cli.screen import on_terminal, without_colour
from tests.support.command import PKD, Command


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("writing")
    (root / "pkd.toml").touch()
    command = Command(root)
    yield command
    command.stop_daemons()


@pytest.fixture
def item(project):
    return project("add", "First", "draft").stdout.strip()


@pytest.fixture
def editor(tmp_path):
    """The environment for an editor that is this shell script. `replace OLD NEW` changes the file."""

    def with_script(script):
        path = tmp_path / "editor"
        path.write_text(f'#!/bin/sh\nf=$1\nreplace() {{ sed "s/$1/$2/" "$f" > "$0.new"; cp "$0.new" "$f"; }}\n{script}')
        path.chmod(0o755)
        return {"VISUAL": str(path), "TMPDIR": str(tmp_path)}

    return with_script


def spec_of(project, entity_id):
    return project.json("show", entity_id)["spec"]


def kept_text(done):
    return Path(shlex.split(done.stderr.splitlines()[-1])[-1]).read_text()


def test_add_takes_fields_labels_links_and_standard_input(project, item):
    flags = ["-p", "high", "-l", "area=web", "-d", "-", "--blocked-by", item, "-a", "nobody"]
    done = project("add", "Second", *flags, input="From a pipe")
    added = project.json("show", done.stdout.strip())
    assert added["labels"] == {"area": "web"}
    assert added["spec"].items() >= {"priority": "high", "description": "From a pipe", "blocked_by": [item]}.items()
    assert done.stderr.startswith("warning: assignee")


def test_a_mistyped_link_adds_nothing(project):
    done = project("add", "Orphan", "--blocks", "NoSuchThing", check=False)
    assert done.stderr.startswith("pkd: There is no entity 'NoSuchThing'.")
    assert "Orphan" not in project("list").stdout


def test_add_puts_the_title_and_body_where_the_kind_keeps_them(project):
    risk = project.json("add", "Late", "-k", "risk", "-f", "likelihood=possible", "-f", "impact=major")
    note = project.json("add", "Idea", "-k", "note", "--body", "Try it")
    assert spec_of(project, risk["id"])["statement"] == "Late"
    assert spec_of(project, note["id"])["body"] == "Try it"


def test_work_is_claimed_and_moved_in_the_name_of_its_actor(project, item):
    project("--actor", "kim", "claim", item)
    assert "from in-progress to review" in project("move", item, "review", "-m", "Ready").stdout
    assert spec_of(project, item)["assignee"] == "ACTOR-kim"
    [event] = project("log", item, "--by", "kim").stdout.splitlines()
    assert "backlog -> in-progress" in event


def test_an_illegal_move_names_the_legal_ones(project, item):
    assert "in-progress, cancelled" in project("move", item, "done", check=False).stderr


def test_set_takes_text_and_json_and_removes_fields(project, item):
    project("set", item, "title=a=b", "step_order=3", 'estimate:={"days": 2}', "--unset", "priority")
    spec = spec_of(project, item)
    assert (spec["title"], spec["step_order"], spec["estimate"]) == ("a=b", 3, {"days": 2})
    assert "priority" not in spec
    assert "name=text" in project("set", item, "priority", check=False).stderr


def test_a_link_is_made_and_removed_from_either_side(project, item):
    other = project("add", "Other").stdout.strip()
    assert project("link", item, "blocks", other).stdout.startswith("✓ Linked")
    assert project.json("unlink", other, "blocked_by", item)["removed"]
    assert not spec_of(project, item).get("blocks")


def test_a_decision_replaces_another_in_one_command(project, item):
    old = project("decide", "Use files").stdout.strip()
    flags = ["--supersedes", old, "--for", item, "--why", "Speed", "--rejected", "Files: too slow"]
    new = spec_of(project, project("decide", "Use SQLite", *flags).stdout.strip())
    assert (new["state"], new["related_workitems"]) == ("accepted", [item])
    assert new["alternatives"] == [{"option": "Files", "rejected_because": "too slow"}]
    assert spec_of(project, old)["state"] == "superseded"


def test_an_edit_is_saved_as_a_write_and_leaves_no_copy(project, item, editor, tmp_path):
    done = project("edit", item, env=os.environ | editor("replace 'First draft' Polished"))
    edited = project.json("show", item)
    assert done.stdout.endswith(": title\n")
    assert (edited["title"], edited.get("drift")) == ("Polished", None)
    assert not list(tmp_path.glob("pkd-edit-*"))


@pytest.mark.parametrize(
    ("then", "complaint"),
    [
        ("replace backlog done", "no step from 'backlog' to 'done'"),
        ("replace medium '['", "Invalid YAML"),
        ("exit 1", "Nothing was saved"),
        (f'{PKD} set "$(basename "$f" .md)" priority=low', "changed while you were editing"),
    ],
    ids=["refused", "broken", "editor fails", "overtaken"],
)
def test_an_edit_that_is_not_saved_is_kept(project, item, editor, then, complaint):
    done = project("edit", item, env=os.environ | editor(f"replace 'First draft' Precious\n{then}"), check=False)
    assert done.returncode == 1
    assert complaint in done.stderr
    assert "title: Precious" in kept_text(done)
    assert spec_of(project, item)["title"] == "First draft"


def test_a_refused_edit_can_be_corrected_on_the_spot(project, item, editor):
    script = "if grep -q urgent \"$f\"; then replace urgent high; else replace medium urgent; replace 'First' Last; fi"
    screen = without_colour(on_terminal(project, "edit", item, typed="y\n", **editor(script)))
    assert "'urgent' is not one of" in screen
    assert spec_of(project, item).items() >= {"priority": "high", "title": "Last draft"}.items()


def test_claim_prints_the_criteria_and_why_gives_a_note_no_state(command):
    command("add", "Round tax", "-c", "Each line is rounded")
    assert "1. [ ] Each line is rounded" in command("claim").stdout
    command("remember", "Cents, not floats", "--path", "billing/")
    said = command("why", "billing/tax.py").stdout
    assert "Cents, not floats" in said and "captured" not in said
