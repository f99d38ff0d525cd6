"""Claims across machines: a ref for each on one remote, taken and given up by compare-and-swap pushes.

Only this module lets git open a connection, and only after `pkd setup git --claims` in this very clone.
"""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import quote, unquote

import orjson

from pkd.model.advice import Advice
from pkd.model.errors import PkdError
from pkd.model.values import one_line
from pkd.rules.elsewhere import RemoteClaim
from pkd.store import git_process
from pkd.store.git import Git

SETTING = "pkd.claims"
BRANCHES = "refs/pkd/remote/heads/"  # pkd's own copies: moving the user's would defeat `push --force-with-lease`
FETCHED_MARK = "pkd-claims-fetched"

_THERE, _SEEN, _OWN = "refs/pkd/claims/", "refs/pkd/remote/claims/", "refs/pkd/own/"
_QUIET_FETCH = ("--quiet", "--prune", "--no-tags", "--refmap=", "--no-write-fetch-head", "--no-auto-gc")
_QUIET_PUSH = ("--quiet", "--atomic", "--no-verify", "--no-follow-tags", "--no-signed")
_LONGEST_NAME = 200


class RemoteUnreachable(PkdError):
    """The remote that arbitrates claims does not answer, or refuses pkd's refs."""

    remedy = Advice(
        "Try again; or call claim_workitem with local_only, which other machines will not see.",
        "Try again; or run `pkd claim --local-only`, which other machines will not see.",
    )


def configured(git: Git) -> str | None:
    """Only the clone's own configuration can name it."""
    name = git.run("config", "--local", "--no-includes", SETTING)
    return name if name and not name.startswith("-") else None


def last_fetched(git: Git) -> float:
    with suppress(OSError):
        return (git.common_folder / FETCHED_MARK).stat().st_mtime
    return 0


def known_claims(git: Git) -> dict[str, RemoteClaim]:
    """As of the last fetch."""
    own = _own_commits(git)
    claims = {}
    for entity_id, (commit, made, message) in _refs_under(git, _SEEN).items():
        actor, branch = _holder_in(message)
        when = datetime.fromtimestamp(min(int(made or 0), 1 << 33), UTC).isoformat()
        claims[entity_id] = RemoteClaim(
            entity_id, commit, actor, branch, when, own.get(entity_id) == commit, entity_id in own
        )
    return claims


def forget_everything(git: Git) -> None:
    """Delete pkd's refs in this clone."""
    _update(git, dict.fromkeys(git.run("for-each-ref", "--format=%(refname)", "refs/pkd/").split(), ""))
    (git.common_folder / FETCHED_MARK).unlink(missing_ok=True)


class Remote:
    def __init__(self, git: Git, name: str) -> None:
        self._git, self._name = git, name

    def fetch(self) -> None:
        """The branches too: a claim whose work is merged has no ref, and only they show that it is done."""
        self._connect("fetch", _QUIET_FETCH, [f"+{_THERE}*:{_SEEN}*", f"+refs/heads/*:{BRANCHES}*"])
        (self._git.common_folder / FETCHED_MARK).touch()

    def take(self, holders: Mapping[str, str], branch: str | None, now: datetime, seen: Mapping[str, str]) -> None:
        """All or none. `seen` has the commit that each ref must still be at; a ref that it lacks must not exist."""
        commits = {each: self._claim_commit(actor, branch, now) for each, actor in holders.items()}
        _update(self._git, {_OWN + _ref_name(each): commit for each, commit in commits.items() if each not in seen})
        self._push(commits, seen)  # if only its answer is lost, the lines above let this clone tidy up
        _update(self._git, {_OWN + _ref_name(each): commit for each, commit in commits.items()})

    def give_up(self, seen: Mapping[str, str]) -> None:
        """Delete these claims, if they are still at these commits."""
        self._push(dict.fromkeys(seen, ""), seen)
        _update(self._git, {_SEEN + _ref_name(each): "" for each in seen})

    def forget_own(self, but: Collection[str]) -> None:
        _update(self._git, {_OWN + _ref_name(each): "" for each in _own_commits(self._git) if each not in but})

    def _push(self, commits: Mapping[str, str], seen: Mapping[str, str]) -> None:
        refs = {each: _THERE + _ref_name(each) for each in commits}
        leases = [f"--force-with-lease={ref}:{seen.get(each, '')}" for each, ref in refs.items()]
        self._connect("push", (*_QUIET_PUSH, *leases), [f"{commits[each]}:{ref}" for each, ref in refs.items()])

    def _connect(self, command: str, options: Collection[str], refspecs: Collection[str]) -> None:
        arguments = [command, *options, "--recurse-submodules=no", "--", self._name, *refspecs]
        if problem := git_process.connect(self._git.root, arguments):
            raise RemoteUnreachable(f"Claims cannot be checked with {self._name}: {problem}", remote=self._name)

    def _claim_commit(self, actor: str, branch: str | None, now: datetime) -> str:
        """It has no files and no parent. The nonce keeps two claims of one second apart."""
        message = orjson.dumps({"actor": actor, "branch": branch, "nonce": os.urandom(8).hex()}).decode()
        tree, author = self._git.run("mktree"), f"pkd <> {int(now.timestamp())} +0000"
        content = f"tree {tree}\nauthor {author}\ncommitter {author}\n\n{message}\n".encode()
        return git_process.answer(self._git.root, ["hash-object", "-t", "commit", "-w", "--stdin"], content).decode()[
            :-1
        ]


def _update(git: Git, commits: Mapping[str, str]) -> None:
    """An empty commit deletes its ref."""
    if lines := [f"update {ref} {commit}\n" if commit else f"delete {ref}\n" for ref, commit in commits.items()]:
        git_process.answer(git.root, ["update-ref", "--stdin"], os.fsencode("".join(lines)))


def _ref_name(entity_id: str) -> str:
    return quote(entity_id, safe="").replace(".", "%2E").replace("~", "%7E")


def _own_commits(git: Git) -> dict[str, str]:
    return {entity_id: commit for entity_id, (commit, _, _) in _refs_under(git, _OWN).items()}


def _refs_under(git: Git, space: str) -> dict[str, list[str]]:
    """By id: the commit, its time and the first line of its message."""
    form = "--format=%(refname) %(objectname) %(committerdate:unix) %(contents:subject)"
    lines = git_process.answer(git.root, ["for-each-ref", form, space]).decode(errors="replace").split("\n")
    refs = (line.split(" ", 3) for line in lines if line)
    return {unquote(name.removeprefix(space)): facts for name, *facts in refs}


def _holder_in(message: str) -> tuple[str | None, str | None]:
    """The actor and the branch. Anyone who may push wrote this."""
    with suppress(ValueError, AttributeError):
        told = orjson.loads(message)
        actor, branch = (told.get(key) for key in ("actor", "branch"))
        return _short(actor), _short(branch)
    return None, None


def _short(value: object) -> str | None:
    return one_line(value[:_LONGEST_NAME]) if isinstance(value, str) else None
