"""Drift, watch, doctor and the archive."""

import json
import signal
import subprocess

from tests.cli.screen import on_terminal
from tests.support.command import PKD
from tests.support.trees import ask_for_moves, edit, entity_text, snapshot, write, write_entity


def test_hand_edits_are_shown_then_accepted_or_reverted(command, root):
    fine, bad = (root / command.json("add", title)["path"] for title in ("Fine", "Bad"))
    original = bad.read_bytes()
    edit(fine, "title: Fine", "title: Finer")
    edit(bad, "state: backlog", "state: done")
    assert command("doctor", "--check", "drift", check=False).returncode == 1  # which also waits for the watcher

    screen = on_terminal(command, "drift")
    assert "\x1b[31m- backlog" in screen
    assert "\x1b[32m+ done" in screen
    assert "There is no step" in screen

    partly = command("drift", "accept", "--all", check=False)
    assert partly.returncode == 1
    assert "1 of 2 resolved" in partly.stdout
    assert "--force" in partly.stderr

    [reverted] = command.json("drift", "revert", "--all")["result"]
    assert bad.read_bytes() == original
    assert "state: done" in (root / reverted["displaced"]).read_text()

    edit(bad, "state: backlog", "state: done")
    assert command("doctor", "--release", check=False).returncode == 1
    command("drift", "accept", bad.stem, "--force", "--reason", "Shipped")
    assert "Nothing was changed outside the tools" in command("drift").stdout


def test_watch_streams_across_a_restart_and_ends_quietly_on_ctrl_c(command, root):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([PKD, "watch", "--json"], cwd=root, **streams) as watch:
        try:
            assert watch.stderr.readline().startswith("Watching")
            added = command.json("add", "Watched")
            assert added["id"] in json.loads(watch.stdout.readline())["ids"]

            command("stop")
            assert "Waiting" in watch.stderr.readline()
            assert not command.json("status")["running"]
            command("start")
            assert watch.stderr.readline().startswith("Watching")

            edit(root / added["path"], "state: backlog", "state: done")
            alert = next(notice for notice in map(json.loads, watch.stdout) if notice["type"] == "drift")
            assert (alert["id"], alert["acceptable"]) == (added["id"], False)
        finally:
            watch.send_signal(signal.SIGINT)
        assert (watch.stderr.read().strip(), watch.wait()) == ("", 130)


def test_doctor_groups_findings_fails_on_errors_and_starts_no_daemon(command, root):
    for number in range(20):
        write_entity(root, f"BACK-wrong-{number:02}", priority="urgent")
    short = command("doctor", check=False)
    assert short.returncode == 1
    assert "error invalid_field (20)\n  context/workitems/BACK-wrong-00.md:10\n" in short.stdout
    assert short.stdout.count("Correct the field") == 1
    assert len(short.stdout.splitlines()) < 12
    assert command("doctor", "--all", check=False).stdout.count(".md:10: priority") == 20
    assert not command.json("status")["running"]


def test_an_adopted_tree_is_repaired_sealed_packed_and_restored(command, root):
    ask_for_moves(root)
    write_entity(root, "BACK-old", state="done", created="2020-01-05T10:00:00+00:00")
    assert "Indexed 1 entity" in command("reindex").stdout
    assert "Repaired 1 finding" in command("doctor", "--fix").stdout
    assert "Sealed 1 entity" in command("drift", "seal").stdout
    [path] = (root / "context/workitems").rglob("BACK-old.md")
    before, text = snapshot(root), path.read_text()

    assert "Due: 1 WorkItem." in command("archive").stdout
    assert command("archive", "run", "--dry-run").stdout.startswith("BACK-old\t")
    assert "Nothing is due" in command("archive", "run", "--kind", "decisions").stdout
    assert snapshot(root) == before

    assert "Packed 1 entity into 1 pack" in on_terminal(command, "archive", "run")
    assert not path.exists()
    assert command("archive", "show", "BACK-old").stdout == text
    assert "archived" in command("show", "BACK-old").stdout
    assert "Verified 1 pack" in command("archive", "verify").stdout
    command("archive", "restore", "BACK-old")
    assert path.read_text() == text

    [pack] = (root / "context/archives").rglob("*.tar.gz")
    pack.write_bytes(b"damaged")
    damaged = command("archive", "verify", check=False)
    assert damaged.returncode == 1
    assert pack.name in damaged.stdout


def test_fix_drops_an_identical_copy_and_promises_no_repair_that_it_has_failed_at(command, root):
    for name, other in (("same", "One"), ("differs", "Two")):
        write(root / f"context/workitems/BACK-{name}.md", entity_text(f"BACK-{name}", title="One"))
        write(root / f"context/workitems/A-{name}.md", entity_text(f"BACK-{name}", title=other))
    totals = command.json("doctor", "--fix", check=False)["action_totals"]
    assert totals["fixed"] and not totals["fixable"]
    left = sorted(path.name for path in (root / "context/workitems").glob("*.md"))
    assert left == ["A-differs.md", "BACK-differs.md", "BACK-same.md"]
