"""What differs between two versions of an entity, field by field."""

from typing import Any

from pkd.model.digests import meaning_of
from pkd.model.entity import Entity
from pkd.model.forms import FieldPath
from pkd.model.values import Json

UPDATED, LABELS = "metadata.updated", "metadata.labels"


def changed_fields(before: Entity, after: Entity) -> list[str]:
    return [name for name in field_changes(before, after) if name != UPDATED]


def field_changes(before: Entity | None, after: Entity | None) -> dict[str, tuple[Any, Any]]:
    """Each field that differs in meaning, with its two values."""
    old, new = fields_of(before), fields_of(after)
    pairs = {name: (old.get(name), new.get(name)) for name in old | new if old.get(name) != new.get(name)}
    return {name: pair for name, pair in pairs.items() if meaning_of(pair[0]) != meaning_of(pair[1])}


def fields_of(entity: Entity | None) -> Json:
    """Spec fields go by their bare names; the rest are named so that they cannot clash with one."""
    if entity is None:
        return {}
    envelope = entity.form.envelope(entity.document)
    top = {f"/{key}": value for key, value in envelope.items() if key not in ("metadata", "spec")}
    metadata = {f"metadata.{key}": value for key, value in entity.metadata.items()}
    return top | metadata | entity.spec | {body_field(entity): entity.body.strip() or None}


def body_field(entity: Entity) -> str:
    return "/body" if "body" in entity.spec else "body"


def stored_path_of(entity: Entity, name: str) -> FieldPath:
    """Where the front matter keeps a field that `fields_of` names."""
    if name.startswith("/"):
        return (name[1:],)
    is_metadata = name.startswith("metadata.")
    return entity.form.stored_path(("metadata", name.removeprefix("metadata.")) if is_metadata else ("spec", name))
