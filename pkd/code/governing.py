"""For briefings: the standing rules, and the decisions that govern an entity's files."""

import os
from functools import partial

from pkd.code.context import leading
from pkd.code.inheritance import patterns_of
from pkd.code.ranking import Bearing, bearing_on, is_live
from pkd.code.targets import Target
from pkd.commits.chronicle import Reach
from pkd.commits.history import Known, Wait, with_history
from pkd.commits.links import commits_of
from pkd.index import paths
from pkd.index.reader import Row
from pkd.kinds.decisions import DECISION, current_decisions, is_in_force
from pkd.kinds.names import WORK_ITEM
from pkd.model.paths import EVERYTHING, anchor_of, declared_patterns
from pkd.rules.view import View
from pkd.store.blocking import about_to_block

_MOST_FILES = 40
_FILES_IN_DEPTH = 4
_INFERRED_ROWS = 3


def standing_rules(view: View) -> list[Row]:
    """What is in force and applies to everything, oldest first. A rule's successor is one, unless it has paths."""
    rows = [row for row in paths.declaring(view.index, [""]) if EVERYTHING in declared_patterns(view.spec(row))]
    heirs = (row for row in current_decisions(view, rows) if EVERYTHING in patterns_of(view, row))
    decisions = [row for row in heirs if is_in_force(view, row)]
    others = [row for row in rows if row.kind not in (DECISION, WORK_ITEM) and is_live(row)]
    return sorted([*decisions, *others], key=lambda row: row.born)


def governing(view: View, row: Row) -> list[Bearing]:
    """The decisions in force for the files that the entity declares, names or has touched, but for standing rules."""
    return with_history(view.project, Wait.FOR_A_FEW, partial(_governing, view, row))


def _governing(view: View, row: Row, known: Known) -> list[Bearing]:
    targets = _files_of(view, known.reach, row)
    if len(targets) > 1:
        about_to_block()
    answer = bearing_on(view, known.reach, targets, may_show=lambda each: each.id != row.id, in_depth=_FILES_IN_DEPTH)
    return leading([each for each in answer.decisions if not each.is_standing], _INFERRED_ROWS)


def _files_of(view: View, reach: Reach | None, row: Row) -> list[Target]:
    root = view.project.root
    named = [anchor_of(each) or each.strip("/") for each in patterns_of(view, row) if each[0] != "!"]
    for path in paths.spelled_by(view.index, row)[:_MOST_FILES]:
        meant = reach.cache.paths_ending(path, 2) if reach and not os.path.lexists(root / path) else []
        named.append(meant[0] if len(meant) == 1 else path)
    # A file that is yet to be written counts, if its folder is there.
    plausible = [path for path in named if os.path.lexists(root / (path.rpartition("/")[0] or path))]
    inside = [path for path in plausible if ".." not in path.split("/")]
    touched = reach.cache.changed_by([each.n for each in commits_of(view, reach, row)], _MOST_FILES) if reach else []
    chosen = list(dict.fromkeys([*touched[: _FILES_IN_DEPTH // 2], *inside, *touched]))[:_MOST_FILES]
    return [Target(path, os.path.isdir(root / path)) for path in chosen]
