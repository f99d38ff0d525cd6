"""Reading one entity of any kind."""

from pathlib import PurePosixPath
from typing import Annotated

from pkd.commits.links import latest_commits
from pkd.entities.comments import latest_comments
from pkd.entities.progress import progress_of
from pkd.index.comments import has_comments_and_children
from pkd.index.reader import Row
from pkd.model.advice import Advice
from pkd.model.contract import LOG_ENTRY
from pkd.model.criteria import may_hold_criteria
from pkd.model.document import body_of
from pkd.model.errors import NotFound
from pkd.model.values import Json
from pkd.rules.view import View
from pkd.store import packs
from pkd.tools.definition import Domain

domain = Domain("index")


@domain.read(common=True)
def get_entity(view: View, id: str) -> Json:
    """Read one entity in full, with progress, comments and commits."""
    return _in_full(*view.row_anywhere(id))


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
    view, row = (view, view.row(id, exact=True)) if exact else view.row_anywhere(id)
    if pack := lost_pack(view, row):
        raise packs.DamagedPack(f"The text of {row.id} is in {pack}, which is missing or damaged.", path=pack)
    return {"id": row.id, "path": row.path, "revision": row.revision, "text": view.index.text(row)}


def lost_pack(view: View, row: Row) -> str | None:
    """The path of the pack that holds a cold entity's text, if it cannot be read. The index then has a stand-in."""
    if row.location and packs.is_stand_in(row.location, view.index.text(row)):
        return row.location.partition("::")[0]
    return None


def lost_text_note(pack: str) -> str:
    return f"Its text and most fields are in {pack}, which is missing or damaged. {packs.DamagedPack.remedy}"


def _in_full(view: View, row: Row) -> Json:
    """A cold entity's body comes only from its pack, whose digest extract_archive_payload checks."""
    spec, labels = view.index.spec_and_labels(row)
    text = view.index.text(row)
    has_comments, has_children = has_comments_and_children(view.index, row)
    entity: Json = view.summary(row) | {
        "spec": spec,
        "labels": labels,
        "body": None if row.location else body_of(text),
        "revision": row.revision,
        "progress": progress_of(view, row) if has_children or may_hold_criteria(text) else None,
        "comments": [],
    }
    if row.kind != LOG_ENTRY:
        entity |= latest_commits(view, row)
    if has_comments or row.id in view.elsewhere.tidings:
        entity |= latest_comments(view, row)
    if pack := lost_pack(view, row):
        entity["incomplete"] = lost_text_note(pack)
    return entity
