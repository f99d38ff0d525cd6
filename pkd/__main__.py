"""The `pkd` command."""

import sys

from pkd.client.importing import importing_for_good


def main() -> None:
    # Each agent runs a plain `pkd mcp` and many hooks, which should not pay for an argument parser in time or memory.
    match sys.argv[1:]:
        case ["mcp"]:
            with importing_for_good():
                from pkd.cli.stdio import relay_or_exit
            relay_or_exit()
        case ["hook", client] if client.isalpha():
            with importing_for_good():
                from pkd.cli.hooking import answer_hook
            answer_hook(client)
        case _:
            with importing_for_good():
                from pkd.cli.main import cli
            cli()


if __name__ == "__main__":
    main()
