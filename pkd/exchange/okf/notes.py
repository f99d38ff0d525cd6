"""Concepts from other producers as Notes: marked as external, linked as in the bundle, with every key kept."""

import hashlib
import posixpath
from collections.abc import Iterable

from pkd.exchange.okf.bundle import SOURCES, Bundle, text_in
from pkd.exchange.okf.concepts import one_line
from pkd.index import census
from pkd.model.digests import digest_of
from pkd.model.document import Document
from pkd.model.forms import API_VERSION
from pkd.model.ids import slugify
from pkd.model.times import stamp
from pkd.model.values import Json, as_list, as_text, present
from pkd.rules.view import View

_NOTE = "Note"
_TITLE_LENGTH = 120


class Notes:
    """A concept is known again by its place in its bundle, or by its content where the bundle has moved."""

    def __init__(self, view: View, bundle: Bundle, paths: Iterable[str]) -> None:
        self._view, self._bundle = view, bundle
        self._contract = view.catalog.named(_NOTE)
        self._digests = {path: _digest(path, bundle.concepts[path]) for path in paths}
        self._imported = census.field_of_labelled(view.index, "external", "okf.digest")
        by_digest = {digest: note_id for note_id, digest in self._imported.items()}
        self.ids = {path: by_digest.get(digest) or self._new_id(path) for path, digest in self._digests.items()}

    def is_unchanged(self, path: str) -> bool:
        return self._imported.get(self.ids[path]) == self._digests[path]

    def document(self, path: str, linkable: set[str]) -> Document:
        concept, bundle, lifecycle = self._bundle.concepts[path], self._bundle.name, self._contract.lifecycle
        data, name = concept.data, path.removesuffix(".md")
        title = one_line(text_in(data, "title") or posixpath.basename(name), _TITLE_LENGTH)
        spec = present(
            title=title,
            state=lifecycle and lifecycle.initial,
            type="reference",
            tags=[as_text(tag) for tag in as_list(data.get("tags")) if tag not in (None, "")] or None,
            source=text_in(data, "resource") or f"{bundle}/{path}",
            links=self._links(path, linkable) or None,
            okf={"bundle": bundle, "concept": name, "digest": self._digests[path], "front_matter": data},
            body=concept.body if concept.body.strip() else text_in(data, "description") or title,
        )
        labels = {"external": True, "okf_bundle": posixpath.basename(bundle), "okf_type": text_in(data, "type")}
        metadata = {"id": self.ids[path], "created": stamp(self._view.now), "labels": labels}
        return Document.new(
            {"apiVersion": API_VERSION, "kind": _NOTE, "metadata": metadata, "spec": spec}, concept.body
        )

    def _new_id(self, path: str) -> str:
        place = hashlib.sha256(f"{self._bundle.folder}\0{path}".encode()).hexdigest()[:12]
        slug = slugify(posixpath.basename(path).removesuffix(".md"))
        return self._view.canonical("-".join(filter(None, [self._contract.prefix, "okf", place, slug])))

    def _links(self, path: str, linkable: set[str]) -> list[Json]:
        links: dict[str, Json] = {}
        for _, target, field in self._bundle.pointers(path):
            if target and target != path and target in linkable and target not in links:
                links[target] = {
                    "target": self.ids[target],
                    "relation": "sourced-from" if field == SOURCES else "see-also",
                    "context": f"Its {field or 'text'} points to {target}.",
                }
        return list(links.values())


def _digest(path: str, concept: Document) -> str:
    return digest_of({path: concept.data}, concept.body)
