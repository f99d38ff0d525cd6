"""What is created as private is never in the open."""

import shutil

import pytest

from tests.support.running import running
from tests.support.trees import write, write_entity


def test_no_word_of_a_private_entity_reaches_git_through_its_whole_life(git, command):
    public = command("add", "Public").stdout.strip()
    git.commit()
    secret = command("add", "Sell the company", "--private", "--blocks", public).stdout.strip()
    command("decide", "Sell the company quietly", "--private", "--for", secret)
    command("add", "Company valuation", "-k", "Note", "--body", "Low", "--private")
    command.call("create_note", title="Company buyers", body="Two", private=True)
    command("claim", secret)
    command("comment", secret, "The company lawyer agrees")
    command("close", secret)
    command("undo")
    assert len(command("search", "company", "-k", "Note").stdout.splitlines()) == 2
    assert git("status", "--porcelain", "-uall") == ""
    command("doctor", "--release")


@pytest.mark.anyio
async def test_a_batch_that_makes_and_changes_a_private_item_logs_none_of_it_in_the_open(git, pkd):
    await pkd(
        "apply_batch",
        operations=[
            {"tool": "create_workitem", "arguments": {"title": "Secret", "private": True}},
            {"tool": "add_comment", "arguments": {"id": "$0", "text": "Hush"}},
            {"tool": "claim_workitem", "arguments": {"id": "$0"}},
        ],
    )
    assert git("status", "--porcelain", "-uall") == ""
    assert len(await pkd.ids("query_entities", state="in-progress")) == 1


@pytest.mark.anyio
async def test_a_private_id_that_is_pasted_into_open_text_is_warned_of_and_spells_no_title(git, pkd):
    secret, public = await pkd.add("Acquire quokka corp", private=True), await pkd.add()
    assert "quokka" not in secret
    for reply in (
        await pkd("create_workitem", title="After", description=f"Follows {secret}"),
        await pkd("close_workitem", id=public, resolution="cancelled", note=f"Replaced by {secret}"),
    ):
        assert f"{secret} is private" in reply["warnings"][0]


def test_an_item_that_is_moved_out_of_sight_before_git_had_it_takes_its_logs_along(git, command, root, tmp_path):
    write(root / ".gitignore", "private/\n")
    public = command.json("add", "Open work")["id"]
    git.commit()
    made = command.json("add", "Sell the company")
    command("comment", made["id"], "To the highest bidder")
    command("comment", public, "Stays")
    (root / "context/workitems/private").mkdir()
    (root / made["path"]).rename(root / "context/workitems/private" / f"{made['id']}.md")
    assert command.json("drift")["result"] == []
    git.commit()
    assert git("grep", "-ilE", "sell.the.company|bidder", check=False) + git("ls-files", "*sell*") == ""
    assert [row["text"] for row in command.call("get_entity", id=made["id"])["comments"]] == ["To the highest bidder"]
    assert git("grep", "-l", "Stays")
    for each in (command, command.at(git.clone(tmp_path / "clone").root)):
        each("doctor", "--release")


async def test_logs_that_git_has_staged_stay_and_the_move_is_an_alert(git, pkd, root):
    write(root / ".gitignore", "private/\n")
    item = await pkd.add("Sell the company")
    git("add", "context/logs")
    (root / "context/workitems/private").mkdir()
    (await pkd.file(item)).rename(root / "context/workitems/private" / f"{item}.md")
    assert await pkd.drift() == {item: "deleted"}
    assert not (root / "context/logs/private").exists()


def test_a_private_create_in_a_linked_worktree_is_refused_and_names_the_main_one(git, command, root, tmp_path):
    command("add", "Public")
    git.commit()
    git("worktree", "add", "-q", str(tmp_path / "linked"))
    linked = command.at(tmp_path / "linked")
    refused = linked("add", "Secret", "--private", check=False)
    assert refused.returncode and str(root) in refused.stderr
    assert not (tmp_path / "linked/context/workitems/private").exists()
    assert "private_in_worktree" not in linked("doctor").stdout

    write(tmp_path / "linked/.gitignore", "context/notes/\n")
    assert "linked worktree" in linked("remember", "Meant, but lost all the same", check=False).stderr
    write_entity(tmp_path / "linked", "BACK-by-hand", "notes")
    assert linked.json("doctor", check=False)["codes"]["private_in_worktree"] == 1


async def test_with_no_project_in_the_main_worktree_a_private_create_is_warned_of(git, root, tmp_path):
    git("commit", "--allow-empty", "-m", "Start")
    git("worktree", "add", "-q", str(tmp_path / "linked"))
    shutil.rmtree(root / "context")
    (tmp_path / "linked/context").mkdir(exist_ok=True)
    async with running(tmp_path / "linked") as linked:
        assert "git worktree remove" in (await linked("create_workitem", title="Secret", private=True))["warnings"][0]


@pytest.mark.parametrize("rule", ["notes/", "NOTE-*"])
async def test_a_create_that_git_would_ignore_by_accident_is_refused(git, pkd, root, rule):
    write(root / ".gitignore", f"{rule}\n")
    refusal = await pkd.refused("remember", text="Use tabs")
    assert refusal.code == "would_be_lost" and f"`{rule}` in .gitignore:1" in refusal.message
    assert "`context/notes/`" in refusal.remedy
    assert not list(root.glob("context/**/*.md"))
    await pkd("create_note", title="Asked for", body="So", private=True)
    for meant in ("/notes/", "context/notes/", "*"):
        write(root / ".gitignore", f"{meant}\n")
        await pkd("remember", text=f"Under {meant}")
    assert len(await pkd.ids("query_entities", kind="Note")) == 4


async def test_no_link_puts_a_private_id_into_a_tracked_file(git, pkd):
    secret, public = await pkd.add("Secret", private=True), await pkd.add("Public")
    decided = await pkd("record_decision", title="Use tabs", decision="Tabs", related_workitems=[secret, public])
    assert (await pkd("get_entity", id=secret))["spec"]["related_decisions"] == [decided["id"]]
    assert (await pkd("get_decision", id=decided["id"]))["related_workitems"] == [public]
    for tool, arguments in [
        ("create_workitem", {"title": "Found", "discovered_from": secret}),
        ("link_entities", {"from_id": public, "to_id": secret, "relation": "duplicates"}),
        ("update_entity", {"id": public, "set": {"discovered_from": [secret]}}),
    ]:
        assert f"{secret} is private" in (await pkd.refused(tool, **arguments)).message
    await pkd("link_entities", from_id=public, to_id=secret, relation="related")
    await pkd.add("Found", discovered_from=secret, private=True)
    git.commit()
    assert git("grep", "-l", secret, check=False) == ""


def test_an_import_that_git_would_ignore_by_accident_is_refused(git, command, root):
    write(root / ".gitignore", "decisions/\n")
    write(root / "docs/adr/0001-use-tabs.md", "# 1. Use tabs\n\n## Status\n\nAccepted\n\n## Decision\n\nTabs.\n")
    assert "the rule `decisions/`" in command("import", "adr", "docs/adr", check=False).stderr
    assert not list(root.glob("context/**/*.md"))
