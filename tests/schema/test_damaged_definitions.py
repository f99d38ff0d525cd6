"""A slip in a definition or an entity must not take rules or fields away in silence."""

import pytest

from tests.support.trees import entity_text, write

pytestmark = pytest.mark.anyio

MISTYPED = "kind: schema\nmetadata: {target_kind: WorkItem}\nspec: {}\n"


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("schemas/workitem.yaml", "", "the file is empty"),
        ("schemas/workitem.yaml", MISTYPED, "no `kind: Schema`"),
        ("state-machines/workitem.yaml", "", "the key 'spec' is missing"),
    ],
)
async def test_a_damaged_definition_is_named_with_its_cause(pkd, path, text, cause):
    write(pkd.root / "context" / path, text)
    await pkd.settle()
    [finding] = await pkd.rows("list_errors")
    assert finding["path"] == f"context/{path}" and cause in finding["message"]


async def test_a_field_indented_with_pasted_spaces_is_a_finding(pkd):
    text = entity_text("BACK-pasted", priority="high").replace("  priority", "\xa0\xa0priority")
    write(pkd.root / "context/workitems/BACK-pasted.md", text)
    await pkd.settle()
    assert "priority: it is not indented" in str(await pkd("run_pk_doctor"))
