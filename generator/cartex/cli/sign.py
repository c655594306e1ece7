"""`cartex sign`: read an artifact file and the signing key, and write the signed artifact to -o."""

from pathlib import Path

import click

from cartex.author.sign import sign, write_signed
from cartex.cli.shared import options
from cartex.cli.shared.output import refusal_as_json
from cartex.cli.shared.signing import load_signing_key, show_signed
from cartex.core.reports import Identity
from cartex.system import clock
from cartex.system.files import located, read_input


@click.command("sign")
@click.argument("file", type=options.PATH)
@options.output
@options.publisher
@options.identifier
@options.version
@options.key
@options.as_json
def command(
    file: Path,
    output: Path,
    publisher: str | None,
    identifier: str | None,
    version: str | None,
    key: Path | None,
    as_json: bool,
) -> None:
    """Sign an artifact, if it passes lint and the scan for secrets.

    Any earlier signature is replaced.
    """
    with refusal_as_json(file, as_json):
        with located(file):
            identity = Identity(publisher, identifier, version)
            signed = sign(read_input(file), identity, load_signing_key(key), clock.stamp())
        write_signed(signed, output, source=file)
    show_signed(signed, output, as_json)
