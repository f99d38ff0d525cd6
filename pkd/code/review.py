"""Markdown for a pull request. It is made to be posted, so it holds nothing private."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated

from pkd.code.branch import Branch, branch_of
from pkd.code.context import gist_of, leading
from pkd.code.ranking import Bearing, bearing_on
from pkd.code.targets import Target
from pkd.commits.chronicle import Reach
from pkd.commits.history import Known, Wait, with_history
from pkd.commits.links import entities_carried, links_of
from pkd.commits.reading import carried_by, is_code
from pkd.entities.privacy import Masking, masking
from pkd.entities.progress import criteria_of
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION
from pkd.kinds.names import WORK_ITEM
from pkd.model.errors import InvalidArgument
from pkd.model.values import Json, counted, present
from pkd.rules.view import View
from pkd.store.git_process import GitRefused
from pkd.tools.definition import Domain
from pkd.tools.prose import escaped, shortened, token_of

domain = Domain("code")

_LISTED = 40
_INFERRED_ROWS = 5
_FILES_IN_DEPTH = 500
_PATHS_NAMED = 3
_LONGEST_GIST = 400


@domain.read(slow=True)
def get_review(view: View, base: Annotated[str | None, "default: the main branch"] = None) -> Json:
    """Markdown for a pull request: this branch's work and decisions, open criteria, and the decisions that govern
    the files it changes."""
    return with_history(view.project, Wait.FOR_ALL, partial(_review, view, base))


def _review(view: View, base: str | None, known: Known) -> Json:
    if not (git := view.project.answering_git()):
        raise InvalidArgument("The project is not in a git repository.", "Run `git init`, and commit.")
    if not (reach := known.reach):
        raise GitRefused(known.gap or "Git's history cannot be read.")
    if not reach.head:
        raise InvalidArgument("Nothing is committed yet.", "Commit the branch's work first.")
    is_private = view.project.privacy()

    def may_show(row: Row) -> bool:
        return not is_private((row.location or row.path).partition("::")[0])

    branch = branch_of(git, reach.head, base, is_shallow=reach.is_shallow)
    rows = sorted(filter(may_show, _entities_in(view, reach, branch)), key=lambda row: row.born)
    work, decided = ([row for row in rows if row.kind == kind] for kind in (WORK_ITEM, DECISION))
    files = [path for change in branch.changes for path in (change.path, change.old) if path and is_code(path)]
    governing = _governing(view, reach, files, may_show, besides=decided)
    shallow = "This clone is shallow, so decisions that only earlier commits tie to these files are missing."
    gap = known.gap or branch.gap or (shallow if reach.is_shallow else None)
    masked = masking(view)
    sections = {
        "Work": [_work_lines(view, masked, row) for row in work],
        "Decisions made or changed": [_decision_line(view, masked, row) for row in decided],
        "Decisions that govern the changed files": [_governing_line(view, masked, each) for each in governing],
    }
    return {
        "base": branch.base,
        "work": [row.id for row in work],
        "decisions": [row.id for row in decided],
        "governing": [each.row.id for each in governing],
        "text": "\n\n".join(_paragraphs(branch, gap, sections)) + "\n",
    } | present(incomplete=gap)


def _entities_in(view: View, reach: Reach, branch: Branch) -> set[Row]:
    """Those that its commits name, and those whose files or log entries it brings, with code or without."""
    linked = {link.row for link in links_of(view, reach, reach.cache.commits(branch.shas))}
    return linked | set(entities_carried(view, carried_by(branch.changes)))


def _governing(
    view: View, reach: Reach, files: list[str], may_show: Callable[[Row], bool], besides: list[Row]
) -> list[Bearing]:
    targets = [Target(path) for path in dict.fromkeys(files)]
    answer = bearing_on(view, reach, targets, may_show=may_show, in_depth=_FILES_IN_DEPTH)
    rules = [each for each in answer.others if each.row.kind != DECISION]
    found = [each for each in (*answer.decisions, *rules) if each.row not in besides]
    return leading(sorted(found, key=lambda each: each.is_standing), _INFERRED_ROWS)


def _paragraphs(branch: Branch, gap: str | None, sections: dict[str, list[str]]) -> Iterator[str]:
    if gap:
        yield f"> **Incomplete.** {escaped(gap.replace('`', ''))}"
    for heading, items in sections.items():
        if items:
            more = [f"- and {len(items) - _LISTED:,} more"] if len(items) > _LISTED else []
            yield from (f"## {heading}", "\n".join([*items[:_LISTED], *more]))
    if not any(sections.values()):
        since = f" since {branch.base}" if branch.base else ""
        yield escaped(f"No work or decision is known to bear on the {counted(len(branch.shas), 'commit')}{since}.")


def _work_lines(view: View, masked: Masking, row: Row) -> str:
    criteria = criteria_of(view, row)
    unmet = [each for each in criteria if not each.done]
    met = f", {len(criteria) - len(unmet)} of {counted(len(criteria), 'criterion', 'criteria')} met" if criteria else ""
    lines = [f"- {_name(view, masked, row)}: {escaped(row.state or '')}{met}"]
    return "\n".join(lines + [f"  - [ ] {escaped(shortened(masked(each.text), _LONGEST_GIST))}" for each in unmet])


def _decision_line(view: View, masked: Masking, row: Row) -> str:
    return f"- {_name(view, masked, row)}, {escaped(row.state or '')}{_gist(view, masked, row)}"


def _governing_line(view: View, masked: Masking, found: Bearing) -> str:
    paths = list(map(str, found.targets))
    more = f" and {len(paths) - _PATHS_NAMED:,} more" if len(paths) > _PATHS_NAMED else ""
    why = found.why if found.is_standing else f"{', '.join(paths[:_PATHS_NAMED])}{more}: {found.why}"
    return f"- {_name(view, masked, found.row)}{_gist(view, masked, found.row)}\n  - {escaped(why)}"


def _name(view: View, masked: Masking, row: Row) -> str:
    return f"**{escaped(masked(row.title or row.kind))}** ({escaped(token_of(view, row.id))})"


def _gist(view: View, masked: Masking, row: Row) -> str:
    gist = shortened(masked(gist_of(view, row)), _LONGEST_GIST)
    return f": {escaped(gist)}" if gist else ""
