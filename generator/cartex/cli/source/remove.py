"""`cartex source remove`: delete an Exchange's name and address from this device's state."""

import click

from cartex.cli.shared import installing
from cartex.cli.shared.output import print_line
from cartex.cli.source.shared import forget_history_option
from cartex.client.sources.pinning import remove_source


@click.command("remove")
@click.argument("name", metavar="NAME|LOCATION", shell_complete=installing.complete_source_name)
@forget_history_option
def command(name: str, forget_history: bool) -> None:
    """Remove a source. This device still remembers what it has learnt from that Exchange.

    With --unsafe-forget-history, you may give the Exchange's id in place of a name.
    """
    removal = remove_source(name, forget_history=forget_history)
    for location in removal.locations:
        print_line(f"Removed {location}")
    if removal.forgotten_id:
        print_line(f"Forgot all that was learnt from the Exchange {removal.forgotten_id}")
