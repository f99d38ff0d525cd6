"""Reports of a period, and release notes between git refs."""

import re
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pkd.tools.prose import escaped
from tests.support.trees import edit, write, write_entity


def titles(text):
    """Under each heading."""
    parts = re.split(r"^## (.*)$", text, flags=re.MULTILINE)[1:]
    return {
        head: re.findall(r"^- (.*?) \(", lines, re.MULTILINE)
        for head, lines in zip(parts[::2], parts[1::2], strict=True)
    }


async def report(pkd, **arguments):
    return titles((await pkd("get_report", **arguments))["text"])


async def test_a_week_has_what_was_done_started_stalled_blocked_and_decided(pkd, time):
    names = ("Old", "Stalled", "Stuck", "Shipped", "Begun", "Dropped", "Reopened", "Deleted")
    old, stalled, stuck, shipped, begun, dropped, reopened, deleted = [await pkd.add(name) for name in names]
    await pkd.finish(old)
    for item in (stalled, stuck):
        await pkd("claim_workitem", id=item)
    await pkd("transition_workitem", id=stuck, to_state="blocked", note="No *keys*")
    time.advance(days=20)
    for item in (shipped, reopened, deleted):
        await pkd("close_workitem", id=item)
    await pkd("reopen_entity", id=reopened)
    await pkd("delete_entity", id=deleted)
    await pkd("close_workitem", id=dropped, resolution="cancelled")
    await pkd("claim_workitem", id=begun)
    await pkd("update_entity", id=old, set={"priority": "low"})
    for title, state in (("Chosen", "accepted"), ("Floated", "proposed")):
        await pkd("record_decision", title=title, decision="So", state=state)
    time.advance(minutes=1)
    assert await report(pkd) == {
        "Done": ["Shipped"],
        "Cancelled": ["Dropped"],
        "Started": ["Begun"],
        "Stalled": ["Stalled"],
        "Blocked": ["Stuck"],
        "Decided": ["Chosen"],
    }
    assert r"): No \*keys\*" in (await pkd("get_report"))["text"]
    assert await report(pkd, since="30d", until="10d") == {
        "Done": ["Old"],
        "Started": ["Stalled"],
        "Blocked": ["Stuck"],
    }


async def test_a_container_narrows_it_and_a_limit_says_what_it_cuts(pkd):
    epic = await pkd.add("Epic")
    inside = [await pkd.add("Inside", parent=epic) for _ in range(3)]
    for item in (*inside, await pkd.add("Outside")):
        await pkd("close_workitem", id=item)
    for title, items in (("Ours", inside[:1]), ("Theirs", [])):
        await pkd("record_decision", title=title, decision="So", state="accepted", related_workitems=items)
    written = await pkd("get_report", container=epic, limit=2)
    assert titles(written["text"]) == {"Done": ["Inside", "Inside"], "Decided": ["Ours"]}
    assert written["omitted"] == {"Done": 1}
    assert "- and 1 more" in written["text"]


async def test_work_that_was_finished_without_a_log_entry_counts_by_its_stamp(pkd):
    write_entity(pkd.root, "BACK-1", title="By hand", state="done", completed_at="2026-06-14T10:00:00Z")
    await pkd.settle()
    assert await report(pkd) == {"Done": ["By hand"]}


async def test_work_that_a_hand_moved_last_is_under_the_state_of_its_file(git, pkd):
    item = await pkd.add("Given up")
    await pkd("claim_workitem")
    edit(await pkd.file(item), "state: in-progress", "state: cancelled")
    await pkd.settle()
    git.commit()
    assert await report(pkd) == await report(pkd, refs="HEAD~1") == {"Cancelled": ["Given up"]}


async def test_nothing_private_is_in_it(git, pkd):
    write(pkd.root / ".gitignore", "private/\n.pkd/\n")
    item = await pkd.add("Public")
    for name, fields in (("A", {"blocks": [item]}), ("B", {"state": "blocked"})):
        write_entity(pkd.root, f"BACK-secret{name}", folder="workitems/private", title="Secret", **fields)
    await pkd.settle()
    text = (await pkd("get_report"))["text"]
    assert "secret" not in text.lower()
    assert "waits for 1 private" in text


def test_release_notes_hold_what_the_later_ref_adds_whatever_is_checked_out(git, command):
    earlier, later, unreleased = (command.json("add", title)["id"] for title in ("Earlier", "Later", "Unreleased"))
    command("close", earlier)
    git.commit()
    git("tag", "v1.2")
    command("close", later)
    command.call("record_decision", title="Chosen", decision="So", state="accepted")
    git.commit()
    git("tag", "-a", "v1.3", "-m", "Release")
    command("close", unreleased)
    git.commit()
    expected = {"Done": ["Later"], "Decided": ["Chosen"]}
    assert titles(command("report", "v1.2..v1.3").stdout) == expected
    assert titles(command("report", "v1.3..").stdout) == {"Done": ["Unreleased"]}
    assert titles(command("report").stdout)["Done"] == ["Unreleased", "Later", "Earlier"]
    git("checkout", "v1.2")
    assert titles(command("report", "v1.2..v1.3").stdout) == expected


async def test_packed_log_entries_count_and_packing_adds_nothing(git, pkd, time):
    await pkd("close_workitem", id=await pkd.add("Earlier"))
    first = git.commit()
    await pkd("close_workitem", id=await pkd.add("Later"))
    second = git.commit()
    time.advance(days=200)
    for kind in ("WorkItem", "LogEntry"):
        await pkd("create_archive", kind=kind, dry_run=False)
    assert not list((pkd.root / "context").rglob("*workitem-*.md"))
    git.commit()
    assert await report(pkd, refs=f"{first}..HEAD") == {"Done": ["Later"]}
    assert await report(pkd, refs=f"{second}..HEAD") == {}
    for pack in pkd.root.rglob("*.tar.gz"):
        pack.unlink()
    git.commit()
    assert (await pkd.refused("get_report", refs=first)).code == "damaged_pack"


async def test_a_ref_is_only_ever_a_name(git, pkd):
    for refs in (
        "--output=made..HEAD",
        "HEAD..-h",
        "nowhere",
        "a\0b",
        "HEAD...HEAD",
        "^HEAD",
        "HEAD:AGENTS.md",
        "a..b..c",
    ):
        assert (await pkd.refused("get_report", refs=refs)).code == "invalid_argument"
    assert git("status", "--porcelain", "--", ":!.pkd") == ""


async def test_refs_need_a_repository(pkd):
    assert "git" in (await pkd.refused("get_report", refs="v1..v2")).message


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"\\`*_[]()<>!&#|~-+=.1a ", "&amp;", "<b>", "1. ", "\n"]), min_size=1).map("".join))
@pytest.mark.parametrize(("opening", "tag"), [("- ", "li"), ("# ", "h1")])
def test_a_users_text_stays_text(opening, tag, text):
    shown = " ".join(text.split())
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(opening + escaped(text))
    assert f"<{tag}>{escape(shown)}</{tag}>" in html
