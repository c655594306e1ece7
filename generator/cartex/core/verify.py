"""Verify any artifact.

Verification always takes the same steps:

1. Detect the kind from the content, and parse it. Failing that, it is `malformed`.
2. Check that a signature covers exactly the content: `intact`, `tampered` or `unsigned`.
3. Only then ask who signed, under the caller's policy.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.reading import SQLITE_MAGIC, read_artifact
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, error, errors_in, passes, refuse_errors
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.reports import Integrity, Report
from cartex.core.signing.dsse import Signature, Tampered
from cartex.core.trust.context import Context
from cartex.core.trust.labels import Trust, judge

if TYPE_CHECKING:
    from cartex.core.artifacts.cartridge.artifact import Cartridge


class Verified(NamedTuple):
    """An artifact that passed every step."""

    artifact: Artifact
    signature: Signature
    report: Report

    @property
    def coordinate(self) -> Coordinate:
        if (at := self.report.coordinate) is None:
            raise Refused(error("name-invalid", "The signature covers no id and version."))
        return at


def examine(data: bytes, context: Context) -> tuple[Report, Artifact | None, Signature | None]:
    """The report, with the artifact unless it is damaged, and the signature if one holds."""
    artifact = None
    try:
        artifact = read_artifact(data, context.limits)  # Step 1
        signature = artifact.authenticate(context)  # Step 2
    except Refused as refusal:
        integrity = Integrity.TAMPERED if isinstance(refusal, Tampered) else Integrity.MALFORMED
        report = _not_intact(integrity, artifact, refusal.findings)
        if data.startswith(SQLITE_MAGIC):
            report = replace(report, kind=CARTRIDGE.name)
        return report, None, None
    return _report(artifact, signature, context), artifact, signature


def _report(artifact: Artifact, signature: Signature | None, context: Context) -> Report:
    """Report on an artifact that has passed steps 1 and 2."""
    if signature is None:
        message = "There is no signature. Get a signed copy, or sign your own with `cartex sign`."
        return _not_intact(Integrity.UNSIGNED, artifact, (error("unsigned", message),))
    own, remarks = artifact.identity, artifact.remarks(context.now)
    return judged(
        artifact.kind.name, own.id, own.version, artifact.digest, signature, context, remarks
    )


def judged(
    kind: str,
    name: str | None,
    version: str | None,
    digest: str,
    signature: Signature,
    context: Context,
    remarks: Iterable[Finding] = (),
) -> Report:
    """Step 3 alone, for content that `signature` is known to cover."""
    standing = judge(signature, context.policy, context.now)
    findings = (*standing.findings, *remarks)
    return Report(
        ok=passes(findings),
        kind=kind,
        integrity=Integrity.INTACT,
        trust=standing.label,
        trust_reason=standing.reason,
        publisher=signature.publisher,
        id=name,
        version=version,
        digest=digest,
        keyid=signature.key.keyid,
        signed_at=signature.signed_at,
        findings=findings,
    )


def _not_intact(
    integrity: Integrity, artifact: Artifact | None, findings: tuple[Finding, ...]
) -> Report:
    unsigned = integrity is Integrity.UNSIGNED
    return Report(
        ok=False,
        kind=artifact.kind.name if artifact else None,
        integrity=integrity,
        trust=Trust.LEGACY if unsigned else Trust.TAMPERED,
        trust_reason="Nobody signed it." if unsigned else "No signature holds for this content.",
        digest=artifact.digest if artifact else None,
        claims=artifact.identity if artifact else None,
        findings=findings,
    )


def verify(data: bytes, context: Context) -> Report:
    return examine(data, context)[0]


def load(data: bytes, context: Context) -> Verified:
    """The verified artifact. Raises `Refused` wherever `verify` would report `ok: false`."""
    artifact = read_artifact(data, context.limits)  # Step 1
    signature = artifact.authenticate(context)  # Step 2
    report = _report(artifact, signature, context)  # Step 3
    refuse_errors(errors_in(report.findings))
    assert signature
    return Verified(artifact, signature, report)


def load_or_draft(data: bytes, context: Context) -> tuple[Artifact, Report]:
    """As `load`, but an artifact with no signature passes too."""
    artifact = read_artifact(data, context.limits)
    report = _report(artifact, artifact.authenticate(context), context)
    if report.integrity is not Integrity.UNSIGNED:
        refuse_errors(report.findings)
    return artifact, report


def unreadable(findings: tuple[Finding, ...]) -> Report:
    """The report for an input whose bytes could not be had."""
    return _not_intact(Integrity.MALFORMED, None, findings)


def load_cartridge(data: bytes, context: Context) -> tuple[Verified, "Cartridge"]:
    """Verify `data`, and refuse it unless it is a cartridge."""
    from cartex.core.artifacts.cartridge.artifact import Cartridge

    verified = load(data, context)
    if not isinstance(verified.artifact, Cartridge):
        raise Refused(
            error("not-a-cartridge", f"This is a {verified.report.kind}, not a cartridge.")
        )
    return verified, verified.artifact
