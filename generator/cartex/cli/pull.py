import os
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.checking import show_report, verification_context
from cartex.cli.shared.oci_options import with_connection_options
from cartex.cli.shared.output import print_json, print_notice, refusal_as_json
from cartex.oci.client import ConnectionOptions
from cartex.oci.pull import pull
from cartex.oci.reference import Reference


@click.command("pull")
@click.argument("reference", metavar="oci://HOST/PREFIX")
@click.option(
    "-o",
    "--output",
    type=options.PATH,
    required=True,
    metavar="DIR",
    help="The folder to write to.",
)
@options.trust
@options.signer
@with_connection_options
@options.as_json
def command(
    reference: str,
    output: Path,
    trust: Path | None,
    signer: Path | None,
    access: ConnectionOptions,
    as_json: bool,
) -> None:
    """Get an Exchange from an OCI registry, and verify all of it.

    For one artifact, name it as in oci://HOST/PREFIX/cartridges/PUBLISHER/ID:VERSION.
    """
    here = Path.cwd()
    before = here.stat()
    with refusal_as_json(output, as_json):
        path, report = pull(
            Reference.parse(reference), output, access, verification_context(trust, signer)
        )
    if here.exists() and not os.path.samestat(before, here.stat()):
        print_notice(
            'The folder that you are in was replaced whole. Run `cd "$PWD"` to see its files.'
        )
    if as_json:
        print_json({"path": str(path), **report.to_json()})
    else:
        show_report(path, report)
