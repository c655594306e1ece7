"""`cartex serve`: preview a built Exchange's folder over HTTP, on the loopback address only."""

from contextlib import suppress
from pathlib import Path

import click

from cartex.builder.serve import open_server
from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.output import print_line


@click.command("serve")
@click.argument("folder", metavar="[DIR]", type=options.PATH, default="dist/exchange")
@click.option(
    "--port",
    type=BoundedInt(0, 65535),
    default=8000,
    show_default=True,
    help="The port to listen on. 0 picks a free one.",
)
def command(folder: Path, port: int) -> None:
    """Serve a built Exchange to this machine only, until you press Ctrl-C."""
    with open_server(folder, port) as server, suppress(KeyboardInterrupt):
        print_line(f"Serving {folder} at {server.url}")
        server.serve_forever()
