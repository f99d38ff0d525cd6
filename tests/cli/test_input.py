"""Slips at the command line change nothing and hide nothing."""

import os

from tests.support.trees import snapshot, write


def test_a_slip_changes_nothing(command):
    item = command("add", "Handle null pointer", "--body", "Worth keeping").stdout.strip()
    before = snapshot(command.root)
    emptying = os.environ | {"VISUAL": "cp /dev/null"}
    for arguments, options, cause in [
        (["edit", "null"], {"env": emptying}, item),
        (["edit", item], {"env": emptying}, "left empty"),
        (["add", "Next", "--blocked-by", "null"], {}, "pkd: blocked_by: 'null' is not an id"),
        (["set", item, "--body", "-"], {"input": " \n"}, "is empty"),
        (["add", "Next", "-d", "-", "--body", "-"], {"input": "Text"}, "Only one option"),
        (["add", "Next", "-d", "One", "-d", "Two"], {}, "only once"),
        (["claim", ""], {}, "is empty"),
    ]:
        done = command(*arguments, check=False, **options)
        assert (bool(done.returncode), cause in done.stderr) == (True, True), done.stderr
    assert snapshot(command.root) == before


def test_repeated_filters_all_count_and_a_broken_file_is_mentioned(command):
    write(command.root / "context/workitems/BACK-broken.md", "---\napiVersion: [")
    first = command("add", "First", "-l", "web, api", "--body", "Text").stdout.strip()
    second = command("add", "Second", "-l", "api", "-p", "high").stdout.strip()
    command("claim")

    def listed(*filters):
        return [row["id"] for row in command.json("list", *filters)["result"]]

    assert listed("-s", "backlog", "-s", "in_progress") == [second, first]
    assert listed("-l", "web", "-l", "api") == [first]
    assert command.json("show", first)["spec"]["priority"] == "medium"
    for filters in (["--since", "1d", "--since", "2d"], ["-o", ""]):
        assert command("list", *filters, check=False).returncode == 2
    for arguments in (["list"], ["ready"], ["search", "first"]):
        assert "1 file cannot be read. `pkd doctor` names them." in command(*arguments).stderr
