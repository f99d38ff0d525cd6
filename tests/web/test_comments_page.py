"""Comments and progress on an entity's page."""

import re
from html import unescape

from tests.web.test_pages import MARKUP


async def test_an_entity_shows_its_progress_and_its_comments_as_text(served):
    item = await served.add(description="- [x] one\n- [ ] two")
    notes = [{"tool": "add_comment", "arguments": {"id": item, "text": f"Note {number}."}} for number in range(30)]
    await served("apply_batch", operations=notes)
    await served("add_comment", id=item, text=f"*Stress* {MARKUP}", handover=True, actor=MARKUP)
    page = await served.page(f"/entity/{item}")
    for shown in ("1 of 2 criteria done", "31 comments", "<em>Stress</em> &lt;script&gt;", ">Handover<", "Note 1."):
        assert shown in page
    for hidden in ("<script>", "<img src=x", "Note 0."):
        assert hidden not in page
    earlier = await served.http.get(unescape(re.search(r'href="([^"]+)">Earlier comments', page)[1]))
    assert "Note 0." in earlier.text


async def test_an_entity_whose_pack_is_lost_names_the_pack(served):
    item = await served.add(description="The real text.")
    await served.finish(item)
    await served("create_archive", kind="WorkItem", older_than_days=0, dry_run=False)
    [pack] = served.root.rglob("*.tar.gz")
    pack.unlink()
    await served.settle()
    page = await served.page(f"/entity/{item}")
    assert f"{pack.name} is missing" in page
    assert "stand-in" not in page
