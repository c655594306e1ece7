"""Verify a whole Exchange: its root, every file, and every artifact."""

from collections.abc import Iterable
from dataclasses import replace

from cartex.core.artifacts.cartridge.signature import KeyMissing
from cartex.core.base.findings import Finding, Refused, passes
from cartex.core.base.kinds import KINDS
from cartex.core.exchange.merkle import Fetch, Manifest, node_path, uncovered
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE, read_root
from cartex.core.reports import Integrity, Report
from cartex.core.signing.dsse import Tampered
from cartex.core.trust.context import Context
from cartex.core.trust.labels import Trust, judge
from cartex.core.trust.policy import TrustPolicy
from cartex.core.verify import Verified, load

_ARTIFACT_FOLDERS = tuple(f"{ARTIFACTS}{kind.folder}/" for kind in KINDS.values())


def is_artifact_path(path: str) -> bool:
    return path.startswith(_ARTIFACT_FOLDERS)


def load_listed(path: str, data: bytes, manifest: Manifest, context: Context) -> Verified:
    """The artifact at `path`. A cartridge that carries no key gets it from the Exchange."""
    try:
        return load(data, context)
    except KeyMissing:
        keys = PublisherKeys.of(manifest, path.removeprefix(ARTIFACTS).split("/")[1]).registry
    return load(data, context.with_spare_keys(keys))


def verify_exchange(fetch: Fetch, present: Iterable[str], context: Context) -> Report:
    """`present` is every path in the copy at hand, so that an extra file is found too."""
    try:
        signed = read_root(fetch(ROOT_FILE, context.limits.document_bytes), context)
        manifest = Manifest(signed.root.manifest, fetch)
        entries = dict(manifest.entries())
    except Refused as refusal:
        integrity = Integrity.TAMPERED if isinstance(refusal, Tampered) else Integrity.MALFORMED
        return _broken(integrity, refusal.findings)

    covered = {ROOT_FILE, *entries, *map(node_path, manifest.nodes)}
    faults = [f for path in sorted(set(present) - covered) for f in uncovered(path).findings]
    # A demand for one signer is about the root. Revocations apply to the artifacts too.
    artifact_context = replace(context, policy=TrustPolicy(context.policy.registry))
    refused: list[Finding] = []
    for path, entry in sorted(entries.items()):
        try:
            data = manifest.read_entry(path, entry)
        except Refused as refusal:
            faults += refusal.findings
            continue
        try:
            if is_artifact_path(path):
                load_listed(path, data, manifest, artifact_context)
        except Refused as refusal:
            refused += refusal.within(path).findings
    if faults:
        return _broken(Integrity.TAMPERED, tuple(faults))

    standing = judge(signed.signature, context.policy, context.now)
    findings = (*standing.findings, *signed.root.expiry_faults(context.now), *refused)
    return Report(
        ok=passes(findings),
        kind="exchange",
        integrity=Integrity.INTACT,
        trust=standing.label,
        trust_reason=standing.reason,
        publisher=signed.signature.publisher,
        id=signed.root.id,
        version=str(signed.root.sequence),
        digest=signed.digest,
        keyid=signed.signature.key.keyid,
        signed_at=signed.root.issued_at,
        findings=findings,
    )


def _broken(integrity: Integrity, findings: tuple[Finding, ...]) -> Report:
    return Report(
        ok=False,
        kind="exchange",
        integrity=integrity,
        trust=Trust.TAMPERED,
        trust_reason="No signature holds for this content.",
        findings=findings,
    )
