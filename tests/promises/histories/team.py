"""What a small team does in a day, one step at a time, in two clones and a worktree."""

import re
import shutil
from itertools import count

from tests.promises.histories import conflicts
from tests.promises.histories.model import FINISHED, RECEIPTS, Model
from tests.promises.histories.tree import Tree
from tests.support.trees import Git, ask_for_moves

NEXT_STATE = {"backlog": "in-progress", "in-progress": "review", "review": "done"}


class Team:
    def __init__(self, command, draw, stack, *, driver, moves, autocrlf):
        self.command, self.draw, self.model = command, draw, Model()
        self.driver, self.moves = driver, moves
        self.numbers = count()
        self.pickable = {}  # by commit: the writes of those that hold nothing but plain writes of the tools
        self.split = set()  # the items that were packed or moved, of which git may keep two versions
        self.may_alert = set()

        first, self.folder = Git(command.root), command.root.parent
        first("init")
        command("init")
        if moves:
            ask_for_moves(first.root)
        first.commit()
        first("worktree", "add", "-b", "feature", self.folder / "worktree")
        first("clone", "--config", f"core.autocrlf={autocrlf}", first.root, self.folder / "clone")
        for root in (first.root, self.folder / "clone"):
            command.at(root)("setup", "git", "--hook")
            if not driver:
                Git(root)("config", "--remove-section", "merge.pkd")
        self.trees = []
        for root in (first.root, self.folder / "worktree", self.folder / "clone"):
            self.trees.append(Tree(root, command, self.model))
            stack.callback(self.trees[-1].close)

        for _ in range(3):
            self.create(self.trees[0])
        self.commit(self.trees[0])
        for tree in self.trees[1:]:
            tree.git("pull", "--ff-only", first.root, "main")

    def fresh(self, word):
        return f"{word}{next(self.numbers)}"

    # The tools

    def create(self, tree):
        title = self.fresh("title")
        item = tree.call("create_workitem", title=title)["id"]
        self.model.record(tree.root, item, sets={"title": title, "state": "backlog"})

    def update(self, tree, item=None):
        item = item or self.draw.choice(tree.expected.items)
        name = self.draw.choice(["title", "description", "labels", "tags"])
        value = self.fresh(name)
        if name == "labels":
            tree.call("update_entity", id=item, labels={value: "yes"})
        elif name == "tags":
            tags = tree.call("get_entity", id=item)["spec"].get("tags", [])
            tree.call("update_entity", id=item, set={"tags": [*tags, value]})
        else:
            tree.call("update_entity", id=item, set={name: value})
        return self.model.record(tree.root, item, **{"adds" if name in ("labels", "tags") else "sets": {name: value}})

    def advance(self, tree):
        item = self.draw.choice(tree.expected.items)
        state = tree.call("get_entity", id=item)["state"]
        if state in FINISHED:
            return
        state, note = self.draw.choice([NEXT_STATE[state], NEXT_STATE[state], "cancelled"]), self.fresh("note")
        reply = tree.call("transition_workitem", id=item, to_state=state, note=note, may_refuse="already_claimed")
        if "error" in reply:  # a branch that this tree can see has started or finished it
            return
        self.model.record(tree.root, item, sets={"state": state}, adds={"notes": note})
        if self.moves and state in FINISHED:
            self.split.add(item)

    def archive(self, tree):
        plain = [item for item in tree.expected.items if tree.files_of(item)]
        self.commit(tree)
        tree.command("archive", "run", "--kind", "work", "--older-than-days", 0)
        self.split.update(item for item in plain if not tree.files_of(item))
        self.commit(tree)

    # Hand edits

    def edit_by_hand(self, tree):
        """An acceptable edit, which stays and travels until some write accepts it."""
        if item := self._plain_item(tree):
            label = self.fresh("hand")
            tree.relabel(item, add=[label])
            self.model.record(tree.root, item, adds={"labels": label}, by_hand=True)
            self.may_alert.add(item)

    def accept(self, tree):
        for item in tree.expected.alerts:
            tree.call("resolve_drift", id=item, action="accept")
            self.model.record(tree.root, item)

    def slip_and_revert(self, tree):
        if not (item := self._plain_item(tree)) or item in tree.expected.alerts:
            return
        [file] = tree.files_of(item)
        text, slip = file.read_bytes(), self.draw.choice(["retitle", "stale save", "delete"])
        if slip == "retitle":
            file.write_bytes(text.replace(b"title: title", b"title: by hand "))
        elif slip == "stale save":
            self.update(tree, item)
            file.write_bytes(text)
        elif item not in self.split:
            file.unlink()
        else:
            return
        self.may_alert.add(item)
        assert tree.changes() == tree.expected.alerts | {item: "deleted" if slip == "delete" else "edited"}, slip
        tree.call("resolve_drift", id=item, action="revert")

    def _plain_item(self, tree):
        plain = [item for item in tree.expected.items if tree.files_of(item)]
        return self.draw.choice(plain) if plain else None

    # Git in one tree

    def commit(self, tree):
        tree.git("add", "--all")
        if staged := tree.git("diff", "--cached", "--name-only", "--no-renames").split():
            tree.git("commit", "--no-verify", "-m", self.fresh("Commit "))
            writes = [self.model.writes[int(path.split("/")[1])] for path in staged if path.startswith(RECEIPTS)]
            if writes and not any(write.by_hand or write.accepts for write in writes):
                self.pickable[tree.git("rev-parse", "HEAD")] = writes

    def commit_all_then_amend(self, tree):
        """`git commit -a` without the hook leaves the new log entries out."""
        tree.git("commit", "--all", "--allow-empty", "--no-verify", "-m", self.fresh("Commit "))
        tree.check()
        tree.git("add", "--all")
        tree.git("commit", "--amend", "--allow-empty", "--no-verify", "--no-edit")

    def commit_one_of_two_writes(self, tree):
        """As `git add -p` leaves it: the first write is staged, and the hook must add its log entry alone."""
        self.commit(tree)
        item = self.draw.choice(tree.expected.items)
        first = self.update(tree, item)
        tree.git("add", *tree.files_of(item), f"{RECEIPTS}/{first.number}")
        self.update(tree, item)
        tree.git("commit", "-m", "Part")
        self.clone_shallowly(tree)

    def stash(self, tree):
        """Without `-u`, the log entries stay while their writes are away."""
        self.commit(tree)
        if not (item := self._plain_item(tree)) or item in tree.expected.alerts:
            return
        self.update(tree, item)
        tree.git("add", RECEIPTS)
        tree.git("stash", *self.draw.choice([[], ["-u"]]))
        assert tree.changes() in (tree.expected.alerts, tree.expected.alerts | {item: "behind"})
        if self.draw.random() < 0.5:
            self.update(tree, item)
            tree.git("add", RECEIPTS, *tree.files_of(item))
        tree.git("stash", "pop", check=False)
        self._resolve(tree)
        tree.git("stash", "clear")

    def clone_shallowly(self, tree):
        """As CI does. It has no history, and nothing that pkd remembers."""
        root = self.folder / self.fresh("shallow")
        tree.git("clone", "--depth", 1, "--config", "core.autocrlf=true", tree.root.as_uri(), root)
        command = self.command.at(root)
        rows = command.json("drift", "--limit", 0, check=False)["result"]
        command("stop")
        assert {row["id"]: row["change"] for row in rows} == self.model.at(root).alerts, rows
        shutil.rmtree(root)

    # Git between trees

    def merge(self, tree):
        tree.git("merge", "--no-commit", self._fetch_another(tree), check=False)
        self._conclude(tree)

    def squash(self, tree):
        tree.git("merge", "--squash", self._fetch_another(tree), check=False)
        self._conclude(tree)

    def rebase(self, tree):
        """Not over merge commits, whose resolutions a rebase would drop."""
        theirs = self._fetch_another(tree)
        if not tree.git("rev-list", "--merges", f"{theirs}..HEAD"):
            self._rebase(tree, f"git rebase {theirs}")

    def reorder(self, tree):
        """`git rebase -i`, with two new commits swapped."""
        self.commit(tree)
        item = self.draw.choice(tree.expected.items)
        if item not in tree.expected.alerts:
            for _ in range(2):
                self.update(tree, item)
                self.commit(tree)
            self._rebase(tree, "GIT_SEQUENCE_EDITOR=\"sed -i.old -e '1{h;d;}' -e 2G\" git rebase -i HEAD~2")

    def cherry_pick(self, tree):
        commits = tree.git("rev-list", "--topo-order", f"HEAD..{self._fetch_another(tree)}").split()
        have = tree.expected
        in_place = set(have.items) - self.split  # for a file that is gone, git would bring the other side's whole
        fitting = [
            commit
            for commit in commits
            if commit in self.pickable
            if all(write.item in in_place and write not in have.writes for write in self.pickable[commit])
        ]
        if fitting:
            tree.git("cherry-pick", "--no-commit", self.draw.choice(fitting), check=False)
            self._conclude(tree)

    def _fetch_another(self, tree):
        other = self.draw.choice([each for each in self.trees if each is not tree])
        self.commit(tree)
        self.commit(other)
        tree.git("fetch", other.root, "HEAD")
        return other.git("rev-parse", "HEAD")

    def _rebase(self, tree, line):
        tree.command.shell(f"{line} || true")
        while self._resolve(tree):
            tree.command.shell("GIT_EDITOR=true git rebase --continue || true")
        assert tree.git("branch", "--show-current"), tree.git("status")
        self._rejoin(tree)

    def _conclude(self, tree):
        self._resolve(tree)
        tree.git("commit", "--allow-empty", "--no-verify", "-m", self.fresh("Join "))
        self._rejoin(tree)

    def _resolve(self, tree):
        paths = conflicts.resolve(tree.git, tree.expected)
        self.may_alert.update(path.rpartition("/")[2].removesuffix(".md") for path in paths)
        return paths

    def _rejoin(self, tree):
        """Git cannot merge what lies at two paths or in a pack, and its merge by line may garble a file. pkd must
        say so, and its remedy must work."""
        for item, row in tree.drift().items():
            is_halved = item in self.split and (row["change"] == "duplicate" or row.get("loses_writes"))
            if is_halved or (not self.driver and self._is_garbled(tree, item)):
                self._mend(tree, item, row["change"])
        self.commit(tree)

    def _mend(self, tree, item, change):
        """Neither remedy keeps a hand edit, so one is taken out first and made again."""
        self.may_alert.add(item)
        by_hand = [self.model.writes[each].adds["labels"] for each in tree.expected.open_hand_edits(item)]
        tree.relabel(item, remove=by_hand)
        if change == "duplicate":
            tree.command("doctor", "--fix", check=False)
        elif item in tree.drift():
            tree.command("drift", "revert", item)
        tree.relabel(item, add=by_hand)

    def _is_garbled(self, tree, item):
        """Whether the file repeats a key, a tag or a note, or holds what was written to another item."""
        text = "".join(file.read_text() for file in tree.files_of(item))
        names = re.findall(r"(?m)^ *(\w+:|- \w+$|note\d+$)", text)
        others = [write for write in self.model.writes.values() if write.item != item]
        strange = {value for write in others for value in (write.sets | write.adds).values() if value[-1].isdigit()}
        return len(set(names)) < len(names) or not strange.isdisjoint(re.findall(r"\w+", text))
