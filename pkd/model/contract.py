"""A kind's contract: everything in which one kind differs from another."""

from dataclasses import dataclass, field
from functools import cached_property

from pkd.model.lifecycle import Lifecycle
from pkd.model.values import Json

LOG_ENTRY = "LogEntry"
BINDING = "Binding"

LONGEST_RETENTION_DAYS = 36500

_USUAL_PRIORITIES = ("critical", "high", "medium", "low")


@dataclass(frozen=True)
class Reference:
    """A field that holds ids."""

    field: str
    relation: str
    to: tuple[str, ...] = ()  # kinds, variants or interfaces; none means any
    reverse: bool = False  # the edge runs from the id to the entity that holds the field
    container: bool = False
    person: bool = False
    loose: bool = False  # free text is allowed too


@dataclass(frozen=True)
class Retention:
    after_days: float
    states: tuple[str, ...] = ()
    hot_states: tuple[str, ...] = ()  # finished, yet hot until they are due
    by_month: bool = False

    @property
    def on_request(self) -> tuple[str, ...]:
        """The states that turn warm with age, but are packed only where a policy or a call names them."""
        return tuple(state for state in self.hot_states if state not in self.states)

    @property
    def packable(self) -> tuple[str, ...]:
        return self.states + self.on_request


@dataclass(frozen=True)
class Sharding:
    template: str = ""
    states: dict[str, str] = field(default_factory=dict)
    fixed: bool = False  # processkit's sharding settings do not apply


@dataclass(frozen=True, eq=False)
class Contract:
    name: str  # what users call it: WorkItem, Risk
    kind: str  # what rows call it
    stored_kind: str  # what its files call it
    discriminator: str | None = None
    discriminator_field: str | None = None
    known: bool = True
    built_in: bool = True
    prefix: str = ""
    directory: str = ""
    interfaces: tuple[str, ...] = ("Entity",)
    validation_mode: str = "strict"
    chosen_mode: str | None = None  # from pkd.toml; wins over everything
    title_field: str = "title"
    owner_field: str | None = None
    slug_field: str | None = None
    id_field: str | None = None
    file_pattern: str | None = None
    sharding: Sharding = field(default_factory=Sharding)
    event_prefix: str = "entity"
    events: dict[str, str] = field(default_factory=dict)
    append_only: bool = False
    lifecycle: Lifecycle | None = None
    stamps: dict[str, str] = field(default_factory=dict)
    guards: tuple[str, ...] = ()
    entry_guards: dict[str, list[str]] = field(default_factory=dict)
    references: dict[str, Reference] = field(default_factory=dict)
    edge: Reference | None = None  # how a Binding of this variant joins its subject to its target
    retention: Retention | None = None
    spec_schema: Json = field(default_factory=dict)
    source: str = ""  # the schema file
    definition: Json = field(default_factory=dict)  # that file's spec, as it is in force

    @property
    def fields(self) -> Json:
        properties = self.spec_schema.get("properties")
        return properties if isinstance(properties, dict) else {}

    @property
    def is_projects_own(self) -> bool:
        return self.source.startswith("context/")

    def references_in(self, spec: Json) -> list[Reference]:
        """The reference fields that are set."""
        return [reference for name, reference in self._references_by_top_field if name in spec]

    @cached_property
    def _references_by_top_field(self) -> list[tuple[str, Reference]]:
        return [(path.partition(".")[0], reference) for path, reference in self.references.items()]

    def rank_of(self, priority: str | None) -> int:
        """Where a priority stands among the kind's own, from 0 for the most urgent."""
        levels = self._priorities
        usual = (priority, self._priority_field.get("default"), "medium")
        return next((levels.index(each) for each in usual if each in levels), len(levels) // 2)

    @cached_property
    def _priority_field(self) -> Json:
        schema = self.fields.get("priority")
        return schema if isinstance(schema, dict) else {}

    @cached_property
    def _priorities(self) -> list[str]:
        """A schema lists the most urgent first, unless its words say otherwise."""
        levels = [str(each) for each in self._priority_field.get("enum", _USUAL_PRIORITIES)]
        known = [_USUAL_PRIORITIES.index(each) for each in levels if each in _USUAL_PRIORITIES]
        return levels[::-1] if known and known[0] > known[-1] else levels

    def is_a(self, name: str) -> bool:
        return name in (self.name, self.kind) or name in self.interfaces

    def event(self, what: str) -> str:
        return self.events.get(what) or f"{self.event_prefix}.{what}"

    def is_finished(self, state: str | None) -> bool:
        return self.lifecycle is not None and state in self.lifecycle.terminal
