"""What is particular to Backlog.md, GitHub, Task Master and decision records."""

import json

import pytest

from tests.support.sources import comments_of, ids_of, left_out, mapped, ready_titles, spec_of
from tests.support.trees import snapshot, write

FENCED_TASK = """\
## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
Follows task-2.

## Not a section of its own
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 It builds
- [ ] #2 It runs
<!-- AC:END -->

## Comments

<!-- COMMENTS:BEGIN -->
author: @kim
created: 2025-06-09 10:00
---
Two

paragraphs.
---

created: 2025-06-09 10:00
---
Unsigned.
---
<!-- COMMENTS:END -->
"""


def task(root, folder, task_id, more="", status="To Do", body="", created="2025-06-08", title=None):
    title = title or f"Task {task_id}"
    text = f"---\nid: {task_id}\ntitle: {title}\nstatus: {status}\ncreated_date: {created}\n{more}\n---\n\n{body}"
    return write(root / "backlog" / folder / f"{task_id} - {title}.md", text)


async def imported_for_good(pkd, format, **arguments):
    """With proof that the result is clean, and that a second run changes nothing."""
    result = await pkd("import_project", format=format, **arguments)
    before = snapshot(pkd.root)
    await pkd("import_project", format=format, **arguments)
    assert (snapshot(pkd.root), await pkd.drift()) == (before, {})
    return result


async def test_a_backlog_task_keeps_its_sections_criteria_and_comments(pkd):
    write(pkd.root / "backlog/config.yml", "task_prefix: back\nonStatusChange: echo a: b > ran\n")
    more = "assignee: [@ann, '@bo']\nreporter: @cy\nmilestone: m-1\nonStatusChange: touch ran\nordinal: 7"
    path = task(pkd.root, "tasks", "BACK-1", more, "Done", FENCED_TASK, created="08-06-25")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    task(pkd.root, "tasks", "BACK-2", "milestone: Launch", body="## Description\n\nPlain.\n\n## Notes\n\nMore.")
    write(pkd.root / "backlog/milestones/m-1.md", "---\nid: m-1\ntitle: Launch\n---\n")
    write(pkd.root / "backlog/docs/guide.md", "# A guide\n\nRead me.")
    write(
        pkd.root / "backlog/decisions/d.md",
        "---\nid: decision-1\ntitle: Use X\nstatus: accepted\n---\n## Decision\n\nX.",
    )
    result = await imported_for_good(pkd, "backlog")
    assert {row["kind"] for row in result["items"]} == {"WorkItem", "Scope", "Note", "DecisionRecord"}
    item = await pkd("get_entity", id="task-1")
    assert item["spec"]["description"] == "Follows task-2.\n\n## Not a section of its own"
    assert item["body"] == "## Acceptance Criteria\n- [x] It builds\n- [ ] It runs\n"
    assert (item["created"][:10], item["state"], item["spec"]["assignee"]) == ("2025-06-08", "done", "ACTOR-ann")
    kept = item["spec"]["backlog"]
    assert (kept["assignees"], kept["reporter"], kept["ordinal"]) == (["ann", "bo"], "cy", 7)
    assert kept["mentions"] == await ids_of(pkd, "back-2")
    assert await comments_of(pkd, "BACK-1") == [("kim", "Two\n\nparagraphs."), ("unknown", "Unsigned.")]
    assert (await spec_of(pkd, "BACK-2"))["description"] == "Plain."
    assert len(await pkd.ids("query_entities", container="m-1")) == 2
    assert (await spec_of(pkd, "decision-1"))["decision"] == "X."
    assert not list(pkd.root.rglob("ran"))


async def test_backlog_ids_are_read_as_backlog_reads_them(pkd):
    write(pkd.root / "backlog/config.yml", 'task_prefix: "back"\n')
    task(pkd.root, "tasks", "BACK-1.1")
    task(pkd.root, "tasks", "BACK-1.10")
    task(pkd.root, "tasks", "BACK-002")
    task(pkd.root, "archive/tasks", "BACK-2", title="Given out before", created="2025-01-01")
    task(pkd.root, "tasks", "BACK-3", "dependencies: [1.10, task-2]\nparent_task_id: back-1.1")
    task(pkd.root, "tasks", "BACK-4", "labels: [")
    write(pkd.root / "backlog/tasks/readme.md", "# Tasks")
    result = await imported_for_good(pkd, "backlog")
    spec = await spec_of(pkd, "BACK-3")
    assert [*spec["blocked_by"], spec["parent"]] == await ids_of(pkd, "BACK-1.10", "BACK-002", "BACK-1.1")
    assert (await spec_of(pkd, "back-2"))["title"] == "Task BACK-002"
    assert left_out(result)["unreadable records"][0].startswith("backlog/tasks/BACK-4 - Task BACK-4.md:6: Invalid YAML")


async def test_backlogs_last_status_is_done_and_others_are_marked_as_guesses(pkd):
    write(pkd.root / "backlog.config.yml", "backlog_directory: backlog\nstatuses:\n  - Inbox\n  - Parked\n  - Live\n")
    for number, status in enumerate(["Inbox", "Parked", "Live", "Won't Do", "Completed"]):
        task(pkd.root, "tasks", f"task-{number}", status=status)
    task(pkd.root, "drafts", "draft-1", status="Inbox")
    task(pkd.root, "archive/tasks", "task-9", status="Inbox")
    assert mapped(await imported_for_good(pkd, "backlog")) == {
        "Inbox": ("backlog", "known"),
        "Parked": ("backlog", "guessed"),
        "Live": ("done", "known"),
        "Won't Do": ("cancelled", "guessed"),
        "Completed": ("done", "guessed"),
        "Inbox (draft)": ("deferred", "known"),
        "Inbox (archived)": ("cancelled", "known"),
    }
    assert await ready_titles(pkd) == {"Task task-0", "Task task-1"}


async def test_a_backlog_id_that_is_given_out_again_makes_a_new_item(pkd):
    old = task(pkd.root, "tasks", "task-1", title="Old")
    await pkd("import_project", format="backlog")
    [old_id] = await ids_of(pkd, "task-1")
    write(pkd.root / "backlog/archive/tasks/old.md", old.read_text())
    old.unlink()
    task(pkd.root, "tasks", "task-1", title="New", created="2025-07-01")
    await imported_for_good(pkd, "backlog")
    assert ((await spec_of(pkd, "task-1"))["title"], (await spec_of(pkd, old_id))["state"]) == ("New", "cancelled")


def issue(number, repository="shop/web", **fields):
    url = f"https://github.com/{repository}/issues/{number}"
    return {"number": number, "title": f"Issue {number}", "url": url, "state": "OPEN"} | fields


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_the_issues_that_gh_lists(pkd, encoding):
    said = {"author": {"login": "kim"}, "body": "Ünïcode\r\ntoo", "createdAt": "2025-01-02T00:00:00Z"}
    blockers = {"nodes": [issue(2), issue(2, "shop/api")], "totalCount": 3}
    issues = [
        issue(1, body="See #3, shop/api#2 and &#2;", labels=[{"name": "bug"}], comments=[said], blockedBy=blockers),
        issue(2, assignees=[{"login": "ann"}], milestone={"title": "v1", "dueOn": "2025-02-01T00:00:00Z"}),
        issue(3, state="CLOSED", stateReason="NOT_PLANNED", subIssues={"nodes": [issue(2)], "totalCount": 1}),
    ]
    (pkd.root / "issues.json").write_bytes(json.dumps(issues, indent=2, ensure_ascii=False).encode(encoding))
    result = await imported_for_good(pkd, "github")
    first, second, third = [await spec_of(pkd, name) for name in ("#1", "gh-2", "shop/web#3")]
    assert (first["type"], [*first["blocked_by"], *first["github"]["mentions"]]) == (
        "bug",
        await ids_of(pkd, "#2", "#3"),
    )
    assert ([second["parent"]], second["assignee"], third["state"]) == (
        await ids_of(pkd, "#3"),
        "ACTOR-ann",
        "cancelled",
    )
    assert (await spec_of(pkd, second["scope"]))["name"] == "v1"
    assert await comments_of(pkd, "#1") == [("kim", "Ünïcode\ntoo")]
    assert list(left_out(result).values()) == [["#1: 1 of blockedBy"], ["#1 blocked_by shop/api#2"]]


async def test_the_pages_of_githubs_api_with_comments_apart(pkd):
    api = "https://api.github.com/repos/shop/web/issues"
    pages = [
        [{"number": 1, "title": "One", "url": f"{api}/1", "state": "closed", "comments": 2, "body": None}],
        [{"number": 2, "title": "A pull", "url": f"{api}/2", "pull_request": {}}],
        [{"issue_url": f"{api}/{number}", "user": {"login": "kim"}, "body": "Yes."} for number in (1, 2)],
    ]
    write(pkd.root / "api.json", "".join(map(json.dumps, pages)))
    result = await imported_for_good(pkd, "github", path="api.json")
    assert left_out(result) == {
        "pull requests": ["#2"],
        "comments that the export counts, but does not hold": ["#1: 1"],
    }
    assert ((await spec_of(pkd, "#1"))["state"], await comments_of(pkd, "#1")) == ("done", [("kim", "Yes.")])


async def test_a_narrower_export_erases_nothing_and_another_repository_stays_apart(pkd):
    async def run(*issues):
        write(pkd.root / "issues.json", json.dumps(issues))
        return await pkd("import_project", format="github")

    await run(issue(1, body="Text", labels=[{"name": "ui"}], state="CLOSED", closedAt="2025-01-01T00:00:00Z"))
    await run({"number": 1, "title": "Renamed"})
    item = await pkd("get_entity", id="#1")
    assert (item["title"], item["state"], item["labels"]) == ("Renamed", "done", {"ui": True})
    assert (item["spec"]["description"], item["spec"]["completed_at"][:10]) == ("Text", "2025-01-01")
    assert (await run(issue(1, "shop/api")))["created_count"] == 1


def tasks(*rows):
    return {"tasks": [{"id": id, "title": f"Task {id}", "status": "pending"} | more for id, more in rows]}


async def test_task_masters_numbers_count_within_a_tag_and_a_task(pkd):
    subtasks = tasks((1, {}), (2, {"dependencies": [1, "3.1", 100]}), (2, {"title": "Twin"}))["tasks"]
    texts = {"details": "How.", "testStrategy": "Try.", "priority": "high", "subtasks": subtasks, "dependencies": [1.0]}
    master = tasks((1, {"status": "done"}), (2, texts), (3, {"subtasks": tasks((1, {}))["tasks"]}), (100, {}))
    other = tasks((1, {"status": "deferred"}), (2, {"dependencies": [1]})) | {"metadata": {"created": "2025-02-03"}}
    write(pkd.root / ".taskmaster/tasks/tasks.json", json.dumps({"master": master, "next": other}))
    result = await imported_for_good(pkd, "taskmaster")
    assert (await spec_of(pkd, "master/2"))["blocked_by"] == await ids_of(pkd, "master/1")
    subtask = await spec_of(pkd, "2.2")
    assert subtask["blocked_by"] == await ids_of(pkd, "2.1", "3.1", "master/100")
    assert ([subtask["parent"]], subtask["priority"]) == (await ids_of(pkd, "master/2"), "high")
    assert (await spec_of(pkd, "next/2"))["blocked_by"] == await ids_of(pkd, "next/1")
    assert (await pkd("get_entity", id="next/2"))["created"][:10] == "2025-02-03"
    assert (await pkd("get_entity", id="task-2"))["body"] == "## Details\n\nHow.\n\n## Test strategy\n\nTry.\n"
    assert list(left_out(result).values()) == [["master/2.2: Twin"]]
    assert "## Done" not in (await pkd("get_report"))["text"]


async def test_a_tag_answers_to_its_name_and_no_task_changes_before_it_is_made(pkd):
    noted = {"details": "<info added on 2025-01-15T08:00:00Z>\nEarly.\n</info added on 2025-01-15T08:00:00Z>"}
    tags = {"master": tasks((1, {})), "kim": tasks((2, noted), (3, {})) | {"metadata": {"created": "2025-02-03"}}}
    write(pkd.root / "tasks/tasks.json", json.dumps(tags))
    await imported_for_good(pkd, "taskmaster")
    assert set(await pkd.ids("ready_work", container="kim")) == set(await ids_of(pkd, "kim/2", "kim/3"))
    assert (await pkd("get_entity", id="kim/2"))["created"][:10] == "2025-01-15"
    assert (await spec_of(pkd, await pkd.add("For a namesake", assignee="kim")))["assignee"] == "ACTOR-kim"


async def test_task_masters_old_file_has_no_tags(pkd):
    write(pkd.root / "tasks/tasks.json", json.dumps(tasks((1, {}), (2, {"dependencies": [1]}))))
    await imported_for_good(pkd, "taskmaster")
    assert await ready_titles(pkd) == {"Task 1"}


async def test_a_decision_applies_to_the_code_that_it_links_to(pkd):
    for path in ("src/pool.py", "src/db/a.py", "docs/plan.png"):
        write(pkd.root / path, "")
    targets = ("../../src/pool.py#L3", "../../src/db/", "../plan.png", "../../", "../", "../../../outside.py")
    links = " ".join(f"[here]({target})" for target in targets)
    write(pkd.root / "docs/adr/0001-x.md", nygard(1, "Accepted", links))
    await imported_for_good(pkd, "adr")
    assert (await spec_of(pkd, "ADR-1"))["applies_to"] == ["src/pool.py", "src/db/"]


def nygard(number, status, decision="Do it."):
    sections = f"## Status\n\n{status}\n\n## Context\n\nWhy.\n\n## Decision\n\n{decision}\n\n## Notes\n\nAside.\n"
    return f"# {number}. Choice {number}\n\nDate: 2020-01-0{number}\n\n{sections}"


async def test_a_record_becomes_a_decision_with_its_successor_and_its_paths(pkd):
    write(pkd.root / "src/db/pool.py", "")
    write(pkd.root / ".adr-dir", "records\n")
    statuses = [
        "Superceded by [2. B](0002-x.md)",
        "Accepted",
        "Accepted\n\nSupersedes ADR-0002",
        "Pending\n\nSupersedes ADR-3",
    ]
    for number, status in enumerate([*statuses, "Accepted\n\nAmends [3](0003-x.md)"], 1):
        write(
            pkd.root / f"records/000{number}-x.md", nygard(number, status, "Pool in `src/db/`, and/or `src/gone.py`.")
        )
    write(pkd.root / "records/README.md", "# Index")
    await imported_for_good(pkd, "adr")
    specs = [await spec_of(pkd, f"ADR-000{number}") for number in range(1, 6)]
    assert [spec["state"] for spec in specs] == ["superseded", "superseded", "accepted", "proposed", "accepted"]
    assert [specs[0]["superseded_by"], specs[1]["superseded_by"], specs[2]["supersedes"]] == await ids_of(
        pkd, "ADR-2", "ADR-3", "ADR-2"
    )
    third = specs[2]
    assert (third["title"], third["context"], third["decided_at"][:10]) == ("Choice 3", "Why.", "2020-01-03")
    assert third["applies_to"] == ["src/db/"]
    assert "Aside." in (await pkd("get_entity", id="ADR-3"))["body"]
    governing = (await pkd("get_code_context", paths=["src/db/pool.py"]))["decisions"]
    assert {row["id"] for row in governing} == set(await ids_of(pkd, "ADR-3", "ADR-5"))


async def test_madr_and_log4brains_records(pkd):
    outcome = "## Decision Outcome\n\nChosen.\n\n### Consequences\n\nGood.\n"
    settings = "project:\n  adrFolder: ./docs/adr\n  packages:\n  - adrFolder: api/adr\n"
    write(pkd.root / ".log4brains.yml", settings)
    write(pkd.root / "api/adr/0001-a.md", f"---\nstatus: rejected\ndecision-makers: [Ann Lee]\n---\n# A\n\n{outcome}")
    write(pkd.root / "docs/adr/0001-b.md", f"# B\n\n{outcome}\n```\nStatus: rejected\n```\n")
    facts = "- Status: accepted\n- Deciders: Bo, Cy <cy@corp.example>\n- Tags: api\n"
    write(
        pkd.root / "docs/adr/20200926-c.md",
        f"# C\n\n{facts}\n{outcome}\n## Links\n\n- Superseded by [D](20200926-d.md)\n",
    )
    write(pkd.root / "docs/adr/20200926-d.md", f"# D\n\n{facts}\n{outcome}")
    await imported_for_good(pkd, "adr")
    a, b, c, d = [await pkd("get_entity", id=name) for name in ("0001-a", "0001-b", "20200926-c", "20200926-d")]
    assert [each["state"] for each in (a, b, c, d)] == ["rejected", "accepted", "superseded", "accepted"]
    assert (a["spec"]["deciders"], d["spec"]["deciders"]) == (["ACTOR-ann-lee"], ["ACTOR-bo", "ACTOR-cy"])
    assert (c["spec"]["superseded_by"], d["created"][:10], d["labels"]) == (d["id"], "2020-09-26", {"api": True})
    assert d["spec"]["decision"] == "Chosen.\n\n### Consequences\n\nGood."
