"""The command that adds a comment."""

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.options import examples, id_argument, single_option, standard_input
from pkd.cli.output.terminal import DONE, say


@click.command(
    epilog=examples(
        'pkd comment BoldSwiftCrow "Fails only on Safari"', "pkd comment BoldSwiftCrow - --handover < notes.md"
    )
)
@id_argument()
@click.argument("text", required=False)
@single_option("-m", "--message", metavar="TEXT", help="The text, as git takes it.")
@click.option("--handover", is_flag=True, help="It is for whoever resumes the work; `pkd resume` shows it whole.")
@with_project()
def comment(pkd: Invocation, id: str, text: str | None, message: str | None, handover: bool) -> None:
    """Comment on an entity, or leave a handover.

    A - as TEXT reads standard input.
    """
    if (text is None) == (message is None):
        raise click.UsageError("Give the text once.")
    text = message if text is None else text
    result = pkd.write("add_comment", id=id, text=standard_input() if text == "-" else text, handover=handover)
    pkd.answer(
        result, lambda: say(DONE, "Left a handover on " if handover else "Commented on ", pkd.names(result["id"]))
    )
