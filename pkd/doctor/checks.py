"""Doctor's checks of the files, their links and the index. Each yields findings."""

from collections.abc import Callable, Iterable, Iterator
from graphlib import CycleError, TopologicalSorter
from sys import intern

from pkd.index import census
from pkd.index.reader import Row
from pkd.index.records import current_revision
from pkd.model.advice import Advice
from pkd.model.cut_values import cut_values, might_cut_a_value
from pkd.model.edges import ACYCLIC
from pkd.model.findings import ERROR, WARNING, Finding
from pkd.model.values import counted
from pkd.rules import placement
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
    "cut_value": "Put the value in quotes. If it is a comment, put a space after the #.",
    "unknown_state": "Move it to a state of its lifecycle with `pkd move`.",
    "unknown_kind": "Define the kind with `pkd schemas new`, or correct its name.",
    "dangling_reference": Advice(
        "Correct the id, or remove the link with unlink_entities.",
        "Correct the id, or remove the link with `pkd unlink`.",
    ),
    "cycle": Advice("Remove one of the links with unlink_entities.", "Remove one of the links with `pkd unlink`."),
    "misplaced": "Run `pkd doctor --fix`, which moves it.",
    "index_behind": "Run `pkd doctor --fix` or `pkd reindex`.",
    "daemon_unhealthy": "See .pkd/daemon.log; `pkd stop` and the next command start a fresh daemon.",
}


def files(view: View) -> Iterator[Finding]:
    yield from (finding for finding in view.unreadable_files() if finding.code != "damaged_pack")
    for row in census.plain_holding(view.index, "#"):
        if might_cut_a_value(view.index.text(row)):
            for cut in cut_values(view.load(row).document):
                yield Finding("cut_value", WARNING, row.path, cut.line, cut.message, row.id)


def schemas(view: View) -> Iterator[Finding]:
    yield from view.index.findings(["invalid_field"])
    for kind, count, path in census.plain_kinds(view.index):
        if not view.catalog.find(kind):
            yield Finding(
                "unknown_kind", WARNING, path, 1, f"No schema describes {kind}, the kind of {counted(count, 'file')}."
            )


def states(view: View) -> Iterator[Finding]:
    yield from view.index.findings(["unknown_state"])


def references(view: View) -> Iterator[Finding]:
    """Only plain files are checked: a pack cannot be corrected."""
    for holder, field, name in census.unresolved_references(view.index):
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
    def entity_meant(name: str, is_id: bool) -> str:
        return intern(name if is_id else view.canonical(name))

    for relation in ACYCLIC:
        links = census.links_in_force(view.index, relation, view.now_text)
        pairs = {(entity_meant(*link[:2]), entity_meant(*link[2:])) for link in links}
        while cycle := _a_cycle(pairs):
            pairs.remove((cycle[0], cycle[1]))
            edges = (link.edge for link in view.links(cycle[:1], relation, outgoing=True) if link.other == cycle[1])
            # A link that spells its source in an unusual way, as by a token, is not found from that end.
            holder, field = next(((edge.holder, edge.field) for edge in edges), (cycle[0], relation))
            message = f"A cycle of {relation!r} links: {' -> '.join(cycle)}."
            yield _about(view, view.row(holder), "cycle", ERROR, message, field)


def places(view: View) -> Iterator[Finding]:
    for row, home in misplaced(view):
        yield _about(
            view, row, "misplaced", WARNING, f"It is {row.state}, so it belongs in {home.rpartition('/')[0]}/.", "state"
        )


def misplaced(view: View) -> Iterator[tuple[Row, str]]:
    for row in census.plain_with_a_state(view.index):
        if home := placement.home_of(view.project, view.contract(row), row.path, row.state, row.created):
            yield row, home


def index(view: View, only: list[str] | None = None) -> Iterator[Finding]:
    """By content, so that this also catches what the timestamps hide."""

    def everything() -> Iterator[tuple[str, str | None]]:
        yield from census.every_revision(view.index)
        for listing in layout.scan(view.project.disk):
            yield from ((path, None) for path in listing.paths - view.index.revisions(listing.paths).keys())

    for path, indexed in (dict.fromkeys(only) | view.index.revisions(only)).items() if only else everything():
        if current_revision(view.project, path) != indexed:
            yield Finding("index_behind", ERROR, path, 1, "The index does not hold this file as it is now.")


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


CHECKS: dict[str, Callable[[View], Iterable[Finding]]] = {
    "files": files,
    "schemas": schemas,
    "states": states,
    "references": references,
    "cycles": cycles,
    "placement": places,
    "index": index,
}
