"""Undoing a comment, and undoing that."""

from pkd.entities.comments import withdraw_comment
from pkd.model.contract import LOG_ENTRY
from pkd.model.entity import Entity
from pkd.model.seals import RESERVED_DETAILS
from pkd.model.values import at_path
from pkd.rules.transaction import Transaction
from pkd.undo.writes import AUTHOR, Logged

_DIGEST = "digest"  # in a withdrawal: of the comment whose file was removed, by which .pkd/ still finds it


def withdraw(tx: Transaction, comment: Logged) -> None:
    """A comment that git never had loses its file, so that no later commit takes the words."""
    withdraw_comment(tx, comment.id)
    withdrawal = tx.entries[-1]
    withdrawal.details[AUTHOR] = comment.actor
    row, git = comment.row, tx.project.git
    if row.location or comment.seals or (git and git.has_ever_tracked([row.path], "--all")):
        tx.warnings.append(f"The words of {row.id} are hidden, but stay in its log entry and in git's history.")
        return
    withdrawal.details[_DIGEST] = row.digest
    tx.write_file(row.path, None, row.revision)
    if git and git.tracked([row.path]):
        tx.warnings.append(
            f"Git's index still has the comment staged. Before you commit, run: git rm --cached {row.path}"
        )


def withdrawn_by(tx: Transaction, withdrawal: Logged) -> Entity | None:
    """None where its words are gone."""
    log_id, digest = ("".join(withdrawal.detail(name)) for name in ("comment", _DIGEST))
    if (row := tx.index.row(log_id)) and row.kind == LOG_ENTRY:
        return tx.load(row)
    text = tx.index.earlier_text(log_id, digest)
    return tx.project.parse_or_none(*text) if text else None


def post_again(tx: Transaction, comment: Entity) -> None:
    """A withdrawal is for good, so the words come back as a new entry in their author's name."""
    event_type, summary, subject, actor = map(comment.text_of, ("event_type", "summary", "subject", "actor"))
    details = next((each for each in at_path(comment.spec, "details") if isinstance(each, dict)), {})
    words = {name: value for name, value in details.items() if name not in RESERVED_DETAILS}
    entry = tx.log(event_type or "", summary or "", subject, **words)
    entry.actor, entry.is_private = actor or tx.actor, tx.project.is_private(comment.path)
