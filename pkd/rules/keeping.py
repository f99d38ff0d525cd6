"""Refusing a new entity whose file git would neither commit nor keep."""

from pkd.model.advice import Advice
from pkd.model.contract import Contract
from pkd.model.errors import PkdError
from pkd.rules.changeset import ChangeSet
from pkd.store.git import Git
from pkd.store.ignoring import accidental_rule, is_linked_worktree, main_project


class WouldBeLost(PkdError):
    """Git would ignore the new file by accident, or delete it together with its worktree."""

    remedy = "Narrow the ignore rule, or create the entity in the main worktree."


def check_it_is_kept(changes: ChangeSet, contract: Contract, path: str, *, asked_private: bool) -> None:
    git = changes.project.answering_git()
    if not git or not changes.is_private_path(path):
        return
    if not asked_private and (rule := accidental_rule(git, path)):
        remedy = f"Narrow the rule, as with a leading `/`. If it is meant, write it as `{contract.directory}/`."
        raise WouldBeLost(f"Git would never commit {path}, because of {rule}.", remedy, path=path)
    if is_linked_worktree(git):
        _check_in_linked_worktree(changes, git)


def _check_in_linked_worktree(changes: ChangeSet, git: Git) -> None:
    danger = "This is a linked worktree, and `git worktree remove` deletes its private entities without asking."
    if main := main_project(git):
        where = f"Create it in the main worktree, {main}"
        remedy = Advice(f"{where}: run the pkd command there, with --private.", f"{where}.")
        raise WouldBeLost(danger, remedy, main_worktree=str(main))
    if (warning := f"{danger} Copy them elsewhere first.") not in changes.warnings:
        changes.warnings.append(warning)
