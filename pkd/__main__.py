"""The `pkd` command."""

import sys


def main() -> None:
    # Each agent runs a plain `pkd mcp`, which should not pay for an argument parser in time or memory.
    if sys.argv[1:] == ["mcp"]:
        from pkd.cli.stdio import relay_or_exit

        relay_or_exit()
    else:
        from pkd.cli.main import cli

        cli()


if __name__ == "__main__":
    main()
