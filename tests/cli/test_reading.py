"""Reading commands, in a pipe and on a terminal. They share one project, which none of them changes."""

import json
import os
import subprocess

import pytest
from rich.cells import cell_len

from tests.cli.screen import on_terminal, without_colour
from tests.support.command import PKD, Command
from tests.support.trees import write_entity

EPIC = "BACK-20260105_1000-WideField-launch"
LOGIN = "BACK-20260105_1001-BoldCrow-login"
HOSTILE = "BACK-20260105_1002-CalmLake-hostile"
FINISHED = "BACK-20260105_1003-OldOak-finished"
TWINS = ["BACK-20260105_1004-SameName-first-twin", "BACK-20260105_1005-SameName-second-twin"]
NOTE = "NOTE-20260105_1006-SoftWind-idea"
HOSTILE_TITLE = '\x1b]0;owned\x07[blink]x[/] "] --> <script>\nforged\trow'
LONG_TITLE = "Repair the login page 日本語 " + "and then some " * 10


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("reading")
    (root / "pkd.toml").touch()
    write_entity(root, EPIC, title="Launch", type="epic", priority="low")
    write_entity(root, LOGIN, title=LONG_TITLE, parent=EPIC, priority="high", assignee="ACTOR-sam", body="# Steps")
    write_entity(root, HOSTILE, title=HOSTILE_TITLE, description=HOSTILE_TITLE, parent=EPIC, blocked_by=[LOGIN])
    write_entity(root, FINISHED, state="done")
    for twin in TWINS:
        write_entity(root, twin, title="A twin")
    write_entity(root, NOTE, folder="notes", kind="Note", title="An idea")
    command = Command(root)
    command("start")
    yield command
    command.stop_daemons()


def ids_in(done):
    return [line.split("\t")[0] for line in done.stdout.splitlines()]


def test_a_pipe_gets_one_tab_separated_line_for_each_open_item(project):
    rows = [line.split("\t") for line in project("list").stdout.splitlines()]
    assert {row[0] for row in rows} == {EPIC, LOGIN, HOSTILE, *TWINS}
    assert {len(row) for row in rows} == {5}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["list", "-s", "done"], [FINISHED]),
        (["list", "notes"], [NOTE]),
        (["list", "--owner", "sam"], [LOGIN]),
        (["list", "--in", "WideField"], [HOSTILE, LOGIN]),
        (["search", "login", "page"], [LOGIN]),
        (["ready", "--in", "WideField"], [LOGIN]),
    ],
)
def test_filters_choose_the_rows(project, arguments, expected):
    assert ids_in(project(*arguments)) == expected


def test_a_list_that_is_cut_short_says_so(project):
    done = project("list", "--all", "-n", 2)
    assert len(ids_in(done)) == 2
    assert "-n 0" in done.stderr


def test_json_is_the_tools_own_result_wherever_the_options_stand(project, tmp_path):
    elsewhere = Command(tmp_path)
    expected = project.call("get_entity", id=LOGIN)
    assert json.loads(elsewhere("--root", project.root, "--json", "show", "BoldCrow").stdout) == expected
    assert elsewhere.json("show", "BoldCrow", "--root", project.root) == expected
    assert "tiers" in json.loads(elsewhere("--json", "archive", "--root", project.root).stdout)


def test_listing_as_json_imports_nothing_heavy(project):
    done = project("list", "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    heavy = {
        "rich",
        "mcp",
        "yaml",
        "anyio",
        "sqlite3",
        "subprocess",
        "pkd.tools",
        "pkd.model.ids",
        "pkd.cli.output.rows",
    }
    assert "pkd.client.client" in imported
    assert not imported & heavy


@pytest.mark.parametrize("columns", [60, 120])
def test_a_table_fits_the_terminal(project, columns):
    lines = without_colour(on_terminal(project, "list", columns=columns)).splitlines()
    assert len(lines) == 6
    assert max(map(cell_len, lines)) <= columns
    assert any(line.startswith("BoldCrow ") and "Repair the login" in line for line in lines)


def test_a_shared_token_is_lengthened_until_it_resolves(project):
    lines = without_colour(on_terminal(project, "list")).splitlines()
    shown = [line.split()[0] for line in lines if "A twin" in line]
    assert shown == ["SameName-second", "SameName-first"]
    assert [project.json("show", name)["id"] for name in shown] == TWINS[::-1]


def test_colour_is_for_terminals_that_want_it(project):
    for arguments in (["list"], ["show", LOGIN]):
        assert "\x1b[" in on_terminal(project, *arguments)
        assert "\x1b" not in on_terminal(project, *arguments, NO_COLOR="1")
        assert "\x1b" not in project(*arguments).stdout


@pytest.mark.parametrize(
    "arguments", [["list"], ["show", HOSTILE], ["search", "forged"], ["graph"], ["brief", HOSTILE]], ids=str
)
def test_an_entitys_text_cannot_steer_the_terminal(project, arguments):
    screen = on_terminal(project, *arguments, columns=160, NO_COLOR="1")
    assert "\x1b" not in screen
    assert r"\x1b]0;owned\x07[blink]x[/]" in screen


def test_show_gives_fields_body_and_links_from_both_sides(project):
    words = " ".join(project("show", "BoldCrow").stdout.split())
    assert "priority high" in words
    assert "# Steps" in words
    assert f"blocks {HOSTILE}" in words
    assert LOGIN in project("show", "WideField").stdout.partition("Children  0/2 done")[2]


def test_raw_gives_the_file_byte_for_byte(project):
    assert project("show", LOGIN, "--raw").stdout == (project.root / f"context/workitems/{LOGIN}.md").read_text()


def test_the_graph_of_open_work_hangs_children_from_their_parents(project):
    lines = without_colour(on_terminal(project, "graph")).splitlines()
    below_the_epic = lines[[line.split()[0] for line in lines].index("WideField") + 1 :]
    assert [line.split("  ")[0] for line in below_the_epic] == ["├─ (after BoldCrow) CalmLake", "└─ BoldCrow"]


def test_mermaid_holds_every_edge_and_no_syntax_from_a_title(project):
    header, *lines = project("graph", "WideField", "--mermaid").stdout.splitlines()
    labels = [line.partition('["')[2].removesuffix('"]').replace("<br>", "") for line in lines if '["' in line]
    assert header == "flowchart LR"
    assert sorted(line.split('"')[1] for line in lines if "-->|" in line) == ["blocks", "parent", "parent"]
    assert len(labels) == 3
    assert not set("".join(labels)) & set('"[]<>\x1b')


def test_an_error_goes_to_stderr_with_a_remedy_for_people(project):
    done = project("show", "BoldCraw", check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert LOGIN in done.stderr
    assert "`pkd search`" in done.stderr
    assert json.loads(project("show", "BoldCraw", "--json", check=False).stderr)["code"] == "not_found"


def test_a_closed_pipe_ends_quietly(project):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([PKD, "list"], cwd=project.root, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.stderr == b""


def test_a_locale_that_lacks_a_character_gets_its_escape(project):
    assert r"\u65e5" in project("list", env=os.environ | {"PYTHONIOENCODING": "latin-1"}).stdout


def test_schemas_lists_the_kinds(project):
    assert {"WorkItem", "Risk"} <= set(ids_in(project("schemas")))


def test_status_says_what_the_project_holds(project):
    assert "7 entities" in project("status").stdout


def test_tab_offers_the_legal_next_states(project):
    words = {"_PKD_COMPLETE": "bash_complete", "COMP_WORDS": "pkd move BoldCrow ", "COMP_CWORD": "3"}
    assert project(env=os.environ | words).stdout.split() == ["plain,cancelled", "plain,in-progress"]
