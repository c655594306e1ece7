"""`cartex pull`: download an Exchange or one artifact from an OCI (container image) registry.

What is downloaded is verified, and checked against what this device remembers, before it reaches the
output folder. An Exchange replaces the earlier copy in that folder.
"""

import os
from pathlib import Path

import click

from cartex.cli.shared import installing, options
from cartex.cli.shared.checking import show_report, verification_context
from cartex.cli.shared.oci_options import with_connection_options
from cartex.cli.shared.output import print_json, print_notice, refusal_as_json
from cartex.client.sources.obtain import Obtainer
from cartex.client.sources.pinning import Sources
from cartex.client.sources.pull import pull
from cartex.oci.client import ConnectionOptions
from cartex.oci.reference import Reference
from cartex.system.policies import load_policies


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
@installing.accept_key_option
@options.trust
@options.signer
@with_connection_options
@options.as_json
def command(
    reference: str,
    output: Path,
    accept_key: bool,
    trust: tuple[Path, ...],
    signer: tuple[Path, ...],
    connection: ConnectionOptions,
    as_json: bool,
) -> None:
    """Download an Exchange from an OCI registry, and verify all of it.

    To download one artifact, name it as oci://HOST/PREFIX/cartridges/PUBLISHER/ID:VERSION, or
    as oci://HOST/NAME:cartridge_PUBLISHER_ID_VERSION if it was pushed with --single-repository.
    """
    working_folder = Path.cwd()
    stat_before = working_folder.stat()
    with refusal_as_json(output, as_json):
        context, policies = verification_context(trust, signer), load_policies(working_folder)
        obtainer = Obtainer(Sources(print_notice), context, policies, accept_key)
        path, report = pull(Reference.parse(reference), output, connection, obtainer)
    if working_folder.exists() and not os.path.samestat(stat_before, working_folder.stat()):
        print_notice(
            'The folder that you are in was replaced by a new one. Run `cd "$PWD"` to see its files.'
        )
    if as_json:
        print_json({"path": str(path), **report.to_json()})
    else:
        show_report(path, report)
