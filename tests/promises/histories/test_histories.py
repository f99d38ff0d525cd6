"""Random days of a team's work with git and the installed command, against a model.

No finished item reopens, no write is lost, and the alerts are exactly the hand edits.
"""

import os
import random
from contextlib import ExitStack

import pytest

pytest.register_assert_rewrite("tests.promises.histories.team", "tests.promises.histories.tree")

from tests.promises.histories.team import Team  # noqa: E402

SEEDS = range(int(os.environ.get("PKD_SOAK_SEEDS", "2")))
STEPS = 50
WEIGHTS = {
    Team.create: 1,
    Team.update: 8,
    Team.advance: 6,
    Team.archive: 1.5,
    Team.edit_by_hand: 1,
    Team.accept: 1,
    Team.slip_and_revert: 2,
    Team.commit: 3,
    Team.commit_all_then_amend: 1,
    Team.commit_one_of_two_writes: 0.5,
    Team.stash: 1,
    Team.clone_shallowly: 0.5,
    Team.merge: 4,
    Team.squash: 2,
    Team.rebase: 3,
    Team.reorder: 1,
    Team.cherry_pick: 3,
}


@pytest.mark.parametrize("seed", SEEDS)
def test_git_loses_no_write_reopens_no_item_and_raises_no_false_alert(command, monkeypatch, seed):
    monkeypatch.setenv("PATH", os.path.dirname(command.program), prepend=os.pathsep)  # for git's driver and hook
    draw = random.Random(seed)
    with ExitStack() as stack:
        team = Team(command, draw, stack, driver=seed % 2 == 0, moves=seed % 4 >= 2, autocrlf=seed % 3 == 0)
        for step in draw.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
            tree = draw.choice(team.trees)
            print(tree.root.name, step.__name__)
            step(team, tree)
            tree.check()

        for tree in team.trees:
            tree.check()
            assert tree.alerted - {None} <= team.may_alert
        team.accept(tree)
        team.commit(tree)
        tree.command("doctor", "--release")
        team.clone_shallowly(tree)
