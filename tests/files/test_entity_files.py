"""Entity files as people really save and type them."""

import difflib

import pytest

from tests.support.trees import edit, entity_text, write, write_entity

ITEM = "BACK-by-hand"
PATH = f"context/workitems/{ITEM}.md"
TYPED = f"""\
---
apiVersion: processkit.projectious.work/v2
kind: WorkItem
metadata:
  id: {ITEM}
  created: 2026-01-05T10:00:00Z
spec:
  title: Typed by hand
  state: backlog
  priority: high
---

The body.
"""


@pytest.mark.parametrize(
    "text", ["a: b", "*x", "@me", "[x]", "no", "1.10", "a --- b", "x\n---\ny", "'q' \"q\"", "😀 é"]
)
async def test_any_text_reads_back_exactly(pkd, text):
    made = await pkd("create_entity", kind="WorkItem", spec={"title": text, "description": text}, body=f"{text}\n---\n")
    await pkd("reindex")
    entity = await pkd("get_entity", id=made["id"])
    assert entity["title"] == text.replace("\n", " "), "a title is one line"
    assert (entity["spec"]["description"], entity["body"]) == (text, f"{text}\n---\n")


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
async def test_a_change_of_state_changes_the_state_and_the_timestamps_alone(pkd, newline):
    odd = "  # Keep me.\n  ver: 1.10\n  at: 12:30\n  zip: 01234\n  cc: NO\n  priority:"
    before = "\ufeff" + TYPED.replace("  priority:", odd).replace("\n", newline)
    path = write(pkd.root / PATH, before)
    await pkd.settle()
    await pkd("transition_workitem", id=ITEM, to_state="in-progress")
    diff = difflib.ndiff(before.splitlines(True), path.read_bytes().decode().splitlines(True))
    assert [line for line in diff if line[0] in "+-"] == [
        f"+   updated: '2026-06-15T12:00:00+00:00'{newline}",
        f"-   state: backlog{newline}",
        f"+   state: in-progress{newline}",
        f"+   started_at: '2026-06-15T12:00:00+00:00'{newline}",
    ]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("---\napi", "\ufeff---\napi"),
        ("---\napi", "\n \n---  \napi"),
        ("state: backlog", "state: Backlog"),
        ("priority: high", "priority: HIGH  "),
        ("2026-01-05T10:00:00Z", "2026-01-05 11:00 +01:00"),
        ("kind: WorkItem", "kind: workitem"),
        ("  priority: high\n", "  priority: high\n  assignee:\n"),
    ],
)
async def test_a_file_as_people_save_it_reads_like_a_clean_one(pkd, old, new):
    async def read(text):
        write(pkd.root / PATH, text)
        await pkd.settle()
        return await pkd("get_entity", id=ITEM) | {"revision": None, "drift": None}

    assert await read(TYPED) == await read(TYPED.replace(old, new))
    assert not (await pkd("run_pk_doctor", check="files,schemas,states"))["findings"]


@pytest.mark.parametrize("title", ["no", "1.10", "42", "true", "2026-01-01", "007"])
async def test_a_plain_title_is_the_text_as_typed(pkd, title):
    write(pkd.root / PATH, TYPED.replace("Typed by hand", title))
    await pkd.settle()
    assert (await pkd("get_entity", id=ITEM))["spec"]["title"] == title


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        (TYPED.replace("Typed by hand", "[WIP]").encode(), 8, "title"),
        (TYPED.replace("Typed by hand", "a: b").encode(), 8, "YAML"),
        (TYPED.replace("priority: high", "started_at: 2026-02-30").encode(), 10, "started_at"),
        (TYPED.replace("by hand", "à la main").encode("latin-1"), 8, "UTF-8"),
        (TYPED.replace("state: ", "state:\xa0").encode(), 9, "non-breaking space"),
        (b"", 1, "empty"),
        (b"---\napiVer", 1, "closing"),
        (TYPED.encode("utf-16"), 1, "UTF-8"),
        (TYPED.replace("The body.", "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other").encode(), 13, "conflict"),
        (TYPED.replace("priority: high", "state: done").encode(), 10, "twice"),
        (TYPED.replace("---\n\nThe body.", "").encode(), 1, "closing"),
        (f"# A heading first\n{TYPED}".encode(), 1, "must open"),
        (TYPED.replace(f"  id: {ITEM}\n", "").encode(), 4, "metadata.id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_faulty_file_is_one_finding_and_the_others_are_served(pkd, content, line, cause):
    other = await pkd.add()
    write(pkd.root / PATH, content)
    [finding] = (await pkd("run_pk_doctor", check="files,schemas,states"))["findings"]
    assert (finding["path"], finding["line"]) == (PATH, line)
    assert cause in finding["message"]
    assert other in await pkd.ids("query_entities")


async def test_a_broken_file_keeps_its_last_good_row_and_refuses_writes(pkd):
    item = await pkd.add("Good")
    path = await pkd.file(item)
    edit(path, "title: Good", "title: a: b")
    broken = path.read_bytes()
    await pkd.settle()
    assert (await pkd("get_entity", id=item)).items() >= {"title": "Good", "drift": "broken"}.items()
    assert (await pkd.refused("update_workitem", id=item, priority="low")).code == "broken_file"
    assert path.read_bytes() == broken


async def test_asking_for_an_entity_that_never_was_readable_names_its_file(pkd):
    write(pkd.root / PATH, TYPED.replace("Typed by hand", "a: b"))
    await pkd.settle()
    assert (await pkd.refused("get_entity", id=ITEM)).details == {"path": PATH, "line": 8}


async def test_quoted_conflict_markers_are_text_and_bare_ones_are_never_stored(pkd):
    markers = "<<<<<<< HEAD\na\n=======\nb\n>>>>>>> other\n"
    await pkd("create_entity", kind="WorkItem", spec={"title": "Quoted"}, body=f"```\n{markers}```\n")
    refusal = await pkd.refused("create_entity", kind="WorkItem", spec={"title": "Bare"}, body=markers)
    assert "conflict markers" in refusal.message


async def test_two_files_with_one_id_are_both_named_and_not_written(pkd):
    paths = [write(pkd.root / f"context/workitems/{name}.md", entity_text(ITEM)) for name in "ab"]
    await pkd.settle()
    refusal = await pkd.refused("update_workitem", id=ITEM, priority="low")
    assert (refusal.code, refusal.details["paths"]) == ("duplicate_id", [str(p.relative_to(pkd.root)) for p in paths])


async def test_a_short_form_that_fits_two_ids_names_both(pkd):
    ids = [f"BACK-20260105_100{minute}-StoutCrow-work" for minute in (1, 2)]
    for each in ids:
        write_entity(pkd.root, each)
    await pkd.settle()
    refusal = await pkd.refused("update_workitem", id="stoutcrow", priority="low")
    assert (refusal.code, refusal.details["matches"]) == ("ambiguous_id", ids)
    assert (await pkd("get_entity", id="BACK-20260105_1002"))["id"] == ids[1]


async def test_a_write_keeps_the_permissions_of_the_file(pkd):
    path = await pkd.file(item := await pkd.add())
    path.chmod(0o640)
    await pkd("update_workitem", id=item, priority="low")
    assert path.stat().st_mode & 0o777 == 0o640


async def test_an_unknown_kind_is_indexed_and_readable(pkd):
    write_entity(pkd.root, "MODEL-large", "models", kind="Model", name="Large")
    await pkd.settle()
    assert await pkd.ids("query_entities", kind="Model") == ["MODEL-large"]


async def test_both_forms_of_scope_read_as_one_kind(pkd):
    old = entity_text("SCOPE-old", "Scope", name="Old", state="active").replace("spec:\n", "spec:\n  kind: sprint\n")
    write(pkd.root / "context/scopes/SCOPE-old.md", old)
    await pkd.settle()
    new = (await pkd("create_scope", name="New", kind="sprint"))["id"]
    assert await pkd.ids("query_entities", kind="Scope") == [new, "SCOPE-old"]
    assert await pkd.ids("list_scopes", kind="sprint") == [new, "SCOPE-old"]
    assert (await pkd("transition_scope", id="SCOPE-old", to_state="completed"))["state"] == "completed"
