"""The manual agrees with the code."""

import re
from pathlib import Path

import pytest

from docs.generate import FOLDER, pages
from pkd.model import limits
from tests.support import transcript
from tests.support.trees import Git

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


def test_the_reference_pages_are_current():
    assert {path.name: path.read_text() for path in FOLDER.iterdir()} == pages(), "run `make generate`"


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", prose_of(target), re.MULTILINE)
    return anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", re.sub(r"`[^`]*`", "", prose_of(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_leads_to_every_page():
    readme, *manual = PAGES
    assert [page.name for page in manual if f"({page.relative_to(REPOSITORY)})" not in readme.read_text()] == []


def test_the_walk_through_goes_as_shown(command, tmp_path):
    shop = tmp_path / "shop"
    (shop / "billing").mkdir(parents=True)
    (shop / "billing/tax.py").write_text("def tax(cents): return cents * 0.2\n")
    repository = Git(shop)
    repository("init")
    repository.commit()
    command.at(shop).at(tmp_path / "shop-tax")  # so that their daemon is stopped
    transcript.follow((REPOSITORY / "docs/walkthrough.md").read_text(), shop)


@pytest.mark.parametrize("name", ["branches", "cli", "code", "drift", "privacy", "undo"])
def test_a_page_s_examples_go_as_shown(name, git, command, tmp_path, monkeypatch):
    monkeypatch.setenv("PKD_ACTOR", "ann")
    command.at(tmp_path / "dates")  # the worktree of the page on branches
    transcript.follow((REPOSITORY / f"docs/{name}.md").read_text(), command.root)


def test_every_limit_is_stated():
    stated = (REPOSITORY / "docs/promises.md").read_text()
    for name, value in vars(limits).items():
        if name.isupper() and name != "MEGABYTE":
            assert (f"{value // limits.MEGABYTE} MB" if value >= limits.MEGABYTE else f"{value:,}") in stated, name
