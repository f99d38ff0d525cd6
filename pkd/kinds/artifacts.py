"""Artifacts: documents, builds and policies that the project refers to."""

from pkd.model.times import stamp
from pkd.model.values import Json, present
from pkd.rules.transaction import Transaction
from pkd.rules.view import View
from pkd.tools.arguments import Tags
from pkd.tools.definition import Domain
from pkd.tools.filters import filters_for
from pkd.tools.paging import flat, page

domain = Domain("artifact")

ARTIFACT = "Artifact"

_FIELDS = "name kind location format version checksum owner produced_by produced_at tags"


@domain.write(creates=True)
def create_artifact(
    tx: Transaction,
    name: str,
    kind: str,
    location: str | None = None,
    format: str | None = None,
    version: str | None = None,
    owner: str | None = None,
    produced_by: str | None = None,
    tags: Tags | None = None,
    description: str | None = None,
    slug_summary: str | None = None,
) -> Json:
    """Register a deliverable, such as a document, design, dataset or build, so that work can refer to it."""
    spec = present(name=name, kind=kind, location=location, format=format, version=version, owner=owner)
    spec |= present(produced_by=produced_by, produced_at=stamp(tx.now), tags=tags)
    return {"id": tx.create(ARTIFACT, spec, description, slug=slug_summary).id}


@domain.write()
def update_artifact(
    tx: Transaction,
    id: str,
    name: str | None = None,
    kind: str | None = None,
    location: str | None = None,
    format: str | None = None,
    version: str | None = None,
    owner: str | None = None,
    produced_by: str | None = None,
    tags: Tags | None = None,
    touch_updated_at: bool = True,
) -> Json:
    """Change an artifact's details, as when it moves or gets a new version."""
    fields = present(name=name, kind=kind, location=location, format=format, version=version, owner=owner)
    tx.update(tx.open(id, ARTIFACT), fields | present(produced_by=produced_by, tags=tags), touch=touch_updated_at)
    return {}


@domain.read()
def get_artifact(view: View, id: str) -> Json:
    """Read where an artifact is, and who owns and produced it."""
    return flat(view, _FIELDS, tags=[])(view.row(id, ARTIFACT))


@domain.read()
def query_artifacts(
    view: View,
    kind: str | None = None,
    owner: str | None = None,
    tags: Tags | None = None,
    limit: int = 50,
    cursor: str | None = None,
) -> Json:
    """List artifacts by kind, owner, or tags that they all carry."""
    filters = filters_for(view, {"kind": kind, "tags": tags}, kind=ARTIFACT, owner=owner)
    return page(view, filters, limit, cursor, flat(view, _FIELDS, tags=[]))
