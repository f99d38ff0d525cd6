"""The two forms of an entity's file: the envelope, and the manifest that agents' skills come in."""

from pkd.model.document import Document
from pkd.model.errors import BrokenFile
from pkd.model.text import hidden_cause
from pkd.model.values import Json, present

API_VERSION = "processkit.projectious.work/v2"

FieldPath = tuple[str | int, ...]


class Form:
    """The front matter is the envelope itself: apiVersion, kind, metadata and spec."""

    is_foreign = False  # other programs write such files too: each is an entity, and no edit to one is drift

    def envelope(self, document: Document) -> Json:
        return document.data

    def front_matter(self, envelope: Json) -> Json:
        return envelope

    def stored_path(self, path: FieldPath) -> FieldPath:
        """Where the file keeps the field that an envelope has at `path`."""
        return path


class SkillManifest(Form):
    """The name and description stand at the top, and everything else under `metadata.processkit`."""

    FOLDER = "context/skills/"
    _AT_THE_TOP = ("name", "description")
    _METADATA = ("id", "created", "updated", "labels", "former_ids")

    is_foreign = True

    def envelope(self, document: Document) -> Json:
        data, metadata = document.data, document.data.get("metadata")
        own = metadata.get("processkit") if isinstance(metadata, dict) else None
        own = present(own) if isinstance(own, dict) else {}
        if not data.get("name") and "id" not in own:
            raise lacking(document, "The skill has no name.", "name")
        api_version = own.pop("apiVersion", API_VERSION)
        metadata = {"id": f"SKILL-{data.get('name')}", "created": "1970-01-01T00:00:00+00:00"}
        metadata |= {key: own.pop(key) for key in self._METADATA if key in own}
        spec = present({key: data.get(key) for key in self._AT_THE_TOP}, state="active") | own
        return {"apiVersion": api_version, "kind": "Skill", "metadata": metadata, "spec": spec}

    def front_matter(self, envelope: Json) -> Json:
        spec = dict(envelope["spec"])
        top = {key: spec.pop(key) for key in self._AT_THE_TOP if key in spec}
        return top | {"metadata": {"processkit": {"apiVersion": envelope["apiVersion"]} | envelope["metadata"] | spec}}

    def stored_path(self, path: FieldPath) -> FieldPath:
        if path[0] == "spec" and path[1:] and path[1] in self._AT_THE_TOP:
            return path[1:]
        return ("metadata", "processkit", *(path[1:] or path))


_ENVELOPE, _SKILL_MANIFEST = Form(), SkillManifest()


def form_at(path: str) -> Form:
    return _SKILL_MANIFEST if path.startswith(SkillManifest.FOLDER) else _ENVELOPE


def lacking(document: Document, message: str, *path: str) -> BrokenFile:
    """The error for a key that is not at `path`. It points at a top-level key that only looks like that one."""
    for key in document.data:
        if path[-1] in key and (cause := hidden_cause(key)):
            return BrokenFile(message + cause, document.line_of([key]))
    return BrokenFile(message, document.line_of(path))
