"""What is created as private is never in the open."""

import pytest

from tests.support.trees import write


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
