"""Download an Exchange or one artifact from an OCI registry, for `cartex pull`.

`cartex.oci.pull` downloads and verifies. This module adds the checks against what this device
remembers, and records what a pulled Exchange says. It doesn't make the reference a source.
"""

from dataclasses import replace
from pathlib import Path

from cartex.client.sources.learning import learn_from_copy, learn_from_new_build
from cartex.client.sources.locations import normalize_location
from cartex.client.sources.obtain import Obtainer
from cartex.core.base.findings import Finding
from cartex.core.exchange.build import SignedBuild
from cartex.core.reports import Report
from cartex.oci.client import Client, ConnectionOptions
from cartex.oci.manifests import EXCHANGE_TYPE
from cartex.oci.pull import RemoteImage
from cartex.oci.reference import Reference
from cartex.system.exchange_folder import ExchangeFolder


def pull(
    reference: Reference, out: Path, connection: ConnectionOptions, obtainer: Obtainer
) -> tuple[Path, Report]:
    """Download and verify what `reference` names into `out`, and return its path and the report."""
    sources, context, location = (
        obtainer.sources,
        obtainer.context,
        normalize_location(f"oci://{reference}"),
    )

    def check_exchange(download: ExchangeFolder) -> None:
        signed, old_root = download.signed_root(context), ExchangeFolder(out).signed_root(context)
        assert signed
        is_named = bool(context.policy.signers)
        sources.accept(location, signed, pin=False, is_signer_named=is_named)
        build = SignedBuild(signed, download.fetch)
        previous = SignedBuild(old_root, ExchangeFolder(out).fetch) if old_root else None
        learn_from_new_build(sources.device, build)
        learn_from_copy(sources.device, build, previous)

    with Client(reference.host, connection) as client:
        remote = RemoteImage(client, reference)
        if remote.artifact_type == EXCHANGE_TYPE:
            return out, remote.save_exchange(out, context, check_exchange)
        notes: list[Finding] = []
        path, report = remote.save_artifact(
            out, context, lambda verified: notes.extend(obtainer.admit(verified, location))
        )
    obtainer.remember_keys()
    return path, replace(report, findings=(*report.findings, *notes))
