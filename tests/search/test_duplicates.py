"""Likely duplicates, without the model. What a create names is tested with the other triage."""


async def test_doctor_lists_the_later_of_two_like_items_until_they_are_linked_or_one_is_closed(pkd):
    async def listed():
        return [row["id"] for row in (await pkd("run_pk_doctor"))["likely_duplicates"]]

    titles = ["Uploads time out", "Fix upload timing out", "Blurry thumbnails", "Thumbnail is blurry", "Add a logo"]
    upload, upload_again, thumbnail, thumbnail_again, _ = [await pkd.add(title) for title in titles]
    assert sorted(await listed()) == sorted([upload_again, thumbnail_again])
    await pkd("link_entities", from_id=upload, to_id=upload_again, relation="related")
    await pkd("close_workitem", id=thumbnail)
    assert await listed() == []


async def test_find_similar_takes_an_id_or_a_text_of_any_length(pkd):
    item = await pkd.add("Uploads time out", description="On a slow link. " * 500)
    twin, near, _ = [await pkd.add(title) for title in ("Upload times out", "Slow start", "Add a logo")]
    await pkd("close_workitem", id=twin)
    rows = (await pkd("find_similar", id=item))["result"]
    assert [(row["id"], row["likely_duplicate"]) for row in rows] == [(twin, True), (near, False)]
    long = " ".join(["start", *(f"word{number}" for number in range(5000))])
    assert [row["id"] for row in (await pkd("find_similar", text=long, kind="WorkItem"))["result"]] == [near]
    assert (await pkd("find_similar", text='"?'))["result"] == []
    await pkd.refused("find_similar")
    await pkd.refused("find_similar", id=item, text="upload")


async def test_a_likely_duplicate_comes_before_what_shares_more_of_the_text(pkd):
    text = "The proxy drops large multipart bodies after thirty seconds."
    item = await pkd.add("Uploads time out", description=text)
    twin = await pkd.add("Upload times out")
    await pkd.add("Proxy drops multipart bodies", description=text)
    assert [row["id"] for row in (await pkd("find_similar", id=item, limit=1))["result"]] == [twin]
