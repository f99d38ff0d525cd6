"""The tools' names, arguments, results and events."""

import inspect
import json
import os
import random
import re
from collections import defaultdict
from pathlib import Path

import jsonschema
import pytest

from pkd.tools.definition import TOOLS
from tests.support.trees import snapshot
from tests.tools.tour import tour

GOLDEN = Path(__file__).with_name("golden.jsonl")
SHARED_BY_WRITES = {"actor", "expected_revision", "idempotency_key"}
JSON_TYPES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}


@pytest.mark.parametrize("tool", TOOLS.values(), ids=TOOLS)
def test_a_tools_schema_is_flat_and_matches_its_signature(tool):
    schema, declared = tool.input_schema, list(inspect.signature(tool.function).parameters.values())[1:]
    jsonschema.Draft202012Validator.check_schema(schema)
    assert not re.search(r'"(\$ref|anyOf|oneOf|allOf)"', json.dumps(schema))
    named = {each.name: each for each in declared if each.kind is not each.VAR_KEYWORD}
    unpacked = {
        key for each in declared if each.name not in named for key in each.annotation.__args__[0].__annotations__
    }
    assert set(named) | unpacked <= set(schema["properties"]) <= set(named) | unpacked | SHARED_BY_WRITES
    assert schema.get("required", []) == [name for name, each in named.items() if each.default is each.empty]
    for name, each in named.items():
        first_type = re.search(r"\b(str|int|float|bool|list|dict|Literal)\b", str(each.annotation))[1]
        assert schema["properties"][name]["type"] == JSON_TYPES.get(first_type, "string")
        default = None if each.default is each.empty or each.default is False or name == "limit" else each.default
        assert schema["properties"][name].get("default") == default
    assert len(tool.description) > 25


@pytest.mark.parametrize("nulls", [False, True], ids=["left out", "null"])
async def test_every_tool_works_as_its_hints_say_stores_no_null_and_leaves_doctor_clean(pkd, nulls):
    called = set()

    async def call(tool, /, **arguments):
        called.add(tool)
        before, hints = snapshot(pkd.root), TOOLS[tool].listing["annotations"]
        result = await pkd(tool, **dict.fromkeys(TOOLS[tool].input_schema["properties"] if nulls else ()) | arguments)
        after = snapshot(pkd.root)
        assert before == after or not hints.get("readOnlyHint"), tool
        assert entity_files(before) <= entity_files(after) or hints["destructiveHint"], tool
        return result

    def entity_files(files):
        return {Path(path).name for path in files if path.endswith(".md")}

    await tour(call, pkd.root)
    assert called == set(TOOLS)
    assert not [path for path, text in snapshot(pkd.root).items() if path.endswith(".md") and b"null" in text]
    assert (await pkd("run_pk_release_audit"))["findings"] == []


async def test_every_tool_of_processkit_answers_over_mcp_with_its_keys_and_events(shared, command):
    keys, events, seen = defaultdict(list), defaultdict(set), set()

    async def call(tool, /, **arguments):
        reply = await client.call_tool(tool, arguments)
        result = reply.structured_content
        assert not reply.is_error, result
        keys[tool] += map(set, result["result"] if "next_cursor" in result else [result])
        latest = (await client.call_tool("recent_events", {})).structured_content["result"]
        events[tool] |= {event["event_type"] for event in latest if event["id"] not in seen}
        seen.update(event["id"] for event in latest)
        return result

    async with command.mcp() as client:
        await tour(call, command.root)
        (command.root / "context/broken.md").write_text("---\napiVersion: [")
        await call("reindex")
        await call("list_errors")
    for contract in map(json.loads, (shared / "tools.jsonl").read_text().splitlines()):
        name, schema = contract["name"], TOOLS[contract["name"]].input_schema
        assert set(schema.get("required", [])) == set(contract["required"]), name
        for argument, described in (contract["required"] | contract["optional"]).items():
            assert schema["properties"][argument]["type"] == re.match(r"\w+", described)[0], (name, argument)
        assert keys[name], name
        assert all(found >= set(contract["keys"]) for found in keys[name]), name
        logged = {each for each in contract["events"] if not each.endswith((".archive-moved", " argument>"))}
        assert events[name] >= logged, name
        assert events[name] or TOOLS[name].mode != "write", name


async def test_requests_and_responses_are_as_the_golden_file_has_them(pkd, monkeypatch):
    """After a deliberate change, run with UPDATE_GOLDEN=1 and read the diff."""
    monkeypatch.setattr("pkd.model.ids._random", random.Random(1))
    exchanges = [json.loads(line) for line in GOLDEN.read_text().splitlines()]
    answered = []
    for exchange in exchanges:
        try:
            response = await pkd(exchange["tool"], **exchange["arguments"])
        except Exception as error:
            response = error.as_json()
        answered.append(exchange | {"response": response})
    if os.environ.get("UPDATE_GOLDEN"):
        GOLDEN.write_text("".join(json.dumps(each) + "\n" for each in answered))
    assert answered == exchanges


@pytest.mark.parametrize("tool", [tool for tool in TOOLS.values() if tool.seldom], ids=lambda tool: tool.name)
async def test_an_argument_that_the_list_leaves_out_is_optional_and_can_be_discovered(pkd, tool):
    found = {row["name"]: row for row in (await pkd("list_gateway_tools", domain=tool.domain))["tools"]}
    whole, listed = found[tool.name]["input_schema"], tool.listing["inputSchema"]
    assert whole["properties"].keys() - listed["properties"].keys() == set(tool.seldom)
    assert not set(tool.seldom) & set(whole.get("required", ()))
