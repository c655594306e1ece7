"""`cartex trust revoke`: permanently stop accepting a publisher's key in a registry.

It marks the key as revoked in the registry's list of keys, with its successors if it was stolen,
and withdraws each release whose signature that makes invalid. It deletes no file.
"""

from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import read_public_key
from cartex.cli.shared.output import print_notice
from cartex.cli.trust import shared
from cartex.core.base import names
from cartex.core.trust.registry import COMPROMISE, new_entry
from cartex.registry.revocation import revoke, unknown_key
from cartex.system import clock


@click.command("revoke")
@click.argument("keyid_or_file", metavar="KEYID|KEY.pub")
@click.option(
    "--reason",
    type=click.Choice([COMPROMISE, "superseded", "retired"]),
    required=True,
    help="key-compromise invalidates everything that the key signed, and revokes the keys that are "
    "accepted only as its successors. "
    "The other reasons invalidate only what it signs from now on.",
)
@shared.publisher_option
@options.registry
@options.as_json
def command(
    keyid_or_file: str, reason: str, publisher: str | None, registry: Path, as_json: bool
) -> None:
    """Permanently stop accepting a key, and withdraw the releases that this makes invalid."""
    key = (
        None if names.is_valid(names.KEYID, keyid_or_file) else read_public_key(Path(keyid_or_file))
    )
    keyid = key.keyid if key else keyid_or_file
    with shared.locked_registry(registry) as opened_registry:
        entry = opened_registry.keyring.find(keyid, publisher)
        if entry is None and key and publisher:
            entry = new_entry(key, shared.require_publisher_name(publisher))
        if entry is None:
            raise unknown_key(keyid)
        result = revoke(opened_registry, entry, reason, clock.stamp())
    shared.show_key(
        result.key,
        as_json,
        withdrawn=list(map(str, result.withdrawn)),
        revokedSuccessors=[successor.keyid for successor in result.revoked_successors],
        keptSuccessors=result.kept_successors,
    )
    for successor in result.revoked_successors:
        print_notice(
            f"Revoked {successor.keyid} too. It was trusted only through {successor.rotated_from}."
        )
    for kept in result.kept_successors:
        print_notice(
            f"Its successor {kept} stays accepted, because it is trusted for another reason. "
            "If the thief has that key as well, revoke it."
        )
    for release in result.withdrawn:
        print_notice(f"Withdrew {release}")
    print_notice("Build and publish again, so that clients learn of it.")
    if result.withdrawn:
        print_notice(
            "With a new key, `cartex add --resign` releases the publisher's own work again."
        )
