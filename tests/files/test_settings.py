"""pkd.toml, processkit's settings, and a project's own schemas and state machines."""

import re

import pytest

from tests.support.trees import write

MACHINE = """\
kind: StateMachine
spec:
  initial: todo
  terminal: [shipped]
  states:
    todo: {transitions: [{to: shipped}]}
"""


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[archive]\naply = true", "Did you mean 'apply'"),
        ("[archive]\nevery = 'often'", "archive.every"),
        ("[validation]\nWorkItem = 'lax'", "validation.WorkItem"),
        ("[validation]\nWorkIten = 'strict'", "Did you mean 'WorkItem'"),
        ("[archive.kinds.WorkItem]\nstates = ['backlog']", "active states"),
        ("[archive.kinds.Role]\nafter_days = 1", "never finishes"),
        ("version =\xa01", "non-breaking space"),
        ("version = 1\r[archive]\r", "LF or CRLF"),
        ("version = 1".encode("utf-16-le"), "save it as UTF-8"),
        ("[archive]\napply = True", "lower case"),
        ("[archive]\nevery = 12h", "needs quotes"),
        ("[archive]\nevery = “12h”", "Curly quotes"),
        ("[archive]\napply: true", "key = value"),
        ("version = 2", "version"),
        ("[archive", "line 1|end of document"),
    ],
)
async def test_a_bad_setting_stops_the_tools_until_it_is_corrected(pkd, text, cause):
    write(pkd.root / "pkd.toml", text)
    await pkd.settle()
    refusal = await pkd.refused("query_entities")
    assert refusal.code == "invalid_settings"
    assert re.search(cause, refusal.message)
    assert (await pkd("run_pk_doctor"))["codes"] == {"invalid_settings": 1}
    write(pkd.root / "pkd.toml", "\ufeff\ufeff[validation]\r\nworkitem = 'Strict'\r\n")
    await pkd.settle()
    assert await pkd.add()


async def test_processkits_id_and_sharding_settings_are_honoured(pkd):
    skills = pkd.root / "context/skills/processkit"
    write(skills / "id-management/config/settings.toml", "word_style = 'kebab'\ndatetime_prefix = false\nslug = false")
    layout = "[directories]\nWorkItem = 'tasks'\n[sharding.workitem]\nscheme = 'lifecycle-shard'"
    write(skills / "index-management/config/settings.toml", layout)
    await pkd.settle()
    made = await pkd("create_workitem", title="Some work")
    assert re.fullmatch(r"context/tasks/backlog/BACK-[a-z]+-[a-z]+-[a-z]+-[0-9a-f]{6}\.md", made["path"])
    moved = await pkd("transition_workitem", id=made["id"], to_state="in-progress")
    assert moved["path"].startswith("context/tasks/in-progress/")


async def test_a_projects_state_machine_replaces_the_built_in_one_without_a_restart(pkd):
    old = await pkd.add()
    write(pkd.root / "context/state-machines/workitem.yaml", MACHINE)
    await pkd.settle()
    assert (await pkd("create_workitem", title="New"))["state"] == "todo"
    assert (await pkd("run_pk_doctor"))["codes"] == {"unknown_state": 1}
    assert (await pkd("transition_workitem", id=old, to_state="shipped"))["state"] == "shipped"


async def test_a_flat_schema_validates_and_keeps_the_built_in_interfaces(pkd):
    schema = "kind: Schema\nmetadata: {target_kind: DecisionRecord}\nspec:\n  spec_schema: {required: [rationale]}\n"
    write(pkd.root / "context/schemas/decisionrecord.yaml", schema)
    await pkd.settle()
    assert (await pkd.refused("record_decision", title="T", decision="D")).details["field"] == "rationale"
    made = await pkd("record_decision", title="T", decision="D", rationale="R")
    assert made["id"] in await pkd.ids("query_by_interface", interface="Record")


@pytest.mark.parametrize("fault", ["aply = true", "apply = ''", "apply = "])
async def test_a_bad_setting_is_reported_at_its_line(pkd, fault):
    write(pkd.root / "pkd.toml", f"# Whether to apply.\n[archive]\n{fault}\n")
    assert [(each["path"], each["line"]) for each in (await pkd("run_pk_doctor"))["findings"]] == [("pkd.toml", 3)]
