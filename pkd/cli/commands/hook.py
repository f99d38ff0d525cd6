"""What a client's hooks run."""

import click

from pkd.cli.hooking import answer_hook
from pkd.cli.invocation import given, shared_options
from pkd.cli.options import examples
from pkd.hooks.events import CLIENT_NAMES


@click.command(epilog=examples("""echo '{"hook_event_name": "SessionStart"}' | pkd hook claude"""))
@click.argument("client", metavar=f"{{{'|'.join(CLIENT_NAMES)}}}")
@shared_options
@click.pass_context
def hook(context: click.Context, client: str) -> None:
    """Brief an agent at its start and at its edits, as its client's hook.

    It reads the event as JSON from standard input. `pkd setup CLIENT` makes the client run it.
    """
    # Any name is taken, because the status of a usage error would block the agent's tool.
    answer_hook(client, given(context, "root"), given(context, "actor"))
