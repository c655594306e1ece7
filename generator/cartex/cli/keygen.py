"""`cartex keygen`: write a new private key and its public key. It never replaces a file."""

from pathlib import Path

import click

from cartex.author import keys
from cartex.cli.shared import options
from cartex.cli.shared.output import print_json, print_line, show_fields


@click.command("keygen")
@click.argument("path", metavar="KEY.pem", type=options.PATH)
@click.option(
    "--passphrase",
    is_flag=True,
    help="Encrypt the key. The passphrase is asked for, or taken from CARTEX_KEY_PASSPHRASE.",
)
@options.as_json
def command(path: Path, passphrase: bool, as_json: bool) -> None:
    """Create an Ed25519 signing key in KEY.pem, and its public key in KEY.pub."""
    keyid = keys.generate(path, with_passphrase=passphrase).public.keyid
    public_path = keys.public_path(path)
    if as_json:
        print_json({"path": str(path), "public": str(public_path), "keyid": keyid})
    else:
        print_line("Made a signing key.")
        show_fields(
            {
                "private": f"{path} (keep it secret, and out of git)",
                "public": public_path,
                "keyid": keyid,
            }
        )
