"""What one tree sees of the others."""

import shutil

import pytest

from tests.support.trees import write

pytestmark = pytest.mark.anyio


async def places(pkd, item):
    return [(each["branch"], each["state"]) for each in (await pkd("get_entity", id=item)).get("elsewhere", [])]


async def test_uncommitted_work_in_another_worktree_shows_here(git, pkd, worktree):
    item = await pkd.add("Parse dates", acceptance_criteria=["ISO", "Ages"])
    git.commit()
    there, _ = await worktree("parser")
    await there("claim_workitem", actor="ann")
    await there("check_criteria", id=item, numbers=[1])
    await there("add_comment", id=item, text="Ages are next", handover=True)
    decision = (await there("record_decision", title="Use UTC", decision="Always", related_workitems=[item]))["id"]

    seen = await pkd("get_entity", id=item)
    [place] = seen["elsewhere"]
    assert seen["state"] == "backlog" and "only_elsewhere" not in seen
    assert place | {"changed": None} == {
        "branch": "parser",
        "worktree": str(there.root),
        "state": "in-progress",
        "assignee": "ACTOR-ann",
        "changed": None,
    }
    assert [(each["text"], each["elsewhere"]["branch"]) for each in seen["comments"]] == [("Ages are next", "parser")]
    assert await pkd.ids("ready_work") == []
    [found] = await pkd.rows("search_entities", text="next")
    assert (found["id"], found["snippet"]) == (item, "Ages are next")
    about = (await pkd("get_briefing", id=item))["text"]
    assert "in-progress on parser, ann, 0 minutes silent, 1 of 2 criteria" in about
    assert "Ages are next" in about and "Use UTC" in about.partition("Decisions on other branches")[2]
    overview = (await pkd("get_briefing"))["text"]
    assert "Parse dates" in overview.partition("In progress on other branches")[2]
    assert "Use UTC" in overview.partition("New on other branches")[2]
    assert (await pkd("get_entity", id=decision))["only_elsewhere"]


async def test_what_exists_only_elsewhere_is_read_and_found_but_not_written(git, pkd, worktree, time):
    own = await pkd.add("Crash in the lexer")
    time.advance(minutes=1)
    git.commit()
    there, _ = await worktree("parser")
    bug = await there.add("Crash on leap days", type="bug")
    token = bug.split("-")[2]

    assert (await pkd("get_entity", id=token))["id"] == bug
    assert "only on parser" in (await pkd("get_briefing", id=bug))["text"]
    assert await pkd.ids("search_entities", text="leap") == await pkd.ids("search_entities", text=token) == [bug]
    assert await pkd.ids("search_entities", text="crash", kind="WorkItem") == [own, bug]
    assert await pkd.ids("search_entities", text="crash", kind="WorkItem", sort="created") == [bug, own]
    assert await pkd.ids("search_entities", text="crash", type="task") == [own]
    assert await pkd.ids("query_entities", kind="WorkItem") == [own]
    assert await pkd.ids("query_entities", kind="WorkItem", branches=True, limit=1) == [bug, own]
    for tool, arguments in [
        ("claim_workitem", {"id": token}),
        ("add_comment", {"id": bug, "text": "Me too"}),
        ("create_workitem", {"title": "After", "blocked_by": [bug]}),
    ]:
        assert "only on parser" in (await pkd.refused(tool, **arguments)).message


async def test_a_list_with_branches_matches_by_the_state_there_and_gives_each_item_once(git, pkd, worktree):
    items = [await pkd.add(f"Item {number}") for number in range(4)]
    git.commit()
    there, _ = await worktree("parser")
    for item in items[:2]:
        await there("claim_workitem", id=item)
    await pkd("claim_workitem", id=items[3])
    started = await pkd("query_entities", state="in-progress", branches=True)
    assert started["total"] == 3 and {row["id"] for row in started["result"]} == {*items[:2], items[3]}
    for sort in ("created", "updated", "priority"):
        listed = await pkd.ids("query_entities", kind="WorkItem", branches=True, sort=sort, limit=1)
        assert sorted(listed) == sorted(items)


@pytest.mark.parametrize(
    "joining",
    [
        [("merge", "--no-ff", "-m", "Merge", "f1")],
        [("merge", "--squash", "f1"), ("commit", "-m", "Squashed")],
        [("cherry-pick", "main..f1")],
        [("branch", "-D", "f1")],
        [("branch", "-f", "f1", "main")],
    ],
)
async def test_nothing_is_left_over_however_a_branch_ends(git, pkd, joining):
    item, blocked = await pkd.add("One"), await pkd.add("Two")
    await pkd("link_workitems", from_id=item, to_id=blocked, relation="blocks")
    git.commit()
    git("checkout", "-b", "f1")
    await pkd("claim_workitem")
    git.commit()
    await pkd("close_workitem", id=item)
    git.commit()
    git("checkout", "main")
    git.commit("Main moves on")
    await pkd.settle()
    assert await places(pkd, item) == [("f1", "done")]
    assert await pkd.ids("ready_work") == [], "its blocker's code is not here"
    assert "Finished, but not merged here" in (await pkd("get_briefing"))["text"]

    for command in joining:
        git(*command)
    await pkd.settle()
    assert await places(pkd, item) == []
    assert await pkd.ids("ready_work") == [item if joining[0][0] == "branch" else blocked]


async def test_what_many_branches_hold_is_told_once_in_its_latest_form(git, pkd):
    item = await pkd.add()
    git.commit()
    git("branch", "old")
    await pkd("claim_workitem")
    git.commit()
    git("branch", "early")
    await pkd("close_workitem", id=item)
    git.commit()
    git("checkout", "-b", "a-later")
    await pkd.add("Its own")
    git.commit()
    git("checkout", "old")
    await pkd.settle()
    assert await places(pkd, item) == [("main", "done")]


async def test_a_commit_on_one_branch_rereads_only_that_branch(git, root, served, worktree):
    pkd = await served(root, parsed=(parsed := []))
    first, second = await pkd.add("First"), await pkd.add("Second")
    git.commit()
    (one, one_git), (two, two_git) = await worktree("one"), await worktree("two")
    await one("claim_workitem", id=first)
    await two("claim_workitem", id=second)
    one_git.commit()
    await pkd.settle()
    assert await places(pkd, first) == [("one", "in-progress")]
    git("worktree", "remove", "--force", one.root)
    await pkd.settle()
    parsed.clear()
    await two("transition_workitem", id=second, to_state="review")
    two_git.commit()
    assert await places(pkd, second) == [("two", "review")]
    assert parsed and not [path for path in parsed if first in path]


async def test_a_branch_ends_after_thirty_days_and_so_does_a_forgotten_worktree(git, pkd, time, worktree):
    items = [await pkd.add(), await pkd.add()]
    git.commit()
    (there, there_git), (forgotten, _) = await worktree("f1"), await worktree("f2")
    await there("claim_workitem")
    there_git.commit()
    await forgotten("claim_workitem")
    time.advance(days=29)
    assert await pkd.ids("ready_work") == []
    time.advance(days=2)
    assert await pkd.ids("ready_work") == items


async def test_another_trees_private_entities_never_show(git, pkd, worktree):
    item = await pkd.add()
    git.commit()
    there, _ = await worktree("parser")
    write(there.root / ".gitignore", "context/notes/\n")
    secret = (await pkd("create_note", title="Salaries", body="Confidential", private=True))["id"]
    note = await pkd.file(secret)
    write(there.root / "context/notes" / note.name, note.read_text())
    note.unlink()
    shutil.rmtree(pkd.root / "context/logs/private")
    await there("add_comment", id=item, text=f"See {secret}, confidential")
    assert (await pkd.refused("get_entity", id=secret)).code == "not_found"
    assert await pkd.ids("search_entities", text="confidential") == []
    assert (await pkd("get_entity", id=item))["comments"] == []
    assert (await pkd("gateway_health"))["actors"]["lookout"]["entities"] == 0


@pytest.mark.parametrize("is_committed", [False, True])
async def test_a_broken_file_elsewhere_is_skipped_and_counted(git, pkd, worktree, tmp_path, is_committed):
    there, there_git = await worktree("parser")
    sound, broken = await there.add("Sound"), await there.add("Broken")
    (await there.file(broken)).write_text("---\napiVersion: processkit.projectious.work/v2\nspec: [\n---\n")
    write(there.root / "context/logs/LOG-huge.md", "x" * 20_000_000)
    (there.root / "context/logs/LOG-link.md").symlink_to(write(tmp_path / "outside.md", "Secret"))
    if is_committed:
        there_git.commit()
        git("worktree", "remove", "--force", there.root)
    assert await pkd.ids("query_entities", kind="WorkItem", branches=True) == [sound]
    assert (await pkd("list_claims"))["incomplete"] == f"Skipped as unreadable: {3 - is_committed} files on parser."


async def test_work_that_the_trunk_has_finished_and_packed_is_not_ready_on_an_old_branch(git, pkd, time):
    time.advance(days=-200)
    item = await pkd.add()
    git.commit()
    git("branch", "old")
    await pkd("close_workitem", id=item)
    git.commit()
    time.advance(days=200)
    await pkd("create_archive", dry_run=False)
    git.commit()
    assert not list(pkd.root.glob(f"context/workitems/**/{item}.md"))
    git("checkout", "old")
    await pkd.settle()
    assert await places(pkd, item) == [("main", "done")]


async def test_a_listener_hears_of_another_worktrees_write(git, pkd, worktree):
    item = await pkd.add("Parse dates")
    git.commit()
    there, _ = await worktree("parser")
    await pkd.settle()
    with pkd.core.notices.queued(10, only="change") as notices:
        await there("claim_workitem")
        async for notice in notices:
            if "elsewhere" in notice:
                break
    assert notice["ids"] == [item] and notice["elsewhere"][item][0]["branch"] == "parser"


async def test_asking_why_names_the_work_that_another_tree_is_doing_on_that_file(git, pkd, worktree):
    item = await pkd.add("Parse dates")
    for name in ("lexer", "dates", "other"):
        write(pkd.root / f"src/{name}.py", "pass\n")
    git.commit()
    there, there_git = await worktree("parser")
    await there("claim_workitem")
    write(there.root / "src/lexer.py", "committed = True\n")
    there_git.commit()
    write(there.root / "src/dates.py", "saved = True\n")

    async def overlapping(path):
        work = (await pkd("get_code_context", paths=[path]))["work"]
        return [(row["id"], row["why"]) for row in work if "elsewhere" in row]

    for path in ("src/lexer.py", "src/dates.py", "src"):
        assert await overlapping(path) == [(item, "being changed on parser")]
    assert await overlapping("src/other.py") == []


@pytest.mark.parametrize("lost", ["f1:context", "f1"])
async def test_a_branch_that_git_cannot_read_fails_no_read_of_this_tree(git, pkd, lost):
    item = await pkd.add()
    git.commit()
    git("checkout", "-b", "f1")
    await pkd.add("On the branch")
    git.commit()
    git("checkout", "main")
    name = git("rev-parse", lost)
    (git.root / ".git/objects" / name[:2] / name[2:]).unlink()
    await pkd.settle()
    assert await pkd.ids("ready_work") == [item]
    assert "f1" in (await pkd("list_claims"))["incomplete"]
