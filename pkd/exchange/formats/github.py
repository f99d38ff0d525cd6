"""GitHub's issues, as `gh issue list --json` or the REST API gives them."""

import re
from collections import defaultdict
from posixpath import join
from typing import Any

from pkd.exchange.files import Files
from pkd.exchange.formats import terms
from pkd.exchange.formats.drafts import BLOCKED_BY, PARENT, Comment, Draft, Link, Ref, Source, Term
from pkd.exchange.formats.exports import FROM_GITHUB
from pkd.exchange.formats.found import Found
from pkd.exchange.formats.records import Record, json_values
from pkd.kinds.scopes import SCOPE
from pkd.model.errors import BrokenFile
from pkd.model.lifecycle import CANCELLED, DONE
from pkd.model.values import Json, as_list, as_text, at_path, present

_GH_USUAL_LIMIT, _GH_MOST_COMMENTS = 30, 100
_ADDRESS = r"(?:/repos)?/([\w.-]+/[\w.-]+)/(issues|pull)/(\d+)"
_ISSUE_URL = re.compile(rf"{_ADDRESS}/?(?:#.*)?$")
_MENTION = re.compile(rf"(?<![\w&/.-])([\w.-]++/[\w.-]++)?#(\d++)\b|github\.com{_ADDRESS}")
_TYPES_BY_LABEL = ("bug", "enhancement", "feature", "epic", "chore")
_NOISE = (
    *("id", "node_id", "assignee", "reactions", "reactionGroups", "author_association", "closed", "locked", "score"),
    *("sub_issues_summary", "subIssuesSummary", "performed_via_github_app", "repository"),
)
# An export may lack any key. Then it says nothing of these fields, and an earlier import's values stay.
_KEYS_BY_FIELD = {
    "title": ["title"],
    "state": ["state"],
    "description": ["body"],
    "assignee": ["assignees", "assignee"],
    "labels": ["labels"],
    "type": ["labels", "issueType", "type"],
    "scope": ["milestone"],
    PARENT: ["parent", "parent_issue_url", "subIssues"],
    BLOCKED_BY: ["blockedBy", "blocking"],
}


def find(files: Files, start: str) -> Found | None:
    if files.is_file(path := start or "issues.json"):
        return Found(path, [path])
    folder = join(start, "issues") if files.is_folder(join(start, "issues")) else start
    paths = list(files.below(folder, ".json")) if folder else []
    return Found(folder, paths) if paths else None


def read(files: Files, found: Found, source: Source) -> None:
    issues = _Issues(source)
    for path in found.paths:
        shown = files.shown(path)
        for line, value in json_values(shown, files.read(path)):
            for each in value["items"] if isinstance(value, dict) and "total_count" in value else [value]:
                with source.reading(shown, line):
                    issues.add(each)
    issues.link()


class _Issues:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._comments: dict[Ref, list[Comment]] = defaultdict(list)  # that came apart from their issues
        self._counted: dict[Ref, int] = {}
        self._inward: list[tuple[Link, Draft]] = []  # links that the other issue holds, here

    def add(self, value: Any) -> None:
        record = Record(value)
        if "issue_url" in record and "number" not in record and (ref := _ref_at(record.word("issue_url"))):
            self._comments[ref].append(self._comment(record))
        elif "issue" in record or "pull" in record:  # a backup's file, with the issue's timeline
            if draft := self._issue(record.take("issue", "pull")):
                said = [each for each in record.records("events") if each.word("event") == "commented"]
                draft.comments += map(self._comment, said)
        else:
            self._issue(value)

    def link(self) -> None:
        source = self._source
        for link, other in self._inward:
            if holder := source.drafts.get(link.target):
                holder.links.append(Link(link.field, other.ref, other.name))
            else:
                source.leave_out("links from what is not in the source", f"{link.written} {link.field} {other.name}")
        for ref, comments in self._comments.items():
            if draft := source.drafts.get(ref):
                draft.comments = list(dict.fromkeys(draft.comments + comments))
            elif ref not in source.why_absent:
                source.leave_out("comments on what is not in the source", f"{ref.key}: {len(comments)}")
        issues = [draft for draft in source.drafts.values() if draft.kind != SCOPE]
        for draft in issues:
            if (missing := self._counted.get(draft.ref, 0) - len(draft.comments)) > 0:
                source.leave_out("comments that the export counts, but does not hold", f"{draft.name}: {missing}")
            draft.mentions = [
                Ref(f"#{match[2] or match[5]}", (match[1] or match[3] or "").lower() or draft.ref.place)
                for text in draft.texts()
                for match in _MENTION.finditer(text)
            ]
        if len(issues) == _GH_USUAL_LIMIT:
            source.warnings.append(
                f"There are just 30 issues, which is where gh stops unless it is told: {FROM_GITHUB}"
            )

    def _issue(self, value: Any) -> Draft | None:
        record = Record(value)
        url = record.word("html_url", "url")
        located = _ref_at(url)
        if not (number := record.word("number")) and not located:
            raise BrokenFile("The record has neither a number nor an issue's url.")
        ref = Ref(f"#{number}", located and located.place) if number else located
        assert ref
        if "pull_request" in record or "head" in record or "/pull/" in (url or ""):
            self._source.leave_out("pull requests", ref.key, ref)
            return None
        draft = Draft(ref, ref.key, record.word("title") or f"Issue {ref.key}")
        draft.former_ids = [ref.key, f"gh-{ref.key[1:]}", *([f"{ref.place}{ref.key}"] if ref.place else [])]
        draft.unsaid = frozenset(field for field, keys in _KEYS_BY_FIELD.items() if value.keys().isdisjoint(keys))
        draft.created, draft.updated = record.time("createdAt", "created_at"), record.time("updatedAt", "updated_at")
        draft.closed = record.time("closedAt", "closed_at")
        draft.labels = _named(record.take("labels"), "name")
        by_label = [label for label in draft.labels if label.lower() in _TYPES_BY_LABEL]
        type_ = next(iter(_named(record.take("issueType", "type"), "name") or by_label), None)
        draft.terms = terms.work_terms(_status(record), type_, None)
        assignees = self._people(record.take("assignees") or value.get("assignee"))
        draft.fields = present(description=record.text("body"), assignee=next(iter(assignees), None))
        self._take_comments(draft, record.take("comments"))
        self._take_links(draft, record)
        for milestone in record.records("milestone"):
            draft.links.append(self._milestone(milestone, ref.place))
        people = {"author": record.take("author", "user"), "closed_by": record.take("closed_by")}
        draft.kept = present(url=url, assignees=assignees if assignees[1:] else None)
        draft.kept |= {role: name for role, person in people.items() for name in self._people(person)}
        draft.kept |= {key: kept for key, kept in record.rest(_NOISE).items() if kept and not key.endswith("_url")}
        self._source.note_odd_times(draft, record.odd_times)
        earlier = self._source.drafts.get(ref)
        if earlier and (earlier.updated or "") > (draft.updated or ""):  # pages overlap when issues change meanwhile
            return None
        self._source.add(draft)
        return draft

    def _take_comments(self, draft: Draft, comments: Any) -> None:
        if isinstance(comments, int):
            self._counted[draft.ref] = comments
            return
        listed = comments["nodes"] if isinstance(comments, dict) and "nodes" in comments else comments
        draft.comments = [self._comment(Record(each)) for each in as_list(listed)]
        if len(draft.comments) == _GH_MOST_COMMENTS:
            self._source.leave_out("any comments after the first 100, where gh may have stopped", draft.name)

    def _take_links(self, draft: Draft, record: Record) -> None:
        if parent := _ref_at(record.word("parent_issue_url")):
            draft.links.append(_link(PARENT, parent, draft))
        for key, field in (("parent", PARENT), ("blockedBy", BLOCKED_BY)):
            draft.links += [_link(field, ref, draft) for ref in self._nodes(draft, key, record.take(key))]
        for key, field in (("subIssues", PARENT), ("blocking", BLOCKED_BY)):
            self._inward += [(_link(field, ref, draft), draft) for ref in self._nodes(draft, key, record.take(key))]
        for count in at_path(record.take("issue_dependencies_summary"), "total_blocked_by"):
            if count and not any(link.field == BLOCKED_BY for link in draft.links):
                self._source.leave_out(
                    "links that the export counts, but does not hold", f"{draft.name}: {count} blockers"
                )

    def _nodes(self, draft: Draft, key: str, given: Any) -> list[Ref]:
        is_connection = isinstance(given, dict) and "nodes" in given
        nodes = list(map(Record, as_list(given["nodes"] if is_connection else given)))
        if is_connection and isinstance(total := given.get("totalCount"), int) and total > len(nodes):
            missing = f"{draft.name}: {total - len(nodes)} of {key}"
            self._source.leave_out("links that the export counts, but does not hold", missing)
        located = [(_ref_at(node.word("html_url", "url")) if draft.ref.place else None, node) for node in nodes]
        return [ref or Ref(f"#{node.required('number')}", draft.ref.place) for ref, node in located]

    def _milestone(self, record: Record, place: str | None) -> Link:
        title = record.required("title")
        ref = Ref(f"milestone {record.word('number') or title}", place)
        if ref not in self._source.drafts:
            state, due = record.word("state") or "open", record.time("dueOn", "due_on")
            fields = present(description=record.text("description"), type="milestone", ends_at=due)
            status = Term(f"{state.lower()} milestone", "completed" if state.lower() == "closed" else "active")
            draft = Draft(ref, ref.key, title, SCOPE, terms={"status": status}, fields=fields)
            draft.created = record.time("created_at")
            self._source.add(draft)
        return Link("scope", ref, title)

    def _comment(self, record: Record) -> Comment:
        authors = self._people(record.take("author", "user", "actor"))
        return Comment(next(iter(authors), "ghost"), record.time("createdAt", "created_at"), record.text("body") or "")

    def _people(self, given: Any) -> list[str]:
        return list(filter(None, map(self._source.people.name, _named(given, "login"))))


def _status(record: Record) -> Term:
    state, reason = record.word("state"), terms.plain(record.word("stateReason", "state_reason") or "")
    status = terms.status_term(state and state.lower(), {"open": terms.BACKLOG, "closed": DONE}, terms.BACKLOG)
    if status.meaning == DONE and reason in ("not-planned", "duplicate"):
        return Term(reason.replace("-", "_"), CANCELLED)
    return status


def _named(given: Any, key: str) -> list[str]:
    """Of objects that have a name under `key`, or of bare names."""
    listed: list[Json | str] = as_list(given["nodes"] if isinstance(given, dict) and "nodes" in given else given)
    names = (each.get(key) if isinstance(each, dict) else each for each in listed)
    return [as_text(name) for name in names if name]


def _ref_at(url: str | None) -> Ref | None:
    match = _ISSUE_URL.search(url or "")
    return Ref(f"#{match[3]}", match[1].lower()) if match else None


def _link(field: str, target: Ref, holder: Draft) -> Link:
    return Link(field, target, target.key if target.place == holder.ref.place else f"{target.place}{target.key}")
