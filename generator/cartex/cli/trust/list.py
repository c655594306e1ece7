"""`cartex trust list`: print the publishers' keys that a registry lists. It writes nothing."""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.output import print_notice
from cartex.cli.trust import shared


@click.command("list")
@options.registry
@options.as_json
def command(registry: Path, as_json: bool) -> None:
    """Show the keys that the registry accepts or has revoked."""
    with shared.locked_registry(registry) as opened_registry:
        keys = opened_registry.keyring.registry.keys
    for entry in sorted(keys, key=lambda entry: entry.publisher_id):
        shared.show_key(entry, as_json)
    if not keys:
        print_notice("The registry lists no key. `cartex trust add` accepts one.")
