"""What a field holds, where a project's own schema does not describe it, and the fields that hold a moment."""

from datetime import datetime, timedelta
from functools import cache

from pkd.model.contract import LONGEST_RETENTION_DAYS, Contract
from pkd.model.errors import InvalidArgument
from pkd.model.times import parse_duration, parse_time, stamp
from pkd.model.values import Json, as_list, as_text
from pkd.schema.catalog import Catalog

_DATE_LENGTH = len("2026-05-04")
_built_in_catalog = cache(Catalog)


def holds_several(contract: Contract, name: str) -> bool:
    return "array" in as_list(_schema_of(contract, name).get("type"))


def in_stored_shapes(contract: Contract, fields: Json, before: Json, now: datetime) -> Json:
    """A list where a reference field must hold one, and a date or time where a field holds a moment."""
    shaped = dict(fields)
    for name, value in fields.items():
        if value == before.get(name):
            continue
        if name in contract.references and _schema_of(contract, name).get("type") == "array":
            shaped[name] = as_list(value)
        elif _schema_of(contract, name).get("x-moment"):
            shaped[name] = _moment(name, as_text(value).strip(), now)
    return shaped


def _schema_of(contract: Contract, name: str) -> Json:
    """An adopted tree's schemas are older than some built-in fields, and allow what they do not name."""
    schema = contract.fields.get(name)
    if schema is None and contract.is_projects_own and (built_in := _built_in_catalog().find(contract.name)):
        schema = built_in.fields.get(name)
    return schema if isinstance(schema, dict) else {}


def _moment(name: str, text: str, now: datetime) -> str:
    if (wait := parse_duration(text.removeprefix("+"))) is not None:
        return stamp(now + min(wait, timedelta(LONGEST_RETENTION_DAYS)))
    if not (moment := parse_time(text)):
        remedy = "Give a date such as 2026-05-04, an ISO time, or a wait such as 3d. To remove it, unset it."
        raise InvalidArgument(f"{name}: {text!r:.80} is not a date.", remedy, field=name)
    return moment.date().isoformat() if len(text) <= _DATE_LENGTH else stamp(moment)
