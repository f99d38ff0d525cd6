"""Reading a TOML file of the project, and saying where it is wrong."""

import re
import tomllib
from contextlib import suppress

from pkd.model.errors import BrokenFile, InvalidSettings, PkdError
from pkd.model.text import BOM, decode, hidden_cause
from pkd.model.values import Json
from pkd.store.disk import Disk

_LINE_NAMED = re.compile(r"at line (\d+)")
# tomllib says what it expected. These say what to type, by a pattern of its complaint and one of the line.
_REMEDIES = (
    ("", r"\r(?!$)|\r\r", "Lines must end in LF or CRLF."),
    ("", r"^(<{7}|={7}|>{7})", "The file holds git conflict markers."),
    ("", r"^```", "This is a Markdown code fence; remove it and its partner."),
    ("", r"^\s*(;|//)", "A comment begins with #."),
    ("", r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]", "There is a control character here; delete it."),
    ("Expected '='", "", "A setting has the form key = value."),
    ("overwrite|twice", "", "This is already set above; keep one of the two."),
    ("Unescaped|hex value|Unicode scalar", "", "Double each backslash, or use single quotes."),
    ('Illegal character|Unterminated|Expected "\'"', "", "A quote is not closed."),
    ("Unclosed", "", "A comma or a closing bracket is missing here or above."),
    ("", r"(?i)=\s*(true|false|yes|no|on|off)\s*(#|$)", "Write true or false, in lower case."),
    ("", r"=\s*(#|$)", "The value is missing."),
    ("", r"=\s*\d+,\d", "Write a number with a decimal point and no commas."),
    ("", r"=.*[,;]\s*$", "Nothing but a comment may follow a value."),
    ("Invalid value|Expected newline", "", "Text needs quotes, and a number has no leading zero or unit."),
)


def read_toml(disk: Disk, path: str) -> Json | None:
    """None where there is no such file. Raises InvalidSettings."""
    try:
        if (content := disk.read(path)) is None:
            return None
        text = decode(content).lstrip(BOM)
        return tomllib.loads(text)
    except BrokenFile as error:
        raise InvalidSettings(f"{path}:{error.line}: {error.message}", path=path, line=error.line) from None
    except tomllib.TOMLDecodeError as error:
        raise _syntax_error(path, text, str(error)) from None
    except (RecursionError, OSError, PkdError) as error:
        raise InvalidSettings(f"{path} cannot be read: {error}", path=path) from None


def line_of(disk: Disk, error: InvalidSettings) -> int:
    """The line of a syntax error, or the first that sets the key at fault."""
    if isinstance(line := error.details.get("line"), int):
        return line
    with suppress(OSError, PkdError, KeyError):
        lines = (disk.read(str(error.details["path"])) or b"").decode(errors="replace").lower().split("\n")
        key = re.compile(rf"^[^#]*\b{re.escape(str(error.details['key']).lower())}\b")
        return next((number for number, line in enumerate(lines, 1) if key.match(line)), 1)
    return 1


def _syntax_error(path: str, text: str, complaint: str) -> InvalidSettings:
    named = _LINE_NAMED.search(complaint)
    number = int(named[1]) if named else text.rstrip().count("\n") + 1
    line = text.split("\n")[number - 1]
    remedies = (
        f" {remedy}" for said, seen, remedy in _REMEDIES if re.search(said, complaint) and re.search(seen, line)
    )
    cause = hidden_cause(line.partition("#")[0]) or next(remedies, "")
    return InvalidSettings(f"{path} cannot be read: {complaint}.{cause}", path=path, line=number)
