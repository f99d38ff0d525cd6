"""Task Master: `.taskmaster/tasks/tasks.json`, with tasks and subtasks under each tag."""

import re
from posixpath import dirname, join
from typing import Any

from pkd.exchange.files import Files
from pkd.exchange.formats import terms
from pkd.exchange.formats.drafts import BLOCKED_BY, ID_TAKEN, PARENT, Draft, Link, Ref, Source, Term
from pkd.exchange.formats.found import Found
from pkd.exchange.formats.markdown import as_criteria, under_headings
from pkd.exchange.formats.records import Record, UnreadableSource, json_values
from pkd.kinds.scopes import SCOPE
from pkd.model.lifecycle import CANCELLED, DONE
from pkd.model.times import parse_time, stamp
from pkd.model.values import Json, as_list, present

_USUAL_FILES = (".taskmaster/tasks/tasks.json", "tasks/tasks.json")
_USUAL_TAG = "master"
_NOT_TASKS = "Check that this is Task Master's tasks.json."
_STATUSES = terms.meanings(
    {
        terms.BACKLOG: "pending",
        terms.IN_PROGRESS: "in-progress",
        terms.REVIEW: "review",
        terms.BLOCKED: "blocked",
        terms.DEFERRED: "deferred",
        DONE: "done completed",
        CANCELLED: "cancelled",
    }
)
_FIRST_TASK_NUMBER = 100  # in a subtask's dependencies, a smaller number means a sibling
_DERIVED = ("parentId", "parentTaskId", "isSubtask")
_NOTE_TIME = re.compile(r"<info added on ([^<>\n]+)>")
_MENTION = re.compile(r"\b(?:sub)?task[ -]#?(\d+(?:\.\d+)?)\b", re.IGNORECASE)


def find(files: Files, start: str) -> Found | None:
    places = [start, *(join(start, name) for name in _USUAL_FILES), *([join(start, "tasks.json")] if start else [])]
    return next((Found(path, [path]) for path in places if files.is_file(path)), None)


def read(files: Files, found: Found, source: Source) -> None:
    shown, content = files.shown(found.where), files.read(found.where)
    home = next((found.where.removesuffix(name) for name in _USUAL_FILES if found.where.endswith(name)), found.where)
    for line, value in json_values(shown, content):
        tags = {_USUAL_TAG: value} if _holds_tasks(value) else value
        if not isinstance(tags, dict) or not any(map(_holds_tasks, tags.values())):
            raise UnreadableSource.at(
                shown, line, "There is no list of `tasks`, at the top or under a tag.", _NOT_TASKS
            )
        for name, tag in tags.items():
            if _holds_tasks(tag):
                _Tag(source, shown, name, files.place(dirname(home))).read(tag, is_one_of_several=len(tags) > 1)
            else:
                source.leave_out("keys that are no tags with tasks", name)


def _holds_tasks(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("tasks"), list)


class _Tag:
    """Ids start again in every tag."""

    def __init__(self, source: Source, path: str, name: str, place: str) -> None:
        self._source, self._path, self._name, self._place = source, path, name, place
        self._created: str | None = None
        self._is_usual = name == _USUAL_TAG

    def read(self, tag: Json, *, is_one_of_several: bool) -> None:
        about = Record(tag["metadata"] if isinstance(tag.get("metadata"), dict) else {})
        self._created = about.time("created")
        self._is_usual |= not is_one_of_several
        scope = self._scope(about) if is_one_of_several else None
        for position, value in enumerate(tag["tasks"], 1):
            with self._source.reading(f"{self._path}: {self._name}, task {position}", line=None):
                task = self._add(record := Record(value), None)
                task.links += [Link("scope", scope.ref, self._name)] if scope else []
                self._add_subtasks(task, as_list(record.take("subtasks")))

    def _scope(self, about: Record) -> Draft:
        draft = Draft(Ref(f"tag {self._name}", self._place), f"tag {self._name}", self._name, SCOPE)
        draft.terms, draft.created = {"status": Term("tag", "active")}, self._created
        draft.fields = present(description=about.text("description"), type="project")
        self._source.add(draft)
        return draft

    def _add_subtasks(self, task: Draft, subtasks: list[Any]) -> None:
        for position, value in enumerate(subtasks, 1):
            with self._source.reading(f"{self._path}: {task.name}, subtask {position}", line=None):
                subtask = self._add(Record(value), task)
                subtask.links.append(Link(PARENT, task.ref, task.name))
                if "priority" in task.terms:  # as Task Master ranks them
                    subtask.terms.setdefault("priority", task.terms["priority"])

    def _add(self, record: Record, parent: Draft | None) -> Draft:
        above = parent and parent.name.rpartition("/")[2]
        number = record.required("id")
        address = f"{above}.{number.rpartition('.')[2]}" if above else number
        draft = Draft(self._ref(address), f"{self._name}/{address}", record.required("title"))
        self._name_it(draft, address)
        status = terms.status_term(record.word("status"), _STATUSES, unknown=terms.DEFERRED)
        draft.terms = terms.work_terms(status, None, record.word("priority"))
        draft.fields = present(description=record.text("description"))
        criteria = record.text("acceptanceCriteria") or "\n".join(record.words("acceptanceCriteria"))
        texts = {"Details": record.text("details"), "Test strategy": record.text("testStrategy")}
        draft.body = under_headings(texts | {"Acceptance criteria": as_criteria(criteria)})
        draft.labels = record.words("tags")
        self._date(draft, record)
        for name in record.words("dependencies"):
            is_sibling = above and name.isdecimal() and len(name) < len(str(_FIRST_TASK_NUMBER))
            draft.links.append(Link(BLOCKED_BY, self._ref(f"{above}.{name}" if is_sibling else name), name))
        draft.mentions = [self._ref(name) for text in draft.texts() for name in _MENTION.findall(text)]
        draft.kept = record.rest(_DERIVED if parent else (*_DERIVED, "subtasks"))
        self._source.note_odd_times(draft, record.odd_times)
        self._source.add(draft)
        return draft

    def _name_it(self, draft: Draft, address: str) -> None:
        if draft.ref not in self._source.drafts:
            draft.former_ids = [draft.name, *([address, f"task-{address}"] if self._is_usual else [])]
            return
        self._source.leave_out(ID_TAKEN, f"{draft.name}: {draft.title}")
        first, repeats = draft.ref.key, 2
        while (ref := Ref(f"{first} ({repeats})", self._place)) in self._source.drafts:
            repeats += 1
        draft.ref = ref

    def _date(self, draft: Draft, record: Record) -> None:
        """Tasks seldom say when they were made, so they are as old as their tag, or as a note that is older still."""
        noted = [stamp(moment) for moment in map(parse_time, _NOTE_TIME.findall(draft.body)) if moment]
        draft.closed = record.time("updatedAt")
        draft.created = record.time("createdAt") or (self._created and min([self._created, *noted]))
        draft.updated = max(filter(None, [*noted, draft.closed]), default=None)

    def _ref(self, address: str) -> Ref:
        return Ref(f"{self._name}/{address}", self._place)
