"""Reading one entity of any kind."""

from pathlib import PurePosixPath
from typing import Annotated

from pkd.index.reader import Row
from pkd.model.advice import Advice
from pkd.model.document import body_of
from pkd.model.errors import NotFound
from pkd.model.values import Json
from pkd.rules.view import View
from pkd.tools.definition import Domain

domain = Domain("index")


@domain.read(common=True)
def get_entity(view: View, id: str) -> Json:
    """Read one entity in full, by its id or a short form such as its token."""
    return _in_full(view, view.row(id))


@domain.read()
def get_entity_by_path(view: View, path: str) -> Json:
    """Read the entity in a file, given the file's path in the project."""
    given = PurePosixPath(path)
    relative = str(given.relative_to(view.project.root) if given.is_relative_to(view.project.root) else given)
    rows = view.index.in_file(relative) or view.index.in_file(f"context/{relative}")
    if not rows or rows[0].location:
        raise NotFound(
            f"There is no entity at {path!r}.",
            Advice(
                "list_errors names the files that cannot be read.", "`pkd doctor` names the files that cannot be read."
            ),
            path=path,
        )
    return _in_full(view, rows[0])


@domain.read()
def get_entity_text(view: View, id: str, exact: Annotated[bool, "take only an id that a write would"] = False) -> Json:
    """Read an entity's file exactly as it is, to change it with edit_entity."""
    row = view.row(id, exact=exact)
    return {"id": row.id, "path": row.path, "revision": row.revision, "text": view.index.text(row)}


def _in_full(view: View, row: Row) -> Json:
    """A cold entity's body comes only from its pack, whose digest extract_archive_payload checks."""
    spec, labels = view.index.spec_and_labels(row)
    body = None if row.location else body_of(view.index.text(row))
    return view.summary(row) | {"spec": spec, "labels": labels, "body": body, "revision": row.revision}
