import hashlib

from pkd.model.document import Document
from tests.support.running import running
from tests.support.trees import edit, snapshot, write, write_entity


def write_old(root, entity_id, **fields):
    path = write_entity(root, entity_id, **fields)
    edit(path, "/v2", "/v1")
    return path


def reasons(result):
    return {each["path"].rpartition("/")[2].removesuffix(".md"): each["reason"] for each in result["left"]}


async def errors(pkd):
    findings = (await pkd("run_pk_doctor"))["findings"]
    return {(each["code"], each["path"]) for each in findings if each["severity"] == "error"}


async def test_an_upgrade_is_a_dry_run_by_default_and_then_changes_one_line(root):
    path = write_old(root, "BACK-one")
    write(path, path.read_bytes().replace(b"spec:", b"# mine\nspec:").replace(b"\n", b"\r\n"))
    before = snapshot(root)
    async with running(root) as pkd:
        assert (await pkd("migrate_context_to_v2"))["changed_paths"] == list(before)
        assert snapshot(root) == before
        await pkd("migrate_context_to_v2", dry_run=False)
        assert [path.read_bytes()] == [content.replace(b"/v1", b"/v2") for content in before.values()]
        assert not (await pkd("migrate_context_to_v2", dry_run=False))["event_logged"]
        assert await pkd.drift() == {}


async def test_what_strict_validation_needs_is_repaired_and_the_old_value_kept(root):
    write_old(root, "NOTE-one", kind="Note", body="The text.", title="T", type="insight", state="captured")
    actor = write_old(root, "ACTOR-bot", kind="Actor", name="Bot", type="agent")
    async with running(root) as pkd:
        assert (await pkd("migrate_context_to_v2", dry_run=False))["changed_count"] == 2
        assert (await pkd("get_entity", id="NOTE-one"))["spec"]["body"] == "The text."
        assert await errors(pkd) == set()
    data = Document.parse(actor.read_text()).data
    assert (data["spec"]["type"], data["metadata"]["upgraded_from"]) == ("ai-agent", {"type": "agent"})


async def test_what_cannot_be_converted_keeps_its_bytes_and_is_listed_with_the_reason(root):
    edited, broken = write_old(root, "BACK-edited"), write_old(root, "BACK-broken")
    write_old(root, "BACK-twice")
    write_old(root, "BACK-twice", folder="other")
    write_old(root, "BACK-invalid", state="resolved")
    write_old(root, "MODEL-one", kind="Model", name="M")
    write_old(root, "WIDGET-one", kind="Widget", name="W")
    write_old(root, "LOG-one", kind="LogEntry", event_type="milestone")
    write(root / "context/notes/NOTE-bare.md", "---\nid: NOTE-bare\n---\n")
    async with running(root) as pkd:
        edit(edited, "title: Work", "title: Other")
        edit(broken, "title: Work", "title: [Work")
        drift, before = await pkd.drift(), snapshot(root)
        assert reasons(await pkd("migrate_context_to_v2", dry_run=False)) == {
            "BACK-edited": "drift",
            "BACK-broken": "broken",
            "BACK-twice": "duplicate",
            "BACK-invalid": "invalid",
            "MODEL-one": "retired_kind",
            "WIDGET-one": "unknown_kind",
            "LOG-one": "log_entry",
            "NOTE-bare": "no_envelope",
        }
        assert (await pkd.drift(), snapshot(root)) == (drift, before)


async def test_a_plan_turns_a_scope_into_a_container_with_the_digests_that_it_promised(root):
    path = write_entity(root, "SCOPE-one", kind="Scope", name="One", state="active", starts_at="2026-01-05")
    edit(path, "  name:", "  kind: sprint\n  name:")
    async with running(root) as pkd:
        plan = await pkd("plan_v0_to_v1_migration")
        result = await pkd("execute_v0_to_v1_migration", plan=plan)
        assert hashlib.sha256(path.read_bytes()).hexdigest() == plan["operations"][0]["target_sha256"]
        assert "kind: Container" in path.read_text()
        scope = await pkd("get_scope", id="SCOPE-one")
        assert (scope["kind"], scope["starts_at"]) == ("sprint", "2026-01-05T00:00:00+00:00")
        assert plan["plan_id"] in (root / result["journal"]).read_text()
        assert (await pkd("plan_v0_to_v1_migration"))["operations"] == []
        assert await pkd.drift() == {}


async def test_a_stale_or_altered_plan_is_refused(root):
    write_old(root, "BACK-one")
    async with running(root) as pkd:
        plan = await pkd("plan_v0_to_v1_migration")
        altered = plan | {"operations": [plan["operations"][0] | {"path": "AGENTS.md"}]}
        assert (await pkd.refused("execute_v0_to_v1_migration", plan=altered)).code == "stale_plan"
        await pkd("update_entity", id="BACK-one", set={"title": "Other"})
        assert (await pkd.refused("execute_v0_to_v1_migration", plan=plan)).code == "stale_plan"
        assert (await pkd.refused("execute_v0_to_v1_migration", plan={})).code == "invalid_argument"


def leaves(value, path=()):
    if not isinstance(value, dict):
        return {path: value}
    return {leaf: item for key, each in value.items() for leaf, item in leaves(each, (*path, key)).items()}


async def test_the_aibox_tree_upgrades_with_every_field_and_file_accounted_for(real_tree):
    root = real_tree("aibox")
    before = snapshot(root)
    async with running(root) as pkd:
        old_errors = await errors(pkd)
        drift = await pkd.drift()
        result = await pkd("migrate_context_to_v2", dry_run=False)
        assert (await errors(pkd), await pkd.drift()) == (old_errors, drift)
        still_old = {row["path"] for row in await pkd.rows("query_entities", limit=1000) if "/v1" in row["api_version"]}
    after = snapshot(root)
    assert still_old <= {each["path"] for each in result["left"]}
    assert {path for path in before if before[path] != after[path]} == set(result["changed_paths"])
    assert result["changed_count"] == 390
    for path in result["changed_paths"]:
        old, new = (Document.parse(files[path].decode()) for files in (before, after))
        kept = leaves(new.data) | leaves(new.data["metadata"].get("upgraded_from", {}), ("spec",))
        assert [field[-1] for field, value in leaves(old.data).items() if kept[field] != value] == ["apiVersion"]
        assert old.tail == new.tail


def test_the_command_shows_the_upgrade_and_makes_it_with_apply(root, command):
    path = write_old(root, "BACK-one")
    write_old(root, "BACK-invalid", state="resolved")
    shown = command("migrate").stdout
    assert "Would upgrade 1 file" in shown and "BACK-invalid.md: state: 'resolved'" in shown
    assert "/v1" in path.read_text()
    assert command.json("migrate", "--apply")["changed_count"] == 1
    assert "/v2" in path.read_text()
