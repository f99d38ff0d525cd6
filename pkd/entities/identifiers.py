"""Ids."""

import re
from dataclasses import asdict

from pkd.model.ids import looks_like_id, new_id, new_token, split_id
from pkd.model.values import Json
from pkd.rules.changeset import ChangeSet
from pkd.rules.view import View
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import page

domain = Domain("id")


@domain.read()
def generate_id(
    view: View, kind: str, slug_text: str | None = None, allocation_mode: str = "pair", intent_text: str | None = None
) -> Json:
    """Draw an unused id for a file that you will write by hand. The create tools draw their own."""
    contract = view.catalog.named(kind)
    scratch = ChangeSet(view, actor="")
    return {"id": scratch.allocate_id(contract, slug_text or intent_text or ""), "kind": contract.name}


@domain.read()
def validate_id(view: View, id: str) -> Json:
    """Check whether text is a well-formed id of a known kind, and take it apart."""
    prefix, _, body = id.partition("-")
    kind = next((each.name for each in view.catalog if each.prefix == prefix and each.name == each.kind), None)
    kind = kind or next((each.name for each in view.catalog if each.prefix == prefix), None)
    parts = split_id(id) if looks_like_id(id) else None
    token = parts.token if parts else ""
    is_uuid = re.fullmatch(r"[0-9a-f-]{18}", token) is not None
    style = "kebab" if token.islower() else "pascal" if token[:1].isupper() else "camel"
    return {
        "valid": bool(kind and parts),
        "kind": kind,
        "prefix": prefix,
        "body": body,
        "format_guess": parts and ("uuid" if is_uuid else "word"),
        "word_style": style if parts and not is_uuid else None,
        "datetime_part": parts and parts.time,
        "lexical_token": token or None,
        "slug": parts and parts.slug,
        "has_slug": bool(parts and parts.slug),
    }


@domain.read()
def list_used_ids(view: View, kind: str | None = None, limit: int = 200, cursor: str | None = None) -> Json:
    """List the ids that are taken, archived ones included."""
    return page(view, filters_for(view, kind=kind), limit, cursor, lambda row: {"id": row.id, "kind": row.kind})


@domain.read()
def format_info(view: View) -> Json:
    """Describe how this project's ids are made, with each kind's prefix."""
    style = view.project.settings.ids
    return asdict(style) | {
        "allocation_modes": ["pair"],
        "example": new_id("BACK", new_token(style), "add login page", view.now, style, common_slug=False),
        "prefixes": {contract.name: contract.prefix for contract in view.catalog},
    }
