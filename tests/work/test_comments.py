"""Comments and handovers: on any entity, in any branch, found by search, and gone once withdrawn."""

import pytest

from pkd.entities.comments import withdraw_comment
from pkd.model.errors import InvalidArgument
from tests.support.invariants import index_equals_a_rebuild
from tests.support.trees import snapshot, write, write_entity


async def comment(pkd, entity, text, **more):
    return (await pkd("add_comment", id=entity, text=text, **more))["comment"]


async def texts_on(pkd, entity):
    return [each["text"] for each in (await pkd("get_entity", id=entity))["comments"]]


async def withdraw(pkd, log_id):
    return (await pkd.core.write(lambda tx: {"entry": withdraw_comment(tx, log_id)}, "tester"))["entry"]


def test_comments_of_two_branches_merge_and_read_as_text(git, command):
    item = command.json("add", "Fix the login")["id"]
    git.commit()
    git("switch", "-c", "other")
    command("comment", item, "-", "--actor", "sam", input="First line: yes\r\n\r\n- a 'list'\r\n")
    git.commit()
    assert "+      First line: yes\n+\n+      - a 'list'\n" in git("show")
    assert len(git("show", "--name-only", "--format=").split()) == 1
    git("switch", "main")
    command("comment", item, "Next is the cookie", "--handover", "--actor", "kim")
    git.commit()
    git("merge", "other")
    command("reindex")
    first, second = command.json("show", item)["comments"]
    assert (first["actor"], first["text"]) == ("sam", "First line: yes\n\n- a 'list'")
    assert (second["actor"], second["handover"]) == ("kim", True)
    assert command.call("list_drift")["result"] == []
    assert "kim handed over just now\n  Next is the cookie" in command("show", item).stdout


@pytest.mark.parametrize(
    "text",
    ["    indented\ncode", "---\nkind: x\n---", "<<<<<<< a\n=======\n>>>>>>> b", "null", "12", "a\x00\x1b\u2028b"],
)
async def test_any_text_comes_back_as_it_was_given(pkd, text):
    item = await pkd.add()
    await comment(pkd, item, text)
    assert await texts_on(pkd, item) == [text]
    await pkd("reindex")
    assert await texts_on(pkd, item) == [text]
    assert await pkd.drift() == {}


async def test_a_blank_comment_is_refused(pkd):
    assert (await pkd.refused("add_comment", id=await pkd.add(), text=" \n")).details["field"] == "text"


async def test_a_get_is_bounded_and_says_how_to_get_the_rest(pkd):
    item = await pkd.add()
    for number in range(25):
        await comment(pkd, item, f"Number {number}")
    entity = await pkd("get_entity", id=item)
    assert await texts_on(pkd, item) == [f"Number {number}" for number in range(15, 25)]
    assert entity["comment_count"] == 25
    assert entity["more_comments"].startswith("15 comments")
    assert [each["text"] for each in await pkd.rows("list_comments", id=item)] == [
        f"Number {number}" for number in reversed(range(25))
    ]
    await comment(pkd, item, "long " * 5000)
    entity = await pkd("get_entity", id=item)
    assert [(len(each["text"]), each["shortened"]) for each in entity["comments"]] == [(5001, True)]
    assert entity["more_comments"].startswith("26 comments")


async def test_a_get_gives_progress_by_criteria_or_by_children(pkd):
    epic = await pkd.add("Epic")
    child = await pkd.add("Child", parent=epic, description="- [x] one\n- [ ] two")
    progress = [(await pkd("get_entity", id=each))["progress"] for each in (epic, child, await pkd.add())]
    assert progress == [{"done": 0, "total": 1}, {"done": 1, "total": 2}, None]


async def test_a_cold_entity_takes_comments_and_stays_cold_and_packed_comments_still_count(pkd, time, tmp_path):
    item = await pkd.add()
    await comment(pkd, item, "Early")
    await pkd.finish(item)
    time.advance(days=200)
    await pkd("create_archive", kind="WorkItem", dry_run=False)
    await pkd("create_archive", kind="LogEntry", dry_run=False)
    assert not list((pkd.root / "context/logs").rglob("*comment*"))
    await comment(pkd, item, "Late")
    assert (await pkd("get_entity", id=item))["tier"] == "cold"
    assert await texts_on(pkd, item) == ["Early", "Late"]
    assert await index_equals_a_rebuild(pkd, tmp_path)


async def test_a_comment_on_a_private_entity_stays_out_of_git(git, pkd):
    write(pkd.root / ".gitignore", "private/\n.pkd/\n")
    secret, public = "BACK-20260105_1000-HiddenOwl-secret", await pkd.add()
    write_entity(pkd.root, secret, folder="workitems/private")
    await pkd.settle()
    await withdraw(pkd, await comment(pkd, secret, "Unmentionable"))
    reply = await pkd("add_comment", id=public, text=f"Unmentionable, see {secret}")
    assert "stays out of git" in reply["warnings"][0]
    git.commit()
    assert git("grep", "-e", "Unmentionable", "-e", "HiddenOwl", "HEAD", check=False) == ""


async def test_a_schema_that_lists_its_own_event_types_takes_comments(pkd):
    schema = """\
apiVersion: processkit.projectious.work/v2
kind: Schema
metadata: {id: SCHEMA-logentry, target_kind: LogEntry, version: 1.0.0}
spec:
  id_prefix: LOG
  default_directory: context/logs
  known_event_types: [deployed]
  spec_schema: {type: object, properties: {event_type: {type: string, enum: [deployed]}}}
"""
    write(pkd.root / "context/schemas/logentry.yaml", schema)
    await pkd("reload_schemas")
    await pkd("log_event", event_type="deployed", summary="The project's own type")
    item = await pkd.add()
    assert (await pkd("add_comment", id=item, text="Taken"))["warnings"] == []


async def test_a_search_finds_the_entity_of_a_comment_and_filters_that_entity(pkd):
    item, other = await pkd.add("Login"), await pkd.add("Quokka handling")
    for text in ("It fails when the quokka is late.", "The quokka again."):
        await comment(pkd, item, text)
    rows = await pkd.rows("search_entities", text="quokka", kind="WorkItem", limit=1)
    assert [row["id"] for row in rows] == [other, item]
    [row] = await pkd.rows("search_entities", text="quokka late")
    assert (row["id"], row["snippet"]) == (item, "It fails when the quokka is late.")
    await pkd("claim_workitem", id=item)
    assert await pkd.ids("search_entities", text="late", state="in-progress") == [item]
    assert await pkd.ids("search_entities", text="late", state="backlog") == []


async def test_logged_notes_count_with_their_details_under_any_name_of_their_subject(pkd):
    item = "BACK-20260105_1000-BoldCrow-login"
    write_entity(pkd.root, item)
    note = {"event_type": "workitem.note", "actor": "sam", "timestamp": "2026-01-06T10:00:00Z", "summary": "Half done"}
    details = {"next_steps": ["Feed the wombat", {"then": "ship"}]}
    subject = item.removesuffix("-login")
    write_entity(pkd.root, "LOG-1", folder="logs", kind="LogEntry", subject=subject, details=details, **note)
    await pkd.settle()
    assert await texts_on(pkd, item) == ["Half done\n\nnext steps:\n- Feed the wombat\n- then: ship"]
    assert await pkd.ids("search_entities", text="wombat") == [item]
    assert await pkd.ids("search_entities", text="wombat", kind="LogEntry") == ["LOG-1"]
    loose = await pkd("log_event", event_type="session.handover", summary="Mind the numbat")
    assert await pkd.ids("search_entities", text="numbat") == [loose["id"]]


@pytest.mark.parametrize("logged", [False, True], ids=["added", "logged"])
async def test_a_withdrawn_comment_is_shown_nowhere(pkd, tmp_path, logged):
    item = await pkd.add()
    await pkd("claim_workitem")
    await pkd("transition_workitem", id=item, to_state="blocked")
    if logged:
        log_id = (await pkd("log_event", event_type="session.handover", subject=item, summary="Regrettable"))["id"]
    else:
        log_id = await comment(pkd, item, "Regrettable", handover=True)

    async def shown_by():
        reads = [(tool, {"id": item}) for tool in ("get_entity", "list_comments", "get_briefing", "resume_work")]
        reads += [("get_briefing", {}), ("get_report", {}), ("resume_work", {"actor": "new"})]
        reads += [("search_entities", {"text": "regrettable", "kind": kind}) for kind in (None, "LogEntry")]
        return ["Regrettable" in str(await pkd(tool, **arguments)) for tool, arguments in reads]

    assert all(await shown_by())
    assert await withdraw(pkd, log_id)
    assert not any(await shown_by())
    before = snapshot(pkd.root)
    assert await withdraw(pkd, log_id) is None
    assert snapshot(pkd.root) == before
    assert await index_equals_a_rebuild(pkd, tmp_path)


async def test_only_a_comment_can_be_withdrawn(pkd):
    with pytest.raises(InvalidArgument, match="not a comment"):
        await withdraw(pkd, (await pkd("create_workitem", title="Work"))["event_id"])
