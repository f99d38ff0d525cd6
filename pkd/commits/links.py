"""Which entities a commit belongs to, and which commits an entity has."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import count
from typing import NamedTuple

from pkd.commits import reading
from pkd.commits.chronicle import Reach
from pkd.commits.history import Known, Wait, with_history
from pkd.commits.reading import AS_FILE, AS_LOG_ENTRY, key_of
from pkd.index import commit_names
from pkd.index.commit_cache import Commit, Mention
from pkd.index.reader import Row
from pkd.model.contract import LOG_ENTRY
from pkd.model.ids import split_id
from pkd.model.times import parse_time
from pkd.model.values import Json, present
from pkd.rules.view import View
from pkd.store.git import Git

_LISTED = 10
_CLOCKS_DIFFER_SECONDS = 24 * 3600


class Link(NamedTuple):
    commit: Commit
    row: Row
    hows: frozenset[str]


def latest_commits(view: View, row: Row) -> Json:
    """`commits`, newest first; `more_commits` where some are left out; `commits_incomplete` where some may be
    unknown."""

    def listed(known: Known) -> Json:
        found = commits_of(view, known.reach, row) if known.reach else []
        more = max(0, len(found) - _LISTED)
        shown = list(map(commit_json, found[:_LISTED]))
        return present(commits=shown, more_commits=more or None, commits_incomplete=known.gap)

    return with_history(view.project, Wait.FOR_A_FEW, listed)


def commit_json(commit: Commit) -> Json:
    return {"sha": commit.sha, "subject": commit.subject}


def commits_of(view: View, reach: Reach, row: Row) -> list[Commit]:
    """Newest first."""
    names = commit_names.former_ids_and_log_entries(view.index, row)
    keys = [key_of(row.id), *(name if is_log_entry else key_of(name) for name, is_log_entry in names)]
    if not (reached := [pair for pair in reach.cache.mentioning(keys) if pair[0].n in reach]):
        return []
    sure = {commit for commit, mention in reached if mention.how == AS_LOG_ENTRY or mention.name == row.id}
    doubtful = [(commit, mention) for commit, mention in reached if commit not in sure]
    meant = {link.commit for link in _resolved(view, doubtful) if link.row.id == row.id}
    return sorted(sure | meant, reverse=True)


def links_of(view: View, reach: Reach, commits: Iterable[Commit]) -> list[Link]:
    by_number = {commit.n: commit for commit in commits}
    return _resolved(view, [(by_number[n], mention) for n, mention in reach.cache.mentions_in(by_number)])


def links_between(view: View, git: Git, old: str, new: str) -> Iterator[Link]:
    """Of the commits that `new` has and `old` lacks, oldest first. HEAD need not reach them, so git is asked anew."""
    ends, numbers = reading.shallow_ends(git.common_folder), count()
    for shas in reading.walk(git.root, [new, f"^{old}"]):
        mentions = []
        for each in reading.read_commits(git.root, shas, ends):
            commit = Commit(next(numbers), each.sha, each.time, each.subject, each.size)
            mentions += [(commit, mention) for mention in each.mentions]
        yield from _resolved(view, mentions)


def entities_carried(view: View, mentions: Collection[Mention]) -> list[Row]:
    """Those that these files and log entries are about."""
    meanings = _Meanings(view, mentions)
    return list(dict.fromkeys(row for mention in mentions for row in meanings.of(mention, None)))


def _resolved(view: View, mentions: list[tuple[Commit, Mention]]) -> list[Link]:
    if not mentions:
        return []
    meanings = _Meanings(view, [mention for _, mention in mentions])
    hows: dict[tuple[Commit, Row], set[str]] = defaultdict(set)
    for commit, mention in mentions:
        for row in meanings.of(mention, commit.time):
            hows[commit, row].add(mention.how)
    return [Link(commit, row, frozenset(each)) for (commit, row), each in hows.items()]


class _Meanings:
    """The entities that some mentions mean, looked up together."""

    def __init__(self, view: View, mentions: Collection[Mention]) -> None:
        self._view = view
        self._subjects: dict[str, list[str]] = defaultdict(list)
        self._known_as: dict[str, list[Row]] = defaultdict(list)
        if logs := {mention.name for mention in mentions if mention.how == AS_LOG_ENTRY}:
            subjects = commit_names.subjects_of(view.index, logs)
            view.preload(subject for _, subject in subjects)
            for log_id, subject in subjects:
                self._subjects[log_id].append(subject)
        names = {name for mention in mentions if mention.how != AS_LOG_ENTRY for name in (mention.name, mention.key)}
        for name, row in commit_names.known_as(view.index, names):
            self._known_as[name.lower()].append(row)

    def of(self, mention: Mention, time: int | None) -> list[Row]:
        if mention.how == AS_LOG_ENTRY:
            rows = map(self._view.find, self._subjects[mention.name])
            return [row for row in rows if row and row.kind != LOG_ENTRY]
        name = mention.name
        by_token = self._known_as[mention.key]
        if exact := [row for row in by_token if row.id == name]:
            return exact
        if name.lower() != mention.key:
            fitting = self._known_as[name.lower()] or [row for row in by_token if _is_short_for(name, row.id)]
        else:
            fitting = [row for row in by_token if _is_spelled_so(name, row.id)]
        # A word that was written before the entity existed only looks like its token.
        if time is not None and mention.how != AS_FILE and "-" not in name:
            fitting = [row for row in fitting if _existed_at(row, time)]
        return fitting if len(fitting) == 1 else []


def _is_short_for(name: str, entity_id: str) -> bool:
    """Its prefix, and its time if it has one, must agree. A slug may be cut short or run on."""
    short, full = split_id(name), split_id(entity_id)
    if not (short and full and short.prefix == full.prefix and short.token == full.token):
        return False
    return short.time in (None, full.time) and (full.time is not None or not full.slug or name.startswith(entity_id))


def _is_spelled_so(word: str, entity_id: str) -> bool:
    """A token counts only in its own letter case. A word with a hyphen must be a former id."""
    parts = split_id(entity_id)
    is_its_token = parts is not None and parts.token.lower() == word.lower()
    return not is_its_token or (parts is not None and parts.token == word and "-" not in word)


def _existed_at(row: Row, time: int) -> bool:
    created = parse_time(row.created)
    return created is None or created.timestamp() <= time + _CLOCKS_DIFFER_SECONDS
