"""Making git take log entries and packs, whatever the rules above context/ say. Rules in a deeper .gitignore win."""

import re
from collections.abc import Callable, Iterable, Iterator

from pkd.cli.integrations.blocks import Block
from pkd.cli.integrations.edits import Change, Edits
from pkd.client.client import Json
from pkd.model.contract import LOG_ENTRY
from pkd.model.entity import Entity
from pkd.model.ids import ID_IN_TEXT, looks_like_id
from pkd.model.seals import seals_in
from pkd.model.values import strings_in
from pkd.store import layout
from pkd.store.project import Project

_ANY_TIME = "0000-00"


def install(project: Project, list_entities: Callable[[], list[Json]]) -> list[Change]:
    """The rules name pkd's own folders and files exactly, so that a `private/` among them stays ignored."""
    log = project.catalog.named(LOG_ENTRY)
    patterns = [
        *_leading_to(layout.folder_for(log, None, _ANY_TIME), f"{log.prefix}-*.md"),
        *_leading_to(f"{layout.ARCHIVES}/0000/00", f"{layout.OWN_PACK}{layout.PACK_SUFFIX}", f"{layout.OWN_PACK}.json"),
    ]
    rules = ["# Log entries and packs must travel with the entities.", "!/.gitignore", *patterns, ".pkd-*.tmp"]
    edits = Edits(project.root)
    if private := _private_logs(project, list_entities):  # first, so that git sees them at no moment
        edits.change(f"{log.directory}/.gitignore", lambda text: _also_ignoring(text, private))
    edits.change(f"{layout.CONTEXT}/.gitignore", Block("# {}", "\n".join(rules)).add)
    return edits.save()


def _leading_to(folder: str, *file_patterns: str) -> Iterator[str]:
    """Git does not look into an ignored folder, so each one on the way is taken back too."""
    path = ""
    for name in folder.split("/")[1:]:
        path += "/" + (re.sub(r"\d", "[0-9]", _literal(name)))
        yield f"!{path}/"
    yield from (f"!{path}/{pattern}" for pattern in file_patterns)


def _private_logs(project: Project, list_entities: Callable[[], list[Json]]) -> list[str]:
    """While the folder of logs is ignored, entries about private entities land in it too. These are their paths in
    that folder. An entity that is gone may have been private, and counts as such."""
    folder = project.catalog.named(LOG_ENTRY).directory + "/"
    ignored = project.git.ignored() if project.git else set()
    logs = [path for path in ignored if path.startswith(folder) and layout.is_indexed(path) and "/private/" not in path]
    if not logs:
        return []
    rows = [row for row in list_entities() if row["kind"] != LOG_ENTRY]
    is_private = project.privacy()
    private = {row["id"] for row in rows if is_private(row["path"])}
    public = {row["id"] for row in rows} - private

    def tells_of_private(entry: Entity | None) -> bool:
        if entry is None:
            return True
        about = [entry.text_of("subject") or "", *(seal.id for seal in seals_in(entry))]
        texts = [entry.body, *strings_in(entry.spec)]
        named = {match[0] for text in texts for match in ID_IN_TEXT.finditer(text)}
        is_about_others = any(looks_like_id(name) and name not in public for name in about)
        return is_about_others or not private.isdisjoint(named) or not ignored.isdisjoint(texts)

    kept = (path for path in logs if tells_of_private(project.parse_or_none(path, project.disk.read(path))))
    return sorted(path.removeprefix(folder) for path in kept)


def _also_ignoring(text: str | None, paths: Iterable[str]) -> str:
    lines = (text or "# Log entries that name private entities.\n/.gitignore").splitlines()
    known = set(lines)
    return "\n".join([*lines, *(rule for path in paths if (rule := f"/{_literal(path)}") not in known), ""])


def _literal(path: str) -> str:
    return re.sub(r"[*?[\\ ]", r"\\\g<0>", path)
