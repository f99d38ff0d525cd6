"""Nothing in a clone makes pkd run anything, or read or write outside the root."""

import hashlib
import io
import json
import os
import socket
import tarfile

import pytest

from pkd.model.errors import PkdError
from tests.support.running import running
from tests.support.trees import entity_text, write, write_entity


@pytest.fixture
def outside(tmp_path):
    """A folder beside the project, which must come through unread and unchanged."""
    folder = tmp_path / "outside"
    write(folder / "BACK-secret.md", entity_text("BACK-secret"))
    write(folder / "schema.json", '{"required": ["leaked"]}')
    write(folder / "pkd.toml", "leaked = true")
    before = {path: path.read_bytes() for path in folder.rglob("*")}
    yield folder
    assert {path: path.is_dir() or path.read_bytes() for path in folder.rglob("*")} == before


@pytest.mark.parametrize(
    ("link", "target"),
    [
        ("context/BACK-link.md", "BACK-secret.md"),
        ("context/workitems", "."),
        ("context/logs", "."),
        ("context/schemas", "."),
        ("context/archives", "."),
        ("context", "."),
        ("pkd.toml", "pkd.toml"),
    ],
)
async def test_a_link_out_of_the_root_is_a_finding_and_is_never_followed(root, outside, link, target):
    if link == "context":
        (root / link).rmdir()
    (root / link).symlink_to(outside / target)
    async with running(root) as pkd:
        for tool, arguments in [
            ("create_workitem", {"title": "T"}),
            ("regenerate_schemas", {}),
            ("get_entity", {"id": "secret"}),
        ]:
            try:
                assert "secret" not in str(await pkd(tool, **arguments))
            except PkdError as error:
                assert error.code in ("unsafe_path", "not_found", "invalid_settings")
                assert "leaked" not in error.message
        assert link in [error["path"] for error in await pkd.rows("list_errors")]


async def test_ids_names_and_paths_cannot_climb(pkd, outside):
    for tool, arguments in [
        ("create_ontology_entity", {"kind": "WorkItem", "id": "BACK-../../../outside/x", "spec": {"title": "T"}}),
        ("get_entity_by_path", {"path": "../outside/BACK-secret.md"}),
        ("get_entity_by_path", {"path": str(outside / "BACK-secret.md")}),
        ("export_okf_bundle", {"output_dir": "../outside/bundle"}),
        ("import_okf_bundle", {"bundle_dir": str(outside)}),
    ]:
        assert (await pkd.refused(tool, **arguments)).code in ("invalid_argument", "not_found", "unsafe_path")
    write(pkd.root / "pkd.toml", "[validation]\nSkill = 'tolerant'")
    await pkd.settle()
    skill = await pkd("create_skill", name="../../x", description="D", category="../../../outside")
    assert skill["path"] == "context/skills/outside/x/SKILL.md"


async def test_a_file_whose_id_climbs_stays_inside_when_it_is_moved_and_packed(root, time, outside):
    write(root / "context/workitems/odd.md", entity_text("../../../outside/x"))
    async with running(root, time) as pkd:
        assert (await pkd("transition_entity", id="../../../outside/x", to_state="cancelled"))["path"].endswith(
            "/odd.md"
        )
        time.advance(days=40)
        await pkd("create_archive", dry_run=False)
        assert (await pkd("restore_archived", entity_id="../../../outside/x"))["path"].startswith("context/workitems/")


@pytest.mark.parametrize(
    "setting",
    [
        "[directories]\nWorkItem = '../../outside'",
        "[sharding.workitem]\nscheme = 'date'\ntemplate = '../../../outside'",
    ],
)
async def test_settings_cannot_place_files_outside(root, outside, setting):
    write(root / "context/skills/processkit/index-management/config/settings.toml", setting)
    async with running(root) as pkd:
        assert (await pkd.refused("create_workitem", title="T")).code == "invalid_settings"


async def test_a_schema_reaches_no_file_and_no_server(root, outside):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        faults = [
            f"spec_schema: {{$ref: 'file://{outside}/schema.json'}}",
            f"spec_schema: {{$ref: 'http://127.0.0.1:{server.getsockname()[1]}/'}}",
            "default_directory: context/../../outside",
            "id_prefix: ../X",
        ]
        for number, fault in enumerate(faults):
            write(
                root / f"context/schemas/{number}.yaml",
                f"kind: Schema\nmetadata: {{target_kind: WorkItem}}\nspec:\n  {fault}\n",
            )
        async with running(root) as pkd:
            assert [error["code"] for error in await pkd.rows("list_errors")] == ["invalid_schema"] * len(faults)
            assert await pkd.add()
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize(
    "member", ["../outside/x.md", "context/../../outside/x.md", "/tmp/x.md", ".git/hooks/x.md", "AGENTS.md"]
)
async def test_a_pack_cannot_restore_to_a_place_of_its_choosing(root, outside, member):
    text, tar = entity_text("BACK-packed").encode(), io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w:gz") as archive:
        header = tarfile.TarInfo(member)
        header.size = len(text)
        archive.addfile(header, io.BytesIO(text))
    listed = {"metadata": {"id": "BACK-packed"}, "member_path": member, "sha256": hashlib.sha256(text).hexdigest()}
    write(root / "context/archives/a.tar.gz", tar.getvalue())
    write(
        root / "context/archives/a.json",
        json.dumps({"sha256": hashlib.sha256(tar.getvalue()).hexdigest(), "entities": [listed]}),
    )
    async with running(root) as pkd:
        assert (await pkd.refused("restore_archived", entity_id="BACK-packed")).code == "not_found"
        assert [error["code"] for error in await pkd.rows("list_errors")] == ["damaged_pack"]


async def test_a_committed_state_folder_is_neither_trusted_nor_changed(git, root, outside, tmp_path):
    async with running(root) as pkd:
        ghost = await pkd.add()
    (root / ".pkd/daemon.log").symlink_to(outside / "pkd.toml")
    git("add", "--force", ".pkd")
    git("commit", "-m", "Only the state folder")
    clone = git.clone(tmp_path / "clone")
    async with running(clone.root) as pkd:
        assert ghost not in await pkd.ids("query_entities")
        assert not pkd.core.project.state.path.is_relative_to(clone.root)
    assert clone("status", "--porcelain") == ""


async def test_a_state_folder_that_is_a_link_is_not_followed(root, outside):
    (root / ".pkd").symlink_to(outside)
    async with running(root) as pkd:
        assert await pkd.add()


async def test_a_named_pipe_hangs_nothing(root):
    os.mkfifo(root / "context/BACK-pipe.md")
    write_entity(root, "BACK-1")
    async with running(root) as pkd:
        assert await pkd.ids("query_entities") == ["BACK-1"]


def test_no_file_or_field_of_the_project_is_ever_run(git, command, root, tmp_path):
    touch = f"touch {tmp_path}/ran"
    for module in ("pkd/__init__.py", "json.py", "sitecustomize.py"):
        write(root / module, f"import os; os.system({touch!r})")
    write(root / ".gitattributes", "* filter=run diff=run")
    path = write_entity(root, "BACK-1")
    git.commit()
    for setting in (
        "core.fsmonitor",
        "filter.run.clean",
        "filter.run.smudge",
        "diff.run.textconv",
        "diff.external",
        "core.pager",
    ):
        git("config", setting, touch)
    path.write_text(path.read_text() + "Edited.")
    gate = command.call(
        "create_gate", name="N", description="D", kind="automated", validator="V", validator_command=touch
    )
    command.call("evaluate_gate", id=gate["id"], outcome="passed")
    command.call("run_pk_doctor")
    command.call("resolve_drift", id="BACK-1", action="revert")
    assert not (tmp_path / "ran").exists()


def test_a_title_cannot_steer_the_terminal_or_forge_a_log_line(command, root):
    title = "\x1b]0;owned\x07\x1b[2J\x9b31m\u202e"
    item = command.call("create_workitem", title=title, description=title)
    path = root / item["path"]
    path.write_text(path.read_text().replace("state: backlog", 'state: "\\e[2J\\nERROR forged"'))
    shown = [
        command(*words, check=False)
        for words in (["list"], ["show", item["id"]], ["log"], ["drift"], ["doctor"], ["brief"])
    ]
    command("stop")
    path.write_text(path.read_text().replace("forged", "forged again"))
    shown.append(command("doctor", check=False))  # with no daemon, the alert is raised inside the command
    text = "".join(each.stdout + each.stderr for each in shown) + (root / ".pkd/daemon.log").read_text()
    assert "owned" in text
    assert not set(text) & set("\x1b\x07\x9b\u202e")
    assert "\nERROR forged" not in (root / ".pkd/daemon.log").read_text()
