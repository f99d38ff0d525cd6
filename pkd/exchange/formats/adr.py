"""Folders of architecture decision records, in Nygard's style, MADR's or log4brains'."""

import re
from collections import Counter
from collections.abc import Iterator
from posixpath import basename, dirname, join, normpath
from urllib.parse import unquote

from pkd.exchange.files import Files
from pkd.exchange.formats import terms
from pkd.exchange.formats.drafts import SUPERSEDED_BY, Draft, Link, Ref, Source, Term
from pkd.exchange.formats.found import Found
from pkd.exchange.formats.markdown import Section, front_matter, sections, text_of
from pkd.exchange.formats.records import Record, UnreadableSource
from pkd.kinds.decisions import DECISION
from pkd.model import yaml_read
from pkd.model.errors import BrokenFile
from pkd.model.paths import spelled_paths
from pkd.model.values import at_path, between_commas, one_line, present

ACCEPTED, SUPERSEDED = "accepted", "superseded"

_USUAL_FOLDERS = ("doc/adr", "docs/adr", "docs/decisions", "docs/architecture/decisions")
_NO_RECORD = re.compile(r"(?:readme|index|(?:\d+[-_])?(?:adr[-_])?template.*)\.md", re.IGNORECASE)
_STATUSES = terms.meanings(
    {"proposed": "draft proposed", ACCEPTED: "accepted", "rejected": "rejected", SUPERSEDED: "deprecated superseded"}
)
_OTHER_STATUSES = terms.meanings(
    {
        ACCEPTED: "approved adopted active agreed decided implemented amended partly partially",
        "rejected": "declined withdrawn abandoned",
        SUPERSEDED: "obsolete replaced retired",
    }
)
_FIELDS_BY_HEADING = terms.meanings(
    {
        "context": "context context-and-problem-statement",
        "decision": "decision decision-outcome",
        "rationale": "rationale",
        "consequences": "consequences",
    }
)
_FACT = re.compile(
    r"^(?:[-*+] +)?[*_]*(status|date|deciders|decision[- ]makers|tags)[*_]*:[*_]*(.*)\n?", re.IGNORECASE | re.MULTILINE
)
_HTML_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_CODE_BLOCK = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
_NUMBERED_FILE = re.compile(r"(?:adr[-_]?)?0*(\d{1,6})(?![\d])(?!-\d\d-\d\d)", re.IGNORECASE)
_DATED_FILE = re.compile(r"\d{8}|\d{4}-\d\d-\d\d")
_NUMBER_IN_TITLE = re.compile(
    r"\A(?:ADR[-_ ]?\d+\s*[-.:\u2013\u2014]?|\d+\s*[.:]|\d+\s+[-\u2013\u2014])\s+", re.IGNORECASE
)
_SUCCESSION = re.compile(r"^[\W_]*(?:\w+,? +)??super[sc]ede(?:(d)[*_ ]+by|s)\b(.*)", re.IGNORECASE | re.MULTILINE)
_IN_PART = re.compile(r"\b(?:part|partly|partially|not)\b", re.IGNORECASE)
_POINTER = re.compile(
    r"\[[^\]\n]*\]\(<?(?P<link>[^)#>\s]+\.md)[^)]*\)|\bADR[-_ #]*0*(?P<number>\d{1,6})\b"
    r"|(?P<file>(?<![\w./-])[\w./-]+\.md)",
    re.IGNORECASE,
)
_FOLDER_IN_CODE = re.compile(r"`([\w.@+-]+)/`")
_UPWARD_LINK = re.compile(r"(?:\]\(|\]: *)<?(?:\./)?(\.\./[^)#?>\s]*)")  # from the record's own folder
_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".svg", ".webp")


def find(files: Files, start: str) -> Found | None:
    if not files.is_folder(start):
        return Found(dirname(start), [start]) if files.is_file(start) and start.endswith(".md") else None
    usual = [folder for name in _USUAL_FOLDERS if files.is_folder(folder := join(start, name))]
    folders = list(_named_folders(files, start)) or usual or ([start] if _holds_records(files, start) else [])
    paths = list(dict.fromkeys(path for folder in folders for path in files.below(folder, ".md")))
    return Found(folders[0] if len(folders) == 1 else start, paths) if paths else None


def _holds_records(files: Files, folder: str) -> bool:
    """So that the root of a repository without any does not turn every README and guide into a decision."""
    names = [entry.name for entry in files.entries(folder) if entry.name.endswith(".md")] if folder else []
    is_numbered = any(_NUMBERED_FILE.match(name) or _DATED_FILE.match(name) for name in names)
    return is_numbered or any(word in basename(folder).lower() for word in ("adr", "decision"))


def _named_folders(files: Files, start: str) -> Iterator[str]:
    path = join(start, ".adr-dir")
    try:
        if files.is_file(path):
            yield files.named_by(path, text_of(files.read(path)))
        if files.is_file(path := join(start, ".log4brains.yml")):
            settings = yaml_read.load(text_of(files.read(path)))
            for folder in (*at_path(settings, "project.adrFolder"), *at_path(settings, "project.packages.adrFolder")):
                yield files.named_by(path, str(folder))
    except BrokenFile as error:
        raise UnreadableSource.at(files.shown(path), error.line, error.message) from None


def read(files: Files, found: Found, source: Source) -> None:
    records = _Records(files, source, [path for path in found.paths if not _NO_RECORD.fullmatch(basename(path))])
    for path in found.paths:
        with source.reading(files.shown(path)):
            if path in records.refs:
                records.add(path, text_of(files.read(path)))
            else:
                source.leave_out("indexes and templates", files.shown(path))
    records.link()


def status_term(written: str | None) -> Term:
    """A record that states no status was decided, as in MADR."""
    if not written:
        return Term(terms.NONE, ACCEPTED)
    words = terms.plain(re.split(r"[\[(]|\bby\b", written, maxsplit=1)[0]).replace("superced", "supersed").split("-")
    if words[0] in _STATUSES:
        return Term(words[0], _STATUSES[words[0]])
    return Term(" ".join(words) or written, _OTHER_STATUSES.get(words[0], "proposed"), is_guess=True)


def take_sections(draft: Draft, parts: list[Section]) -> None:
    """Those for which a decision has fields go there, and the others make its body."""
    rest = []
    for part in parts:
        field = _FIELDS_BY_HEADING.get(terms.plain(part.heading))
        if field and field not in draft.fields:
            draft.fields[field] = part.text or None
        else:
            rest.append(part.whole)
    draft.fields = present(draft.fields, decision=draft.fields.get("decision") or draft.title)
    draft.body = "".join(rest).strip("\n").rstrip()


class _Records:
    def __init__(self, files: Files, source: Source, paths: list[str]) -> None:
        self._files, self._source = files, source
        numbers = {path: (dirname(path), match[1]) for path in paths if (match := _NUMBERED_FILE.match(basename(path)))}
        uses = Counter(numbers.values())
        self._numbers = {path: number for path, (folder, number) in numbers.items() if uses[folder, number] == 1}
        self.refs = {path: self._ref(dirname(path), self._numbers.get(path, self._name(path))) for path in paths}
        self._successions: list[tuple[Draft, Link]] = []  # each is stated by the successor

    def add(self, path: str, text: str) -> None:
        if not text.strip():
            raise BrokenFile("The file is empty.")
        data, body = front_matter(text)
        parts, name = sections(body), self._name(path)
        titled = next((part for part in parts if part.level == 1), None)
        record = Record({terms.plain(key): value for key, value in (data or {}).items()})
        heading = record.word("title") or (titled and one_line(titled.heading))
        if not heading and path not in self._numbers:
            raise BrokenFile("The record has no title.")
        draft = Draft(self.refs[path], name, _NUMBER_IN_TITLE.sub("", heading or name), DECISION, former_ids=[name])
        if number := self._numbers.get(path):
            draft.former_ids += dict.fromkeys([f"ADR-{number:0>4}", f"ADR-{number:0>3}", f"ADR-{number}"])
        facts, parts = _facts(parts, titled)
        by_heading = {terms.plain(part.heading): part for part in parts}
        stated = by_heading.get("status")
        status = record.word("status") or facts.word("status") or (stated and _first_line(stated.text))
        draft.terms = {"status": status_term(status)}
        dated = _DATED_FILE.match(name)
        draft.closed = record.time("date") or facts.time("date") or Record({"date": dated and dated[0]}).time("date")
        draft.created = draft.closed
        people = [name for each in (record, facts) for name in each.words("deciders", "decision-makers")]
        draft.fields = present(
            deciders=list(filter(None, map(self._source.people.name, between_commas(people)))) or None
        )
        draft.labels = between_commas([*record.words("tags"), *facts.words("tags")])
        take_sections(draft, [part for part in parts if part is not stated or part.text != status])
        draft.kept = {"file": self._files.stored(path)} | present(status=status) | facts.rest() | record.rest()
        self._source.note_odd_times(draft, record.odd_times + facts.odd_times)
        told = [status or "", *(by_heading[each].text for each in ("status", "links") if each in by_heading)]
        self._note_successions(draft, path, "\n".join(told))
        draft.mentions = [ref for ref, _ in self._pointers(path, body)]
        draft.paths = self._paths_named(path, body)
        self._source.add(draft)

    def link(self) -> None:
        """One side's word is enough, but a successor that is only proposed replaces nothing yet."""
        drafts = self._source.drafts
        for successor, link in self._successions:
            if not (old := drafts.get(link.target)):
                self._source.leave_out(
                    "links to what is not in the source", f"{successor.name} supersedes {link.written}"
                )
            elif successor.terms["status"].meaning in (ACCEPTED, SUPERSEDED):
                old.links.append(Link(SUPERSEDED_BY, successor.ref, successor.name))
        for draft in drafts.values():
            if draft.links and (status := draft.terms["status"]).meaning != SUPERSEDED:
                draft.terms["status"] = Term(f"{status.word}, with a successor", SUPERSEDED)

    def _note_successions(self, draft: Draft, path: str, text: str) -> None:
        for line in _SUCCESSION.finditer(_HTML_COMMENT.sub("", _CODE_BLOCK.sub("", text))):
            if _IN_PART.search(line[0].partition("[")[0]):
                continue
            for ref, written in self._pointers(path, line[2]):
                if line[1]:
                    draft.links.append(Link(SUPERSEDED_BY, ref, written))
                else:
                    self._successions.append((draft, Link(SUPERSEDED_BY, ref, written)))

    def _pointers(self, path: str, text: str) -> Iterator[tuple[Ref, str]]:
        folder = dirname(path)
        for match in _POINTER.finditer(text):
            if match["number"]:
                yield self._ref(folder, match["number"]), match[0]
                continue
            written = unquote(match["link"] or match["file"])
            known = self.refs.get(normpath(join(folder, written))) or self.refs.get(join(folder, basename(written)))
            yield known or self._ref(folder, written), written

    def _paths_named(self, path: str, text: str) -> list[str]:
        """From the root, without pictures, other records and the folders that hold this one."""
        folder, named = dirname(path), [*spelled_paths(text), *_FOLDER_IN_CODE.findall(text)]
        if self._files.is_project:
            named += (normpath(join(folder, unquote(each))) for each in _UPWARD_LINK.findall(text))

        def is_code(each: str) -> bool:
            is_record = each in self.refs or normpath(join(folder, each)) in self.refs
            is_above = each == "." or f"{folder}/".startswith(f"{each}/")
            return not (is_record or is_above or each.lower().endswith(_IMAGES))

        return list(filter(is_code, named))

    def _name(self, path: str) -> str:
        return basename(self._files.shown(path)).rpartition(".")[0]

    def _ref(self, folder: str, key: str) -> Ref:
        return Ref(key, self._files.place(folder))


def _facts(parts: list[Section], titled: Section | None) -> tuple[Record, list[Section]]:
    """The `Status:` and like lines around the title, and the sections without them and without the title."""
    facts: dict[str, str] = {}

    def taken(line: re.Match[str]) -> str:
        if (name := terms.plain(line[1])) in facts:
            return line[0]
        facts[name] = _HTML_COMMENT.sub("", line[2]).strip()
        return ""

    rest = []
    for part in parts:
        if part is titled or not part.level:
            prose, fence, code = part.text.partition("```")
            text = (_FACT.sub(taken, prose) + fence + code).strip("\n")
            part = Section(0, "", text, f"{text}\n\n")
        rest.append(part)
    return Record(facts), rest


def _first_line(text: str) -> str:
    return _HTML_COMMENT.sub("", text).strip().partition("\n")[0].strip()
