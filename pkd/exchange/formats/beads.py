"""Beads: `.beads/issues.jsonl`, with one issue or memory a line."""

import re
from posixpath import basename, join

from pkd.exchange.files import Files
from pkd.exchange.formats import terms
from pkd.exchange.formats.drafts import BLOCKED_BY, PARENT, RELATED, Comment, Draft, Link, Ref, Source, Term
from pkd.exchange.formats.exports import FROM_BEADS
from pkd.exchange.formats.found import Found
from pkd.exchange.formats.markdown import as_criteria, under_headings
from pkd.exchange.formats.records import Record, json_values
from pkd.kinds.notes import NOTE
from pkd.model.lifecycle import DONE
from pkd.model.paths import APPLIES_TO, EVERYTHING
from pkd.model.values import Json, as_text, one_line, present

_FOLDER = ".beads"
_FILES = ("issues.jsonl", "beads.jsonl")
_DATABASES = ("dolt", "embeddeddolt", "beads.db")
_STATUSES = terms.meanings(
    {
        terms.BACKLOG: "open",
        terms.IN_PROGRESS: "in-progress hooked",
        terms.BLOCKED: "blocked",
        terms.DEFERRED: "deferred",
        DONE: "closed",
    }
)
_FIELDS_BY_DEPENDENCY = terms.meanings(
    {
        BLOCKED_BY: "blocks conditional-blocks waits-for",
        PARENT: "parent-child",
        "discovered_from": "discovered-from",
        "duplicates": "duplicates",
        RELATED: "related relates-to",
    }
)
_EXACT_DEPENDENCIES = _FIELDS_BY_DEPENDENCY.keys() - {"conditional-blocks", "waits-for"}
_MACHINERY = ("message", "molecule", "agent", "role")
_DERIVED = ("_type", "dependency_count", "dependent_count", "content_hash", "original_size", "compaction_level")
_MAY_BE_AN_ID = re.compile(r"(?<![\w-])\w++(?:-\w++)++(?:\.\d++)*+")


def find(files: Files, start: str) -> Found | None:
    if files.is_file(start):
        return Found(start, [start])
    folder = join(start, _FOLDER) if files.is_folder(join(start, _FOLDER)) else start
    exports = [path for name in _FILES if files.is_file(path := join(folder, name))]
    if basename(folder) != _FOLDER and not (start and exports):
        return None
    warnings = [f"{files.shown(path)} was not read. To import it too, give its path." for path in exports[1:]]
    if any(entry.name in _DATABASES for entry in files.entries(folder)):
        warnings.append(f"Beads' own database may be newer than this file. To import from that: {FROM_BEADS}")
    return Found(exports[0] if exports else folder, exports[:1], warnings=warnings)


def read(files: Files, found: Found, source: Source) -> None:
    for path in found.paths:
        shown = files.shown(path)
        for line, value in json_values(shown, files.read(path)):
            with source.reading(shown, line):
                record = Record(value)
                if draft := _memory(record) if value.get("_type") == "memory" else _issue(record, source):
                    _add_the_later(source, draft, f"{shown}:{line}")


def _add_the_later(source: Source, draft: Draft, where: str) -> None:
    """A merge by git can leave two lines for one issue."""
    if earlier := source.drafts.get(draft.ref):
        source.leave_out("older versions of an issue that is listed twice", f"{draft.name} (again at {where})")
    if not earlier or (draft.updated or "") >= (earlier.updated or ""):
        source.add(draft)


def _memory(record: Record) -> Draft:
    key, text = record.required("key"), record.text("value") or ""
    fields = {"type": "reference", "body": text or key, APPLIES_TO: [EVERYTHING]}
    return Draft(Ref(f"memory {key}"), key, one_line(text) or key, NOTE, fields=fields, body=text)


def _issue(record: Record, source: Source) -> Draft | None:
    name = record.required("id")
    ref, status, type_ = Ref(name.lower()), record.word("status"), record.word("issue_type")
    people = {role: source.people.name(record.word(role)) for role in ("assignee", "created_by", "owner")}
    if status == "tombstone":
        source.deleted.append(ref)
        source.leave_out("tombstones of deleted issues", name, ref)
        return None
    if record.take("ephemeral") or record.take("is_template") or type_ in _MACHINERY:
        source.leave_out("machinery (messages, molecules, agents, roles, templates, wisps)", name, ref)
        return None
    draft = Draft(ref, name, record.required("title"), former_ids=[name], labels=record.words("labels"))
    draft.created, draft.updated = record.time("created_at"), record.time("updated_at")
    draft.comments = [_comment(each, source) for each in record.records("comments")]
    description, draft.body = record.text("description"), _body(record)
    if status == "pinned":
        _as_note(draft, description)
    else:
        meaning = terms.status_term(status, _STATUSES, unknown=terms.DEFERRED)
        if record.take("pinned") and meaning.meaning == terms.BACKLOG:  # which Beads keeps from being ready
            meaning = Term(f"{meaning.word} and pinned", terms.DEFERRED)
        if type_ == "gate" and meaning.meaning == terms.BACKLOG:  # nobody's work, but other work waits for it
            meaning = Term(f"{meaning.word} gate", terms.DEFERRED)
        draft.terms = terms.work_terms(meaning, type_, record.word("priority"))
        draft.started, draft.closed = record.time("started_at"), record.time("closed_at")
        draft.fields = _work_fields(record) | present(description=description, assignee=people.pop("assignee"))
    others = _link(draft, record)
    words = (word.lower() for text in draft.texts() for word in _MAY_BE_AN_ID.findall(text))
    draft.mentions = list(map(Ref, dict.fromkeys([*words, ref.key.rpartition(".")[0]])))
    if isinstance(count := record.take("comment_count"), int) and count > len(draft.comments):
        source.leave_out("comments that the export counts, but does not hold", f"{name}: {count - len(draft.comments)}")
    draft.kept = present(people, dependencies=others or None) | record.rest(_DERIVED)
    source.note_odd_times(draft, record.odd_times)
    return draft


def _body(record: Record) -> str:
    texts = {
        "Design": record.text("design"),
        "Acceptance criteria": as_criteria(record.text("acceptance_criteria")),
        "Notes": record.text("notes"),
        "Close reason": record.text("close_reason"),
    }
    return under_headings(texts)


def _work_fields(record: Record) -> Json:
    minutes = record.take("estimated_minutes")
    estimate = {"minutes": minutes} if minutes else None
    return present(due=record.moment("due_at"), defer_until=record.moment("defer_until"), estimate=estimate)


def _as_note(draft: Draft, description: str | None) -> None:
    """A pinned issue is context, and never work."""
    draft.kind, draft.body = NOTE, "\n\n".join(filter(None, [description, draft.body]))
    draft.terms = {"status": Term("pinned", "permanent")}
    draft.fields = {"type": "reference", "body": draft.body or draft.title}


def _link(draft: Draft, record: Record) -> list[str]:
    """Returns the dependencies whose types say more than their links here do."""
    others = []
    for dependency in record.records("dependencies"):
        target, type_ = dependency.required("depends_on_id"), terms.plain(dependency.word("type") or "blocks")
        draft.links.append(Link(_FIELDS_BY_DEPENDENCY.get(type_, RELATED), Ref(target.lower()), target))
        if type_ not in _EXACT_DEPENDENCIES:
            others.append(f"{type_} {target}")
    if parent := record.word("parent"):
        draft.links.append(Link(PARENT, Ref(parent.lower()), parent))
    return others


def _comment(record: Record, source: Source) -> Comment:
    text = record.text("text") or as_text(record.take("text") or "")
    return Comment(source.people.name(record.word("author")), record.time("created_at"), text)
