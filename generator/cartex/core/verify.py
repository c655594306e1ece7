"""Verify an artifact of any kind, given its bytes. This module does no I/O.

Verification always takes the same steps:

1. Detect the kind from the content, and parse the file. If that fails, it is `malformed`.
2. Check that a signature covers exactly the content. It is `intact`, `tampered` or `unsigned`.
3. Only then decide how far the signer is trusted, under the caller's policy.

`verify` and `examine` report a failure. The `load` functions raise `Refused` instead, so that a
caller who goes on to use the content can't forget to check.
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


class KeyRevoked(Refused):
    """The artifact is intact, but its signature no longer counts because its key was revoked."""


class Verified(NamedTuple):
    """An artifact that is intact, and whose signer the caller's policy accepts."""

    artifact: Artifact
    signature: Signature
    report: Report

    @property
    def coordinate(self) -> Coordinate:
        """Return the release's name. Raise `Refused` if it lacks an id or a version."""
        if (coordinate := self.report.coordinate) is None:
            raise Refused(error("name-invalid", "The signature covers no id and version."))
        return coordinate


class Examination(NamedTuple):
    """A verification's report, with the objects that it was made from."""

    report: Report
    artifact: Artifact | None
    """None if the file is malformed or was tampered with."""
    signature: Signature | None
    """None unless the file is intact."""


def examine(data: bytes, context: Context) -> Examination:
    """Verify `data`, and return the report with the parsed artifact and its signature."""
    artifact = None
    try:
        artifact = read_artifact(data, context.limits)  # Step 1
        signature = artifact.authenticate(context)  # Step 2
    except Refused as refusal:
        integrity = Integrity.TAMPERED if isinstance(refusal, Tampered) else Integrity.MALFORMED
        report = _not_intact(integrity, artifact, refusal.findings)
        if data.startswith(SQLITE_MAGIC):
            report = replace(report, kind=CARTRIDGE.name)
        return Examination(report, None, None)
    return Examination(_report(artifact, signature, context), artifact, signature)  # Step 3


def _report(artifact: Artifact, signature: Signature | None, context: Context) -> Report:
    """Take step 3 for an artifact that was parsed, and is either intact or unsigned."""
    if signature is None:
        message = "There is no signature. Get a signed copy, or sign your own with `cartex sign`."
        return _not_intact(Integrity.UNSIGNED, artifact, (error("unsigned", message),))
    identity, notes = artifact.identity, artifact.remarks(context.now)
    kind = artifact.kind.name
    return judged(kind, identity.id, identity.version, artifact.digest, signature, context, notes)


def judged(
    kind: str,
    name: str | None,
    version: str | None,
    digest: str,
    signature: Signature,
    context: Context,
    extra_findings: Iterable[Finding] = (),
) -> Report:
    """Take step 3 alone, and return the report.

    The caller must already know that `signature` covers the content that has this digest.
    """
    assessment = judge(signature, context.policy, context.now)
    findings = (*assessment.findings, *extra_findings)
    return Report(
        ok=passes(findings),
        kind=kind,
        integrity=Integrity.INTACT,
        trust=assessment.label,
        trust_reason=assessment.reason,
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
    """Return the report for a file that is malformed, tampered with or unsigned."""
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
    """Report whether `data` is an intact artifact, and who signed it."""
    return examine(data, context).report


def load(data: bytes, context: Context) -> Verified:
    """Return the verified artifact. Raise `Refused` wherever `verify` would not report `ok`."""
    artifact = read_artifact(data, context.limits)  # Step 1
    signature = artifact.authenticate(context)  # Step 2
    report = _report(artifact, signature, context)  # Step 3
    if errors := errors_in(report.findings):
        if signature and judge(signature, context.policy, context.now).key_revoked:
            raise KeyRevoked(*errors)
        raise Refused(*errors)
    assert signature
    return Verified(artifact, signature, report)


def load_or_draft(data: bytes, context: Context) -> tuple[Artifact, Report]:
    """Return the artifact and its report. Refuse what `load` does, unless it is unsigned."""
    artifact = read_artifact(data, context.limits)
    report = _report(artifact, artifact.authenticate(context), context)
    if report.integrity is not Integrity.UNSIGNED:
        refuse_errors(report.findings)
    return artifact, report


def unreadable(findings: tuple[Finding, ...]) -> Report:
    """Return the report for an input whose bytes could not be read at all."""
    return _not_intact(Integrity.MALFORMED, None, findings)


def load_cartridge(data: bytes, context: Context) -> tuple[Verified, "Cartridge"]:
    """Verify `data` as `load` does, and also raise `Refused` unless it is a cartridge."""
    from cartex.core.artifacts.cartridge.artifact import Cartridge

    verified = load(data, context)
    if not isinstance(verified.artifact, Cartridge):
        raise Refused(
            error("not-a-cartridge", f"This is a {verified.report.kind}, not a cartridge.")
        )
    return verified, verified.artifact
