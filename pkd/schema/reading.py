"""From a file's bytes to an entity."""

from functools import lru_cache

from pkd.model.contract import LOG_ENTRY, Contract
from pkd.model.digests import digest_of, revision_of
from pkd.model.document import Document
from pkd.model.entity import Entity, with_value
from pkd.model.errors import BrokenFile
from pkd.model.forms import form_at, lacking
from pkd.model.seals import OWN_SEAL
from pkd.model.text import decode
from pkd.model.times import normal_time
from pkd.model.values import Json, as_text
from pkd.schema.catalog import Catalog
from pkd.schema.coerce import Coercion, coercion
from pkd.schema.near_misses import is_meant_as_entity, misplaced_front_matter, refuse_near_miss


def read_entity(catalog: Catalog, path: str, content: bytes) -> Entity | None:
    """None for ordinary Markdown. Raises BrokenFile for a file that is meant as an entity but is not one."""
    text, must_be_one = decode(content), form_at(path).is_foreign
    try:
        document = Document.parse(text)
    except BrokenFile:
        if must_be_one or is_meant_as_entity(path, text):
            raise
        return None
    if document and (must_be_one or "apiVersion" in document.data):
        return entity_from(catalog, path, document, revision_of(content))
    if must_be_one:
        raise misplaced_front_matter(text, document)
    refuse_near_miss(path, text, document)
    return None


def entity_from(catalog: Catalog, path: str, document: Document, revision: str, digest: str | None = None) -> Entity:
    envelope = form_at(path).envelope(document)
    kind, metadata, spec = envelope.get("kind"), envelope.get("metadata"), envelope.get("spec")
    if not isinstance(kind, str) or not kind:
        raise lacking(document, "The front matter names no kind.", "kind")
    if not isinstance(metadata, dict) or not isinstance(metadata.get("id"), str | int) or metadata["id"] == "":
        raise lacking(document, "The front matter has no metadata.id.", "metadata", "id")
    if not isinstance(spec, dict):
        raise lacking(document, "The front matter has no spec mapping.", "spec")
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
