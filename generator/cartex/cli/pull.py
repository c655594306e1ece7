import os
from pathlib import Path

import click

from cartex.cli.shared import options
from cartex.cli.shared.access import with_access
from cartex.cli.shared.checking import context_from, show_report
from cartex.cli.shared.output import emit, refusal_as_json, tell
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
@with_access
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
        path, report = pull(Reference.parse(reference), output, access, context_from(trust, signer))
    if here.exists() and not os.path.samestat(before, here.stat()):
        tell('The folder that you are in was replaced whole. Run `cd "$PWD"` to see its files.')
    if as_json:
        emit({"path": str(path), **report.to_json()})
    else:
        show_report(path, report)
