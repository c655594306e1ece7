"""`cartex source remove`: delete an Exchange's name and pinned key from this device's state."""

import click

from cartex.cli.shared import installing
from cartex.cli.shared.output import print_line
from cartex.client.sources.pinning import remove_source


@click.command("remove")
@click.argument("name", metavar="NAME|LOCATION", shell_complete=installing.complete_source_name)
def command(name: str) -> None:
    """Forget a source and its pinned key."""
    print_line(f"Removed {remove_source(name)}")
