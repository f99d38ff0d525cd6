"""From source files to one mapping a kind: `{% include %}`, then YAML, then `extends`.

Jinja only parses. Its tree may hold text and includes, which are expanded here, so a template never
runs and every line of the result is traced to the file it came from.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateSyntaxError, nodes
from jinja2.sandbox import SandboxedEnvironment

from pkd.model import limits
from pkd.model.errors import BrokenFile
from pkd.model.values import Json, as_list, did_you_mean
from pkd.model.yaml_edit import line_of
from pkd.model.yaml_read import load
from pkd.schema.merge import Fault, Keys, merge, resolved
from pkd.schema.source_files import File, SourceError

_JINJA = SandboxedEnvironment(keep_trailing_newline=True)
_ONLY_INCLUDES = (
    'Sources have no variables, expressions or loops; the one Jinja tag is {% include "path" %}. '
    "Put literal braces in a {% raw %} block."
)
_RUN_CHARACTERS = 16 * limits.TEMPLATE_OUTPUT
_INCLUDE_COST = 1000  # so that includes which add no text still run out
_JSON_TYPES = ("string", "number", "integer", "boolean", "array", "object")
_SHORT_KEYS: dict[Keys, str] = {("spec_schema", "properties"): "fields", ("spec_schema", "required"): "required"}
# What says which kind this is, where its files go and when they leave. A new kind starts without these.
_IDENTITY = (
    "version",
    "id_prefix",
    "id_field",
    "default_directory",
    "file_pattern",
    "sharding",
    "retention",
    "event_prefix",
    "events",
    "parent",
    "discriminator",
    "reads_as",
    "edge",
)


@dataclass(frozen=True)
class _Text:
    """A run of a file's text, from its line `line`."""

    file: File
    line: int
    text: str


@dataclass(frozen=True)
class Source:
    """One file with its includes expanded, as written."""

    file: File
    pieces: list[_Text]
    values: Json

    @property
    def name(self) -> str:
        return str(self.values.get("name", ""))

    def refusal(self, message: str, *keys: str | int) -> SourceError:
        line = line_of("".join(piece.text for piece in self.pieces), self.spelled(keys))
        return _refusal_at(self.pieces, line, message)

    def spelled(self, keys: Keys) -> Keys:
        """As much of a path into the composed schema as this file holds, in the file's own keys."""
        if keys[:2] in _SHORT_KEYS and _SHORT_KEYS[keys[:2]] in self.values:
            keys = (_SHORT_KEYS[keys[:2]], *keys[2:])
        held: list[str | int] = []
        value: Any = self.values
        for step in keys:
            if isinstance(value, dict) and "__merge" in value and step != "__merge" and "value" in value:
                held.append("value")
                value = value["value"]
            if step not in (range(len(value)) if isinstance(value, list) else _mapping(value)):
                break
            held.append(step)
            value = value[step]
        return tuple(held)


@dataclass(frozen=True)
class Composed:
    """A source merged over its ancestors. `lineage` starts with the source, then runs nearest first."""

    values: Json
    lineage: list[Source]

    @property
    def source(self) -> Source:
        return self.lineage[0]

    def refusal(self, message: str, *keys: str | int) -> SourceError:
        """An error placed in the nearest file that sets `keys` and is the author's to change."""
        editable = [source for source in self.lineage if not source.file.builtin] or self.lineage
        culprit = max(editable, key=lambda source: min(len(source.spelled(keys)), 2))
        return culprit.refusal(message, *keys)


class Composer:
    """Composes the sources of one run, reading each file once and within one budget."""

    def __init__(self) -> None:
        self.builtin_kinds: dict[str, Source] = {}
        self.project_kinds: dict[str, Source] = {}
        self._templates: dict[File, list[_Text | tuple[File, int]]] = {}
        self._sources: dict[File, Source] = {}
        self._composed: dict[File, Composed] = {}
        self._budget = _RUN_CHARACTERS

    @property
    def exhausted(self) -> bool:
        return self._budget < 0

    def add_kind(self, file: File) -> Source:
        """Reads a kind's source, and lets others extend it by name."""
        source = self._source(file)
        if not isinstance(source.values.get("name"), str):
            raise source.refusal(
                "A source needs `name: <Kind>` at its top level, and no apiVersion, metadata or spec around "
                "its keys. Shared parts without a name belong in fragments/.",
                "name",
            )
        (self.builtin_kinds if file.builtin else self.project_kinds).setdefault(source.name, source)
        return source

    def compose(self, source: Source, descendants: tuple[File, ...] = ()) -> Composed:
        if source.file not in self._composed:
            try:
                self._composed[source.file] = self._merged(source, (*descendants, source.file))
            except Fault as fault:
                raise source.refusal(fault.message, *fault.keys) from None
        return self._composed[source.file]

    def spend(self, size: int, file: File) -> None:
        """Counts one piece of work, in characters, against the limits of a source and of the run."""
        self._budget -= min(size, limits.TEMPLATE_OUTPUT)
        if size > limits.TEMPLATE_OUTPUT:
            raise file.refusal(f"The source expands to more than {limits.TEMPLATE_OUTPUT:,} characters.")
        if self.exhausted:
            raise file.refusal(f"The sources together expand to more than {_RUN_CHARACTERS:,} characters.")

    def _merged(self, source: Source, chain: tuple[File, ...]) -> Composed:
        values: Json = {}
        lineage: dict[File, Source] = {}
        for index, name in enumerate(as_list(source.values.get("extends"))):
            parent = self._parent(source, str(name), index)
            if parent.file in chain:
                circle = " -> ".join(file.shown for file in (*chain[chain.index(parent.file) :], parent.file))
                raise Fault(f"These sources extend each other: {circle}.", "extends", index)
            if len(chain) >= limits.NESTING:
                raise Fault(f"More than {limits.NESTING} sources extend one another.", "extends", index)
            composed = self.compose(parent, chain)
            values = merge(values, _heritable(composed.values, source.values))
            self.spend(len(repr(values)), source.file)
            lineage = {ancestor.file: ancestor for ancestor in composed.lineage} | lineage
        values = merge(values, _long_form(source.values))
        self.spend(len(repr(values)), source.file)
        return Composed(values, [source, *lineage.values()])

    def _parent(self, child: Source, name: str, index: int) -> Source:
        if "." in name or "/" in name:
            file = child.file.source_named(name, beside=True)
            if file is None or not os.path.lexists(file.path):
                raise Fault(f"{name!r} is not a file inside the source folder.", "extends", index)
            return self._source(file)
        # A built-in variant is its parent's kind, so it follows a project's change to that kind.
        sees_project = child.name != name and (not child.file.builtin or "discriminator" in child.values)
        kinds = self.builtin_kinds | self.project_kinds if sees_project else self.builtin_kinds
        if name not in kinds:
            raise Fault(f"No kind is named {name!r}.{did_you_mean(name, kinds)}", "extends", index)
        return kinds[name]

    def _source(self, file: File) -> Source:
        if file not in self._sources:
            pieces, size = [], 0
            for piece in self._expanded((file,)):
                pieces.append(piece)
                size += len(piece.text) or _INCLUDE_COST
                if size > limits.TEMPLATE_OUTPUT:
                    break
            self.spend(size, file)
            try:
                values = load("".join(piece.text for piece in pieces))
            except BrokenFile as error:
                raise _refusal_at(pieces, error.line, error.message) from None
            if not isinstance(values, dict) or "__merge" in values:
                raise file.refusal("A source is a YAML mapping of schema keys.")
            self.spend(len(repr(values)), file)
            source = Source(file, pieces, values)
            try:
                resolved(values)  # a malformed wrapper is reported here, not in each heir
            except Fault as fault:
                raise source.refusal(fault.message, *fault.keys) from None
            self._sources[file] = source
        return self._sources[file]

    def _expanded(self, chain: tuple[File, ...]) -> Iterator[_Text]:
        file = chain[-1]
        if file not in self._templates:
            text = file.read()
            self.spend(len(text), file)
            self._templates[file] = list(_parsed(file, text))
        yield _Text(file, 1, "")
        for part in self._templates[file]:
            if isinstance(part, _Text):
                yield part
                continue
            included, line = part
            if included in chain:
                raise file.refusal(f"{included.shown} ends up including itself.", line)
            if len(chain) >= limits.NESTING:
                raise file.refusal(f"Includes are nested deeper than {limits.NESTING} levels.", line)
            yield from self._expanded((*chain, included))


def _parsed(file: File, text: str) -> Iterator[_Text | tuple[File, int]]:
    """A template's text, and each file that it includes with the line that asks for it."""
    try:
        body = _JINJA.parse(text).body
    except TemplateSyntaxError as error:
        raise file.refusal(f"Invalid Jinja: {str(error.message).rstrip('.')}.", error.lineno) from None
    except (RecursionError, ValueError, SyntaxError):  # from endless brackets or digits
        raise file.refusal(_ONLY_INCLUDES) from None
    for node in (inner for outer in body for inner in (outer.nodes if isinstance(outer, nodes.Output) else [outer])):
        if isinstance(node, nodes.TemplateData):
            yield _Text(file, node.lineno, node.data)
        elif isinstance(node, nodes.Include) and isinstance(node.template, nodes.Const):
            name = str(node.template.value)
            included = None if ".." in name.split("/") else file.source_named(name, beside=False)
            if included and os.path.lexists(included.path):
                yield included, node.lineno
            elif not (included and node.ignore_missing):
                raise file.refusal(f"{name!r} is not a file inside the source folder.", node.lineno)
        else:
            raise file.refusal(_ONLY_INCLUDES, node.lineno)


def _refusal_at(pieces: list[_Text], line: int, message: str) -> SourceError:
    """An error at a line of the expanded text, moved to the file and line that it came from."""
    first, place = 1, (pieces[0].file, 1)
    for piece in pieces:
        if first > line:
            break
        rows = piece.text.split("\n")
        if line - first < len(rows):
            place = piece.file, piece.line + line - first
            if rows[line - first].strip():
                break
        first += len(rows) - 1
    return place[0].refusal(message, place[1])


def _heritable(parent: Json, child: Json) -> Json:
    """What a child takes from one parent."""
    if "name" not in parent or child.get("name") in (None, parent["name"]):
        return parent
    dropped = ["description", *(["state_machine"] if "lifecycle" in child else [])]
    if "discriminator" in child:
        parent = {"parent": parent["name"]} | parent
    else:
        dropped += _IDENTITY
    return {key: value for key, value in parent.items() if key not in dropped}


def _long_form(values: Json) -> Json:
    """`fields` and `required` moved into `spec_schema`, so that either spelling overrides the other."""
    schema = {"required": values["required"]} if values.get("required") is not None else {}
    if values.get("fields") is not None:
        schema["properties"] = _field_schemas(values["fields"])
    rest = {key: value for key, value in values.items() if key not in ("extends", "fields", "required")}
    return dict(merge({"spec_schema": schema}, rest)) if schema else rest


def _field_schemas(fields: Any) -> Any:
    """In place of a schema, a field may give a type's name, or the description of a text."""
    if not isinstance(fields, dict):
        return fields
    if "__merge" in fields:
        return fields | {"value": _field_schemas(fields["value"])}
    schemas = dict(fields)
    for name, field in fields.items():
        if isinstance(field, str):
            schemas[name] = {"type": field} if field in _JSON_TYPES else {"type": "string", "description": field}
    return schemas


def _mapping(value: Any) -> Json:
    return value if isinstance(value, dict) else {}
