"""Markdown for a pull request."""

import pytest
from markdown_it import MarkdownIt

from pkd.model.ids import short_id
from tests.support.running import running
from tests.support.trees import Git, write, write_entity


@pytest.fixture
async def branch(git, change, pkd, decide):
    """`feature` is two commits ahead of the place where it left `main`, which has gone on."""
    await decide("Whole cents", "billing/", decision="No floats.")
    await decide("Plain mail", "mail/")
    await pkd.add("Old work")
    change("Start", "billing/tax.py", "mail/send.py")
    git("switch", "-c", "feature")
    item = await pkd.add("Round tax", acceptance_criteria=["Rounds", "Is tested"])
    await pkd("check_criteria", id=item, numbers=[1])
    change("Round", "billing/tax.py")
    await decide("Half even")
    git.commit("Decide")
    git("switch", "main")
    change("Go on", "mail/send.py")
    git("switch", "feature")
    await pkd.settle()
    return item


async def test_it_gives_the_work_its_open_criteria_and_the_decisions(branch, pkd):
    review = await pkd("get_review")
    [made], [governing] = (map(short_id, review[key]) for key in ("decisions", "governing"))
    assert review["text"].split("\n\n") == [
        "## Work",
        f"- **Round tax** ({short_id(branch)}): backlog, 1 of 2 criteria met\n  - [ ] Is tested",
        "## Decisions made or changed",
        f"- **Half even** ({made}), accepted",
        "## Decisions that govern the changed files",
        f"- **Whole cents** ({governing}): No floats.\n  - billing/tax.py: applies to billing/\n",
    ]
    assert "no commit 'nowhere'" in (await pkd.refused("get_review", base="nowhere")).message
    assert "0 commits since feature" in (await pkd("get_review", base="feature"))["text"]


async def test_a_shallow_checkout_says_what_it_could_not_see(branch, git, tmp_path):
    git("clone", "--depth=1", "--branch=feature", git.root.as_uri(), tmp_path / "ci")
    clone = Git(tmp_path / "ci")
    async with running(clone.root) as ci:
        alone = await ci("get_review", base="main")
        assert (alone["work"], "**Incomplete.** This shallow clone lacks main" in alone["text"]) == ([], True)
        assert "shallow" in (await ci("get_code_context", paths="billing/tax.py"))["incomplete"]
        clone("fetch", "--depth=1", "origin", "main:refs/remotes/origin/main")
        tips = await ci("get_review", base="main")
        assert (tips["work"], "compared as they are" in tips["text"]) == ([branch], True)
        clone("fetch", "--unshallow", "origin", "main:refs/remotes/origin/main", "feature")
        whole = await ci("get_review", base="main")
        assert (whole["work"], len(whole["governing"]), "incomplete" in whole) == ([branch], 1, False)


def test_the_command_posts_nothing_private_and_no_markup_of_others(git, change, command):
    write(git.root / ".gitignore", "private/\n")
    change("Start", "a.py")
    public = command("decide", "Keep <img src=x> [it](there)", "--path", "*.py").stdout.strip()
    command("remember", "Lint *first*")
    secret = {"title": "Secret", "decision": "Secret", "state": "accepted", "applies_to": ["*.py", "**"]}
    write_entity(git.root, "DEC-20260101_0000-DarkOwl-secret", "decisions/private", kind="DecisionRecord", **secret)
    work = {"title": "Secret work", "related_decisions": [public]}
    write_entity(git.root, "BACK-20260101_0000-DarkFox-secret", "workitems/private", **work)
    git.commit()
    git("switch", "-c", "feature")
    change("DarkFox and DarkOwl", "<b>\n# `x`.py")
    assert "Secret" in command("why", "a.py").stdout
    review = command.json("review")
    review.pop("notices", None)
    assert not any(word in str(review) for word in ("ecret", "DarkOwl", "DarkFox"))
    html = MarkdownIt().render(command("review").stdout)
    assert "Lint *first*" in html
    assert "&lt;b&gt; # `x`.py: applies to *.py" in html
    assert not any(tag in html for tag in ("<img", "<a ", "<b>", "<h1", "<code"))


async def test_a_clone_of_one_branch_is_not_its_own_base_and_credits_no_line_to_its_end(branch, git, tmp_path):
    git("clone", "--depth=1", "--branch=feature", git.root.as_uri(), tmp_path / "ci")
    async with running(tmp_path / "ci") as ci:
        review = await ci("get_review")
        assert (review["base"], "lacks the base branch" in review["text"]) == (None, True)
        context = await ci("get_code_context", paths=["mail/send.py:1", "gone.py:1"])
        assert "lines" not in context
        assert "send.py:1 cannot be traced in this shallow clone" in context["incomplete"]
        assert "gone.py:1 cannot be traced, since the last commit has no such file" in context["incomplete"]


async def test_a_private_id_in_a_public_text_is_masked(git, pkd, decide):
    write(git.root / ".gitignore", "private/\n.pkd/\n")
    git.commit()
    git("switch", "-c", "feature")
    secret = await pkd.add("Merger", private=True)
    item = await pkd.add(f"After {secret}", acceptance_criteria=[f"Fits {secret}"])
    await pkd("claim_workitem", id=item)
    await decide("Wait", decision=f"Until {secret} is done")
    git.commit()
    for tool, count in (("get_review", 3), ("get_report", 2)):
        text = (await pkd(tool))["text"]
        assert (text.count("(private)"), short_id(secret) in text) == (count, False)


async def test_release_notes_list_new_work_that_a_commit_names_and_refuse_a_reversed_range(git, change, pkd):
    start = change("Start", "a.py")
    named, _ = await pkd.add("Named"), await pkd.add("Only filed")
    change(f"Begin {short_id(named)}", "a.py")
    text = (await pkd("get_report", refs=f"{start}..HEAD"))["text"]
    assert ("## Also worked on\n\n- Named" in text, "Only filed" in text) == (True, False)
    assert "reversed" in (await pkd.refused("get_report", refs=f"HEAD..{start}")).message
