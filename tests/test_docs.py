"""The manual agrees with the code."""

import re
from pathlib import Path

import pytest

from docs.generate import FOLDER, pages
from pkd.model import limits

REPOSITORY = Path(__file__).parents[1]
PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


def test_the_reference_pages_are_current():
    assert {path.name: path.read_text() for path in FOLDER.iterdir()} == pages(), "run `make generate`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_limit_is_stated():
    stated = (REPOSITORY / "docs/promises.md").read_text()
    for name, value in vars(limits).items():
        if name.isupper() and name != "MEGABYTE":
            assert (f"{value // limits.MEGABYTE} MB" if value >= limits.MEGABYTE else f"{value:,}") in stated, name
