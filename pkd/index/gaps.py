"""Counts of what a listing cannot show. Both go by the index of findings, so a sound project pays for no rows."""

from collections.abc import Sequence

from pkd.index.reader import EACH, Reader, packed
from pkd.model.findings import FAULT_CODES


def unreadable(reader: Reader) -> int:
    """Files, and folders that cannot be entered."""
    files: int = reader.value(f"SELECT count(DISTINCT path) FROM findings WHERE code IN {EACH}", packed(FAULT_CODES))
    return files + len(reader.folder_findings())


def in_unknown_states(reader: Reader, kinds: Sequence[str] | None, besides: Sequence[str]) -> int:
    """Entities of these kinds, or of any, in a state that is neither in their lifecycle nor in `besides`."""
    query = """
        SELECT e.kind, e.state FROM findings CROSS JOIN entities e ON e.id = findings.id AND e.file = findings.file
        WHERE code = 'unknown_state' AND NOT e.shadowed
    """
    return sum((kinds is None or kind in kinds) and state not in besides for kind, state in reader.each(query))
