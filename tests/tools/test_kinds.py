"""The built-in kinds, and a project's own."""

import re
from collections import Counter
from pathlib import Path

import pytest

from pkd.schema.catalog import Catalog
from tests.support.trees import edit, write

STORED = [each for each in Catalog() if each.definition["class"] != "support"]
SAMPLES = {"date-time": "2026-01-01T00:00:00Z", "date": "2026-01-01", "number": 1, "integer": 1, "boolean": True}
MANUAL = Path(__file__).parents[2] / "docs/schemas.md"
INCIDENT = """\
name: Incident
extends: Record
description: Something broke.
id_prefix: INC
default_directory: context/incidents
interfaces: {__merge: concat, value: [Alert]}
lifecycle: {open: [closed], closed: []}
retention: {states: [closed], after_days: 5}
references: {caused_by: {to: [WorkItem]}}
fields: {caused_by: {type: string}, severity: {type: string}}
"""


def sample(schema):
    if "enum" in schema:
        return schema["enum"][0]
    if schema.get("type") == "array":
        return [sample(schema.get("items", {}))]
    if schema.get("type") == "object":
        return {name: sample(schema["properties"][name]) for name in schema.get("required", [])} or {"some": "value"}
    if "{64}" in schema.get("pattern", ""):
        return "0" * 64
    return SAMPLES.get(schema.get("format") or str(schema.get("type")), "some-text")


async def create(pkd, contract, **changes):
    """With the least that the schema asks for."""
    alternative = contract.spec_schema.get("anyOf", [{}])[0].get("required", [])
    spec = {}
    for name in {*contract.spec_schema.get("required", []), *alternative} - {"state"}:
        spec[name], reference = sample(contract.fields[name]), contract.references.get(name)
        if reference and not (reference.loose or reference.person):
            target = (await create(pkd, Catalog().named((*reference.to, "WorkItem")[0])))["id"]
            spec[name] = [target] if isinstance(spec[name], list) else target
    if contract.kind == "LogEntry":
        return await pkd("log_event", **{"event_type": "milestone", "summary": "S"} | changes)
    if contract.name == "Binding":
        spec["type"] = "work-assignment"
    return await pkd("create_entity", kind=contract.name, spec=spec | changes)


def test_the_ontology_has_its_seventy_stored_kinds():
    assert Counter(each.definition["class"] for each in STORED) == {
        "primitive": 22,
        "discriminator": 24,
        "composition": 24,
    }


async def test_each_kind_is_created_and_found_through_each_of_its_interfaces(pkd):
    for contract in STORED:
        made = await create(pkd, contract)
        assert made["id"].startswith(f"{contract.prefix}-")
        assert made["id"] in await pkd.ids("query_entities", kind=contract.name, limit=500)
        for interface in contract.interfaces:
            assert made["id"] in await pkd.ids("query_by_interface", interface=interface, kind=contract.name, limit=500)
    assert (await pkd("run_pk_doctor"))["findings"] == []


async def test_each_kind_refuses_what_is_invalid_until_it_is_made_tolerant(pkd):
    def invalid(contract):
        field = "description" if contract.kind == "Binding" else contract.title_field
        return {"event_type": "made.up"} if contract.kind == "LogEntry" else {field: ["not", "text"]}

    for contract in STORED:
        with pytest.raises(Exception, match="Not a valid"):
            await create(pkd, contract, **invalid(contract))
    write(pkd.root / "pkd.toml", "[validation]\n" + "".join(f"{each.name} = 'tolerant'\n" for each in STORED))
    await pkd.settle()
    for contract in STORED:
        made = await create(pkd, contract, **invalid(contract))
        assert (made["validation_mode"], bool(made["warnings"])) == ("tolerant", True), contract.name


async def test_an_agent_can_list_the_kinds_and_learn_one(pkd):
    assert {each.name for each in STORED} <= {row["kind"] for row in await pkd.rows("list_kinds")}
    risk = await pkd("list_kinds", kind="risk")
    assert "required" in risk["fields"]["impact"]
    assert (await pkd.refused("get_schema_contract", kind="Proposition", discriminator="rumour")).code == "unknown_kind"


async def test_a_projects_own_kind_has_everything_without_a_restart(pkd, time):
    source = write(pkd.root / "context/schemas/src/incident.yaml.j2", INCIDENT)
    assert (await pkd("regenerate_schemas"))["rebuilt"] == ["Incident"]
    cause = await pkd.add()
    made = await pkd("create_entity", kind="Incident", spec={"title": "Outage", "caused_by": cause})
    assert (made["path"], made["state"]) == (f"context/incidents/{made['id']}.md", "open")
    assert (
        await pkd.ids("query_by_interface", interface="Alert")
        == await pkd.ids("get_backlinks", id=cause)
        == [made["id"]]
    )
    edit(pkd.root / made["path"], "state: open", "state: closed")
    assert await pkd.drift() == {made["id"]: "edited"}
    await pkd("resolve_drift", id=made["id"], action="accept")

    edit(source, "fields:", "required: [severity]\nfields:")
    await pkd("regenerate_schemas", kinds=["Incident"])
    assert (await pkd("run_pk_doctor"))["codes"] == {"invalid_field": 1}
    edit(source, "closed: []}", "closed: [")
    [error] = (await pkd("regenerate_schemas"))["errors"]
    assert (error["path"], error["line"] > 1) == ("context/schemas/src/incident.yaml.j2", True)
    time.advance(days=6)
    assert (await pkd("create_archive", kind="Incident", dry_run=False))["archived"] == [made["id"]]


def test_the_manuals_own_kind_works_as_written(command, root):
    section = MANUAL.read_text().partition("## Add a kind")[2].partition("\n## ")[0]
    outputs = []
    for language, block in re.findall(r"```(\w+)\n(.*?)```", section, re.DOTALL):
        if language == "yaml":
            write(root / "context/schemas/src/incident.yaml.j2", block)
        else:
            outputs.append(command.shell(block).stdout)
    assert '"id": "INC-' in "".join(outputs)
    assert command.json("doctor")["findings"] == []
