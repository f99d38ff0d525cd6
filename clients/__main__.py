"""`python -m clients [NAME...]`: run each agent program that is on the PATH, after only `pkd init` and `pkd setup`."""

import json
import queue
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from clients.conversation import Conversation, conversation
from clients.model import Json, ToolCall
from clients.programs import Claude, Codex, Gemini, Program

_SCRATCH = "/var/tmp"  # Codex will not set up its sandbox in a home under /tmp
_TITLE, _RULE, _SOURCE = "Round the totals", "Amounts are whole cents", "src/billing.py"
_MOST_WAITS = 50

Check = tuple[str, bool]  # a claim, and whether it holds


class Project:
    def __init__(self, program: Program) -> None:
        self.program, self.root = program, program.root
        (self.root / "src").mkdir(parents=True)
        (self.root / _SOURCE).write_text("total = 1\n")
        (program.home / ".gitconfig").write_text("[user]\nname = Ann\nemail = ann@example.com\n")
        self.run("git", "init", "--initial-branch=main")
        self.pkd("init")
        self.pkd("setup", program.name)
        self.item = self.pkd("add", _TITLE)["id"]
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message=Start")
        self.pkd("stop")

    def run(self, *command: str) -> str:
        environment = self.program.environment
        return subprocess.run(command, cwd=self.root, env=environment, capture_output=True, text=True).stdout

    def pkd(self, *words: str) -> Json:
        return json.loads(self.run("pkd", *words, "--json"))

    def text_of_item(self) -> str:
        return self.file_of_item().read_text()

    def file_of_item(self) -> Path:
        return next(self.root.glob(f"context/workitems/**/{self.item}.md"))

    def holds(self, text: str, root: Path | None = None) -> bool:
        return any(text in file.read_text() for file in (root or self.root).glob("context/**/*.md"))

    def stop(self) -> None:
        for root in (self.root, *self.root.glob(".claude/worktrees/*")):
            self.run("pkd", "stop", "--root", str(root))


def checks(project: Project) -> Iterator[Check]:
    program = project.program
    with conversation(program) as agent:
        yield "is briefed at the start", _TITLE in agent.opening
        _wait_for_tools(program, agent)
        agent.call(program.pkd("claim_workitem"))
        yield "claims an item", "state: in-progress" in project.text_of_item()
        agent.call(program.pkd("add_comment", id=project.item, text="Halves go up.", handover=True))
        yield "comments on it", project.holds("Halves go up.")
        yield from _edits(project, agent)
        if isinstance(program, Codex):
            yield from _in_the_sandbox(project, agent)
    with conversation(program, resumed=True) as agent:
        yield "is given its own work when it is resumed", f"Your work: {_TITLE}" in agent.opening
        _wait_for_tools(program, agent)
        agent.call(program.pkd("close_workitem", id=project.item))
        yield "closes the item", "state: done" in project.text_of_item()
        if isinstance(program, Claude):
            yield from _without_permission(project, agent)
            yield from _in_a_worktree(project, agent)
    yield "leaves doctor nothing to report", not project.pkd("doctor")["findings"]


def _wait_for_tools(program: Program, agent: Conversation) -> None:
    """Codex asks its model without waiting for a slow server, and names the server in a later request."""
    for _ in range(_MOST_WAITS if isinstance(program, Codex) else 0):
        if agent.has_heard("mcp__pkd"):
            return
        agent.call(Codex.shell("sleep 0.2"))


def _edits(project: Project, agent: Conversation) -> Iterator[Check]:
    program, source = project.program, project.root / _SOURCE
    project.pkd("decide", "Money", "--decision", _RULE, "--path", "src/**")
    told = agent.call(*program.edit(_SOURCE, "total = 1", "total = 2"))
    yield "is given a file's decision when it edits the file", _RULE in told and "2" in source.read_text()
    told = agent.call(*program.edit(_SOURCE, "total = 2", "total = 3"))
    yield "is not given it again", _RULE not in told and "3" in source.read_text()

    file, sound = project.file_of_item(), project.text_of_item()
    path = str(file.relative_to(project.root))
    told = agent.call(*program.edit(path, "  state: in-progress", "  state: done"))
    yield "is turned away from an entity's file", "close_workitem" in told and file.read_text() == sound
    file.write_text(sound.replace("kind: WorkItem", "kind: [WorkItem"))
    agent.call(*program.edit(path, "kind: [WorkItem", "kind: WorkItem"))
    yield "may repair a broken one", file.read_text() == sound


def _in_the_sandbox(project: Project, agent: Conversation) -> Iterator[Check]:
    yield "reads with the command in its sandbox", _TITLE in agent.call(Codex.shell("pkd list"))
    agent.call(Codex.shell(f"pkd comment {project.item} 'From the sandbox.'"))
    yield "writes with the command in its sandbox", project.holds("From the sandbox.")


def _without_permission(project: Project, agent: Conversation) -> Iterator[Check]:
    project.pkd("decide", "Ship on Mondays", "--path", "*.md")
    file = project.root / "RELEASING.md"
    told = agent.call(ToolCall("Write", {"file_path": str(file), "content": "Any day."}))
    yield "gains no permission by being given a decision", "Ship on Mondays" in told and not file.exists()


def _in_a_worktree(project: Project, agent: Conversation) -> Iterator[Check]:
    create, worktree = project.program.pkd, project.root / ".claude/worktrees/side"
    agent.call(ToolCall("EnterWorktree", {"name": "side"}), create("create_workitem", title="Made aside"))
    yield (
        "writes in the worktree that it enters",
        project.holds("Made aside", worktree) and not project.holds("Made aside"),
    )
    agent.call(ToolCall("ExitWorktree", {"action": "keep"}), create("create_workitem", title="Made at home"))
    yield "writes in the main one again after leaving", project.holds("Made at home")


def passes(kind: type[Program]) -> bool:
    """Prints each check. What a failed run leaves is kept."""
    folder = Path(tempfile.mkdtemp(prefix="pkd-clients-", dir=_SCRATCH)).resolve()
    (folder / "home").mkdir()
    project, is_well = Project(kind(folder / "project", folder / "home")), True
    print(f"{kind.name} ({project.run(kind.name, '--version').strip()})")
    try:
        for claim, holds in checks(project):
            print(f"  {'ok    ' if holds else 'FAILED'} {claim}", flush=True)
            is_well &= holds
    except (AssertionError, queue.Empty, subprocess.TimeoutExpired) as error:
        print(f"  FAILED {str(error) or 'the program stopped asking its model'}")
        is_well = False
    finally:
        project.stop()
    if is_well:
        shutil.rmtree(folder)
    else:
        print(f"  The project, and the program's output, are in {folder}.")
    return is_well


def main() -> None:
    programs = {kind.name: kind for kind in (Claude, Codex, Gemini)}
    if unknown := set(sys.argv[1:]) - programs.keys():
        sys.exit(f"There is no program {min(unknown)}. Choose from {', '.join(programs)}.")
    results = []
    for name in sys.argv[1:] or programs:
        if shutil.which(name):
            results.append(passes(programs[name]))
        else:
            print(f"{name} is not on the PATH, so it is skipped.")
    sys.exit(not all(results))


main()
