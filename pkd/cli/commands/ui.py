"""Opening the web page."""

from contextlib import closing

import click

from pkd.cli.invocation import Invocation, with_project
from pkd.cli.stdio import in_process
from pkd.client.connection import connect

ANY_PORT = 0
PORT = click.IntRange(ANY_PORT, 65535)


@click.command()
@click.option(
    "--port", type=PORT, default=ANY_PORT, metavar="PORT", help="Name one to keep the MCP token across restarts."
)
@click.option("--no-open", is_flag=True, help="Open no browser; print the page's link, the MCP URL and the token.")
@with_project()
def ui(pkd: Invocation, port: int, no_open: bool) -> None:
    """Open the project in a browser: board, overview, search, timeline, drift and tiers."""
    address = http_address(pkd, port)
    opener = address.pop("opener")
    pkd.answer(address, "Page:  {url}\nMCP:   {mcp_url}\nToken: {token}".format(**address))
    if not no_open:
        import webbrowser

        webbrowser.open(opener)  # a private file, because every local user can read a browser's command line


def http_address(pkd: Invocation, port: int) -> dict[str, str]:
    """Turn HTTP on in the project's daemon, if it is not on yet."""
    with closing(connect(pkd.root, {"actor": pkd.actor, "http": port}, in_process)) as connection:
        return connection.http
