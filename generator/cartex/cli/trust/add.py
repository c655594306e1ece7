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
    "--expires-in", type=BoundedInt(1, 36500), metavar="DAYS", help="Accept it for so long."
)
@options.registry
@options.as_json
def command(
    file: Path, publisher: str | None, expires_in: int | None, registry: Path, as_json: bool
) -> None:
    """Accept a key for a publisher. Compare its keyid with the holder first."""
    key, when = read_public_key(file), clock.stamp()
    with shared.locked_registry(registry) as source:
        entry = source.keyring.entry_for(key, shared.publisher_of(source, key, publisher))
        if expires_in:
            end = format_time(when + timedelta(days=expires_in))
            entry = entry.changed(status="active", notAfter=end)
        source.keyring.put(entry, when)
    shared.show_key(entry, as_json)
