"""Whatever shape a value in a file has, pkd answers or refuses. It never crashes, and never stops serving the rest."""

import itertools
import json
import random
from contextlib import suppress

import pytest

from pkd.model import yaml_write
from pkd.model.errors import PkdError
from pkd.schema.catalog import Catalog
from tests.support.running import running
from tests.support.trees import write, write_entity

ODD = [
    None,
    "",
    "\0",
    0,
    -1.5,
    True,
    "9999-12-31",
    "0001-01-01",
    [],
    [[]],
    [None, 1],
    {},
    {"a": {"b": []}},
    [{"id": 1}],
]
ODD += ["BACK-0", ["BACK-0", "DEC-1"]]
KINDS = ["WorkItem", "DecisionRecord", "Gate", "Binding", "Note", "LogEntry", "Actor", "Migration", "Risk", "Scope"]
READS = ["get_entity", "get_briefing", "get_backlinks", "traverse_relations", "get_workitem", "get_gate", "get_actor"]
LISTS = ["get_briefing", "ready_work", "query_bindings", "list_actors", "list_gates", "list_scopes", "list_migrations"]
LISTS += [
    "query_events",
    "list_drift",
    "describe_tiers",
    "run_pk_doctor",
    "export_okf_bundle",
    "plan_v0_to_v1_migration",
]


@pytest.mark.parametrize("seed", range(3))
async def test_odd_values_in_entities(root, time, seed):
    draw, catalog, ids = random.Random(seed), Catalog(), []
    for number, contract in enumerate(map(catalog.named, KINDS * 4)):
        spec = {name: draw.choice(ODD) for name in contract.fields if draw.random() < 0.6}
        spec |= {"state": draw.choice(list(contract.lifecycle.steps))} if contract.lifecycle and number % 2 else {}
        spec |= {"details": {key: draw.choice(ODD) for key in ("seals", "seal", "request", "target")}}
        ids.append(f"{contract.prefix}-{number}")
        metadata = {key: draw.choice(ODD) for key in ("created", "updated", "labels", "former_ids")} | {"id": ids[-1]}
        data = {"apiVersion": draw.choice(ODD), "kind": contract.stored_kind, "metadata": metadata, "spec": spec}
        write(root / f"context/{ids[-1]}.md", f"---\n{yaml_write.dump(data)}---\n")
    calls = [(tool, {"id": each}) for tool, each in itertools.product([*READS, "claim_workitem"], ids)]
    calls += [("update_entity", {"id": each, "labels": {"seen": True}}) for each in ids]
    calls += [("transition_entity", {"id": each, "to_state": state}) for each in ids for state in ("done", "accepted")]
    calls += [("evaluate_gate", {"id": each, "outcome": "passed"}) for each in ids]
    calls += [("claim_inbox_item", {"id": each, "actor": "me"}) for each in ids]
    calls += [("get_code_context", {"paths": path}) for path in (".", "a/b.py")]
    async with running(root, time) as pkd:
        assert (await pkd("stats"))["entities"] == len(ids)
        for tool, arguments in [*calls, *((tool, {}) for tool in LISTS), ("create_archive", {"dry_run": False})]:
            with suppress(PkdError):
                await pkd(tool, **arguments)
        assert not any(actor.restarts for actor in pkd.core.actors)


async def test_odd_values_in_schemas_and_manifests(root, time):
    usable = Catalog().named("WorkItem").definition
    write_entity(root, "BACK-0", state="done")
    odd_keys = [{key: value} for key in (*usable, "edge", "discriminator", "reads_as", "events") for value in ODD[3::3]]
    odd_keys += [{"spec_schema": {"$ref": "#"}}, {"retention": {"after_days": "1e300", "hot_states": ["backlog"]}}]
    for number, odd in enumerate(odd_keys):
        schema = {"kind": "Schema", "metadata": {"target_kind": f"Kind{number}"}, "spec": usable | odd}
        write(root / f"context/schemas/{number}.yaml", yaml_write.dump(schema))
        write_entity(root, f"BACK-odd-{number}", kind=f"Kind{number}", title="T", state="backlog", parent="BACK-0")
    for number, odd in enumerate([*ODD, json.loads("[" * 600 + "]" * 600)]):
        member = {"metadata": {"id": f"BACK-cold-{number}"}, "member_path": "context/x.md", "kind": "WorkItem"}
        write(root / f"context/archives/{number}.json", json.dumps({"entities": [member | {"spec": {"title": odd}}]}))
        write(root / f"context/archives/odd-{number}.json", json.dumps({"entities": odd}))
    async with running(root, time) as pkd:
        assert (await pkd("get_entity", id="BACK-0"))["state"] == "done"
        for number in range(len(odd_keys)):
            with suppress(PkdError):
                await pkd("transition_entity", id=f"BACK-odd-{number}", to_state="cancelled")
        assert (await pkd("run_pk_doctor"))["codes"]["invalid_schema"] > 10
