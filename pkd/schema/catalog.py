"""Every contract in force in a project: its generated schemas, else its flat ones, else the built-in ones."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property, lru_cache

from pkd.model import yaml_read
from pkd.model.contract import LOG_ENTRY, Contract, Reference
from pkd.model.document import decode
from pkd.model.errors import BrokenFile, UnknownKind
from pkd.model.findings import ERROR, Finding
from pkd.model.lifecycle import Lifecycle
from pkd.model.values import Json, did_you_mean
from pkd.schema.definitions import Definition
from pkd.schema.locations import BUILTIN_SCHEMAS
from pkd.schema.validate import compile_schema

MACHINES = "context/state-machines"
FLAT = "context/schemas"
GENERATED = "context/schemas/_generated"

Key = tuple[str, str | None]

_EVENTS_OF_EVERY_KIND = ("created", "updated", "transitioned", "linked", "unlinked", "archive-moved")


@cache
def _built_in() -> dict[Key, Definition]:
    paths = sorted((BUILTIN_SCHEMAS / "_generated").glob("*.yaml"))
    parsed = (Definition.parse(f"builtin:{path.name}", path.read_text(encoding="utf-8")) for path in paths)
    return {definition.key: definition for definition in parsed if definition}


@lru_cache(maxsize=256)
def _unknown(kind: str) -> Contract:
    return Contract(kind, kind, kind, known=False, built_in=False, validation_mode="tolerant")


class Catalog:
    def __init__(
        self, files: Mapping[str, bytes] | None = None, adjust: Callable[[Contract], Contract] = lambda same: same
    ) -> None:
        """`files` are the project's schema and state machine files; `adjust` applies its settings."""
        self.findings: list[Finding] = []
        self._files = files or {}
        self._machines = self._read_machines()
        self._contracts = {key: definition.contract(self._machines) for key, definition in _built_in().items()}
        self._read_schemas(FLAT)
        self._read_schemas(GENERATED)
        self._know_own_events()
        self._contracts = {key: adjust(contract) for key, contract in self._contracts.items()}
        self._variant_fields = {
            kind: contract.discriminator_field
            for (kind, _), contract in self._contracts.items()
            if contract.discriminator_field
        }
        # Of two that share a name, the later wins: a variant over a 0.x kind, as with Scope.
        ordered = sorted(self._contracts.values(), key=lambda contract: contract.discriminator_field is not None)
        self._by_name = {contract.name.lower(): contract for contract in ordered}

    def __iter__(self) -> Iterator[Contract]:
        return iter(self._contracts.values())

    def for_spec(self, kind: str, spec: Json) -> Contract:
        """The contract of a file with this `kind` and `spec`."""
        kind_key = kind.lower()
        if field := self.variant_field(kind):
            variant = self._contracts.get((kind_key, str(spec.get(field)).lower()))
            if variant:
                return variant
        return self._contracts.get((kind_key, None)) or _unknown(kind)

    def variant_field(self, kind: str) -> str | None:
        return self._variant_fields.get(kind.lower())

    def find(self, name: str) -> Contract | None:
        """A kind or variant by name, in any letter case, with or without hyphens."""
        return self._by_name.get(name.lower().replace("-", "").replace("_", "").replace(" ", ""))

    def named(self, name: str, discriminator: str | None = None) -> Contract:
        contract = self.find(name)
        if contract is None:
            names = [each.name for each in self]
            raise UnknownKind(f"There is no kind {name!r}.{did_you_mean(name, names)}", kind=name)
        if discriminator:
            return self._contracts.get((contract.stored_kind.lower(), discriminator.lower()), contract)
        return contract

    def implementing(self, interface: str) -> list[Contract]:
        wanted = interface.lower()
        return [contract for contract in self if wanted in map(str.lower, contract.interfaces)]

    @cached_property
    def prefixes(self) -> frozenset[str]:
        return frozenset(contract.prefix for contract in self)

    @cached_property
    def references(self) -> list[Reference]:
        return [reference for contract in self for reference in contract.references.values()]

    @cached_property
    def inverses(self) -> dict[str, str]:
        """For a field such as `blocked_by`, the relation that it states backwards."""
        return {each.field: each.relation for each in self.references if each.reverse}

    @cached_property
    def fingerprint(self) -> str:
        """Changes whenever the same files could be indexed differently."""
        described = [
            (each.definition, each.lifecycle and each.lifecycle.steps, each.chosen_mode, each.retention)
            for each in self
        ]
        terminal = [sorted(each.lifecycle.terminal) for each in self if each.lifecycle]
        return hashlib.sha256(repr((described, terminal)).encode()).hexdigest()

    def _paths_in(self, folder: str) -> list[str]:
        return sorted(path for path in self._files if path.rpartition("/")[0] == folder)

    @contextmanager
    def _reporting(self, path: str) -> Iterator[None]:
        """A faulty file is a finding, and leaves the contract beneath it in force."""
        try:
            yield
        except BrokenFile as error:
            self.findings.append(Finding("invalid_schema", ERROR, path, error.line, error.message))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            problem = f"the key {error} is missing" if isinstance(error, KeyError) else str(error).split("\n")[0]
            self.findings.append(Finding("invalid_schema", ERROR, path, 1, f"Not a usable definition: {problem}."))

    def _read_machines(self) -> dict[str, Lifecycle]:
        machines = {}
        for path in self._paths_in(MACHINES):
            with self._reporting(path):
                name = path.rpartition("/")[2].removesuffix(".yaml")
                machines[name] = Lifecycle.from_spec((yaml_read.load(decode(self._files[path])) or {})["spec"])
        return machines

    def _read_schemas(self, folder: str) -> None:
        for path in self._paths_in(folder):
            with self._reporting(path):
                if own := Definition.parse(path, decode(self._files[path])):
                    own.check_shapes()
                    self._adopt(own.over(_built_in().get(own.key)))

    def _adopt(self, definition: Definition) -> None:
        contract = definition.contract(self._machines)
        compile_schema(contract.spec_schema)
        self._contracts[definition.key] = contract
        if definition.variant is None:
            for key, variant in _built_in().items():
                if key[0] == definition.key[0] and key[1] and self._contracts[key].source == variant.source:
                    self._contracts[key] = variant.under(definition).contract(self._machines)

    def _know_own_events(self) -> None:
        """Whatever a project's schema lists, pkd's own log entries are valid."""
        key = (LOG_ENTRY.lower(), None)
        log = self._contracts[key]
        if listed := log.fields.get("event_type", {}).get("enum"):
            own = [contract.event(what) for contract in self for what in (*_EVENTS_OF_EVERY_KIND, *contract.events)]
            known = list(dict.fromkeys([*listed, *_built_in()[key].spec["known_event_types"], *own]))
            fields = log.fields | {"event_type": log.fields["event_type"] | {"enum": known}}
            self._contracts[key] = replace(log, spec_schema=log.spec_schema | {"properties": fields})
