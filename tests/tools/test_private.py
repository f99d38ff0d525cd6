"""What is created as private is never in the open."""

import pytest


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
