"""One working tree, with git, the installed command, and an agent that stays connected."""

import subprocess

from tests.promises.histories.conflicts import NOTE, parsed, rendered
from tests.support.raw import Raw
from tests.support.trees import Git


class Tree:
    def __init__(self, root, command, model):
        self.root, self.git, self.command, self.model = root, Git(root), command.at(root), model
        self.alerted = set()  # the ids in the alerts that the agent got
        self._server = subprocess.Popen(
            [command.program, "mcp"], cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._agent = Raw(self._server.stdout, self._server.stdin)

    def close(self):
        self._server.communicate()

    def call(self, tool, *, may_refuse=None, **arguments):
        reply = self._agent.call(tool, **arguments)
        self.alerted |= {notice.get("id") for notice in reply.get("notices", []) if notice["type"] == "drift"}
        assert "error" not in reply or reply["code"] == may_refuse, (tool, arguments, reply)
        return reply

    @property
    def expected(self):
        return self.model.at(self.root)

    def files_of(self, item):
        return sorted(self.root.glob(f"context/workitems/**/{item}.md"))

    def relabel(self, item, add=(), remove=()):
        """In an editor."""
        for file in self.files_of(item) if add or remove else ():
            data, body = parsed(file.read_text())
            labels = data["metadata"].pop("labels", {}) | dict.fromkeys(add, "yes")
            if kept := {key: value for key, value in labels.items() if key not in remove}:
                data["metadata"]["labels"] = kept
            file.write_text(rendered(data, body))

    def drift(self):
        # Doctor looks at every file. On a busy machine, any other call may overtake the report of an edit.
        self.call("run_pk_doctor", check="duplicates")
        page = self.call("list_drift", limit=500)
        assert not page["waiting_for_git"]
        return {row["id"]: row for row in page["result"]}

    def changes(self):
        return {item: row["change"] for item, row in self.drift().items()}

    def check(self):
        """The three promises."""
        expected = self.expected
        assert self.changes() == expected.alerts, [row["message"] for row in self.drift().values()]
        listed = self.call("query_entities", kind="WorkItem", limit=500)["result"]
        assert sorted(row["id"] for row in listed) == sorted(expected.items)
        for item in expected.items:
            text = self.call("get_entity_text", id=item)["text"]
            data, body = parsed(text)
            for name in ("state", "title", "description"):
                assert data["spec"].get(name) in expected.values(item, name), text
            assert set(data["metadata"].get("labels", {})) == expected.members(item, "labels"), text
            assert set(data["spec"].get("tags", [])) == expected.members(item, "tags"), text
            assert set(NOTE.findall(body)) == expected.members(item, "notes"), text
