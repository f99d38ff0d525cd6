"""From a file's bytes to an entity."""

import re
from functools import lru_cache

from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.digests import digest_of, revision_of
from pkd.model.document import Document, decode, refuse_conflict_markers
from pkd.model.entity import Entity, with_value
from pkd.model.errors import BrokenFile
from pkd.model.forms import form_at
from pkd.model.seals import OWN_SEAL
from pkd.model.times import normal_time
from pkd.model.values import Json, as_text
from pkd.schema.catalog import Catalog
from pkd.schema.coerce import Coercion, coercion

_ENVELOPE_LINE = re.compile(r"(?:^|\r)[ \t]*apiVersion:", re.MULTILINE)
_OWN_ENVELOPE = re.compile(r"apiVersion: *['\"]?processkit")
_NAMED_LIKE_AN_ENTITY = re.compile(r"/([A-Z][A-Z0-9]+-[^/]*|team-member\.md)$")


def read_entity(catalog: Catalog, path: str, content: bytes) -> Entity | None:
    """None for ordinary Markdown. Raises BrokenFile for a file that is meant as an entity but is not one."""
    text, must_be_one = decode(content), form_at(path).is_foreign
    try:
        document = Document.parse(text)
    except BrokenFile:
        if must_be_one or _ENVELOPE_LINE.search(text) or _NAMED_LIKE_AN_ENTITY.search(path):
            raise
        return None
    if document and (must_be_one or "apiVersion" in document.data):
        return entity_from(catalog, path, document, revision_of(content))
    if not text.strip("\ufeff- \r\n") and _NAMED_LIKE_AN_ENTITY.search(path):
        raise BrokenFile("The file is empty.")
    if must_be_one or (document is None and _OWN_ENVELOPE.search(text) and _NAMED_LIKE_AN_ENTITY.search(path)):
        refuse_conflict_markers(text)
        raise BrokenFile("The file must open with its front matter: a --- line that ends in LF or CRLF.")
    return None


def entity_from(catalog: Catalog, path: str, document: Document, revision: str, digest: str | None = None) -> Entity:
    envelope = form_at(path).envelope(document)
    kind, metadata, spec = envelope.get("kind"), envelope.get("metadata"), envelope.get("spec")
    if not isinstance(kind, str) or not kind:
        raise BrokenFile("The front matter names no kind.", document.line_of(["kind"]))
    if not isinstance(metadata, dict) or not isinstance(metadata.get("id"), str | int) or metadata["id"] == "":
        raise BrokenFile("The front matter has no metadata.id.", document.line_of(["metadata", "id"]))
    if not isinstance(spec, dict):
        raise BrokenFile("The front matter has no spec mapping.", document.line_of(["spec"]))
    contract, body = catalog.for_spec(kind, spec), document.body
    # A log entry holds its own digest, which therefore cannot cover that one field.
    sealed = with_value(envelope, ("spec", "details", OWN_SEAL), None) if kind == LOG_ENTRY else document.data
    return Entity(
        id=as_text(metadata["id"]).strip(),
        contract=contract,
        api_version=as_text(envelope.get("apiVersion")),
        metadata=metadata,
        spec=typed_spec(contract, spec),
        created=normal_time(metadata["created"]) if "created" in metadata else None,
        updated=normal_time(metadata["updated"]) if "updated" in metadata else None,
        path=path,
        document=document,
        digest=digest or digest_of(sealed, body),
        revision=revision,
        body=body,
    )


def typed_spec(contract: Contract, spec: Json) -> Json:
    typed: Json = _coercion(contract)(spec)
    if contract.lifecycle and isinstance(state := typed.get("state"), str):
        typed["state"] = contract.lifecycle.spelled(state)
    return typed


@lru_cache(maxsize=512)
def _coercion(contract: Contract) -> Coercion:
    return coercion({"properties": contract.fields})
