"""Shell completion."""

import click
from click.shell_completion import get_completion_class

from pkd.cli.options import examples


@click.command(
    epilog=examples(
        'eval "$(pkd completion bash)"    # in ~/.bashrc',
        'eval "$(pkd completion zsh)"     # in ~/.zshrc, after compinit',
        "pkd completion fish > ~/.config/fish/completions/pkd.fish",
    )
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands and ids."""
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "pkd", "_PKD_COMPLETE").source())
