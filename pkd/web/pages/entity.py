"""One entity: its text, fields, comments, links and history."""

from pkd.model.document import body_of
from pkd.model.errors import PkdError, UnknownKind
from pkd.model.values import Json, strings_in
from pkd.web.neighbourhood import draw
from pkd.web.pages import Visit

_LINKS = 50
_EVENTS = 20
_COMMENTS = 30
_SHORT_TEXT = 100
_NO_ROWS: Json = {"result": [], "next_cursor": None}


async def entity(visit: Visit) -> Json:
    found = await visit.call("get_entity", id=visit.query.get("id", ""))
    own, contract = found["id"], await _contract(visit, found)
    body, problem = await _body(visit, found)
    in_heading = ("state", contract.get("title_field", "title"))
    fields = {name: value for name, value in found["spec"].items() if name not in in_heading and value not in ([], {})}
    passages = {name: value for name, value in fields.items() if name == "description" or _is_long(value)}
    page = {
        "entity": found,
        "body": body,
        "problem": problem,
        "passages": {name: value for name, value in passages.items() if value != body.strip()},
        "facts": {name: value for name, value in fields.items() if name not in passages},
        "comments": await _comments(visit, found),
    }
    if found.get("only_elsewhere"):  # it cannot be moved here, and nothing here links to it
        return page | {"next_states": [], "picture": None, "backlinks": _NO_ROWS, "history": _NO_ROWS}
    incoming, outgoing = [
        await visit.call("traverse_relations", id=own, direction=direction, limit=_LINKS) for direction in ("in", "out")
    ]
    return page | {
        "next_states": (contract.get("steps") or {}).get(found["state"], []),
        "picture": draw(incoming, outgoing),
        "backlinks": await visit.call("get_backlinks", id=own, limit=_LINKS),
        "history": await visit.call("query_events", subject=own, limit=_EVENTS),
    }


async def _comments(visit: Visit, found: Json) -> Json:
    """One page, oldest first. A cursor leads to earlier ones."""
    page = await visit.call("list_comments", id=found["id"], limit=_COMMENTS, cursor=visit.query.get("cursor") or None)
    return page | {"result": page["result"][::-1]}


async def _contract(visit: Visit, found: Json) -> Json:
    try:
        described = await visit.call("get_schema_contract", kind=found["kind"], discriminator=found["discriminator"])
    except UnknownKind:
        return {}
    contract: Json = described["contract"]
    return contract


async def _body(visit: Visit, found: Json) -> tuple[str, Json | None]:
    """The text, or why it cannot be had: a damaged pack hides a cold entity's body, but not the rest."""
    if not found["storage_location"]:
        return found["body"], None
    try:
        return body_of((await visit.call("extract_archive_payload", entity_id=found["id"]))["text"]), None
    except PkdError as error:
        return "", error.as_json(to_a_person=True)


def _is_long(value: object) -> bool:
    """Whether a field needs the main column. Ids do not, however long."""
    texts = [text for text in strings_in(value) if " " in text or "\n" in text]
    is_nested = isinstance(value, dict) or (isinstance(value, list) and any(isinstance(each, dict) for each in value))
    return is_nested or sum(map(len, texts)) > _SHORT_TEXT or any("\n" in text for text in texts)
