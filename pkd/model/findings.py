"""Something wrong with a file, said with its place."""

from typing import NamedTuple

ERROR = "error"
WARNING = "warning"
INFO = "info"


class Finding(NamedTuple):
    code: str
    severity: str
    path: str
    line: int
    message: str
    id: str | None = None
