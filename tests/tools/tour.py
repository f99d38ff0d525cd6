"""One successful call of every tool, each with its required arguments alone where that means something."""

from tests.support.trees import Git, write, write_entity


async def tour(call, root):
    """`call(tool, **arguments)` gives the result."""

    async def made(tool, /, **arguments):
        return (await call(tool, **arguments))["id"]

    async def on(entity_id, *tools):
        for tool in tools:
            await call(tool, id=entity_id)

    item, other = [await made("create_workitem", title=title) for title in ("First", "Second")]
    await call("update_workitem", id=item, priority="high")
    await call("link_workitems", from_id=item, to_id=other, relation="blocks")
    await call("unlink_entities", from_id=item, to_id=other, relation="blocks")
    await call("link_entities", from_id=item, to_id=other, relation="parent")
    await call("claim_workitem")
    await call("add_comment", id=item, text="Begun")
    await call("list_comments", id=item)
    await call("resume_work")
    await call("list_claims")
    await call("get_report")
    await call("remember", text="Keep it simple")
    await call("get_code_context", paths="AGENTS.md")
    spare = await made("create_workitem", title="Spare", acceptance_criteria=["It is toured"])
    await call("check_criteria", id=spare, numbers=[1])
    await on(spare, "close_workitem", "reopen_entity", "delete_entity")
    await call("update_workitem", id=other, priority="critical")
    await call("undo_events")
    await call("transition_workitem", id=item, to_state="cancelled")
    await on(item, "get_workitem", "get_entity", "get_briefing", "traverse_relations", "get_backlinks", "validate_id")
    file = await call("get_entity_text", id=other)
    await call("expect_unchanged", id=other, revision=file["revision"])
    await call("resolve_drifts", revisions={}, action="accept")
    await call("edit_entity", id=other, text=file["text"] + "\nA body.\n")
    await call("get_entity_by_path", path=file["path"])
    await call(
        "create_sep_handoff", title="Not mine", source_actor="builder", target="security", payload={"why": "keys"}
    )

    artifact = await made("create_artifact", name="Release steps", kind="process-definition")
    await call("update_artifact", id=artifact, version="2")
    await call("get_artifact", id=artifact)
    await call(
        "create_process_instance", title="Release", process_definition_artifact=artifact, steps=["Build", "Ship"]
    )

    old, new = [await made("record_decision", title=title, decision="This") for title in ("Old", "New")]
    await call("transition_decision", id=old, to_state="accepted")
    await call("supersede_decision", old_id=old, new_id=new)
    await call("link_decision_to_workitem", decision_id=new, workitem_id=other)
    await call("get_decision", id=new)
    discussion = await made("open_discussion", question="Which way?")
    await call("add_outcome", id=discussion, decision_id=new)
    await call("transition_discussion", id=discussion, to_state="resolved")
    await call("get_discussion", id=discussion)

    actor, role = (
        await made("create_actor", name="CI", type="service"),
        await made("create_role", name="R", description="D"),
    )
    await call("create_role_template", template="inbox-triage")
    await call("update_role", id=role, description="Reviews")
    await call("update_actor", id=actor, handle="ci")
    await call("link_role_to_actor", role_id=role, actor_id=actor)
    await call("get_role", id=role)
    await on(await made("create_actor", name="Old CI", type="service"), "get_actor", "deactivate_actor")

    gate = await made("create_gate", name="Review", description="D", kind="manual", validator="V")
    await call("update_gate", id=gate, validator="Two approvals")
    for outcome in ("failed", "waived", "passed"):
        await call("evaluate_gate", id=gate, outcome=outcome, reason="Agreed")
    await call("get_gate", id=gate)
    for template in ("interrupt-fire", "provider-router-budget", "eval-calibration", "process-gate"):
        await call("create_gate_template", template=template)
    binding = await made("create_binding", type="process-gate", subject=other, target=gate)
    await call("update_binding", id=binding, description="Before merging")
    await call("resolve_bindings_for", entity_id=other)
    await call("end_binding", id=binding)
    await call("create_budget_application", cost_policy_artifact=artifact, target=other, enforcement_point="router")
    await call("create_time_window", subject=actor, target=other, recurrence_rule_artifact=artifact)

    scope = await made("create_scope", name="Sprint 1", kind="sprint")
    await call("transition_scope", id=scope, to_state="cancelled")
    await call("get_scope", id=scope)
    await call("create_note", title="Idea", body="Text")
    for last, outcome in (("complete_inbox_item", {}), ("fail_inbox_item", {"error": "Unclear"})):
        note = await made("capture_inbox_item", title="Ask", body="Please")
        await call("claim_inbox_item", id=note, actor="triage")
        await call(last, id=note, actor="triage", **outcome)
    claim = await made("create_proposition", statement="It scales")
    await call("update_proposition", id=claim, confidence=0.5)
    await call("get_proposition", id=claim)
    capability = await made("create_capability", name="Deploys", description="D")
    await call("update_capability", id=capability, inputs=["a build"])
    await call("transition_capability", id=capability, to_state="active")
    await call("get_capability", id=capability)
    await call("create_skill", name="code-review", description="Reviews code")
    await call("update_skill", name="code-review", updates={"version": "1.1.0", "description": "Reviews it well"})
    await call("transition_skill", name="code-review", to_state="active")
    await call("get_skill", name="code-review")

    release = {"kind": "Release", "id": "RELEASE-1"}
    await call("create_ontology_entity", **release, spec={"name": "One", "version": "1.0"})
    await call("update_ontology_entity", **release, changes={"version": "1.0.1"})
    await call("transition_ontology_entity", **release, to_state="candidate")
    await call("get_ontology_entity", **release)
    await call("list_ontology_entities", kind="Release")
    generic = await made("create_entity", kind="Capability", spec={"name": "N", "description": "D"})
    await call("update_entity", id=generic, body="Text")
    await call("transition_entity", id=generic, to_state="retired")
    await call("apply_batch", operations=[{"tool": "create_workitem", "arguments": {"title": "Batched"}}])
    await call("log_event", event_type="milestone", summary="Toured")

    await _migrations(call, made, other, root)
    await _files(call, root)

    await call("search_entities", text="release")
    await call("find_similar", text="Cut the release", limit=2)
    await call("query_by_interface", interface="Record")
    await call("generate_id", kind="WorkItem")
    await call("call_gateway_tool", name="stats")
    await call("read_gateway_tool", name="stats")
    await call("brief_conversation")
    await call("brief_edit", paths="AGENTS.md")
    await call("check_edit", paths="AGENTS.md")
    for tool in ("get_schema_contract", "get_validation_mode"):
        await call(tool, kind="Proposition", discriminator="risk")
    for tool in WITHOUT_ARGUMENTS.split():
        await call(tool)

    git = Git(root)
    git("init")
    git.commit()
    await call("reindex")
    await call("get_review", base="HEAD")


async def _migrations(call, made, item, root):
    draft = {"kind": "data-fix", "summary": "Lower it", "affected_files": []}
    operations = [{"op": "update_field", "id": item, "field": "priority", "value": "low"}]
    executed = await made("draft_migration", **draft, operations=operations)
    for tool in ("plan_migration", "execute_migration", "get_migration"):
        await call(tool, id=executed)
    applied, rejected = [await made("draft_migration", **draft) for _ in range(2)]
    await call("start_migration", id=applied)
    await call("apply_migration", id=applied)
    await call("reject_migration", id=rejected, reason="Not needed")
    await call("normalize_migration_filename", id=rejected, target_id="MIG-20260101_0000-CalmRiver-not-needed")
    for number in (1, 2):
        path = write_entity(root, f"BACK-old-{number}", state="done", folder="workitems/done/2026/01")
        path.write_text(path.read_text().replace("/v2", "/v1"))
        await call("reindex")
        await call("resolve_drift", id=f"BACK-old-{number}", action="accept", force=True, reason="Adopted")
        if number == 1:
            await call("migrate_context_to_v2", dry_run=False)
        else:
            await call("execute_v0_to_v1_migration", plan=await call("plan_v0_to_v1_migration"))


async def _files(call, root):
    await call("plan_archive", older_than_days=0)
    await call("create_archive", kind="WorkItem", older_than_days=0, dry_run=False)
    await call("extract_archive_payload", entity_id="BACK-old-1")
    await call("restore_archived", entity_id="BACK-old-1")
    bundle = (await call("export_okf_bundle"))["bundle"]
    await call("validate_okf_bundle", bundle_dir=bundle)
    await call("import_okf_bundle", bundle_dir=bundle)
    write(root / ".beads/issues.jsonl", '{"id": "bd-1", "title": "Imported", "status": "open"}')
    await call("import_project", format="beads")
    await call("export_entities", ids=["bd-1"])


WITHOUT_ARGUMENTS = """
describe_archive_policy describe_tiers format_info gateway_health list_actors list_capabilities list_discussions
list_drift list_entities list_errors list_gates list_gateway_tools list_kinds list_migrations list_roles list_scopes
list_skills list_used_ids query_artifacts query_bindings query_decisions query_entities query_events
query_propositions query_workitems ready_work recent_events regenerate_schemas reload_schemas run_pk_doctor
run_pk_release_audit seal_entities stats verify_archives
"""
