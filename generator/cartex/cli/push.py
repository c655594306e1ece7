"""`cartex push`: upload a built Exchange to an OCI (container image) registry.

It reads the Exchange's folder and, if there is one, a signing key. It records each step in a
journal on this device, so that an interrupted push can be finished. With --layout it writes the
same content to a local folder. To log in, it may run the user's Docker credential helper.
"""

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
from cartex.oci.exchange_images import ExchangeImages, PushResult
from cartex.oci.layout import write_layout
from cartex.oci.push import push
from cartex.oci.reference import Reference

_NO_BUNDLES = (
    "The OCI registry doesn't allow the media type of Sigstore bundles, so `cosign verify` will "
    "find no signature there. `cartex pull` and `cartex verify` don't need them."
)


@click.command("push")
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.argument("target", metavar="[oci://HOST/PREFIX]", required=False)
@click.option("--layout", type=options.PATH, metavar="DIR", help="Write an OCI image layout here.")
@options.key
@click.option(
    "--single-repository",
    is_flag=True,
    help="Put everything in the one repository, told apart by tags. Docker Hub, ECR and GitLab "
    "need this.",
)
@click.option(
    "--standard-media-types",
    is_flag=True,
    help="Use only the media types of container images. Use this if the OCI registry allows no "
    "others, as on GitLab.com.",
)
@click.option(
    "--no-referrers",
    is_flag=True,
    help="Attach no signatures. Use this if the OCI registry doesn't accept them.",
)
@with_connection_options
@options.as_json
def command(
    folder: Path,
    target: str | None,
    layout: Path | None,
    key: Path | None,
    single_repository: bool,
    standard_media_types: bool,
    no_referrers: bool,
    connection: ConnectionOptions,
    as_json: bool,
) -> None:
    """Upload each artifact of a built Exchange, and then the whole Exchange, to an OCI registry.

    Only what the OCI registry lacks is uploaded. The key signs each OCI manifest, so that `cosign
    verify` can check it.
    """
    reference = Reference.parse(target) if target else None
    has_digest = reference and ":" in reference.tag
    if not (reference or layout) or has_digest:
        raise UsageError("Say where to push: oci://HOST/PREFIX with no digest, or --layout DIR.")
    if layout and layout.resolve().is_relative_to(folder.resolve()):
        raise UsageError(
            "A layout inside the Exchange's folder would make it fail verification. Put it elsewhere."
        )
    if folder.is_dir() and not (folder / ROOT_FILE).exists():
        raise UsageError(f"{folder} has no {ROOT_FILE}. Push the folder that `cartex build` makes.")

    def signer_for(root_key: PublicKey) -> Signer | None:
        if (signer := existing_key(key, root_key)) is None:
            print_notice("There is no key, so nothing is signed for cosign. To sign, pass --key.")
        return signer

    with refusal_as_json(folder, as_json), TemporaryDirectory() as temporary_folder:
        exchange = ExchangeImages(
            folder,
            Path(temporary_folder),
            signer_for,
            referrers=not no_referrers,
            standard_media_types=standard_media_types,
        )
        total = len(exchange.artifacts) + 1
        if layout:
            _run_and_report(write_layout(exchange, layout), total, as_json)
        if reference:
            results = push(
                exchange,
                reference,
                connection,
                lambda step: print_notice(describe_step(step)),
                single_repository=single_repository,
                on_bundle_refused=lambda: print_notice(_NO_BUNDLES),
            )
            _run_and_report(results, total, as_json)


def _run_and_report(results: Iterable[PushResult], total: int, as_json: bool) -> None:
    """Consume `results` behind a progress bar, then print those that finished, even on error."""
    finished: list[PushResult] = []
    try:
        with progress_bar("Pushing") as report_progress:
            for result in results:
                finished.append(result)
                report_progress(len(finished), total)
    finally:
        for result in finished:
            if as_json:
                print_json(plain(result))
            else:
                print_line(f"{result.action.capitalize()} {result.reference}")
