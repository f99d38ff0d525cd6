"""Doctor's checks. Each yields findings; each finding's code has one remedy."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from sys import intern

import orjson

from pkd.index.reader import SHADOWED, Row
from pkd.index.records import current_revision
from pkd.model.edges import ACYCLIC, MENTIONS, in_force
from pkd.model.findings import ERROR, INFO, WARNING, Finding
from pkd.model.values import counted
from pkd.rules import placement, resolution
from pkd.rules.references import is_meant_as_id, names_a_person
from pkd.rules.view import View
from pkd.store import layout

REMEDIES = {
    "invalid_settings": "Correct the setting.",
    "invalid_schema": "Correct the file; until then the built-in or flat schema is used.",
    "stale_schema": "Run `pkd schemas generate`.",
    "broken_file": "Repair the file; if it was readable before, `pkd drift revert` brings that back.",
    "unreadable": "Correct the permissions or the name.",
    "too_large": "Split the file, or move it out of context/.",
    "symlink": "Replace the link by the file or folder itself.",
    "invalid_field": "Correct the field, with `pkd set` or in an editor.",
    "unknown_state": "Move it to a state of its lifecycle with `pkd move`.",
    "unknown_kind": "Define the kind with `pkd schemas new`, or correct its name.",
    "dangling_reference": "Correct the id, or remove the link with unlink_entities.",
    "cycle": "Remove one of the links with unlink_entities.",
    "duplicate_id": "Delete one of the files, or give it another id.",
    "misplaced": "Run `pkd doctor --fix`, which moves it.",
    "drift": "Run `pkd drift`, then accept or revert it.",
    "unsettled": "Nothing: the next write, or `pkd drift accept`, seals it.",
    "missing_log": "Run `git add context`, so that the log entry travels with the change.",
    "missing_pack": "Run `git add context`, so that the pack travels with the deletion.",
    "damaged_pack": "Restore the pack and its manifest from git.",
    "index_behind": "Run `pkd doctor --fix` or `pkd reindex`.",
    "daemon_unhealthy": "See .pkd/daemon.log; `pkd stop` and the next command start a fresh daemon.",
}

_IN_FORCE = "WHERE NOT shadowed AND location IS NULL"


def files(view: View) -> Iterator[Finding]:
    yield from (finding for finding in view.unreadable_files() if finding.code != "damaged_pack")


def schemas(view: View) -> Iterator[Finding]:
    yield from view.index.findings(["invalid_field"])
    for kind, count, path in view.index.all(
        f"SELECT kind, count(*), min(path) FROM entities {_IN_FORCE} GROUP BY kind"
    ):
        if not view.catalog.find(kind):
            yield Finding(
                "unknown_kind", WARNING, path, 1, f"No schema describes {kind}, the kind of {counted(count, 'file')}."
            )


def states(view: View) -> Iterator[Finding]:
    yield from view.index.findings(["unknown_state"])


def references(view: View) -> Iterator[Finding]:
    """Only plain files are checked: a pack cannot be corrected."""
    unresolved = f"""
        SELECT DISTINCT holder, field, name FROM (
            SELECT n, holder, field, relation, source AS name FROM edges
            UNION ALL SELECT n, holder, field, relation, target FROM edges
        ) JOIN entities holding USING (n) {_IN_FORCE} AND relation != ?
        AND NOT EXISTS (SELECT 1 FROM entities WHERE id = name)
    """
    for holder, field, name in view.index.all(unresolved, MENTIONS):
        row = view.row(holder)
        reference = view.contract(row).references.get(field)
        if (
            reference
            and not view.find(name)
            and is_meant_as_id(view, reference, name)
            and not names_a_person(view, reference, name)
        ):
            yield _about(view, row, "dangling_reference", WARNING, f"{field}: there is no entity {name}.", field)


def cycles(view: View) -> Iterator[Finding]:
    # An id is looked up only where it is not the id of an entity as it stands.
    source, target = (f"{end}, (SELECT id FROM entities WHERE id = {end})" for end in ("source", "target"))
    query = f"SELECT {source}, {target}, valid_from, valid_until FROM edges WHERE relation = ? AND n NOT IN {SHADOWED}"
    for relation in ACYCLIC:
        pairs = {
            (intern(source_id or view.canonical(source)), intern(target_id or view.canonical(target)))
            for source, source_id, target, target_id, start, end in view.index.each(query, relation)
            if in_force(start, end, view.now_text)
        }
        while cycle := _a_cycle(pairs):
            pairs.remove((cycle[0], cycle[1]))
            edge = next(link.edge for link in view.links(cycle[:1], relation, outgoing=True) if link.other == cycle[1])
            message = f"A cycle of {relation!r} links: {' -> '.join(cycle)}."
            yield _about(view, view.row(edge.holder), "cycle", ERROR, message, edge.field)


def duplicates(view: View) -> Iterator[Finding]:
    for row in view.index.rows("INDEXED BY entities_shadowed WHERE shadowed AND location IS NULL"):
        if (known := view.ledger.open.get(row.id)) and not known.is_alert:
            continue  # left by a stash, which the drift check says
        line = view.load(row).line_of("metadata", "id")
        yield Finding(
            "duplicate_id", ERROR, row.path, line, f"{row.id} is also the id of {view.row(row.id).path}.", row.id
        )


def places(view: View) -> Iterator[Finding]:
    for row, home in misplaced(view):
        yield _about(
            view, row, "misplaced", WARNING, f"It is {row.state}, so it belongs in {home.rpartition('/')[0]}/.", "state"
        )


def misplaced(view: View) -> Iterator[tuple[Row, str]]:
    for row in view.index.each_row(f"{_IN_FORCE} AND state IS NOT NULL"):
        if home := placement.home_of(view.project, view.contract(row), row.path, row.state, row.created):
            yield row, home


def drift(view: View) -> Iterator[Finding]:
    """Broken and duplicate files have findings of their own."""
    for each in view.ledger.open.values():
        if each.change not in ("broken", "duplicate", "index"):
            described = resolution.describe(view, each, brief=True)
            code, severity = (
                ("drift", WARNING if described["acceptable"] else ERROR) if each.is_alert else ("unsettled", INFO)
            )
            row, field = view.find(each.key), next(iter(described["fields"] or {}), "")
            line = view.load(row).line_of("spec", field) if row and each.change == "edited" else 1
            yield Finding(code, severity, each.path, line, described["message"], each.id)


def index(view: View, only: list[str] | None = None) -> Iterator[Finding]:
    """By content, so that this also catches what the timestamps hide."""

    def everything() -> Iterator[tuple[str, str | None]]:
        yield from view.index.each("SELECT path, revision FROM files")
        for listing in layout.scan(view.project.disk):
            yield from ((path, None) for path in listing.paths - view.index.revisions(listing.paths).keys())

    for path, indexed in (dict.fromkeys(only) | view.index.revisions(only)).items() if only else everything():
        if current_revision(view.project, path) != indexed:
            yield Finding("index_behind", ERROR, path, 1, "The index does not hold this file as it is now.")


def git(view: View) -> Iterator[Finding]:
    """What `git commit -a` leaves behind: it takes changed and deleted files, but no new ones."""
    if not (repository := view.project.git):
        return
    staged = repository.staged()
    sealed_in = """
        SELECT e.id, e.path, e.revision, json_group_array(log.file) FROM subjects seal CROSS JOIN entities log USING (n)
        CROSS JOIN entities e ON e.id = seal.id WHERE seal.digest = e.digest AND NOT e.shadowed
        AND NOT EXISTS (SELECT 1 FROM subjects WHERE id = e.id AND replaces = e.digest AND follows = '')
        GROUP BY e.n
    """
    for entity_id, path, revision, listed in view.index.each(sealed_in):
        logs = orjson.loads(listed)
        if staged.get(path) == revision and staged.keys().isdisjoint(logs) and not view.project.is_private(logs[0]):
            yield Finding(
                "missing_log", ERROR, path, 1, f"Git has this change, but not its log entry {logs[0]}.", entity_id
            )
    by_manifest = defaultdict(list)
    for manifest, path in view.index.each("SELECT file, path FROM entities WHERE location IS NOT NULL"):
        if manifest not in staged or layout.pack_of(manifest) not in staged:
            by_manifest[manifest].append(path)
    for manifest, paths in by_manifest.items():
        gone = [path for path in paths if path not in staged]
        if gone and repository.has_ever_tracked(gone[:100]):
            message = f"Git has the deletion of {counted(len(gone), 'packed file')}, but not their pack."
            yield Finding("missing_pack", ERROR, layout.pack_of(manifest), 1, message)


def _about(view: View, row: Row, code: str, severity: str, message: str, field: str) -> Finding:
    return Finding(code, severity, row.path, view.load(row).line_of("spec", *field.split(".")), message, row.id)


def _a_cycle(pairs: set[tuple[str, str]]) -> list[str] | None:
    sorter = TopologicalSorter[str]()
    for source, target in sorted(pairs):
        sorter.add(target, source)
    try:
        sorter.prepare()
    except CycleError as error:
        return list(error.args[1])
    return None
