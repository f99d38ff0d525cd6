"""The tool that says why some code is as it is."""

import os
from collections.abc import Iterator
from functools import partial
from typing import Annotated

from pkd.code.blame import blame
from pkd.code.other_trees import Overlap, overlaps
from pkd.code.ranking import Answer, Bearing, bearing_on
from pkd.code.targets import Target, target_of
from pkd.commits.history import Known, Wait, with_history
from pkd.commits.links import commit_json
from pkd.index.commit_cache import Commit
from pkd.index.reader import Row
from pkd.kinds.names import WORK_ITEM
from pkd.kinds.notes import NOTE
from pkd.model.document import body_of
from pkd.model.errors import InvalidArgument, LimitExceeded
from pkd.model.ids import short_id
from pkd.model.values import Json, as_list, present, printable
from pkd.rules.view import View
from pkd.store.blocking import about_to_block
from pkd.tools.arguments import Several
from pkd.tools.definition import Domain
from pkd.tools.prose import joined, named, shortened
from pkd.tools.sections import Section, characters_for, fitted, listing

domain = Domain("code")

SHALLOW = "This clone is shallow, so earlier commits are missing."

_MOST_PATHS = 200
_INFERRED_ROWS = 5  # of each list; what is declared or traced is never left out
_COMMITS_A_ROW = 3
_LONGEST_GIST = 300


@domain.read(common=True, in_loop=True)
def get_code_context(view: View, paths: Annotated[Several, "path or path:line"], budget_tokens: int = 1000) -> Json:
    """Before editing files: the decisions that govern them, and past work."""
    given = as_list(paths)
    if not given:
        raise InvalidArgument("paths: it is empty.", "Give a file or a folder of the project.", field="paths")
    if len(given) > _MOST_PATHS:
        raise LimitExceeded(f"One call takes at most {_MOST_PATHS} paths.", "Ask about their folder.")
    budget = characters_for(budget_tokens)
    if len(given) > 1:
        about_to_block()
    targets = list(dict.fromkeys(target_of(view.project.root, each) for each in given))
    return with_history(view.project, Wait.A_WHILE, partial(_context, view, targets, budget))


def _context(view: View, targets: list[Target], budget: int, known: Known) -> Json:
    blamed, untraced = _traced(view, targets, known)
    whole = bearing_on(view, known.reach, targets, blamed)
    most = _INFERRED_ROWS + len(targets) - 1
    answer = Answer(*(leading(found, most) for found in (whole.decisions, whole.work, whole.others)))
    absent = [f"There is no {each.path} now." for each in targets if not os.path.lexists(view.project.root / each.path)]
    gaps = list(filter(None, [known.gap, SHALLOW if known.reach and known.reach.is_shallow else None, *untraced]))
    sections = [Section("Note", [shortened(each, _LONGEST_GIST) for each in (*gaps, *absent)])]
    overlapping = list(overlaps(view, targets))
    sections.append(listing("On other branches", map(_overlap_line, overlapping)))
    sections += _sections(view, answer, blamed, names_paths=len(targets) > 1)
    if not (answer.decisions or answer.work or answer.others or overlapping):
        sections.append(Section("Nothing", ["No decision or work is known to bear on this."]))
    heading = f"# {printable(', '.join(map(str, targets)))}"
    text, omitted = fitted(heading, sections, budget)
    lines = [{"path": str(target)} | commit_json(each) for target, commits in blamed.items() for each in commits]
    return {
        "decisions": [_row(view, each) for each in answer.decisions],
        "work": [*(each.as_json() for each in overlapping), *(_row(view, each) for each in answer.work)],
        "others": [_row(view, each) for each in answer.others],
        "text": text,
        "omitted": omitted,
    } | present(lines=lines or None, incomplete=" ".join(gaps) or None, absent=" ".join(absent) or None)


def leading(found: list[Bearing], most_inferred: int) -> list[Bearing]:
    weak = {each.row for each in [each for each in found if each.is_inferred][most_inferred:]}
    return [each for each in found if each.row not in weak]


def _traced(view: View, targets: list[Target], known: Known) -> tuple[dict[Target, list[Commit]], list[str]]:
    """The commits from which the targets' lines are, and why some have none."""
    git, reach = view.project.git, known.reach
    blamed, gaps = {}, []
    for target in (each for each in targets if each.lines):
        if git and reach:
            about_to_block()
            shas, gap = blame(git, reach.head, target, reach.cache.basis)
            blamed[target] = reach.cache.commits(shas)
            gaps += [gap] if gap else []
        else:
            gaps.append(f"{target} cannot be traced without git's history.")
    return blamed, gaps


def gist_of(view: View, row: Row) -> str:
    """What a decision chose, or a note says; empty where its title is all."""
    spec = view.spec(row)
    texts = (spec.get("decision"), spec.get("body"), spec.get("description"))
    gist = next((text for text in texts if isinstance(text, str) and text.strip()), None) or body_of(view.text(row))
    return "" if gist.split() == (row.title or "").split() else gist.strip()


def _row(view: View, found: Bearing) -> Json:
    row = found.row
    return {
        "id": row.id,
        "kind": row.kind,
        "title": row.title,
        "state": row.state,
        "why": found.why,
        "paths": list(map(str, found.targets)),
        "commits": list(map(commit_json, found.commits[:_COMMITS_A_ROW])),
    } | present(gist=None if row.kind == WORK_ITEM else str(shortened(gist_of(view, row), _LONGEST_GIST)) or None)


def _overlap_line(overlap: Overlap) -> str:
    title = shortened(overlap.item.caption, _LONGEST_GIST)
    return joined("- ", title, printable(f" ({short_id(overlap.item.id)}) [{overlap.hold.state}] | {overlap.why}"))


def _sections(view: View, answer: Answer, blamed: dict[Target, list[Commit]], names_paths: bool) -> Iterator[Section]:
    def line(found: Bearing, *, with_state: bool = True) -> str:
        row = found.row
        state = f" [{row.state or row.contract}]" if with_state and row.kind != NOTE else ""
        gist = "" if row.kind == WORK_ITEM else shortened(gist_of(view, row), _LONGEST_GIST)
        where = f", for {', '.join(map(str, found.targets))}" if names_paths and not found.is_standing else ""
        why = shortened(printable(found.why + where), _LONGEST_GIST)
        return joined("- ", named(view, row), state, joined(": ", gist) if gist else "", " | ", why)

    yield listing("Decisions in force", (line(each, with_state=False) for each in answer.decisions))
    yield listing("Also applies", map(line, answer.others))
    yield listing("Work", map(line, answer.work))
    origins = (f"- {target}: {each.sha[:7]} {each.subject}" for target, commits in blamed.items() for each in commits)
    yield listing("Last changed by", map(printable, origins))
