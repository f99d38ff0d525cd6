"""Other trackers' records, and reading what an import made of them."""


def bead(number, *dependencies, **fields):
    """Each dependency is such as `blocks bd-2`."""
    links = [dict(zip(("type", "depends_on_id"), each.split(), strict=True)) for each in dependencies]
    row = {"id": f"bd-{number}", "title": f"Issue {number}", "status": "open", "dependencies": links}
    return row | {"created_at": "2025-03-01T10:00:00Z", "updated_at": "2025-03-02T10:00:00Z"} | fields


def left_out(result):
    return {group["reason"].partition(" (")[0]: group["examples"] for group in result["left_out"]}


def mapped(result, field="status"):
    return {row["from"]: (row["to"], row["how"]) for row in result["mappings"] if row["field"] == field}


async def spec_of(pkd, name):
    return (await pkd("get_entity", id=name))["spec"]


async def ids_of(pkd, *names):
    return [(await pkd("get_entity", id=name))["id"] for name in names]


async def ready_titles(pkd):
    return {row["title"] for row in await pkd.rows("ready_work")}


async def comments_of(pkd, name):
    return [(each["actor"], each["text"]) for each in (await pkd("get_entity", id=name))["comments"]]
