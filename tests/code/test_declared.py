"""Paths that entities declare or spell."""

import pytest

from pkd.model.ids import short_id
from pkd.model.paths import anchor_of, declared_patterns, folders_of, matching_pattern, spelled_paths
from tests.support.trees import write

FILES = ["a.py", "src/a.py", "src/db/a.sql", "src/db/deep/b.sql", "docs/src/a.md", "src2/a.py", "my file.txt"]


@pytest.mark.parametrize(
    "pattern",
    [
        "*.py",
        "/a.py",
        "src",
        "src/",
        "src/*.py",
        "src/**",
        "**/db/*.sql",
        "src/**/*.sql",
        "a.[ps]*",
        "my file.txt",
        "**",
    ],
)
def test_a_pattern_takes_the_files_that_git_would_ignore(git, pattern):
    write(git.root / ".gitignore", pattern)
    ignored = git("check-ignore", "--no-index", *FILES).splitlines()
    assert [path for path in FILES if matching_pattern([pattern], path)] == ignored
    assert all(anchor_of(pattern) in ("", path, *folders_of(path)) for path in ignored)


def test_patterns_as_people_type_them():
    patterns = declared_patterns({"applies_to": [" ./src/ ", "!src/gen/", "app/[id]/page.tsx", "[z-a]", 3, ""]})
    taken = [
        path for path in ("src/a", "src/gen/a", "x/src/a", "app/[id]/page.tsx") if matching_pattern(patterns, path)
    ]
    assert taken == ["src/a", "app/[id]/page.tsx"]
    assert declared_patterns({"applies_to": "."}) == ["**"]
    assert not matching_pattern(["*a" * 40 + "b"], "a" * 200)


def test_paths_are_found_in_prose():
    text = "See `src/a.py:12`, (./lib/b.ts) and setup.cfg. E.g. v1.2 at https://x.example/c.py; .gitignore, src/db/."
    assert spelled_paths(text) == ["src/a.py", "lib/b.ts", "setup.cfg", ".gitignore", "src/db"]


async def test_without_git_the_declared_come_before_the_spelled_and_standing_rules_last(pkd, decide, why):
    write(pkd.root / "src/db/a.py", "")
    rule = await decide("Be kind", "**")
    exact = await decide("One connection", "src/db/a.py")
    spelled = await decide("Pool them", decision="As src/db/a.py does.")
    wide = await decide("Typed", "src/")
    await decide("Elsewhere", "docs/", "src/*.py")
    assert list((await why("src/db/a.py")).items()) == [
        (exact, "applies to src/db/a.py"),
        (wide, "applies to src/"),
        (spelled, "names src/db/a.py"),
        (rule, "a standing rule"),
    ]
    assert list(await why("src/db")) == [exact, wide, spelled, rule]
    assert list(await why(str(pkd.root / "src/new.c"))) == [wide, rule]
    assert "without git" in (await pkd("get_code_context", paths="src/db/a.py:1"))["incomplete"]


async def test_only_what_is_in_force_governs(pkd, decide, why):
    old, middle, new = await decide("Old", "src/"), await decide("Middle"), await decide("New")
    await pkd("supersede_decision", old_id=old, new_id=middle)
    await pkd("supersede_decision", old_id=middle, new_id=new)
    proposed, rejected = [await decide(title, "src/", state="proposed") for title in ("Maybe", "No")]
    await pkd("transition_decision", id=rejected, to_state="rejected")
    assert await why("src/a.py") == {new: f"replaces {short_id(old)} (applies to src/)"}
    assert list(await why("src/a.py", "others")) == [proposed]


async def test_a_standing_rule_can_be_narrowed_by_its_successor(pkd, decide, why):
    for old, new in ((("Tabs", "**"), ("Spaces",)), (("Typed", "**"), ("Some types", "src/"))):
        await pkd("supersede_decision", old_id=await decide(*old), new_id=await decide(*new))
    rules = (await pkd("get_briefing"))["text"].split("\n\n")[1].splitlines()
    assert [line.partition(" (")[0] for line in rules] == ["## Standing rules", "- Spaces"]
    assert (len(await why("docs/a.md")), len(await why("src/a.py"))) == (1, 2)


async def test_a_title_that_names_a_file_or_its_folder_counts(pkd, decide, why):
    named = await decide("The rate limiter forgets after an hour")
    await decide("Limit the rate of mail")
    assert await why("src/test_rate_limiter.py") == {named: "its title names rate_limiter"}


async def test_briefings_hold_standing_rules_and_the_decisions_on_an_items_files(change, pkd, decide):
    change("Start", "billing/tax.py", "mail/send.py", "web/page.py")
    await pkd("remember", text="Run the linter first")
    for title, path in {"Whole cents": "billing/", "Plain text": "mail/", "No scripts": "web/"}.items():
        await decide(title, path)
    item = await pkd.add("Round it", description="The fault is in tax.py.")
    change(f"Send less for {short_id(item)}", "mail/send.py")
    assert "## Standing rules\n- Run the linter first" in (await pkd("get_briefing"))["text"]
    text = (await pkd("get_briefing", id=item))["text"]
    assert [title in text for title in ("linter", "Whole cents", "Plain text", "No scripts")] == [
        True,
        True,
        True,
        False,
    ]
    resumed = await pkd("resume_work", id=item)
    assert {each["title"] for each in resumed["decisions"]} == {"Run the linter first", "Whole cents", "Plain text"}
    assert len(resumed["commits"]) == 1


async def test_the_text_keeps_to_its_budget(pkd, decide):
    for number in range(8):
        await decide(f"Rule {number}", "src/", decision="word " * 200)
    context = await pkd("get_code_context", paths="src/a.py", budget_tokens=200)
    assert len(context["text"]) <= 800
    assert (len(context["decisions"]), "Left out" in context["text"]) == (8, True)


@pytest.mark.parametrize("path", ["", "../x", "/elsewhere/a.py", "a.py:0", "a.py:9-3", "context:4", "a\0b", []])
async def test_what_is_no_path_of_the_project_is_refused(pkd, path):
    assert (await pkd.refused("get_code_context", paths=path)).code == "invalid_argument"


async def test_doctor_reports_a_pattern_that_matches_nothing_with_its_rename(git, change, pkd, decide):
    change("Start", "old/a.py", "old/b.py", "one.py", "kept/c.py")
    moved = await decide("Moved", "old/*.py", "/one.py", "kept/", "*.py", "never/there", "../up", "!gone/")
    git("mv", "old", "new")
    git("mv", "one.py", "two.py")
    git.commit()
    findings = (await pkd("run_pk_doctor", check="paths"))["findings"]
    assert {(each["code"], each["id"]) for each in findings} == {("stale_path", moved)}
    assert [each["message"].removeprefix("applies_to: ") for each in findings] == [
        "old/*.py matches no file. It was renamed to new/*.py.",
        "/one.py matches no file. It was renamed to /two.py.",
        "never/there matches no file.",
        "../up matches no file: it leads out of its folder.",
    ]


async def test_a_decision_follows_its_renamed_file_but_not_one_that_left_its_folder(git, change, decide, why):
    change("Start", "legacy/a.py", "legacy/b.py")
    own, _ = await decide("Own", "legacy/a.py"), await decide("Frozen", "legacy/")
    git.commit()
    git("mv", "legacy/a.py", "a.py")
    git.commit()
    assert await why("a.py") == {own: "applies to legacy/a.py, where it was before"}


@pytest.mark.parametrize("pattern", ["auth/", "auth/*.py"])
async def test_inherited_paths_count_as_declared(git, change, pkd, decide, why, pattern):
    old = await decide("Old", pattern)
    change("Start", "auth/login.py")
    new = await decide("New")
    await pkd("supersede_decision", old_id=old, new_id=new)
    change("Beside it", "other.py")
    assert await why("other.py") == await why("other.py:1") == {}
    git("mv", "auth", "security")
    git.commit()
    assert list(await why("security/login.py")) == [new]
    [finding] = (await pkd("run_pk_doctor", check="paths"))["findings"]
    assert (finding["id"], "renamed to security/" in finding["message"]) == (new, True)


async def test_a_line_does_not_tie_a_decision_that_declares_other_paths(change, decide, why):
    own, _ = await decide("Own", "lib/"), await decide("Other", "docs/")
    change("Start", "lib/a.py")
    found = await why("lib/a.py:1")
    assert (list(found), "is from" in found[own]) == ([own], True)


def test_a_typed_path_is_stored_from_the_root(command):
    write(command.root / "src/a.py", "")
    typed = "--path ./a.py --path $PWD/b.py --path ../lib/ --path . --path '!./gen/' --path /setup.py --path '*.sql'"
    for verb in ("decide", "remember"):
        made = command.shell(f"cd src; pkd {verb} It {typed}").stdout.strip()
        stored = command.json("show", made)["spec"]["applies_to"]
        assert stored == ["src/a.py", "src/b.py", "/lib/", "/src/", "!src/gen/", "/setup.py", "*.sql"]
    assert "outside the project" in command("decide", "It", "--path", "../x", check=False).stderr


async def test_the_tools_store_an_absolute_path_from_the_root_and_refuse_only_exceptions(pkd, decide, why):
    made = await decide("Here", str(pkd.root / "src/a.py"))
    note = (await pkd("remember", text="There", applies_to=str(pkd.root / "src/a.py")))["id"]
    assert await why("src/a.py") | await why("src/a.py", "others") == dict.fromkeys([made, note], "applies to src/a.py")
    assert "match nothing" in (await pkd.refused("remember", text="No", applies_to=["!src/"])).message
