"""`pkd.toml`, and processkit's id and sharding settings where a project has them."""

from dataclasses import dataclass, field, replace
from datetime import timedelta
from typing import Any

from pkd.model.contract import LOG_ENTRY, LONGEST_RETENTION_DAYS, Contract, Retention, Sharding
from pkd.model.errors import InvalidSettings
from pkd.model.ids import IdStyle
from pkd.model.times import parse_duration
from pkd.model.values import Json, did_you_mean
from pkd.schema.coerce import coercion
from pkd.schema.definitions import checked_directory
from pkd.schema.validate import compile_schema
from pkd.store.disk import Disk
from pkd.store.toml_files import read_toml

FILE = "pkd.toml"


def _table(**keys: Json) -> Json:
    return {"type": "object", "properties": keys, "additionalProperties": False}


def _by_kind(value: Json) -> Json:
    return {"type": "object", "additionalProperties": value}


def _setting(description: str, **schema: Any) -> Json:
    return {"description": description, **schema}


_TEXTS = {"type": "array", "items": {"type": "string"}}
_IDS = _table(
    format=_setting("Tokens of words, or of a UUID's first 18 characters.", enum=["word", "uuid"], default="word"),
    word_style=_setting("How a token's words are joined.", enum=["pascal", "camel", "kebab"], default="pascal"),
    datetime_prefix=_setting("Put the minute of creation in each id.", type="boolean", default=True),
    slug=_setting("End each id with the first words of the title.", type="boolean", default=True),
)
SCHEMA = _table(
    version=_setting("The version of this file's format.", type="integer", enum=[1], default=1),
    ids=_IDS,
    validation=_by_kind(_setting("Whether a kind refuses invalid writes or only warns.", enum=["strict", "tolerant"])),
    drift=_table(ignore=_setting("Paths or glob patterns whose hand edits are never drift.", default=[], **_TEXTS)),
    archive=_table(
        apply=_setting(
            "Let the scheduled run pack what is due, in a project outside git.", type="boolean", default=False
        ),
        every=_setting("Time between scheduled runs, such as `12h` or `7d`.", type="string", default="24h"),
        kinds=_by_kind(
            _table(
                enabled=_setting("Set to false to keep the kind in plain files.", type="boolean", default=True),
                after_days=_setting(
                    "Days from the last change until it is packed.",
                    type="number",
                    minimum=0,
                    maximum=LONGEST_RETENTION_DAYS,
                ),
                states=_setting("The finished states that are packed.", **_TEXTS),
            )
        ),
    ),
)
_ID_SETTINGS = ("context/skills/processkit/id-management/config", "context/skills/id-management/config")
_INDEX_SETTINGS = ("context/skills/processkit/index-management/config", "context/skills/index-management/config")
SETTINGS_FOLDERS = (*_ID_SETTINGS, *_INDEX_SETTINGS)
SETTINGS_FILES = frozenset([FILE, "aibox.toml", *(f"{folder}/settings.toml" for folder in SETTINGS_FOLDERS)])
_SCHEME_TEMPLATES = {"date": "{year}/{month}", "date-shard": "{year}/{month}", "lifecycle-shard": "{state}"}


@dataclass(frozen=True)
class Settings:
    ids: IdStyle = field(default_factory=IdStyle)
    validation: dict[str, str] = field(default_factory=dict)
    drift_ignore: tuple[str, ...] = ()
    archive_apply: bool = False
    archive_every: timedelta = timedelta(hours=24)
    archive_kinds: dict[str, Json] = field(default_factory=dict)
    directories: dict[str, str] = field(default_factory=dict)
    sharding: dict[str, Sharding] | None = None  # None: processkit's shipped values, as the schemas hold them

    def adjust(self, contract: Contract) -> Contract:
        """The contract with this project's choices applied."""

        def chosen(table: dict[str, Any]) -> Any:
            return table.get(contract.name.lower(), table.get(contract.stored_kind.lower()))

        sharding = contract.sharding
        if self.sharding is not None and not sharding.fixed:
            # Logs outgrow one folder, and a project's own kind is not processkit's to place.
            keeps_own = contract.kind == LOG_ENTRY or not contract.built_in
            sharding = chosen(self.sharding) or (sharding if keeps_own else Sharding())
        return replace(
            contract,
            chosen_mode=chosen(self.validation),
            directory=chosen(self.directories) or contract.directory,
            sharding=sharding,
            retention=_retention(contract, chosen(self.archive_kinds)),
        )


def read_settings(disk: Disk) -> Settings:
    own = coercion(SCHEMA)(read_toml(disk, FILE) or {})
    _check(FILE, SCHEMA, own)
    archive = own.get("archive", {})
    every = parse_duration(archive.get("every", "24h"))
    if not every:
        raise InvalidSettings(
            f"{FILE}: archive.every must be a length of time such as 90m, 24h or 7d.", path=FILE, key="every"
        )
    fallback = (read_toml(disk, "aibox.toml") or {}).get("context", {})
    try:
        ids = _first(disk, _ID_SETTINGS) or {"format": fallback.get("id_format"), "slug": fallback.get("id_slug")}
        ids = {key: ids[key] for key in _IDS["properties"] if ids.get(key) is not None}
        _check("processkit's id settings", _IDS, ids)
        layout = _first(disk, _INDEX_SETTINGS) or fallback
        directories = {kind.lower(): _directory(name) for kind, name in layout.get("directories", {}).items()}
        # Sorted, so that the lower-case spelling of a kind wins, as it does in processkit.
        sharding = {kind.lower(): _sharding(how) for kind, how in sorted(layout.get("sharding", {}).items())}
    except (ValueError, TypeError, AttributeError) as error:
        raise InvalidSettings(f"processkit's settings cannot be used: {error}.") from None
    return Settings(
        ids=IdStyle(**ids | own.get("ids", {})),
        validation={kind.lower(): mode for kind, mode in own.get("validation", {}).items()},
        drift_ignore=tuple(own.get("drift", {}).get("ignore", ())),
        archive_apply=archive.get("apply", False),
        archive_every=every,
        archive_kinds={kind.lower(): policy for kind, policy in archive.get("kinds", {}).items()},
        directories=directories,
        sharding=sharding if "sharding" in layout else None,
    )


def _first(disk: Disk, folders: tuple[str, ...]) -> Json | None:
    return next(filter(None, (read_toml(disk, f"{folder}/settings.toml") for folder in folders)), None)


def _check(source: str, schema: Json, values: Any, prefix: str = "") -> None:
    if isinstance(values, dict) and schema.get("type") == "object":
        known = schema.get("properties", {})
        for key, value in values.items():
            if not (inner := known.get(key, schema["additionalProperties"])):
                raise InvalidSettings(
                    f"{source}: {prefix}{key} is not a setting.{did_you_mean(key, known)}", path=source, key=key
                )
            _check(source, inner, value, f"{prefix}{key}.")
        return
    try:
        compile_schema(schema).validate(values)
    except ValueError as error:
        problem = str(error).split("\n")[0]
        raise InvalidSettings(
            f"{source}: {prefix.removesuffix('.')}: {problem}.", path=source, key=prefix.rstrip(".").rpartition(".")[2]
        ) from None


def _directory(name: str) -> str:
    return checked_directory(name if name.startswith(("context/", "/")) else f"context/{name}")


def _sharding(how: Json) -> Sharding:
    scheme, pattern = how.get("scheme") or how.get("pattern"), how.get("pattern", "")
    template = ""
    if scheme in _SCHEME_TEMPLATES:
        spelled_out = pattern if "{" in pattern or "/" in pattern else None
        template = how.get("template") or spelled_out or _SCHEME_TEMPLATES[scheme]
    archived = how.get("archive_template")
    for each in filter(None, (template, archived)):
        _directory(each)
    return Sharding(template, {state: archived for state in how.get("archive_states", []) if archived})


def _retention(contract: Contract, policy: Json | None) -> Retention | None:
    if policy is None:
        return contract.retention
    if not policy.get("enabled", True):
        return None
    lifecycle, default = contract.lifecycle, contract.retention
    if default is None and not (lifecycle and lifecycle.terminal):
        raise InvalidSettings(f"{FILE}: {contract.name} never finishes, so it cannot be archived.", path=FILE)
    finished = tuple(sorted({*(lifecycle.terminal if lifecycle else ()), *(default.packable if default else ())}))
    default = default or Retention(90, finished)
    states = tuple(lifecycle.spelled(state) if lifecycle else state for state in policy.get("states", default.states))
    if active := [state for state in states if state not in finished]:
        problem = f"{active[0]!r} is not a finished state of {contract.name}, and active states are never archived"
        raise InvalidSettings(f"{FILE}: {problem}.", path=FILE)
    return replace(default, states=states, after_days=policy.get("after_days", default.after_days))
