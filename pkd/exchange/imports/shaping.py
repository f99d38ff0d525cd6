"""A draft's values as this project's schemas want them."""

import re
import textwrap
from functools import cache, partial
from typing import Any

from pkd.exchange.files import Files
from pkd.exchange.formats.drafts import BODY, Draft, Source
from pkd.exchange.formats.people import People
from pkd.exchange.formats.terms import DEFERRED
from pkd.exchange.imports.mapping import STATUS, Mapping
from pkd.index.records import person_id
from pkd.kinds.scopes import SCOPE, scope_form
from pkd.model.contract import Contract
from pkd.model.differences import LABELS
from pkd.model.document import refuse_conflict_markers
from pkd.model.entity import Entity
from pkd.model.errors import BrokenFile, UnsafePath
from pkd.model.paths import APPLIES_TO
from pkd.model.values import Json, as_list, one_line, present
from pkd.rules.drafts import stamp_field
from pkd.rules.view import View
from pkd.schema.validate import violations

FORMER_IDS = "metadata.former_ids"
FOREVER = "9999-12-31"  # as `defer_until`, for work that is put off with no date

_CONFLICT_MARK = re.compile(r"^(?=<{7}|={7}$|>{7})", re.MULTILINE)
_LONGEST_TITLE = 200
_STARTED = "in-progress"
_DATE_LENGTH = len(FOREVER)


class Shapes:
    def __init__(self, view: View, mapping: Mapping, people: People) -> None:
        self._view, self._mapping, self._people = view, mapping, people
        self._files = Files(str(view.project.root), is_project=True)
        # No cache of a method: that cycle would keep the whole import in memory until a full garbage collection.
        self._person, self.contract = cache(view.person), cache(partial(_contract, view))

    def values(self, draft: Draft) -> tuple[Json, Json]:
        """Its fields, but for its links; and what must be kept apart, because those do not hold it as it was."""
        contract, masked = self.contract(draft.kind), self._people.masked
        title = masked(title_of(contract, draft))
        kept = present(title=draft.title if title.endswith("…") and draft.fields.get("body") is None else None)
        values: Json = {contract.title_field: title} | self._state(contract, draft)
        for field, term in draft.terms.items():
            if field != STATUS:
                values[field] = self._mapping.value(contract, field, term)
            if field == STATUS or values[field] != term.word:
                kept[field] = term.word
        for name, value in draft.fields.items():
            reference = contract.references.get(name)
            if reference and reference.person:
                ids = list(map(self._person, as_list(value)))
                values[name] = ids if isinstance(value, list) else ids[0]
                kept |= {} if all(f"ACTOR-{each}" == person_id(each) for each in as_list(value)) else {name: value}
            else:
                values[name] = masked(value) if isinstance(value, str) else value
        if draft.kind == SCOPE:
            values |= self._scope_fields(contract, values.pop("type"), values.get("ends_at"))
        if paths := list(dict.fromkeys(filter(None, map(self._pattern_for, draft.paths)))):
            values[APPLIES_TO] = paths
        values |= {BODY: _storable(masked(draft.body)), LABELS: dict.fromkeys(map(masked, draft.labels), True)}
        # Trackers call a milestone or a tag by its name, as `--in` then can.
        values[FORMER_IDS] = (
            list(dict.fromkeys([*draft.former_ids, title])) if draft.kind == SCOPE else draft.former_ids
        )
        return {name: value for name, value in values.items() if value not in (None, "", [], {})}, kept

    def _state(self, contract: Contract, draft: Draft) -> Json:
        """With the times at which it was started and finished, where the source has them."""
        if not (lifecycle := contract.lifecycle):
            return {}
        term = draft.terms.get(STATUS)
        state = (term and self._mapping.value(contract, STATUS, term)) or lifecycle.initial
        values: Json = {"state": state}
        if state == DEFERRED and DEFERRED not in lifecycle.steps:
            values = {"state": lifecycle.initial, "defer_until": FOREVER}
        stamps: dict[str | None, Any] = {stamp_field(contract, _STARTED): draft.started}
        if state != _STARTED:
            stamps[stamp_field(contract, state)] = draft.closed
        return values | {field: time for field, time in stamps.items() if field and time}

    def _scope_fields(self, contract: Contract, sort: str, ends: str | None) -> Json:
        fields: Json = {scope_form(self._view)[1]: sort}
        if ends and contract.fields.get("ends_at", {}).get("format") == "date":
            fields["ends_at"] = ends[:_DATE_LENGTH]
        return fields

    def _pattern_for(self, path: str) -> str | None:
        """Only what the project has is a path for sure."""
        try:
            is_folder = self._files.is_folder(path)
            if is_folder or self._files.is_file(path):
                return f"{'' if '/' in path else '/'}{path}{'/' * is_folder}"
        except UnsafePath:
            pass
        return None


def _contract(view: View, kind: str) -> Contract:
    return scope_form(view)[0] if kind == SCOPE else view.catalog.named(kind)


def title_of(contract: Contract, draft: Draft) -> str:
    longest = contract.fields.get(contract.title_field, {}).get("maxLength", _LONGEST_TITLE)
    title = one_line(draft.title)
    return title if len(title) <= longest else f"{textwrap.wrap(title[: 2 * longest], longest - 1)[0]}…"


def refused_in(entity: Entity) -> set[str]:
    """The fields that its schema does not allow as they are."""
    return {str(each.path[1]) if each.path[1:] else "" for each in violations(entity)}


def set_aside(source: Source, draft: Draft, fields: set[str], values: Json, kept: Json) -> None:
    """Move these from `values` to `kept`."""
    for field in sorted(fields):
        kept.setdefault(field, values.pop(field))
        source.leave_out("values that this project's schemas refuse, which are kept apart", f"{draft.name}: {field}")


def _storable(body: str) -> str:
    """Conflict markers that a text quotes would make its file pass for a broken one, unless they are indented."""
    try:
        refuse_conflict_markers(body)
    except BrokenFile:
        return _CONFLICT_MARK.sub("    ", body)
    return body
