"""`pkd import`, `pkd export` and `pkd okf` as people run them."""

import csv
import io
import json

from tests.support.sources import bead
from tests.support.trees import write


def test_from_init_through_an_import_to_a_spreadsheet(root, git, command):
    said = [{"author": "kim", "text": "+1", "created_at": "2025-03-01T12:00:00Z"}]
    rows = [bead(1, title='=HYPERLINK("x")', labels=["ui"], comments=said), bead(2, "blocks bd-1", status="Parked")]
    write(root / ".beads/issues.jsonl", "\n".join(map(json.dumps, [*rows, bead(3, status="tombstone")])))
    assert "pkd import beads" in command("init").stdout
    dry, real = (command("import", "beads", *flags).stdout.splitlines() for flags in (["--dry-run"], []))
    assert dry[:-1] == real[:-1]
    summary = " ".join(" ".join(real).split())
    for line in ("2 WorkItems: 2 backlog", "Parked → deferred 1 a guess", "Tombstones of deleted issues: 1 bd-3"):
        assert line in summary
    git.commit()
    command("doctor", "--release")
    assert "nothing new" in command("import", "beads").stdout
    assert not git("status", "--porcelain")

    secret = command("add", "Layoffs", "--private").stdout.strip()
    command("comment", "bd-1", f"Depends on {secret}")
    exported = command("export", "--sort", "oldest")
    first, second = sorted(csv.DictReader(io.StringIO(exported.stdout)), key=lambda row: row["former_ids"])
    assert (first["title"], first["labels"], second["blocked_by"]) == ('\'=HYPERLINK("x")', "ui", first["id"])
    assert first["comments"] == "kim, 2025-03-01T12:00:00+00:00:\n+1"
    assert "Withheld 1 entity" in exported.stderr
    ready = map(json.loads, command("export", "--ready", "--private", "--format", "jsonl").stdout.splitlines())
    assert {record["title"] for record in ready} == {'=HYPERLINK("x")', "Layoffs"}


def test_the_commands_take_standard_input_and_any_path(root, command, tmp_path):
    result = command.json("import", "github", input='[{"number": 7, "title": "Piped", "state": "OPEN"}]')
    assert (result["source"], result["created_count"]) == ("standard input", 1)
    write(root / "issues.json", '[{"number": 8, "title": "Stale"}]')
    assert "is empty" in command("import", "github", input="", check=False).stderr
    assert "standard input:1: " in command("import", "beads", "-", input="{", check=False).stderr

    write(tmp_path / "old/backlog.config.yml", "statuses: [Inbox, Live]\n")
    write(tmp_path / "old/backlog/tasks/a.md", "---\nid: task-1\ntitle: Outside\nstatus: Live\n---\n")
    write(tmp_path / "old/backlog/tasks/b.md", "---\nid: task-2\n---\n")
    result = command.json("import", "backlog", "../old/backlog")
    assert result["items"] == [{"kind": "WorkItem", "state": "done", "count": 1}]
    assert result["left_out"][0]["examples"] == [f"{tmp_path}/old/backlog/tasks/b.md:1: The record has no title."]

    assert command.json("okf", "export", tmp_path / "bundle")["bundle"] == str(tmp_path / "bundle")
    write(tmp_path / "bundle/guide.md", "---\ntype: Guide\n---\n\nText.\n")
    assert "exists already" in command("okf", "export", tmp_path / "bundle", check=False).stderr
    assert command.json("okf", "import", tmp_path / "bundle")["planned_count"] == 1
    assert not list((root / ".pkd/transit").iterdir())
    assert not any(str(tmp_path) in path.read_text() for path in (root / "context").rglob("*.md"))
