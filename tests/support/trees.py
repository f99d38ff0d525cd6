"""Files as people and git leave them."""

import subprocess

from pkd.model import yaml_write


class Git:
    def __init__(self, root):
        self.root = root

    def __call__(self, *arguments, check=True):
        done = subprocess.run(["git", *map(str, arguments)], cwd=self.root, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done.stdout.strip()

    def commit(self, message="Change"):
        self("add", "--all")
        self("commit", "--allow-empty", "-m", message)
        return self("rev-parse", "HEAD")

    def clone(self, folder):
        self("clone", self.root, folder)
        return Git(folder)


def entity_text(entity_id, kind="WorkItem", body="", created="2026-01-05T10:00:00+00:00", labels=None, **spec):
    if kind == "WorkItem":
        spec = {"title": f"Work {entity_id}", "state": "backlog"} | spec
    metadata = {"id": entity_id, "created": created} | ({"labels": labels} if labels else {})
    data = {"apiVersion": "processkit.projectious.work/v2", "kind": kind, "metadata": metadata, "spec": spec}
    return f"---\n{yaml_write.dump(data)}---\n" + (f"\n{body}\n" if body else "")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def write_entity(root, entity_id, folder="workitems", **fields):
    """A file such as another tool, or a person, wrote before pkd came."""
    return write(root / "context" / folder / f"{entity_id}.md", entity_text(entity_id, **fields))


def edit(path, old, new):
    content = path.read_bytes()
    assert old.encode() in content
    path.write_bytes(content.replace(old.encode(), new.encode(), 1))


def snapshot(root):
    """Every file under context/, to compare before and after."""
    return {str(path.relative_to(root)): path.read_bytes() for path in (root / "context").rglob("*") if path.is_file()}


def ask_for_moves(root):
    """processkit's settings, under which finished work moves to done/."""
    settings = """
        [sharding.workitem]
        pattern = "date-shard"
        archive_template = "done/{year}/{month}"
        archive_states = ["done", "cancelled"]
    """
    write(root / "context/skills/index-management/config/settings.toml", settings)
