"""Backlog.md: a folder of Markdown files for tasks, drafts, decisions, documents and milestones."""

import re
from contextlib import suppress
from datetime import date
from posixpath import basename, dirname, join, relpath

from pkd.exchange.files import Files
from pkd.exchange.formats import adr, terms
from pkd.exchange.formats.backlog_text import task_texts
from pkd.exchange.formats.drafts import BLOCKED_BY, ID_TAKEN, PARENT, Comment, Draft, Link, Ref, Source, Term
from pkd.exchange.formats.found import Found
from pkd.exchange.formats.markdown import front_matter, sections, text_of
from pkd.exchange.formats.records import Record, UnreadableSource
from pkd.kinds.decisions import DECISION
from pkd.kinds.notes import NOTE
from pkd.kinds.scopes import SCOPE
from pkd.model import yaml_read
from pkd.model.errors import BrokenFile
from pkd.model.lifecycle import CANCELLED, DONE
from pkd.model.values import Json, as_text, present

_ROOT_SETTINGS = "backlog.config.yml"
_HOMES = ("backlog", ".backlog")
# Where several files have one id, it means the one that comes first here.
_FOLDERS = (
    *("tasks", "completed", "drafts", "decisions", "docs", "milestones"),
    *("archive/tasks", "archive/drafts", "archive/milestones"),
)
_PREFIXES = {"drafts": "draft", "decisions": "decision", "docs": "doc", "milestones": "m"}
_TASK = "task"
_USUAL_STATUSES = ["To Do", "In Progress", "Done"]
# Backlog.md reads its settings line by line, so the others need not be valid YAML.
_OTHER_SETTINGS = re.compile(
    r"^(?!statuses:|task_prefix:|backlog_directory:|default_status:)\w+:.*(?:\n(?:[ \t-].*)?$)*", re.MULTILINE
)
_DAY_FIRST = re.compile(r"(\d\d)[-/.](\d\d)[-/.](\d\d)")
_DATE_FIELDS = ("created_date", "updated_date", "due_date", "completed_date", "date")
_LEADING_ZEROS = re.compile(r"(?<!\d)0+(?=\d)")
_MAY_BE_AN_ID = re.compile(r"(?<![\w-])([A-Za-z]++)-(?:[A-Za-z]++-)?\d++(?:\.\d++)*+(?!\w)")


def find(files: Files, start: str) -> Found | None:
    if basename(start) in (_ROOT_SETTINGS, "config.yml") and files.is_file(start):
        start = dirname(start)
    if not files.is_folder(start):
        return None
    homes = [join(start, name) for name in _HOMES]
    shared = next((path for each in (start, dirname(start)) if files.is_file(path := join(each, _ROOT_SETTINGS))), None)
    if shared and dirname(shared) == start and (named := _settings(files, shared).word("backlog_directory")):
        homes = [files.named_by(shared, named)]
    for home in [*homes, start] if start else homes:
        own = join(home, "config.yml")
        if files.is_folder(home) and (files.is_file(own) or files.is_folder(join(home, "tasks"))):
            paths = [path for folder in _FOLDERS for path in files.below(join(home, folder), ".md")]
            return Found(home, paths, own if files.is_file(own) else shared)
    return None


def read(files: Files, found: Found, source: Source) -> None:
    backlog = _Backlog(source, _settings(files, found.settings) if found.settings else Record({}))
    by_folder: dict[str, list[str]] = {folder: [] for folder in _FOLDERS}
    for path in found.paths:
        inner = relpath(path, found.where or ".")
        by_folder[next(folder for folder in _FOLDERS if inner.startswith(f"{folder}/"))].append(path)
    for folder, paths in by_folder.items():
        for path in sorted(paths, key=lambda each: each.count("/")):
            with source.reading(files.shown(path)):
                backlog.add(folder, files.shown(path), text_of(files.read(path)))
    backlog.link()


def _settings(files: Files, path: str) -> Record:
    try:
        text = _OTHER_SETTINGS.sub(lambda match: "\n" * match[0].count("\n"), text_of(files.read(path)))
        return Record(yaml_read.load(text) or {})
    except BrokenFile as error:
        raise UnreadableSource.at(files.shown(path), error.line, error.message) from None


class _Backlog:
    def __init__(self, source: Source, settings: Record) -> None:
        self._source = source
        self._task_prefixes = {_TASK, (settings.word("task_prefix") or _TASK).lower()}
        statuses = settings.words("statuses") or _USUAL_STATUSES
        self._statuses = {"to-do": terms.BACKLOG, "in-progress": terms.IN_PROGRESS}
        if "draft" not in (first := terms.plain(settings.word("default_status") or statuses[0])):
            self._statuses[first] = terms.BACKLOG
        is_given_up = terms.status_term(statuses[-1], {}, DONE).meaning == CANCELLED
        self._statuses[terms.plain(statuses[-1])] = CANCELLED if is_given_up else DONE
        self._by_id: dict[str, Draft] = {}
        self._milestones: dict[str, Draft] = {}  # by title
        self._tasks: list[tuple[Draft, Record]] = []

    def add(self, folder: str, path: str, text: str) -> None:
        data, body = front_matter(text)
        is_archived, sort = folder.startswith("archive/"), folder.removeprefix("archive/")
        if data is None and (sort != "docs" or basename(path).lower() == "readme.md"):
            return self._source.leave_out("files without front matter, which are no items", path)
        record = Record(_with_iso_dates(data or {}))
        if sort == "docs" and "id" not in record:
            draft = self._draft(basename(path).removesuffix(".md"), _heading(body) or basename(path), sort, record)
        else:
            draft = self._draft(record.required("id"), record.required("title"), sort, record)
        if sort == "decisions":
            draft.kind, draft.closed = DECISION, draft.created
            draft.terms = {"status": adr.status_term(record.word("status") or "proposed")}
            adr.take_sections(draft, sections(body))
        elif sort == "docs":
            draft.kind, draft.body = NOTE, body.strip("\n")
            draft.fields = {"type": "reference", "body": draft.body or draft.title}
        elif sort == "milestones":
            description, draft.body, _ = task_texts(body)
            draft.kind, draft.fields = SCOPE, present(description=description, type="milestone")
            draft.terms = {
                "status": Term("archived milestone", "completed") if is_archived else Term("milestone", "active")
            }
            self._milestones.setdefault(draft.title.lower(), draft)
        else:
            self._fill_task(draft, record, body, is_draft=sort == "drafts", is_archived=is_archived)
        draft.kept |= record.rest(("dependencies", "parent_task_id", "subtasks", "milestone"))
        self._source.note_odd_times(draft, record.odd_times)
        self._enter(draft, self._id(draft.name, sort), path)

    def link(self) -> None:
        for draft, record in self._tasks:
            draft.links += [self._link(BLOCKED_BY, name) for name in record.words("dependencies")]
            draft.links[:0] = [self._link(PARENT, name) for name in record.words("parent_task_id")]
            for name in record.words("subtasks"):
                if child := self._by_id.get(self._id(name)):
                    child.links.append(Link(PARENT, draft.ref, draft.name))
                else:
                    self._source.leave_out("subtasks that are not in the source", f"{draft.name}: {name}")
            for name in record.words("milestone"):
                draft.links.append(Link("scope", self._milestone(name).ref, name))
            draft.kept |= record.rest(draft.kept)
        for draft in self._source.drafts.values():
            names = (self._id(match[0]) for text in draft.texts() for match in _MAY_BE_AN_ID.finditer(text))
            draft.mentions = [self._by_id[name].ref for name in names if name in self._by_id]

    def _draft(self, name: str, title: str, sort: str, record: Record) -> Draft:
        """An archived item's id is given out again, so an item is known by its id and its day of creation."""
        created, updated = record.time("created_date", "date"), record.time("updated_date")
        ref = Ref(f"{self._id(name, sort)} {(created or '')[:10]}".strip())
        return Draft(ref, name, title, created=created, updated=updated, labels=record.words("labels", "tags"))

    def _enter(self, draft: Draft, own_id: str, path: str) -> None:
        if draft.ref in self._source.drafts:
            draft.ref = Ref(f"{draft.ref.key} {terms.plain(draft.title)}")
        while draft.ref in self._source.drafts:
            draft.ref = Ref(f"{draft.ref.key} again")
        if self._by_id.setdefault(own_id, draft) is draft:
            draft.former_ids = list(dict.fromkeys([draft.name, *self._spellings(own_id, draft.name)]))
        else:
            self._source.leave_out(ID_TAKEN, f"{draft.name}: {path}")
        self._source.add(draft)

    def _spellings(self, own_id: str, written: str) -> list[str]:
        prefix, _, number = own_id.partition("-")
        spellings = [f"{each}-{number}" for each in sorted(self._task_prefixes)] if prefix == _TASK else [own_id]
        return [each for each in spellings if each != written.lower()]

    def _fill_task(self, draft: Draft, record: Record, body: str, *, is_draft: bool, is_archived: bool) -> None:
        people, texts = self._source.people, task_texts(body)
        status = terms.status_term(record.word("status"), self._statuses, unknown=terms.BACKLOG)
        if is_archived and status.meaning not in (DONE, CANCELLED):
            status = Term(f"{status.word} (archived)", CANCELLED)
        elif is_draft and status.meaning not in (DONE, CANCELLED):
            status = Term(f"{status.word} (draft)", terms.DEFERRED)
        draft.terms = terms.work_terms(status, record.word("type"), record.word("priority"))
        draft.closed = record.time("completed_date") or draft.updated or draft.created
        assignees = list(filter(None, map(people.name, record.words("assignee"))))
        draft.fields = present(description=texts.description, assignee=next(iter(assignees), None))
        draft.fields |= present(due=record.moment("due_date"))
        draft.body = texts.body
        for author, created, text in texts.comments:
            time = Record(_with_iso_dates({"date": created})).time("date")
            draft.comments.append(Comment(people.name(author), time, text))
        reporter = people.name(record.word("reporter"))
        draft.kept = present(assignees=assignees if assignees[1:] else None, reporter=reporter)
        draft.kept |= present(archived=is_archived or None)
        self._tasks.append((draft, record))

    def _id(self, written: str, sort: str = "tasks") -> str:
        """Ids ignore case and leading zeros, may lack their prefix, and may have the one that the project had once."""
        name = _LEADING_ZEROS.sub("", written.strip().lower())
        prefix, _, number = name.partition("-")
        if name[:1].isdigit():
            return f"{_PREFIXES.get(sort, _TASK)}-{name}"
        return f"{_TASK}-{number}" if prefix in self._task_prefixes else name

    def _link(self, field: str, name: str) -> Link:
        target = self._by_id.get(self._id(name))
        return Link(field, target.ref if target else Ref(name), name)

    def _milestone(self, name: str) -> Draft:
        """A task names it by id or by title, and it need not have a file."""
        known = self._by_id.get(self._id(name, "milestones"))
        if known and known.kind == SCOPE:
            return known
        if name.lower() not in self._milestones:
            draft = Draft(Ref(f"milestone {name.lower()}"), name, name, SCOPE, fields={"type": "milestone"})
            draft.terms = {"status": Term("milestone", "active")}
            self._source.add(self._milestones.setdefault(name.lower(), draft))
        return self._milestones[name.lower()]


def _heading(body: str) -> str | None:
    return next((section.heading for section in sections(body) if section.level), None)


def _with_iso_dates(data: Json) -> Json:
    """Early versions of Backlog.md put the day first."""
    dates = {}
    for name in _DATE_FIELDS:
        if match := _DAY_FIRST.fullmatch(as_text(data.get(name))):
            day, month, year = map(int, match.groups())
            with suppress(ValueError):
                dates[name] = date(2000 + year, month, day).isoformat()
    return data | dates
