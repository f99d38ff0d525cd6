"""The `pkd` command."""

import sys


def main() -> None:
    # Each agent runs a plain `pkd mcp` and many hooks, which should not pay for an argument parser in time or memory.
    match sys.argv[1:]:
        case ["mcp"]:
            from pkd.cli.stdio import relay_or_exit

            relay_or_exit()
        case ["hook", client] if client.isalpha():
            from pkd.cli.hooking import answer_hook

            answer_hook(client)
        case _:
            from pkd.cli.main import cli

            cli()


if __name__ == "__main__":
    main()
