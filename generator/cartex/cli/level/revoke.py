from pathlib import Path

import click

from cartex.author.issuer import revoke_level
from cartex.cli.shared import options
from cartex.cli.shared.output import emit, say
from cartex.cli.shared.signing import key_from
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
    """Set the credential's bit in your status list, for good."""
    revoke_level(read_document(credential), status, key_from(key), clock.stamp())
    if as_json:
        emit({"path": str(status), "ok": True})
    else:
        say(
            f"Revoked {credential}. Hand out {status} again; `cartex level attach` files it in a registry."
        )
