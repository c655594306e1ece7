from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from cartex.author.keys import existing_key
from cartex.cli.reconcile import describe_step
from cartex.cli.shared import options
from cartex.cli.shared.oci_options import with_connection_options
from cartex.cli.shared.output import print_json, print_line, print_notice, refusal_as_json
from cartex.cli.shared.progress import progress_bar
from cartex.core.base.findings import UsageError
from cartex.core.exchange.root import ROOT_FILE
from cartex.core.reports import plain
from cartex.core.signing.keys import PublicKey, Signer
from cartex.oci.client import ConnectionOptions
from cartex.oci.layout import write_layout
from cartex.oci.push import push
from cartex.oci.reference import Reference
from cartex.oci.shipment import Sent, Shipment


@click.command("push")
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.argument("target", metavar="[oci://HOST/PREFIX]", required=False)
@click.option("--layout", type=options.PATH, metavar="DIR", help="Write an OCI image layout here.")
@options.key
@click.option(
    "--no-referrers", is_flag=True, help="Attach no signatures, if the registry takes none."
)
@with_connection_options
@options.as_json
def command(
    folder: Path,
    target: str | None,
    layout: Path | None,
    key: Path | None,
    no_referrers: bool,
    access: ConnectionOptions,
    as_json: bool,
) -> None:
    """Send each artifact of a built Exchange, and then the whole Exchange, to an OCI registry.

    Only what is missing is sent. The key signs each manifest for `cosign verify`.
    """
    at = Reference.parse(target) if target else None
    if not (at or layout) or (at and ":" in at.tag):
        raise UsageError("Say where to push: oci://HOST/PREFIX with no digest, or --layout DIR.")
    if layout and layout.resolve().is_relative_to(folder.resolve()):
        raise UsageError("A layout inside the Exchange would spoil it. Put it beside the folder.")
    if folder.is_dir() and not (folder / ROOT_FILE).exists():
        raise UsageError(f"{folder} has no {ROOT_FILE}. Push the folder that `cartex build` makes.")

    def signer_for(root: PublicKey) -> Signer | None:
        if (signer := existing_key(key, root)) is None:
            print_notice(
                "There is no key, so nothing is signed for cosign. Pass --key to have that."
            )
        return signer

    with refusal_as_json(folder, as_json), TemporaryDirectory() as scratch:
        shipment = Shipment(folder, Path(scratch), signer_for, referrers=not no_referrers)
        total = len(shipment.artifacts) + 1
        if layout:
            _report(write_layout(shipment, layout), total, as_json)
        if at:
            _report(
                push(shipment, at, access, lambda step: print_notice(describe_step(step))),
                total,
                as_json,
            )


def _report(results: Iterable[Sent], total: int, as_json: bool) -> None:
    done: list[Sent] = []
    try:
        with progress_bar("Pushing") as advance:
            for sent in results:
                done.append(sent)
                advance(len(done), total)
    finally:
        for sent in done:
            if as_json:
                print_json(plain(sent))
            else:
                print_line(f"{sent.action.capitalize()} {sent.reference}")
