"""Telling a damaged entity from ordinary Markdown, which may well quote an entity."""

import re
import textwrap

from pkd.model.document import Document, refuse_conflict_markers
from pkd.model.errors import BrokenFile
from pkd.model.forms import API_VERSION
from pkd.model.text import BOM, LINE_END, hidden_cause, line_at
from pkd.model.values import at_path

_NAMED_LIKE_AN_ENTITY = re.compile(r"/([A-Z][A-Z0-9]+-[^/]*|team-member\.md)$")
_ENVELOPE_KEY = re.compile(r"^['\"]?(apiVersion|kind|metadata|spec)['\"]?[ \t]*:", re.MULTILINE | re.IGNORECASE)
_VERSION_KEY = re.compile(r"^[ \t]*apiVersion:", re.MULTILINE)
_OWN_VERSION = re.compile(r"^[^\s>].{0,20}[:=] *['\"]?processkit\.projectious\.work/v\d+['\"]?\s*?$", re.MULTILINE)
_ID = re.compile(r"(?:^[^\S\n]*+|[{,] ?)['\"]?id['\"]?: *+['\"]?([\w.-]+)", re.MULTILINE)
_QUOTATION = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+(?![^\n]*`)|~{3,}+).*?(?:^[ \t]*+(?P=fence)[`~]*+[ \t]*+$|\Z)"
    r"|^<!--.*?(?:-->|\Z)"
    r"|^<pre\b.*?(?:</pre>|\Z)",
    re.MULTILINE | re.DOTALL,
)
_LIKE_A_FENCE = re.compile(r"\s*(?:---|[^\w\s]{2,}\w*\s*$|[-\u2013\u2014]\s*$)")
_KEY_LINE = re.compile(r"\s*['\"]?[\w-]+['\"]?:")


def is_meant_as_entity(path: str, text: str) -> bool:
    """Of a file whose front matter cannot be read."""
    own_words = _own_words(text)
    header = own_words.lstrip().partition("\n---")[0]
    return bool(_NAMED_LIKE_AN_ENTITY.search(path) or _VERSION_KEY.search(header) or _holds_envelope(own_words))


def refuse_near_miss(path: str, text: str, document: Document | None) -> None:
    """Raises BrokenFile where a file without `apiVersion` in its front matter was meant as an entity."""
    if _NAMED_LIKE_AN_ENTITY.search(path) and not text.strip("\ufeff- \r\n"):
        raise BrokenFile("The file is empty.")
    if document and _lacks_only_its_version(document):
        raise _version_fault(document)
    if _holds_envelope(_own_words(text)) or _quotes_itself(path, document.tail if document else text):
        raise misplaced_front_matter(text, document)


def misplaced_front_matter(text: str, document: Document | None) -> BrokenFile:
    """Why the keys that `text` holds are not its front matter."""
    refuse_conflict_markers(text)
    if not text.strip():
        return BrokenFile("The file is empty.")
    if document:
        return _split_fault(document)
    lines = enumerate(LINE_END.split(text.lstrip(BOM)), 1)
    number, line = next(((number, line) for number, line in lines if line.strip()), (1, ""))
    if line.rstrip(" \t") == "---" and "\r\r\n" in text:
        cause = "its line ends are doubled (CR CR LF); save it with LF or CRLF"
    elif _LIKE_A_FENCE.match(line):
        cause = f"this line must be three hyphens and nothing else, not {line[:40]!r}"
    elif _KEY_LINE.match(line):
        cause = "the --- line above it is missing"
    else:
        cause = "move this text below the closing --- line"
    return BrokenFile(f"The file must open with its front matter: {cause}.{hidden_cause(line[:4])}", number)


def _own_words(text: str) -> str:
    """The text without what it quotes. A quotation that opens the file introduces nothing, so it stays."""
    text = textwrap.dedent(LINE_END.sub("\n", text.replace(BOM, "")))
    first_words = len(text) - len(text.lstrip("- \t\n"))
    return _QUOTATION.sub(lambda quotation: "" if quotation.start() > first_words else quotation[0], text)


def _holds_envelope(text: str) -> bool:
    keys = {key.lower() for key in _ENVELOPE_KEY.findall(text)}
    if _OWN_VERSION.search(text):
        return len(keys) >= 2
    return len(keys) >= 3 and bool(_ID.search(text))  # Kubernetes has the same keys, but no id


def _quotes_itself(path: str, text: str) -> bool:
    """Whether the file is named for the entity in it."""
    name = path.rpartition("/")[2].removesuffix(".md")
    return "processkit" in text and "apiVersion" in text and name in _ID.findall(text)


def _lacks_only_its_version(document: Document) -> bool:
    data = document.data
    has_id = bool(at_path(data, "metadata.id"))
    return "spec" in data and (has_id or bool(_OWN_VERSION.search(document.header)))


def _version_fault(document: Document) -> BrokenFile:
    for key, value in document.data.items():
        if str(value).startswith("processkit.") or re.sub(r"[\W_]", "", key).lower() == "apiversion":
            message = f"The key {key!r} must be spelled apiVersion.{hidden_cause(key)}"
            return BrokenFile(message, document.line_of([key]))
    return BrokenFile(f"The front matter has no apiVersion; add `apiVersion: {API_VERSION}`.", document.line_of([]))


def _split_fault(document: Document) -> BrokenFile:
    """There is front matter, but the entity's keys are not all in it."""
    tail = LINE_END.sub("\n", document.tail)
    if not (key := _ENVELOPE_KEY.search(tail)):
        return _version_fault(document)
    head = document.opening + document.header + document.closing
    line = line_at(head, len(head)) + tail.count("\n", 0, key.start())
    return BrokenFile("The entity's keys stand below another header; join the two, or remove the upper one.", line)
