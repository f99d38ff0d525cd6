"""An entity: one parsed file, read through its kind's contract."""

from dataclasses import dataclass, field
from typing import Any

from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.document import Document
from pkd.model.forms import FieldPath, Form, form_at
from pkd.model.values import Json, as_list, as_text


@dataclass(slots=True)
class Entity:
    id: str
    contract: Contract
    api_version: str
    metadata: Json
    spec: Json  # in the types that the contract asks for, without nulls
    created: str | None
    updated: str | None
    path: str
    document: Document
    digest: str  # of the meaning: what seals hold
    revision: str  # of the bytes: git's blob id
    body: str
    title: str | None = field(init=False)
    state: str | None = field(init=False)

    def __post_init__(self) -> None:
        self.title = self.text_of(self.contract.title_field) or self.text_of("title") or self.text_of("name")
        self.state = self.text_of("state")

    @property
    def kind(self) -> str:
        return self.contract.kind

    @property
    def form(self) -> Form:
        return form_at(self.path)

    @property
    def is_log(self) -> bool:
        return self.contract.kind == LOG_ENTRY

    @property
    def labels(self) -> Json:
        labels = self.metadata.get("labels", {})
        return labels if isinstance(labels, dict) else {as_text(label): True for label in as_list(labels)}

    @property
    def caption(self) -> str:
        """One short line to name it by."""
        return " ".join((self.title or self.id)[:200].split())

    @property
    def changed(self) -> str | None:
        return self.updated or self.created

    @property
    def former_ids(self) -> list[str]:
        metadata = self.metadata
        recorded = (
            metadata.get("former_ids"),
            metadata.get("legacy_id"),
            self.labels.get("old_id"),
            self.spec.get("legacy_model_id"),
        )
        return [
            name for each in recorded if each for name in as_list(each) if isinstance(name, str) and name != self.id
        ]

    @property
    def validation_mode(self) -> str:
        by_age = "tolerant" if self.api_version.endswith("/v1") else None
        return self.contract.chosen_mode or by_age or self.contract.validation_mode

    def text_of(self, name: str) -> str | None:
        value = self.spec.get(name)
        if value is None or isinstance(value, str):
            return value
        return None if isinstance(value, dict | list) else as_text(value)

    def line_of(self, *path: str | int) -> int:
        """The line of `("spec", field, ...)` or `("metadata", field, ...)`."""
        return self.document.line_of(self.form.stored_path(path))


def with_value(data: Any, path: FieldPath, value: Any) -> Any:
    """A copy of nested mappings with one value set, or removed where it is None."""
    key, rest = path[0], path[1:]
    copy = dict(data) if isinstance(data, dict) else {}
    if value is None and key not in copy:
        return data
    if rest:
        copy[key] = with_value(copy.get(key), rest, value)
    elif value is None:
        del copy[key]
    else:
        copy[key] = value
    return copy
