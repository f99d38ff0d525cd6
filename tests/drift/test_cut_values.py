"""A value that YAML ends at a # is read as YAML says, and the cause is named."""

import pytest

from pkd.model.cut_values import cut_values
from pkd.model.document import Document
from tests.support.trees import edit


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("title: Fix #12 in the parser", [(3, "title", "#12 in the parser")]),
        ("title: Füx 🐛\t #12", [(3, "title", "#12")]),
        ("title: #12 is back", [(3, "title", "#12 is back")]),
        ("tags:\n- a\n- see #3", [(5, "tags", "#3")]),
        ("title: 'Fix #12' #quoted", []),
        ("title: Fix # a comment about #12", []),
        ("title: C#12\n #alone", []),
        ("text: |\n  Fix #12", []),
        ("tags: [a] #list", []),
    ],
)
def test_only_an_unquoted_value_before_a_tight_comment_counts(typed, found, newline):
    text = f"---\nkind: Note\n{typed}\n---\nSee #4\n".replace("\n", newline)
    assert list(cut_values(Document.parse(text))) == found


def test_the_drift_alert_and_doctor_name_the_cause(command, root):
    made = command.json("add", "Before")
    edit(root / made["path"], "title: Before", "title: Fix #12 in the parser")
    cause = "title: `#12 in the parser` is not read"
    assert cause in command.json("drift")["result"][0]["message"]
    assert cause in command("drift").stdout
    command("drift", "accept", "--all")
    assert command.json("show", made["id"])["title"] == "Fix"
    [finding] = command.json("doctor")["findings"]
    assert finding["code"] == "cut_value" and cause in finding["message"]
    assert "#12" in (root / made["path"]).read_text().splitlines()[finding["line"] - 1]
