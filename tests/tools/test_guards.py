"""Domain rules hold through every tool, the generic ones included."""

import anyio
import pytest

from pkd.model.errors import PkdError
from tests.support.running import running
from tests.support.trees import write_entity


async def in_review(pkd):
    item = await pkd.add()
    for state in ("in-progress", "review"):
        await pkd("transition_workitem", id=item, to_state=state)
    return item


async def gate(pkd, **fields):
    return (await pkd("create_gate", name="Review", description="D", kind="manual", validator="V", **fields))["id"]


async def refusals_of_done(pkd, item):
    return {
        (await pkd.refused(tool, id=item, **arguments)).details["guard"]
        for tool, arguments in [
            ("transition_workitem", {"to_state": "done"}),
            ("transition_entity", {"to_state": "done"}),
            ("update_entity", {"set": {"state": "DONE"}}),
            ("transition_ontology_entity", {"kind": "WorkItem", "to_state": "done"}),
        ]
    }


async def test_work_is_not_done_while_a_blocker_is_open(pkd):
    item, blocker = await in_review(pkd), await pkd.add()
    await pkd("link_entities", from_id=blocker, to_id=item, relation="blocks")
    assert await refusals_of_done(pkd, item) == {"blockers_finished"}
    await pkd("transition_workitem", id=blocker, to_state="cancelled")
    assert (await pkd("transition_entity", id=item, to_state="done"))["state"] == "done"


@pytest.mark.parametrize("outcome", ["passed", "waived"])
async def test_work_is_not_done_until_its_blocking_gates_are_passed_or_waived(pkd, outcome):
    item, blocking, advisory = await in_review(pkd), await gate(pkd), await gate(pkd, blocking=False)
    for each in (blocking, advisory):
        await pkd("create_binding", type="process-gate", subject=item, target=each)
    for result in ("passed", "failed"):
        await pkd("evaluate_gate", id=blocking, outcome=result)
    assert await refusals_of_done(pkd, item) == {"gates_passed"}
    operations = [
        {"tool": "evaluate_gate", "arguments": {"id": blocking, "outcome": outcome, "reason": "Agreed"}},
        {"tool": "transition_workitem", "arguments": {"id": item, "to_state": "done"}},
    ]
    assert (await pkd("apply_batch", operations=operations))["results"][1]["state"] == "done"


async def test_a_gate_checks_roles_evidence_and_reasons_also_through_the_log(pkd):
    role = (await pkd("create_role", name="Reviewer", description="Reviews"))["id"]
    person = (await pkd("create_actor", name="Review Agent", type="ai-agent"))["id"]
    checked = await gate(pkd, required_roles=[role], evidence_required=True)
    passing = {"id": checked, "outcome": "passed", "actor": "Review Agent"}
    assert "roles" in (await pkd.refused("evaluate_gate", **passing, evidence="CI run")).message
    await pkd("link_role_to_actor", role_id=role, actor_id=person)
    assert "evidence" in (await pkd.refused("evaluate_gate", **passing)).message
    assert "reason" in (await pkd.refused("evaluate_gate", **passing | {"outcome": "waived"})).message
    assert (
        await pkd.refused("log_event", event_type="gate.passed", summary="S", subject=checked)
    ).code == "guard_failed"
    await pkd("evaluate_gate", **passing, evidence="CI run")
    assert (await pkd("get_gate", id=checked))["outcome"] == "passed"


async def test_an_evaluated_gate_changes_only_by_force(pkd):
    checked = await gate(pkd)
    await pkd("evaluate_gate", id=checked, outcome="failed")
    assert (await pkd.refused("update_entity", id=checked, set={"blocking": False})).code == "guard_failed"
    await pkd("update_gate", id=checked, blocking=False, force=True)
    assert (await pkd.rows("query_events", subject=checked))[0]["event_type"] == "gate.emergency-updated"


async def test_an_inbox_item_has_one_claimant(pkd):
    note, winners = (await pkd("capture_inbox_item", title="Ask", body="Please"))["id"], []

    async def claim(name):
        try:
            winners.append((await pkd("claim_inbox_item", id=note, actor=name))["inbox"]["claimed_by"])
        except PkdError as error:
            assert error.code == "already_claimed"

    async with anyio.create_task_group() as tasks:
        for number in range(8):
            tasks.start_soon(claim, f"agent-{number}")
    [winner] = winners
    assert (await pkd.refused("complete_inbox_item", id=note, actor="other")).details["holder"] == winner
    stolen = {"inbox": {"status": "claimed", "claimed_by": "other"}}
    assert (await pkd.refused("update_entity", id=note, set=stolen)).code == "already_claimed"
    assert (await pkd("complete_inbox_item", id=note, actor=winner))["inbox"]["status"] == "completed"


@pytest.mark.parametrize("way", ["supersede_decision", "link_entities", "update_old", "update_new"])
async def test_superseding_changes_both_decisions_together(pkd, way):
    old, new = [(await pkd("record_decision", title=t, decision=t, state="accepted"))["id"] for t in ("Old", "New")]
    tool, arguments = {
        "supersede_decision": (way, {"old_id": old, "new_id": new}),
        "link_entities": (way, {"from_id": new, "to_id": old, "relation": "supersedes"}),
        "update_old": ("update_entity", {"id": old, "set": {"superseded_by": new}}),
        "update_new": ("update_entity", {"id": new, "set": {"supersedes": old}}),
    }[way]
    event = (await pkd(tool, **arguments))["event_id"]
    assert (await pkd("get_decision", id=old)).items() >= {"state": "superseded", "superseded_by": new}.items()
    assert (await pkd("get_decision", id=new)).items() >= {"state": "accepted", "supersedes": old}.items()
    assert (await pkd.ids("query_events", subject=old))[0] == (await pkd.ids("query_events", subject=new))[0] == event
    assert (await pkd.refused("unlink_entities", from_id=new, to_id=old, relation="supersedes")).code == "guard_failed"


async def test_closing_a_scope_ends_its_consultants_engagement(pkd):
    scope = (await pkd("create_scope", name="Audit", kind="project"))["id"]
    spec = {"name": "Auditor", "slug": "auditor", "type": "consultant", "engaged_for": scope}
    made = await pkd("create_entity", kind="TeamMember", spec=spec)
    assert (made["id"], made["path"]) == ("TEAMMEMBER-auditor", "context/team-members/auditor/team-member.md")
    await pkd("transition_entity", id=scope, to_state="cancelled")
    assert (await pkd("get_actor", id="auditor"))["active"] is False


async def test_a_binding_is_in_force_through_its_last_day(pkd, time):
    first, second = await pkd.add(), await pkd.add()
    binding = (await pkd("create_binding", type="dependency", subject=first, target=second))["id"]
    await pkd("end_binding", id=binding)
    assert (await pkd.ids("resolve_bindings_for", entity_id=first), await pkd.ids("ready_work")) == (
        [binding],
        [second],
    )
    time.advance(days=1)
    assert (await pkd.ids("query_bindings", subject=first), await pkd.ids("ready_work")) == ([], [first, second])
    assert await pkd.ids("resolve_bindings_for", entity_id=second, at_time="2026-06-15") == [binding]


async def test_values_of_the_wrong_shape_in_old_files_are_refusals_and_not_crashes(root):
    gate = {"name": "N", "description": "D", "validator": "V", "required_roles": [{"role": "reviewer"}]}
    write_entity(root, "GATE-odd", kind="Gate", **gate)
    async with running(root) as pkd:
        assert (await pkd.refused("evaluate_gate", id="GATE-odd", outcome="passed")).code == "guard_failed"
