"""`cartex source list`: print the Exchanges that this device has pinned. It uses no network."""

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_notice
from cartex.cli.source.shared import show_source
from cartex.client.sources.device import Device


@click.command("list")
@options.as_json
def command(as_json: bool) -> None:
    """Show the sources and their pinned keys."""
    if not (sources := Device.load().sources):
        print_notice("There is no source. `cartex source add` adds one.")
    for location, source in sources.items():
        show_source(location, source, as_json)
