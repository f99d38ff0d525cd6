"""Explaining drift, and ending it: accept what is there, or put back what was sealed."""

from typing import Any

from pkd.drift.duplicates import join_copies
from pkd.drift.repository import Repository
from pkd.model.cut_values import cut_values
from pkd.model.differences import field_changes
from pkd.model.digests import revision_or_none
from pkd.model.drift import Drift
from pkd.model.entity import Entity
from pkd.model.errors import Drifted, InvalidArgument, PkdError
from pkd.model.limits import UNPACKED_BYTES
from pkd.model.values import Json, present
from pkd.rules.bulk import is_taken
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.store import layout

REVERTED = "drift.reverted"
SEALED = "drift.sealed"

_BRIEF_VALUE = 120
_UNPROVED = "Its seals do not say enough to prove the merge."
_UNACCEPTABLE = {
    "broken": "The file cannot be read.",
    "duplicate": "Another file has the same id.",
    "index": "The index is being repaired; nothing needs to be done.",
}


class ContentGone(PkdError):
    """The sealed content is neither in `.pkd/` nor in git's history, so it cannot be put back."""

    remedy = "Repair the file by hand, then accept it."


def describe(view: View, drift: Drift, *, brief: bool = False) -> Json:
    """`fields` is None where the sealed content is gone. `brief` shortens long values."""
    fields, title = None, None
    row = view.find(drift.id) if drift.id else None
    if drift.change not in _UNACCEPTABLE:
        before, after = view.drift.expected_version(view.index, drift), view.load(row) if row else None
        after = None if drift.change == "deleted" else after
        title = before.title if before else None
        if before or not drift.expected:
            shown = _shortened if brief else lambda value: value
            changes = field_changes(before, after).items()
            fields = {name: {"before": shown(old), "after": shown(new)} for name, (old, new) in changes}
    why = refusal(view, drift)
    described = {
        "id": drift.id,
        "path": drift.path,
        "title": row.title if row else title,
        "change": drift.change,
        "fields": fields,
        "acceptable": why is None,
        "alert": drift.is_alert,
        "revision": revision_of(view, drift),
    }
    described |= present(reason=why, loses_writes=drift.loses_writes or None, line=drift.finding and drift.finding.line)
    is_by_hand = drift.change in ("edited", "added")
    cut = next(cut_values(view.load(row).document), None) if row and is_by_hand else None
    sentence = _sentence(drift, fields, why)
    return described | {"message": f"{sentence} {cut.message}" if cut else sentence} | present(hint=cut and cut.message)


def revision_of(view: View, drift: Drift) -> str:
    """Changes with every save of the file, readable or not."""
    row = view.find(drift.id) if drift.id and drift.change != "broken" else None
    return row.revision if row else drift.found or drift.change


def refusal(view: View, drift: Drift) -> str | None:
    """Why the tools would not have made this change."""
    if drift.change in _UNACCEPTABLE:
        return drift.finding.message if drift.finding else _UNACCEPTABLE[drift.change]
    if not drift.is_alert:
        return _UNPROVED if drift.change == "merged" else None
    try:
        Transaction(view, actor="").accept(drift)
    except Drifted as error:
        return str(error.details["why"])
    return None


def accept(tx: Transaction, drift: Drift, *, force: bool, reason: str | None) -> Json:
    if drift.change in _UNACCEPTABLE:
        raise Drifted(f"{drift.key} cannot be accepted. {refusal(tx, drift)}", "Repair the file, or revert it.")
    if force and not (reason or "").strip():
        raise InvalidArgument("Forcing needs a reason.", "Say why the rules do not apply here.", field="reason")
    tx.accept(drift, force=force, reason=reason)
    return {}


def revert(tx: Transaction, drift: Drift, reason: str | None) -> Json:
    """Whatever is displaced is saved first, and the reply says where."""
    if drift.change == "index":
        raise InvalidArgument(_UNACCEPTABLE["index"], "Wait a moment.")
    if drift.change == "broken" and tx.project.git and tx.project.git.is_busy():
        raise Drifted(f"{drift.path} is in the middle of a merge.", "Resolve it with git, or abort the merge.")
    if drift.change == "duplicate" and len(set(drift.expected)) > 1 and (texts := join_copies(tx, drift.key)):
        return {"displaced": texts[0]}  # each file holds writes that the other lacks
    sealed = tx.drift.expected_version(tx.index, drift)
    if sealed is None and not _is_new(tx, drift):
        raise ContentGone(f"What {drift.key} held before is not known any more.", id=drift.id)
    plain = [row for row in tx.index.copies(drift.key) if not row.location]
    if len({row.digest for row in plain}) > 1 and not tx.index.seals(drift.key):
        problem = f"The files of {drift.key} differ, and no seal says which is right."
        raise ContentGone(problem, "Delete one of them, or give it another id.", paths=[row.path for row in plain])
    paths = list(dict.fromkeys([*(row.path for row in plain), *([drift.path] if drift.path else [])]))
    good = [row.path for row in plain if row.digest in drift.expected and drift.change != "broken"]
    # A file that was moved as well as edited stays where it is now.
    home = None
    if sealed and plain and drift.change == "deleted":  # it was moved to a private folder
        home = _tracked_home(tx, sealed)
    elif sealed:
        home = sealed.path if sealed.path in good or not plain else (good or paths)[0]
    if home and not plain and tx.index.in_file(home):
        paths.append(home)  # its file now holds another id, which is reverted with it
    kept = []
    for path in dict.fromkeys([*paths, *([home] if home else [])]):
        found = tx.project.disk.read(path, UNPACKED_BYTES)
        wanted = sealed.document.text.encode() if sealed and path == home else None
        if found != wanted:
            kept += [] if found is None else [tx.project.state.keep(path, found)]
            tx.write_file(path, wanted, revision_or_none(found))
    entry = tx.log(
        REVERTED, f"Reverted a hand edit ({drift.change}) to {drift.key}", drift.id, change=drift.change, reason=reason
    )
    entry.is_private = any(map(tx.project.is_private, paths))
    return {"displaced": kept[0] if kept else None, "path": home or drift.path} | (
        {"revision": sealed.revision, "state": sealed.state} if sealed else {}
    )


def _is_new(view: View, drift: Drift) -> bool:
    """Whether the file has no earlier version, so that reverting removes it."""
    if drift.expected or drift.change == "duplicate":
        return False
    git = view.project.git
    return drift.change != "broken" or not (git and Repository(git).has_committed([drift.path]))


def _tracked_home(tx: Transaction, entity: Entity) -> str:
    usual = layout.path_for(entity.contract, entity.id, entity.spec, entity.created or tx.now_text)
    for path in (entity.path, usual):
        if not tx.project.is_private(path) and not is_taken(tx, path):
            return path
    raise Drifted(f"{entity.id} has no free place that git tracks.", "Move its file there yourself, or accept it.")


def _sentence(drift: Drift, fields: Json | None, why: str | None) -> str:
    if drift.finding:
        return f"{drift.path}:{drift.finding.line} is broken. {why}"
    if drift.change in _UNACCEPTABLE:
        return f"{drift.key} ({drift.path}): {why}"
    if not drift.is_alert:
        return f"{drift.key} is {drift.change} after a git operation; the next write seals it."
    changed = [
        f"{name}: {change['before']} -> {change['after']}" if name == "state" else name
        for name, change in (fields or {}).items()
    ]
    detail = f" ({', '.join(changed)})" if drift.change == "edited" and changed else ""
    if drift.loses_writes:
        return f"{drift.key} lacks writes that its log records{detail}, as after a stale save or half a merge."
    verdict = f"The tools would have refused this. {why}" if why else "The tools would have allowed this."
    return f"{drift.key} was {drift.change} by hand{detail}. {verdict}"


def _shortened(value: Any) -> Any:
    return value if len(str(value)) <= _BRIEF_VALUE else f"{str(value)[:_BRIEF_VALUE]}…"
