"""Every entity, quickly: from the index's values, with the front matter left as text wherever that can be copied."""

import re
from collections.abc import Iterator

from pkd.index import census
from pkd.index.reader import Row
from pkd.model.document import Document
from pkd.model.entity import Entity
from pkd.model.values import Json
from pkd.rules.view import View

_OPENING, _CLOSING = "---\n", "\n---\n"
# What may be a comment, which is not passed on; and what might read otherwise once it is indented.
_NOT_TO_COPY = (" #", "\n#", "\n...", "\n---", "\r", "\t")
_OTHER_LINE_ENDS = re.compile("[\x85\u2028\u2029\ufeff]")


def can_be_copied(header: str) -> bool:
    """Whether this front matter means the same as the indented value of a key."""
    if not header.startswith("apiVersion:") or any(each in header for each in _NOT_TO_COPY):
        return False
    return header.isascii() or not _OTHER_LINE_ENDS.search(header)


def outlines(view: View, rows: list[Row]) -> Iterator[Entity]:
    """Where the front matter `can_be_copied`, it is not parsed: `document.data` is empty, and `metadata` has only
    the labels."""
    for row, spec, labels, text in census.with_contents(view.index, rows):
        yield _outline(view, row, spec, labels, text) or view.load(row)


def _outline(view: View, row: Row, spec: Json, labels: Json, text: str) -> Entity | None:
    above, closing, tail = text.partition(_CLOSING)
    header = f"{above.removeprefix(_OPENING)}\n"
    contract = view.catalog.find(row.contract)
    if not (contract and closing and above.startswith(_OPENING) and can_be_copied(header)):
        return None
    document = Document(_OPENING, header, _OPENING, tail, {})
    return Entity(
        id=row.id,
        contract=contract,
        api_version=row.api_version or "",
        metadata={"labels": labels},
        spec=spec,
        created=row.created,
        updated=row.updated,
        path=row.path,
        document=document,
        digest=row.digest,
        revision=row.revision,
        body=document.body,
    )
