"""What drift remembers of an entity from one review to the next."""

from collections.abc import Collection

from pkd.index.reader import Reader
from pkd.model.changes import sealed_marks
from pkd.model.seals import Seal


def alert_memo(key: str) -> str:
    return f"alerted {key}"


def remember_digest(index: Reader, entity_id: str) -> dict[str, str]:
    """The memo for a sound entity that its seals cannot vouch for: one that was merged or formatted under seals
    that name no fields. It spares the next search of git's history, and shows an edit made before a commit."""
    tips = index.newest_seals(entity_id)
    row = index.row(entity_id) if any(sealed_marks(tip) is None for tip in tips) else None
    if row is None or [tip.digest for tip in tips] == [row.digest]:
        return {}
    return {_digest_memo(entity_id): f"{_logs_of(tips)} {row.digest}"}


def remembered_digest(index: Reader, entity_id: str) -> str | None:
    logs, _, digest = (index.memo(_digest_memo(entity_id)) or "").rpartition(" ")
    return digest if logs and logs == _logs_of(index.newest_seals(entity_id)) else None


def _digest_memo(entity_id: str) -> str:
    return f"merged {entity_id}"


def _logs_of(seals: Collection[Seal]) -> str:
    return " ".join(sorted(seal.log for seal in seals))
