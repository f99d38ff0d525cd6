"""The reasons for which an entity bears on a file, each with its weight."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import islice
from math import sqrt
from typing import NamedTuple

from pkd.code.targets import Name, Target, some_files_in
from pkd.commits.chronicle import Reach
from pkd.commits.links import Link, links_of
from pkd.commits.reading import IN_MESSAGE, IN_SUBJECT, MOST_ENTITIES
from pkd.index import paths
from pkd.index.commit_cache import Commit
from pkd.index.reader import Row
from pkd.index.words import words_in
from pkd.kinds.decisions import DECISION
from pkd.kinds.names import WORK_ITEM
from pkd.model.paths import EVERYTHING, anchor_of, declared_patterns, ends_of, folders_of, matching_pattern
from pkd.rules.view import View

# The sources of evidence.
LINE, DECLARED, STANDING = "line", "declared", "standing"
SPELLED, FOLDER, TITLE, COMMIT = "spelled", "folder", "title", "commit"

_COMMITS_WEIGHED = 60  # the newest of a file's, with the one that added it
_SPELLINGS_WEIGHED = 100
_FOLDERS_TITLED = 3
_MOST_TITLES = 40  # words that more titles have say nothing
_TEST_MARK = re.compile(r"^test[-_]|[-_](?:test|spec)$")
_MOST_NAMESAKES = 2  # a name that more files have says nothing
_SMALL_FOLDER = 40  # files; naming a larger folder says nothing of one of them


class Reason(NamedTuple):
    row: Row
    source: str
    weight: float  # from 0 to about 1
    words: str
    commit: Commit | None = None


def declared(view: View, names: list[Name]) -> Iterator[Reason]:
    """A pattern that fits only an earlier path counts if what it names is gone, and so was moved as a whole."""
    root = view.project.root
    for target, until in names:
        folder = target.path if target.is_folder else None
        probes = [f"{target.path}/", *some_files_in(root, target.path)] if target.is_folder else [target.path]
        for row in paths.declaring(view.index, ["", target.path, *folders_of(target.path)], folder):
            patterns = declared_patterns(view.spec(row))
            fitting = next(filter(None, (matching_pattern(patterns, probe) for probe in probes)), None)
            pattern = fitting or (_inside(patterns, target.path) if target.is_folder else None)
            if not pattern:
                continue
            anchor = anchor_of(pattern)
            weight = 1 + (anchor.count("/") + bool(anchor)) / 10
            if until is not None:
                if (named := anchor or _up_to(pattern.strip("/"), target.path)) and not os.path.lexists(root / named):
                    yield Reason(row, DECLARED, weight, f"applies to {pattern}, where it was before")
            elif pattern == EVERYTHING:
                yield Reason(row, STANDING, 1, "a standing rule")
            else:
                yield Reason(row, DECLARED, weight, f"applies to {pattern}")


def _up_to(name: str, path: str) -> str:
    """The file or folder of that name on the path; empty where it has none."""
    parts = path.split("/")
    return "/".join(parts[: parts.index(name) + 1]) if name in parts else ""


def _inside(patterns: list[str], folder: str) -> str | None:
    taking = (pattern for pattern in patterns if not pattern.startswith("!"))
    return next(
        (pattern for pattern in taking if not folder or f"{anchor_of(pattern)}/".startswith(f"{folder}/")), None
    )


def spelled(view: View, reach: Reach | None, names: list[Name]) -> Iterator[Reason]:
    """An entity that spells many paths says less of each."""
    for target, _ in names:
        weights = dict(_spellings(reach, target))
        folder = target.path if target.is_folder and target.path else None
        for row, path, among in paths.spelling(view.index, weights, folder, _SPELLINGS_WEIGHED):
            is_itself = path not in weights or f"/{target.path}".endswith(f"/{path}")
            yield Reason(row, SPELLED if is_itself else FOLDER, weights.get(path, 0.7) / among**0.3, f"names {path}")


def titled(view: View, target: Target) -> Iterator[Reason]:
    """A file or folder with a name of several words, such as `rate-limiter`, is often called so in a title."""
    *folders, name = target.path.split("/")
    own = name if target.is_folder else _TEST_MARK.sub("", name.partition(".")[0])
    for distance, part in enumerate([own, *reversed(folders[-_FOLDERS_TITLED:])]):
        if len(words_in(part)) > 1:
            rows = paths.titled(view.index, part, [DECISION, WORK_ITEM], _MOST_TITLES + 1)
            weight = (0.25 if distance else 0.5) / max(len(rows), 1) ** 0.15
            yield from (
                Reason(row, TITLE, weight, f"its title names {part}") for row in rows if len(rows) <= _MOST_TITLES
            )


def _spellings(reach: Reach | None, target: Target) -> Iterator[tuple[str, float]]:
    """The ways to spell the target, or a small folder that holds it, with how surely each means it."""
    for folder in reversed(folders_of(target.path)):
        size = reach.cache.files_below(folder, _SMALL_FOLDER + 1) if reach else _SMALL_FOLDER
        if size <= _SMALL_FOLDER:
            yield from ((end, 0.9 / max(size, 1) ** 0.3) for end in ends_of(folder) if "/" in end)
    for end in ends_of(target.path):
        if end == target.path:
            yield end, 1
        elif reach and not target.is_folder:
            if (namesakes := reach.cache.namesakes(end, _MOST_NAMESAKES + 1)) <= _MOST_NAMESAKES:
                yield end, 0.9 / max(namesakes, 1)
        elif "/" in end:
            yield end, 0.7


def committed(view: View, reach: Reach, names: list[Name]) -> Iterator[Reason]:
    """A commit says more of a file the fewer files and entities it has, and most if it adds the file."""
    adds: dict[Commit, bool] = {}
    for target, until in names:
        with closing(reach.cache.changing(target.path, is_folder=target.is_folder)) as changes:
            reached = ((each, is_new) for each, is_new in changes if each.n in reach and each.n <= (until or each.n))
            adds |= islice(reached, _COMMITS_WEIGHED)
        if not target.is_folder:
            adds |= {each: True for each in reach.cache.adding(target.path) if each.n in reach}
    for link, weight in _weighed(links_of(view, reach, adds)):
        commit = link.commit
        weight *= 1.5 / commit.size**0.25 if adds[commit] else 1 / commit.size**0.4
        yield Reason(link.row, COMMIT, weight, f"{'added' if adds[commit] else 'changed'} by {_told(link)}", commit)


def blamed(view: View, reach: Reach, target: Target, commits: list[Commit]) -> Iterator[Reason]:
    for link, weight in _weighed(links_of(view, reach, commits)):
        yield Reason(link.row, LINE, weight, f"{target} is from {_told(link)}", link.commit)


def _weighed(links: Iterable[Link]) -> Iterator[tuple[Link, float]]:
    links = list(links)
    counts = Counter(link.commit for link in links)
    in_subject = Counter(link.commit for link in links if IN_SUBJECT in link.hows)
    for link in links:
        if IN_SUBJECT in link.hows:
            yield link, 1 / sqrt(in_subject[link.commit])
        elif counts[link.commit] <= MOST_ENTITIES:
            is_carried = link.hows != {IN_MESSAGE}
            weight = 0.9 if is_carried and IN_MESSAGE in link.hows else 0.7
            yield link, weight / sqrt(counts[link.commit])


def _told(link: Link) -> str:
    how = "names it" if link.hows & {IN_SUBJECT, IN_MESSAGE} else "carries it"
    return f"{link.commit.sha[:7]}, which {how}"
