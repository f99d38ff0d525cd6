"""A new entity's first text: its defaults, its id and its place."""

from typing import Any

from pkd.model.contract import BINDING, Contract
from pkd.model.document import Document
from pkd.model.errors import DuplicateId, InvalidArgument
from pkd.model.forms import API_VERSION, form_at
from pkd.model.ids import looks_like_id, slugify
from pkd.model.times import stamp
from pkd.model.values import Json, present, without_nulls
from pkd.rules.changeset import ChangeSet
from pkd.rules.keeping import check_it_is_kept
from pkd.rules.references import as_stored
from pkd.rules.view import View
from pkd.schema.reading import typed_spec
from pkd.store import layout

_USUAL_PRIORITY = "medium"
_PRIVATE_SLUG = "private"  # an id gets pasted into open texts, so it must not spell the title


def draft(
    changes: ChangeSet,
    contract: Contract,
    spec: Json,
    body: str,
    labels: Json,
    chosen_id: str | None,
    slug: str | None,
    private: bool,
) -> tuple[str, Document]:
    """The path and the document."""
    fixed = {contract.discriminator_field: contract.discriminator} if contract.discriminator_field else {}
    spec = without_nulls(spec) | fixed
    contract = changes.catalog.for_spec(contract.stored_kind, spec)
    spec = as_stored(changes, contract, typed_spec(contract, with_defaults(contract, spec)), {})
    spec |= stamp_for(changes, contract, spec, spec.get("state"))
    entity_id = _id_for(changes, contract, spec, chosen_id, _PRIVATE_SLUG if private else slug)
    metadata = present(id=entity_id, created=stamp(changes.now), labels=without_nulls(labels) or None)
    path = layout.path_for(contract, entity_id, spec, changes.now_text)
    ends = (str(spec.get(end)) for end in ("subject", "target")) if contract.kind == BINDING else ()
    links_a_private_entity = any(map(changes.is_private, ends))  # and so is of no use without it
    if private or links_a_private_entity:
        path = f"{changes.private_folder(contract)}/{layout.file_name_for(contract, entity_id, spec)}"
    if not links_a_private_entity:
        check_it_is_kept(changes, contract, path, asked_private=private)
    envelope = {"apiVersion": API_VERSION, "kind": contract.stored_kind, "metadata": metadata, "spec": spec}
    return path, Document.new(form_at(path).front_matter(envelope), body)


def stamp_for(view: View, contract: Contract, spec: Json, state: Any) -> Json:
    """The time field that is set on first entering the state, if there is one."""
    field = stamp_field(contract, state) if isinstance(state, str) else None
    return {field: stamp(view.now)} if field and field not in spec else {}


def stamp_field(contract: Contract, state: str) -> str | None:
    built_in = contract.lifecycle.as_built_in(state) if contract.lifecycle else state
    return contract.stamps.get(state) or contract.stamps.get(built_in)


def with_defaults(contract: Contract, spec: Json) -> Json:
    """The title and state come first, where a reader looks for them."""
    title, lifecycle = contract.title_field, contract.lifecycle
    defaults = {name: _default(name, field) for name, field in contract.fields.items() if isinstance(field, dict)}
    return present({title: spec.get(title)}, state=lifecycle and lifecycle.initial) | present(defaults) | spec


def _default(name: str, field: Json) -> Any:
    """A project may narrow a field's choices, and so rule out a default that it inherits."""
    default = field.get("default")
    if not (choices := field.get("enum")):
        return default
    usual = _USUAL_PRIORITY if name == "priority" else None
    return next((each for each in (default, usual) if each in choices), None)


def _id_for(changes: ChangeSet, contract: Contract, spec: Json, chosen: str | None, slug: str | None) -> str:
    if chosen is None and contract.id_field:
        chosen = f"{contract.prefix}-{slugify(str(spec.get(contract.id_field, '')), words=20) or 'unnamed'}"
    if chosen is None:
        return changes.allocate_id(contract, slug or str(spec.get(contract.slug_field or contract.title_field, "")))
    if not looks_like_id(chosen) or not chosen.startswith(f"{contract.prefix}-") or ".." in chosen:
        problem = f"The id of a {contract.name} is {contract.prefix}- and then letters, digits, - or _."
        raise InvalidArgument(problem, field="id")
    taken = changes.find(chosen)
    if taken and chosen.lower() in map(str.lower, [taken.id, *changes.load(taken).former_ids]):
        raise DuplicateId(f"{taken.id} exists already.", "Choose another name, or update that one.", id=taken.id)
    return chosen
