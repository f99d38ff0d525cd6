"""How an entity's commits look."""

from pkd.cli.output.layout import say_cut
from pkd.cli.output.terminal import bold, dim, hint, say
from pkd.client.client import Json


def say_commits(found: Json) -> None:
    if commits := found.get("commits"):
        say()
        say(bold("Commits"))
        for commit in commits:
            say_cut(dim(f"  {commit['sha'][:7]}  "), commit["subject"])
    if more := found.get("more_commits"):
        say(dim(f"  and {more:,} earlier"))
    if gap := found.get("commits_incomplete"):
        hint(gap)
