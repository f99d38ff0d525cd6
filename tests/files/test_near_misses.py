"""A file that was meant as an entity is read or reported, whatever it is called. One that quotes an entity is not."""

import textwrap

import pytest

from pkd.model.document import body_of
from pkd.model.errors import BrokenFile
from pkd.schema.catalog import Catalog
from pkd.schema.reading import read_entity
from tests.support.trees import entity_text, write

PATH = "context/workitems/login-page.md"
CLEAN = entity_text("BACK-login", body="One.\n\n---\n\nTwo.", description="a\nb\n")
SYNC_HEADER = "---\nmodified: 2027-01-02\n---\n\n"
SKILL = "---\nname: demo\ndescription: Shows.\n---\n\nText.\n"


def read(text, path=PATH):
    return read_entity(Catalog(), path, text.encode())


@pytest.mark.parametrize(
    "text",
    [
        SYNC_HEADER + CLEAN,
        SYNC_HEADER * 2 + "\ufeff" + CLEAN,
        (SYNC_HEADER + CLEAN).replace("\n", "\r"),
        "---\n---\n" + CLEAN,
        "---\n" + CLEAN,
        "\ufeff\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("  state: backlog\n", "  state: backlog\r"),
        CLEAN.replace("---\n\nOne", "...\n\nOne"),
        CLEAN.replace("---\n\nOne", "...\n---\n\nOne"),
    ],
    ids=range(10),
)
def test_an_unambiguous_form_reads_like_the_clean_file_and_survives_a_write(text):
    clean, entity = read(CLEAN), read(text)
    assert (entity.spec, entity.body, body_of(text)) == (clean.spec, clean.body, clean.body)
    assert entity.digest == clean.digest
    document = entity.document
    assert text.splitlines()[document.line_of(["spec", "state"]) - 1] == "  state: backlog"
    edited = document.with_data(document.data | {"spec": document.data["spec"] | {"state": "done"}})
    assert edited.text == text.replace("backlog", "done")
    assert read(edited.with_paragraph("Three.").text).body == clean.body + "\nThree.\n"


def test_a_skill_is_read_below_a_sync_tools_header():
    path = "context/skills/a/demo/SKILL.md"
    assert read(SYNC_HEADER + SKILL, path).digest == read(SKILL, path).digest


def test_an_entity_whose_body_opens_with_another_stays_itself():
    assert read(entity_text("BACK-outer", body=CLEAN)).id == "BACK-outer"


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (CLEAN.replace("apiVersion", "apiversion"), 2, "'apiversion' must be spelled apiVersion"),
        (CLEAN.replace("apiVersion", "apiVerison"), 2, "'apiVerison' must be spelled apiVersion"),
        (CLEAN.replace("apiVersion", "\u200bapiVersion"), 2, "invisible character"),
        (CLEAN.replace("apiVersion", "# apiVersion"), 3, "has no apiVersion"),
        ('---\n{"kind": "Note", "metadata": {"id": "N"}, "spec": {}}\n---\n', 2, "has no apiVersion"),
        (CLEAN.replace("apiVersion: ", "apiversion:"), 2, "space is missing"),
        (CLEAN.replace("  id:", "\xa0\xa0id:").replace("  created", "created"), 5, "non-breaking space"),
        ("\n# Login\n\n" + CLEAN, 2, "move this text"),
        ("<!-- lint: off -->\n" + CLEAN, 1, "move this text"),
        (CLEAN.removeprefix("---\n"), 1, "--- line above it is missing"),
        (CLEAN.replace("---", "+++"), 1, "three hyphens"),
        (CLEAN.replace("---", "----"), 1, "three hyphens"),
        (CLEAN.replace("---", "\u2014"), 1, "three hyphens"),
        (CLEAN.replace("---", "---\xa0"), 1, "non-breaking space"),
        (f"```markdown\n{CLEAN}```\n", 1, "three hyphens"),
        (f"---\n```yaml\n{CLEAN[4:]}", 2, "code fence"),
        (textwrap.indent(CLEAN, "    "), 1, "three hyphens"),
        (CLEAN.replace("\n", "\r\r\n"), 1, "line ends are doubled"),
        ("---\nkind: note\n---\n" + CLEAN, 5, "below another header"),
        (SYNC_HEADER + "# Login\n" + CLEAN, 7, "below another header"),
        (SYNC_HEADER + CLEAN.replace("title: ", "title: a: "), 12, "colon"),
        (CLEAN.replace("title: ", "title: a: ").replace("\n", "\r"), 8, "colon"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value and "\r" not in value else "",
)
def test_a_damaged_entity_is_refused_with_its_cause_and_line(text, line, cause):
    with pytest.raises(BrokenFile) as caught:
        read(text)
    assert cause in caught.value.message
    assert caught.value.line == line


@pytest.mark.parametrize("above", ["# Guide\n\n", "---\ntitle: Guide\n---\n\n", "---\n\nA rule: and: text\n\n---\n"])
@pytest.mark.parametrize(
    "quoted",
    [
        f"```markdown\n{CLEAN}```\n",
        f"````\n```\n{CLEAN}```\n````\n",
        f"~~~\n{CLEAN}",
        f"<!--\n{CLEAN}-->\n",
        textwrap.indent(CLEAN, "> "),
        textwrap.indent(CLEAN, "    "),
    ],
    ids=range(6),
)
def test_markdown_that_quotes_an_entity_is_ordinary(above, quoted):
    assert read(above + quoted) is None


def test_a_kubernetes_manifest_in_a_note_is_ordinary():
    assert read("# Pods\n\napiVersion: v1\nkind: Pod\nmetadata:\n  name: web\nspec: {}\n") is None


def test_a_header_or_text_above_a_blocker_frees_nothing(command, root):
    blocker, waiting = command("add", "Blocker").stdout.strip(), command("add", "Waiting").stdout.strip()
    command("link", blocker, "blocks", waiting)
    [path] = root.rglob(f"{blocker}.md")
    clean = path.read_text()

    write(path, "Synced today\n" + clean)
    assert "must open with its front matter" in command("doctor", check=False).stdout
    assert waiting not in command("ready").stdout

    write(path, SYNC_HEADER + clean)
    assert blocker not in command("doctor").stdout
    assert waiting not in command("ready").stdout
    command("set", blocker, "priority=low")
    assert path.read_text().startswith(SYNC_HEADER + "---\napiVersion")
