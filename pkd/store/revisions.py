"""The entities' files that a commit holds, plain or packed, read from git's objects alone."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from pkd.model.errors import InvalidArgument
from pkd.store import git_process, layout, packs
from pkd.store.git import Git

_COMMIT = re.compile(r"[0-9a-f]{40,64}")
_LONGEST_REF = 1000
_PLAIN_FILE = re.compile(r"100\d+ blob (\w+)\t(.*)", re.DOTALL)


def commit_named(git: Git, ref: str) -> str:
    """`ref` may be anyone's text: it never reaches git as an option, and only the commit's hash goes further."""
    is_plausible = ref.isprintable() and not ref.startswith("-") and len(ref) <= _LONGEST_REF
    named = git.run("rev-parse", "--quiet", "--verify", ref) if is_plausible else ""
    commit = git.run("rev-parse", "--quiet", "--verify", f"{named}^{{commit}}") if _COMMIT.fullmatch(named) else ""
    if not _COMMIT.fullmatch(commit):
        raise InvalidArgument(
            f"Git knows no commit {ref!r:.100}.", "Give a tag, a branch or a commit's hash.", ref=ref[:100]
        )
    return commit


class Revision:
    """A file goes by its name without `.md`, which stays the same when it is moved or packed."""

    def __init__(self, git: Git, commit: str) -> None:
        self._git = git
        listing = git_process.fields(
            git_process.answer(git.root, ["ls-tree", "-r", "-z", commit, "--", layout.CONTEXT])
        )
        self._blobs = {match[2]: match[1] for match in map(_PLAIN_FILE.fullmatch, listing) if match}
        indexed = list(filter(layout.is_indexed, self._blobs))
        self._manifests: dict[str, packs.Manifest] = {}  # by a member's name
        self.paths: dict[str, str] = {}  # by name
        manifests = list(filter(layout.is_manifest, indexed))
        for manifest in filter(None, map(packs.parse_manifest, manifests, self._contents(manifests))):
            for member in manifest.members:
                self.paths[name := layout.name_of(member.path)], self._manifests[name] = member.path, manifest
        for path in indexed:
            if not layout.is_manifest(path):
                self.paths[name := layout.name_of(path)] = path
                self._manifests.pop(name, None)

    def files(self, names: Collection[str]) -> Iterator[tuple[str, bytes]]:
        """The path and content of each of these that the commit holds. Raises DamagedPack."""
        plain = [self.paths[name] for name in names if name in self.paths and name not in self._manifests]
        yield from zip(plain, self._contents(plain), strict=True)
        by_pack = defaultdict(list)
        for name in filter(self._manifests.__contains__, names):
            by_pack[self._manifests[name].pack_path].append(name)
        for pack_path, members in by_pack.items():
            if pack_path not in self._blobs:
                raise packs.DamagedPack(f"{pack_path} is missing from that commit.", path=pack_path)
            unpacked = packs.unpack(self._manifests[members[0]], next(self._contents([pack_path])))
            yield from ((self.paths[name], unpacked[self.paths[name]]) for name in members)

    def _contents(self, paths: Sequence[str]) -> Iterator[bytes]:
        for path, content in zip(paths, self._git.contents([self._blobs[path] for path in paths]), strict=True):
            if content is None:
                raise git_process.GitRefused(f"This clone lacks that commit's {path}.", "Fetch it in full first.")
            yield content
