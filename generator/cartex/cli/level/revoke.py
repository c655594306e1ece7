"""`cartex level revoke`: revoke a level credential, which is a signed rating of a cartridge.

It reads the credential and the signing key, and rewrites and signs the issuer's status list.
"""

from pathlib import Path

import click

from cartex.author.issuer import revoke_level
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line
from cartex.cli.shared.signing import load_signing_key
from cartex.registry.levels import read_document
from cartex.system import clock


@click.command("revoke")
@click.argument("credential", type=options.PATH)
@click.option(
    "--status", type=options.PATH, required=True, metavar="FILE", help="Your status list."
)
@options.key
@options.as_json
def command(credential: Path, status: Path, key: Path | None, as_json: bool) -> None:
    """Mark a credential as revoked in your status list. This cannot be undone."""
    revoke_level(read_document(credential), status, load_signing_key(key), clock.stamp())
    if as_json:
        print_json({"path": str(status), "ok": True})
    else:
        print_line(
            f"Revoked {credential}. Distribute {status} again; `cartex level attach` adds it to a registry."
        )
