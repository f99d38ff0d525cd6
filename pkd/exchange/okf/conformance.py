"""Whether a bundle conforms. Only what its version forbids is an error; what a reader must tolerate is a warning."""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain

from pkd.exchange.okf.bundle import INDEX, LOG, SOURCES, VERSION, Bundle, Problem, is_reserved, type_of
from pkd.model.document import Document
from pkd.model.times import parse_time
from pkd.model.values import Json, at_path
from pkd.rules.bulk import LISTED

_CODE_FENCE = re.compile(r" {0,3}(```|~~~)")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIMESTAMP = re.compile(rf"{_DATE.pattern}([Tt ]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[-+]\d\d:\d\d))?")
_TIMESTAMPS = ("generated.at", "verified.at", "stale_after", "sources.last_modified")
_REQUIRED = {"generated": ["by"], "verified": ["by", "at"], "sources": ["resource"], "parameters": ["name", "type"]}


def verdict(bundle: Bundle) -> Json:
    errors = sorted(chain(bundle.unreadable, _errors(bundle)))
    return {
        "valid": not errors,
        "profile": f"okf-v{bundle.declared_version or VERSION}",
        "document_count": len(bundle.concepts),
        "errors": listed(errors),
    }


def warnings(bundle: Bundle) -> list[str]:
    found = [Problem(path, "It is a symbolic link, which pkd does not follow.") for path in bundle.symlinks]
    for path, document in bundle.documents.items():
        messages = chain(_file_warnings(bundle, path, document), _link_warnings(bundle, path))
        found += [Problem(path, message) for message in dict.fromkeys(messages)]
    return [f"{each.path}: {each.error}" for each in sorted(found)[:LISTED]]


def listed(problems: list[Problem]) -> list[Json]:
    return [each._asdict() for each in problems[:LISTED]]


def _errors(bundle: Bundle) -> Iterator[Problem]:
    needs_types = bundle.declared_version and not bundle.is_current
    for path, document in bundle.documents.items():
        name = posixpath.basename(path)
        if name == INDEX and path != INDEX and document.opening:
            yield Problem(path, "Only the index at the bundle's root may have front matter.")
        if name == LOG and document.opening and bundle.is_current:
            yield Problem(path, "A log has no front matter.")
        for heading in _headings(document) if name == LOG else ():
            if not (_DATE.fullmatch(heading) and parse_time(heading)):
                yield Problem(path, f"The heading {heading!r:.80} is not a date such as 2026-05-22.")
        if needs_types and not is_reserved(path) and not type_of(document):
            yield Problem(path, f"OKF {bundle.declared_version} needs front matter with a type in every file.")


def _file_warnings(bundle: Bundle, path: str, document: Document) -> Iterator[str]:
    if path in bundle.concepts:
        yield from _concept_warnings(document.data)
    elif not is_reserved(path):
        yield "It has no front matter with a type, so it is not a concept."
    elif posixpath.basename(path) == LOG:
        dates = _headings(document)
        if document.opening and not bundle.is_current:
            yield f"From OKF {VERSION} on, a log has no front matter."
        if not dates or dates != sorted(dates, reverse=True):
            yield "Its entries should stand under date headings, newest first."


def _concept_warnings(data: Json) -> Iterator[str]:
    for family, keys in _REQUIRED.items():
        for entry in at_path(data, family):
            if entry and not (isinstance(entry, dict) and all(map(entry.get, keys))):
                yield f"An entry of {family} lacks {' or '.join(keys)}, so readers ignore it."
    for name in _TIMESTAMPS:
        for value in filter(None, at_path(data, name)):
            if not (_TIMESTAMP.fullmatch(str(value)) and parse_time(value)):
                yield f"{name}: {value!r:.80} is neither a date nor a time with an offset."
    if (status := data.get("status")) and status not in ("draft", "stable", "deprecated"):
        yield f"status: {status!r:.80} is not draft, stable or deprecated."
    if data["type"] == "Attested Computation" and not data.get("runtime"):
        yield "An Attested Computation needs a runtime."


def _link_warnings(bundle: Bundle, path: str) -> Iterator[str]:
    for written, target, field in bundle.pointers(path):
        may_be_prose = field in (SOURCES, "resource") and not written.endswith(".md")
        if target is None:
            yield f"{written!r:.200} leads out of the bundle, so it is not read."
        elif target not in bundle.paths and target != "." and not may_be_prose:
            yield f"{written!r:.200} leads to no file."


def _headings(log: Document) -> list[str]:
    headings, in_code = [], False
    for line in log.body.splitlines():
        in_code ^= _CODE_FENCE.match(line) is not None
        if line.startswith("## ") and not in_code:
            headings.append(line[3:].strip())
    return headings
