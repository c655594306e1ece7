"""`cartex trust add`: accept a publisher's public key in a registry.

It reads the key's file and writes the registry's list of keys. It doesn't check who holds the key;
`cartex trust prove` does that.
"""

from datetime import timedelta
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.bounded_int import BoundedInt
from cartex.cli.shared.checking import read_public_key
from cartex.cli.trust import shared
from cartex.core.base.timestamps import format_time
from cartex.system import clock


@click.command("add")
@shared.public_key_argument
@shared.publisher_option
@click.option(
    "--expires-in",
    type=BoundedInt(1, 36500),
    metavar="DAYS",
    help="Accept the key for this many days.",
)
@options.registry
@options.as_json
def command(
    file: Path, publisher: str | None, expires_in: int | None, registry: Path, as_json: bool
) -> None:
    """Accept a key for a publisher. First confirm its keyid with the key's holder."""
    key, now = read_public_key(file), clock.stamp()
    with shared.locked_registry(registry) as opened_registry:
        entry = opened_registry.keyring.entry_for(
            key, shared.publisher_of(opened_registry, key, publisher)
        )
        if not entry.namespace_proof:
            # From now on the key is trusted on the operator's word, and not through its predecessor.
            entry = entry.changed(rotatedFrom=None)
        if expires_in:
            expiry = format_time(now + timedelta(days=expires_in))
            entry = entry.changed(status="active", notAfter=expiry)
        opened_registry.keyring.put(entry, now)
    shared.show_key(entry, as_json)
