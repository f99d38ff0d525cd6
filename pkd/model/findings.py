"""Something wrong with a file, said with its place."""

from typing import NamedTuple

ERROR = "error"
WARNING = "warning"
INFO = "info"

FAULT_CODES = ("broken_file", "too_large", "symlink", "damaged_pack", "unreadable")  # the file cannot be read at all


class Finding(NamedTuple):
    code: str
    severity: str
    path: str
    line: int
    message: str
    id: str | None = None
