"""The files that an entity is about: the patterns in its `applies_to`, and the paths spelled in its text."""

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from pkd.model.errors import InvalidArgument
from pkd.model.values import Json, as_list, trimmed

APPLIES_TO = "applies_to"
EVERYTHING = "**"

_MOST_WILDCARDS = 6  # each multiplies the time that a mismatch can take
_MOST_SPELLED = 200
_WILDCARD = re.compile(r"[*?[\\]")
_STARS = re.compile(r"\*+")
_INNER_DOT = re.compile(r"\.[^\s.]")
_PATH_LIKE = re.compile(r"(?<![\w./@+:-])[\w@+-]*+(?:/|\.(?=[\w/]))[\w./@+-]*+")
_FILE_NAME = re.compile(r"[\w@+.-]{2,}\.[A-Za-z][A-Za-z0-9]{0,9}|\.[A-Za-z][\w.-]+")


def declared_patterns(spec: Json) -> list[str]:
    given = (trimmed(each) for each in as_list(spec.get(APPLIES_TO)) if isinstance(each, str))
    return [_normal(pattern) for pattern in given if pattern]


def _normal(pattern: str) -> str:
    if pattern in (".", "./", "/", "/**", "./**", "**/*"):
        return EVERYTHING
    return re.sub(r"^(!?)\./", r"\1/", pattern)


def patterns_to_store(given: Sequence[str], root: str, here: str | None = None) -> list[str]:
    """With each absolute path inside the project written from the root; given the folder `here`, also each that
    starts with `.` or `..`. Raises InvalidArgument for what could match no file."""
    if given and all(each.strip().startswith("!") for each in given):
        problem = "A pattern with ! only takes files out, so these match nothing."
        raise InvalidArgument(problem, "Put a pattern before them, such as **.", field=APPLIES_TO)
    return [_from_root(each.strip(), root, here) or each for each in given]


def _from_root(typed: str, root: str, here: str | None) -> str | None:
    """None for what is a pattern already, as `/setup.py` is."""
    path = typed.removeprefix("!")
    is_relative = here is not None and path.partition("/")[0] in (".", "..")
    is_absolute = path.startswith("/") and "\0" not in path and not os.path.lexists(root + path)
    if not (is_relative or is_absolute):
        return None
    location = os.path.normpath(os.path.join(here or root, path))
    # The second is the same place, for a caller who came to the project through a symbolic link.
    spellings = (os.path.relpath(each, root) for each in (location, os.path.realpath(location)))
    inside = next((each for each in spellings if each.partition("/")[0] != ".."), None)
    if inside is None and is_relative:
        raise InvalidArgument(f"{path!r:.200} is outside the project.", f"Give a path inside {root}.", field=APPLIES_TO)
    if inside is None:
        return None
    negation = typed.removesuffix(path)
    if inside == ".":
        return negation + EVERYTHING
    start = "" if "/" in inside else "/"  # a bare name would match at any depth
    end = "/" if path.endswith("/") or os.path.isdir(location) else ""
    return f"{negation}{start}{inside}{end}"


def anchor_of(pattern: str) -> str:
    """The folder or file below which all of a pattern's matches lie; empty where they may lie anywhere."""
    parts = pattern.strip("/").split("/")
    if len(parts) == 1 and not pattern.startswith("/"):
        return ""
    plain = next((position for position, part in enumerate(parts) if _WILDCARD.search(part)), len(parts))
    return "/".join(parts[:plain])


def fault_in(pattern: str) -> str | None:
    """Why the pattern can match no file of any project."""
    if ".." in pattern.split("/"):
        return "it leads out of its folder"
    if _regex(pattern.removeprefix("!")) is None:
        return f"it is no valid glob, or has more than {_MOST_WILDCARDS} wildcards"
    return None


def matching_pattern(patterns: Sequence[str], path: str) -> str | None:
    """The pattern that takes the path in. As in .gitignore, the last one that fits decides, and `!` takes out."""
    last = next((pattern for pattern in reversed(patterns) if fits(pattern.removeprefix("!"), path)), None)
    return None if last is None or last.startswith("!") else last


def fits(pattern: str, path: str) -> bool:
    """A folder's path ends in a slash. As in a pathspec, `app/[id]/` is also the folder of that very name."""
    if f"{path}/".startswith(f"{pattern.strip('/')}/"):
        return True
    regex = _regex(pattern)
    return regex is not None and regex.search(path) is not None


@lru_cache(maxsize=4096)
def _regex(pattern: str) -> re.Pattern[str] | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # indexing needs none

    try:
        return None if len(_STARS.findall(pattern)) > _MOST_WILDCARDS else GitIgnoreSpecPattern(pattern).regex
    except (ValueError, re.error):
        return None


def spelled_paths(text: str) -> list[str]:
    """The words that could be a path, a path's end or a file's name, without the slashes around them."""
    if "/" not in text and not _INNER_DOT.search(text):
        return []
    words = (word for word in text.split() if "/" in word or "." in word.rstrip("."))
    found = (match.rstrip(".").removeprefix("./") for word in words for match in _PATH_LIKE.findall(word))
    paths = (path.strip("/") for path in found if "/" in path.strip("/") or _FILE_NAME.fullmatch(path))
    return list(dict.fromkeys(paths))[:_MOST_SPELLED]


def folders_of(path: str) -> list[str]:
    """Nearest first, without the root."""
    parts = path.split("/")
    return ["/".join(parts[:end]) for end in range(len(parts) - 1, 0, -1)]


def ends_of(path: str) -> Iterable[str]:
    """The whole path first, and its last part last."""
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))
