"""Random mixes of tool writes, hand edits, git operations, archiving and restarts, against a model."""

import os
import random
import shutil
from contextlib import AsyncExitStack, suppress
from copy import deepcopy
from dataclasses import dataclass, field

import pytest

from pkd.model.errors import AlreadyClaimed
from tests.support.invariants import index_equals_a_rebuild
from tests.support.running import running
from tests.support.trees import edit

SEEDS = range(int(os.environ.get("PKD_SOAK_SEEDS", "6")))
NEXT_STATE = {"backlog": "in-progress", "in-progress": "review", "review": "done"}


@dataclass
class Model:
    """One branch, as it should be."""

    sealed: dict = field(default_factory=dict)  # id: title
    by_hand: dict = field(default_factory=dict)  # id: title, or None where the file was deleted
    events: set = field(default_factory=set)


class World:
    def __init__(self, git, time, draw, stack):
        self.git, self.time, self.draw, self.stack = git, time, draw, stack
        self.model, self.branches, self.branch = Model(), {}, "main"

    async def restart(self, while_down=lambda: None):
        await self.stack.aclose()
        while_down()
        self.pkd = await self.stack.enter_async_context(running(self.git.root, self.time))

    async def call(self, tool, **arguments):
        reply = await self.pkd(tool, **arguments)
        self.model.events |= {reply["event_id"]} - {None}
        return reply

    def title(self):
        return f"Title {self.draw.getrandbits(40)}"

    def pick(self, ids):
        ids = list(ids)
        return self.draw.choice(ids) if ids else None

    def clean_item(self):
        return self.pick(each for each in self.model.sealed if each not in self.model.by_hand)

    async def create(self):
        title, parent = self.title(), self.clean_item()
        self.model.sealed[(await self.call("create_workitem", title=title, description=parent))["id"]] = title

    async def update(self):
        if item := self.pick(each for each in self.model.sealed if self.model.by_hand.get(each, "") is not None):
            self.model.sealed[item] = self.title()
            self.model.by_hand.pop(item, None)
            await self.call("update_workitem", id=item, title=self.model.sealed[item])

    async def advance(self):
        for _ in range(self.draw.randint(1, 3)) if (item := self.clean_item()) else ():
            if state := NEXT_STATE.get((await self.pkd("get_entity", id=item))["state"]):
                with suppress(AlreadyClaimed):  # on another branch
                    await self.call("transition_workitem", id=item, to_state=state)

    async def hand_edit(self):
        if not (item := self.clean_item()) or (await self.pkd("get_entity", id=item))["tier"] == "cold":
            return
        path, title = await self.pkd.file(item), self.title()
        was_packed = len(await self.pkd.core.read(lambda view: view.index.copies(item))) > 1
        self.model.by_hand[item] = title if was_packed or self.draw.random() < 0.7 else None

        def change():
            edit(path, self.model.sealed[item], title) if self.model.by_hand[item] else path.unlink()

        await self.restart(change) if self.draw.random() < 0.2 else change()
        await self.pkd.settle()

    async def resolve(self):
        if item := self.pick(self.model.by_hand):
            [row] = [row for row in await self.pkd.rows("list_drift") if row["id"] == item]
            action = self.draw.choice(["accept", "revert"]) if row["fields"] else "accept"
            await self.call("resolve_drift", id=item, action=action)
            if (title := self.model.by_hand.pop(item)) and action == "accept":
                self.model.sealed[item] = title
            elif action == "accept":
                del self.model.sealed[item]

    async def switch_branch(self):
        self.git.commit()
        self.branches[self.branch] = deepcopy(self.model)
        self.branch = self.draw.choice(["main", "left", "right"])
        self.git("checkout", *([] if self.branch in self.branches else ["-b"]), self.branch)
        self.model = deepcopy(self.branches.get(self.branch, self.model))
        await self.pkd.settle()

    async def stash_and_pop(self):
        if self.git("status", "--porcelain"):
            self.git("stash", "-u")
            await self.pkd.settle()
            self.git("stash", "pop")
            await self.pkd.settle()

    async def archive(self):
        self.time.advance(days=self.draw.choice([35, 130]))
        await self.pkd("create_archive", dry_run=False)

    async def lose_the_state_folder(self):
        await self.restart(lambda: shutil.rmtree(self.git.root / ".pkd"))


@pytest.mark.parametrize("seed", SEEDS)
async def test_after_any_history_the_index_the_log_and_the_drift_are_right(git, time, tmp_path, seed):
    async with AsyncExitStack() as stack:
        world = World(git, time, random.Random(seed), stack)
        await world.restart()
        weights = {world.create: 4, world.update: 3, world.advance: 4, world.hand_edit: 3, world.resolve: 2}
        weights |= {world.switch_branch: 2, world.stash_and_pop: 1, world.archive: 2, world.restart: 1}
        weights |= {world.lose_the_state_folder: 0.5}
        for step in world.draw.choices(list(weights), list(weights.values()), k=60):
            await step()
        pkd, model = world.pkd, world.model
        assert await index_equals_a_rebuild(pkd, tmp_path)
        titles = {row["id"]: row["title"] for row in await pkd.rows("query_entities", kind="WorkItem")}
        assert titles == {item: title for item, title in (model.sealed | model.by_hand).items() if title}
        assert model.events <= set(await pkd.ids("query_events", limit=500))
        assert await pkd.drift() == {item: "edited" if title else "deleted" for item, title in model.by_hand.items()}
