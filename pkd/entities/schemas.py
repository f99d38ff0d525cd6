"""Kinds and their schemas."""

from typing import TYPE_CHECKING, Any

from anyio import to_thread

from pkd.model.contract import Contract
from pkd.model.errors import UnknownKind
from pkd.model.values import Json, as_list, counted, present
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.schema.catalog import FLAT, GENERATED
from pkd.store.project import Project
from pkd.tools.call import Call
from pkd.tools.definition import Domain

if TYPE_CHECKING:
    from pkd.schema.generate import Generation

domain = Domain("schema")

_CHOICES_SHOWN = 40


@domain.read()
def list_kinds(view: View, kind: str | None = None) -> Json:
    """List the kinds of entity; with a kind, its fields and lifecycle."""
    if kind:
        return summary_of(view.catalog.named(kind))
    kinds = [contract for contract in view.catalog if view.catalog.find(contract.name) is contract]
    rows = [{"kind": each.name, "description": str(each.definition.get("description", "")).strip()} for each in kinds]
    return {"result": sorted(rows, key=lambda row: row["kind"]), "next_cursor": None}


@domain.read()
def get_schema_contract(view: View, kind: str, discriminator: str | None = None) -> Json:
    """Read the whole schema that is in force for a kind. list_kinds gives a shorter summary."""
    contract = _contract(view, kind, discriminator)
    steps = contract.lifecycle and contract.lifecycle.steps
    in_force = present(validation_mode=_mode(contract), steps=steps, source=contract.source)
    return {"kind": contract.kind, "discriminator": contract.discriminator, "contract": contract.definition | in_force}


@domain.read()
def get_validation_mode(view: View, kind: str, discriminator: str | None = None) -> Json:
    """Learn whether a kind refuses an invalid write (strict) or only warns (tolerant)."""
    contract = _contract(view, kind, discriminator)
    return {"kind": contract.kind, "discriminator": contract.discriminator, "validation_mode": _mode(contract)}


@domain.task(writes=True, always=True)
async def regenerate_schemas(call: Call, kinds: list[str] | None = None) -> Json:
    """Generate the project's schemas from context/schemas/src/ after editing them, for all kinds or some.
    Errors leave the last good schemas in force."""
    generation = await to_thread.run_sync(generate_for, call.runtime.project, kinds)
    result: Json = {"rebuilt": generation.rebuilt, "unchanged": generation.unchanged, "errors": generation.errors}
    if generation.files or generation.removed:
        result |= await call.write(lambda tx: write_generated(tx, generation))
        await call.runtime.sweep(call.caller.progress)
    return result


@domain.task(writes=False, always=True)
async def reload_schemas(call: Call) -> Json:
    """Read the schemas and settings again now. They reload by themselves when they change."""
    await call.runtime.sweep(call.caller.progress)
    catalog = call.runtime.project.catalog
    return {
        "ok": not catalog.findings,
        "cleared": len(list(catalog)),
        "errors": [each._asdict() for each in catalog.findings],
    }


def generate_for(project: Project, kinds: list[str] | None = None) -> "Generation":
    from pkd.schema.generate import generate  # Jinja, which most daemons never need

    project.disk.locate_folder(f"{FLAT}/src")  # refuses a link
    return generate(project.root / FLAT, kinds)


def write_generated(tx: Transaction, generation: "Generation") -> Json:
    for name, text in (generation.files | dict.fromkeys(generation.removed)).items():
        tx.replace_file(f"{GENERATED}/{name}", None if text is None else text.encode())
    tx.log("schema.regenerated", f"Generated {counted(len(generation.rebuilt), 'schema')}", rebuilt=generation.rebuilt)
    return {}


def summary_of(contract: Contract) -> Json:
    required, lifecycle = contract.spec_schema.get("required", []), contract.lifecycle

    def described(name: str, field: Json) -> str:
        reference, choices = contract.references.get(name), [str(each) for each in field.get("enum", [])]
        shape = field.get("format") or " or ".join(as_list(field.get("type"))) or "any"
        notes: list[Any] = [
            f"one of {', '.join(choices[:_CHOICES_SHOWN])}" if choices else shape,
            reference and f"ids of {' or '.join(reference.to) or 'any kind'}",
            f"default {field['default']}"
            if "default" in field
            else name in required and name != "state" and "required",
        ]
        return f"{'; '.join(filter(None, notes))}. {field.get('description', '')}".strip()

    return present(
        kind=contract.name,
        stored_as=contract.stored_kind,
        description=str(contract.definition.get("description", "")).strip(),
        prefix=contract.prefix,
        directory=contract.directory,
        interfaces=list(contract.interfaces),
        validation_mode=_mode(contract),
        initial_state=lifecycle and lifecycle.initial,
        lifecycle=lifecycle and lifecycle.steps,
        fields={name: described(name, field) for name, field in contract.fields.items() if isinstance(field, dict)},
    )


def _contract(view: View, kind: str, discriminator: str | None) -> Contract:
    contract = view.catalog.named(kind, discriminator)
    field = view.catalog.variant_field(contract.stored_kind)
    plain_values = contract.fields.get(field or "", {}).get("enum", [])
    if discriminator and discriminator.lower() not in (contract.discriminator, *plain_values):
        raise UnknownKind(f"{contract.name} has no variant {discriminator!r}.", kind=kind)
    return contract


def _mode(contract: Contract) -> str:
    return contract.chosen_mode or contract.validation_mode
