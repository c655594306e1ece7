from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key
from cartex.cli.shared.output import print_notice
from cartex.cli.trust import shared
from cartex.core.base import names
from cartex.registry.keyring import new_entry
from cartex.registry.revocation import COMPROMISE, revoke, unknown_key
from cartex.system import clock


@click.command("revoke")
@click.argument("which", metavar="KEYID|KEY.pub")
@click.option(
    "--reason",
    type=click.Choice([COMPROMISE, "superseded", "retired"]),
    required=True,
    help="A compromise voids all that the key signed. The others void what it signs from now on.",
)
@shared.publisher_option
@options.registry
@options.as_json
def command(which: str, reason: str, publisher: str | None, registry: Path, as_json: bool) -> None:
    """Stop accepting a key, for good, and withdraw the releases that this voids."""
    key = None if names.is_valid(names.KEYID, which) else read_public_key(Path(which))
    keyid = key.keyid if key else which
    with shared.locked_registry(registry) as source:
        entry = source.keyring.registry.find(keyid)
        if entry is None and key and publisher:
            entry = new_entry(key, shared.require_publisher_name(publisher))
        if entry is None:
            raise unknown_key(keyid)
        withdrawn = revoke(source, entry, reason, clock.stamp())
        revoked = source.keyring.registry.find(keyid)
    assert revoked
    shared.show_key(revoked, as_json, withdrawn=list(map(str, withdrawn)))
    for at in withdrawn:
        print_notice(f"Withdrew {at}")
    print_notice("Build and publish again, so that clients learn of it.")
