"""How comments and handovers look."""

from pkd.cli.invocation import Invocation
from pkd.cli.output.layout import say_markdown
from pkd.cli.output.rows import person
from pkd.cli.output.terminal import Styled, bold, dim, hint, say
from pkd.cli.output.wording import relative_time, tree_name
from pkd.client.client import Json


def say_comments(pkd: Invocation, comments: list[Json], more: str | None = None) -> None:
    """`more` is the line that says what is left out."""
    for comment in comments:
        say()
        did = Styled(" handed over", "yellow") if comment.get("handover") else " commented"
        where = Styled(f" on {tree_name(comment['elsewhere'])}" if "elsewhere" in comment else "", "yellow")
        say(
            bold(person(pkd.names, comment["actor"] or "someone")),
            did,
            where,
            dim(f" {relative_time(comment['timestamp'])}"),
        )
        say_markdown(comment["text"], indent=2)
    if more:
        hint(more)
