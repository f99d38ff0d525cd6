"""Reading a TOML file of the project, and saying where it is wrong."""

import re
import tomllib
from contextlib import suppress

from pkd.model.errors import InvalidSettings, PkdError
from pkd.model.values import Json
from pkd.model.yaml_read import hidden_cause
from pkd.store.disk import Disk


def read_toml(disk: Disk, path: str) -> Json | None:
    try:
        content = disk.read(path)
        return None if content is None else tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidSettings(f"{path} is not UTF-8 text; save it as UTF-8.", path=path) from None
    except tomllib.TOMLDecodeError as error:
        cause = hidden_cause((content or b"").decode(), _line_named(str(error)) - 1)
        raise InvalidSettings(f"{path} cannot be read: {error}.{cause}", path=path) from None
    except (RecursionError, OSError, PkdError) as error:
        raise InvalidSettings(f"{path} cannot be read: {error}", path=path) from None


def line_of(disk: Disk, error: InvalidSettings) -> int:
    """The line that a syntax error names, or the first that sets the key at fault."""
    if line := _line_named(error.message):
        return line
    with suppress(OSError, PkdError, KeyError):
        lines = (disk.read(str(error.details["path"])) or b"").decode(errors="replace").lower().split("\n")
        key = re.compile(rf"^[^#]*\b{re.escape(str(error.details['key']).lower())}\b")
        return next((number for number, line in enumerate(lines, 1) if key.match(line)), 1)
    return 1


def _line_named(message: str) -> int:
    return int(match[1]) if (match := re.search(r"at line (\d+)", message)) else 0
