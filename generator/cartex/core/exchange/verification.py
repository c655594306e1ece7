"""Verify a whole Exchange, which is a static site that `cartex build` published.

This checks the signature on its root (`exchange.json`), the digest of every file in its manifest,
and each artifact's own signature. It reads through the caller's `fetch` function, and writes
nothing.
"""

from collections.abc import Iterable
from dataclasses import replace

from cartex.core.artifacts.cartridge.signature import KeyMissing
from cartex.core.base.findings import Finding, Refused, errors_in, passes
from cartex.core.base.kinds import KINDS
from cartex.core.exchange.merkle import Fetch, FileMissing, Manifest, node_path, uncovered
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE, SignedRoot, read_root
from cartex.core.reports import Integrity, Report
from cartex.core.signing.dsse import Tampered
from cartex.core.trust.context import Context
from cartex.core.trust.labels import Trust, judge
from cartex.core.trust.policy import TrustPolicy
from cartex.core.verify import Verified, load

_ARTIFACT_FOLDERS = tuple(f"{ARTIFACTS}{kind.folder}/" for kind in KINDS.values())


def is_artifact_path(path: str) -> bool:
    """Return whether a path in an Exchange lies in one of the folders of artifacts."""
    return path.startswith(_ARTIFACT_FOLDERS)


def load_listed(path: str, data: bytes, manifest: Manifest, context: Context) -> Verified:
    """Verify the artifact that an Exchange has at `path`, or raise `Refused`.

    If it is a cartridge that doesn't include its key, look for the key among those that the
    Exchange lists for its publisher.
    """
    try:
        return load(data, context)
    except KeyMissing:
        keys = PublisherKeys.of(manifest, path.removeprefix(ARTIFACTS).split("/")[1]).registry
    return load(data, context.with_spare_keys(keys))


def verify_exchange(fetch: Fetch, present_paths: Iterable[str], context: Context) -> Report:
    """Return one report for the whole Exchange.

    `present_paths` lists every file in the copy being checked, so that an added file is found too.
    """
    signed = None
    try:
        signed = read_root(fetch(ROOT_FILE, context.limits.document_bytes), context)
        manifest = Manifest(signed.root.manifest, fetch)
        entries = dict(manifest.entries())
    except FileMissing as refusal:
        return _incomplete(signed, refusal.findings, context)
    except Refused as refusal:
        integrity = Integrity.TAMPERED if isinstance(refusal, Tampered) else Integrity.MALFORMED
        return _not_intact(integrity, refusal.findings)

    listed_paths = {ROOT_FILE, *entries, *map(node_path, manifest.nodes)}
    extra_paths = sorted(set(present_paths) - listed_paths)
    file_findings = [finding for path in extra_paths for finding in uncovered(path).findings]
    # The caller's demands on the signer apply only to the root. The trust registry, with its
    # revocations, applies to the artifacts too.
    artifact_context = replace(context, policy=TrustPolicy(context.policy.registry))
    artifact_findings: list[Finding] = []
    missing_files: list[Finding] = []
    for path, entry in sorted(entries.items()):
        try:
            data = manifest.read_entry(path, entry)
        except FileMissing as refusal:
            missing_files += refusal.findings
            continue
        except Refused as refusal:
            file_findings += refusal.findings
            continue
        try:
            if is_artifact_path(path):
                load_listed(path, data, manifest, artifact_context)
        except Refused as refusal:
            artifact_findings += refusal.within(path).findings
    if file_findings:
        return _not_intact(Integrity.TAMPERED, (*file_findings, *missing_files))
    if missing_files:
        return _incomplete(signed, (*missing_files, *artifact_findings), context)

    assessment = judge(signed.signature, context.policy, context.now)
    findings = (*assessment.findings, *signed.root.expiry_faults(context.now), *artifact_findings)
    return Report(
        ok=passes(findings),
        kind="exchange",
        integrity=Integrity.INTACT,
        trust=assessment.label,
        trust_reason=assessment.reason,
        publisher=signed.signature.publisher,
        id=signed.root.id,
        version=str(signed.root.sequence),
        digest=signed.digest,
        keyid=signed.signature.key.keyid,
        signed_at=signed.root.issued_at,
        findings=findings,
    )


def _incomplete(
    signed: SignedRoot | None, findings: tuple[Finding, ...], context: Context
) -> Report:
    """Return the report for an Exchange that lacks files. `signed` is None if it lacks its root."""
    label, reason = Trust.LEGACY, f"It has no {ROOT_FILE}, so there is no signature to check."
    if signed:
        assessment = judge(signed.signature, context.policy, context.now)
        label, reason = assessment.label, assessment.reason
        findings += tuple(errors_in(assessment.findings))
    report = _not_intact(Integrity.INCOMPLETE, findings)
    return replace(report, trust=label, trust_reason=reason)


def _not_intact(integrity: Integrity, findings: tuple[Finding, ...]) -> Report:
    return Report(
        ok=False,
        kind="exchange",
        integrity=integrity,
        trust=Trust.TAMPERED,
        trust_reason="No signature holds for this content.",
        findings=findings,
    )
