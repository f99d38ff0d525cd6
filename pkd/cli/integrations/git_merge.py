"""Making git use pkd's merge driver: attributes that are committed, and a definition that each clone needs."""

from pkd.cli.integrations.blocks import Block
from pkd.cli.integrations.edits import Change, Edits
from pkd.cli.integrations.git_config import configure
from pkd.store.git import Git

_ATTRIBUTES = Block(
    "# {}",
    "context/**/*.md merge=pkd\n"
    # Hosting services fold generated files in a review.
    "context/logs/** linguist-generated gitlab-generated\n"
    "context/archives/** linguist-generated gitlab-generated\n"
    "context/archives/**/*.tar.gz binary",
)
_KEY = "merge.pkd.driver"
# The shell answers 126 or 127 where pkd is gone, and git's own merge takes over.
_DRIVER = (
    "pkd merge-driver -- %O %A %B %P"
    " || { test $? -ge 126 && git merge-file -L ours -L base -L theirs %A %O %B; } || exit 1"
)


def install(git: Git) -> list[Change]:
    edits = Edits(git.root)
    edits.change(".gitattributes", _ATTRIBUTES.add)
    return edits.save() + configure(git, _KEY, _DRIVER)


def remove(git: Git) -> list[Change]:
    edits = Edits(git.root)
    edits.change(".gitattributes", _ATTRIBUTES.remove)
    changes = edits.save()
    other_projects = git.run("grep", "--untracked", "-lw", "merge=pkd", "--", ":(top,glob)**/.gitattributes")
    return changes if other_projects else changes + configure(git, _KEY, "")
