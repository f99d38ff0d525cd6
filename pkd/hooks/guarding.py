"""Which edits are turned away: those of an entity's file with which nothing is wrong."""

from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION
from pkd.kinds.names import WORK_ITEM
from pkd.model.contract import LOG_ENTRY
from pkd.model.forms import form_at
from pkd.model.values import printable
from pkd.rules.view import View
from pkd.store.git import Git
from pkd.tools.prose import token_of

_FILES_NAMED = 5
_FOR_ANY_KIND = "update_entity (fields or body), transition_entity, add_comment or delete_entity"
_TOOLS_BY_KIND = {
    WORK_ITEM: "update_workitem, update_entity (its body), check_criteria, transition_workitem, close_workitem, "
    "add_comment or delete_entity",
    DECISION: f"supersede_decision, {_FOR_ANY_KIND}",
    LOG_ENTRY: "add_comment to correct a log entry, or undo_events to take its write back",
}


def refusal_of(view: View, paths: list[str]) -> str | None:
    """Why an edit of these files should not be made, and what to do instead."""
    rows = [row for path in paths for row in view.index.in_file(path) if _is_sound(view, row)]
    if rows and (git := view.project.git):
        conflicted = _unmerged(git)
        rows = [row for row in rows if row.path not in conflicted]
    if not rows:
        return None
    lines = [_instead(view, row) for row in rows[:_FILES_NAMED]]
    return "\n".join(["Nothing was changed: pkd's entities are changed through its tools, not by hand.", *lines])


def _is_sound(view: View, row: Row) -> bool:
    """Whatever the tools might refuse to work on is left open to repair."""
    if row.location or form_at(row.path).is_foreign or not view.catalog.find(row.kind):
        return False
    drift = view.drift.open.get(row.id)
    if (drift and drift.is_alert) or len(view.index.copies(row.id)) > 1:
        return False
    return not view.index.has_findings(row.path)


def _unmerged(git: Git) -> set[str]:
    """A conflict lasts until `git add`, even where the file has no markers, or has lost them."""
    entries = git.run("ls-files", "--unmerged", "-z", "--", "context").split("\0")
    return {entry.partition("\t")[2] for entry in entries}


def _instead(view: View, row: Row) -> str:
    tools = _TOOLS_BY_KIND.get(row.kind, _FOR_ANY_KIND)
    return printable(f"{row.path} is the {row.kind} {token_of(view, row.id)}. Use {tools}.")
