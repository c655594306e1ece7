"""Label the signer of a valid signature as trusted or not, under the caller's policy.

The labels are those of the ACX specification (4.4, 4.5). Whether the content is intact is a
separate question, which is answered first. A trust registry is a list of publishers' keys, and a
namespace proof is its record that a key's holder controls the publisher's name. This module does no
I/O.
"""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from cartex.core.base.findings import Finding, error, info, warning
from cartex.core.signing.dsse import Signature
from cartex.core.trust.policy import TrustPolicy

if TYPE_CHECKING:
    from cartex.core.trust.registry import TrustedKey


class Trust(StrEnum):
    """How far a signer is trusted."""

    LOCAL = "local"
    """The key is trusted, and is the caller's own."""
    TRUSTED = "trusted"
    """A trust registry lists the key as valid, with proof that it is the publisher's."""
    PORTABLE = "portable"
    """The signature is valid, but the key doesn't meet the conditions for `trusted`."""
    LEGACY = "legacy"
    """The artifact is not signed."""
    TAMPERED = "tampered"
    """No signature is valid, or the key is compromised or belongs to another publisher."""


class SignerAssessment(NamedTuple):
    """A signer's label, the reason for it, and the findings about the signer."""

    label: Trust
    reason: str
    findings: tuple[Finding, ...] = ()
    key_revoked: bool = False
    """Whether the signature is rejected because its key was revoked."""


def judge(signature: Signature, policy: TrustPolicy, now: datetime) -> SignerAssessment:
    """Label the signer, and add an error for each demand of the policy that it doesn't meet."""
    keyid = signature.key.keyid
    entry = policy.entry_for(signature)
    key_revoked = False
    if entry:
        label, finding, key_revoked = _assess_listed_key(entry, signature, now)
    elif signature.key in policy.signers:
        label, finding = Trust.PORTABLE, info("signer-pinned", "It is the key that you named.")
    else:
        message = (
            "No trust registry in use lists this key, so the publisher's name is only the signer's "
            "claim. Compare the keyid with one you got from the publisher."
        )
        label, finding = Trust.PORTABLE, warning("signer-unknown", message)
    if label is Trust.TRUSTED and keyid == policy.own_keyid:
        label = Trust.LOCAL

    findings = [finding] if finding else []
    if policy.signers and signature.key not in policy.signers:
        demanded = " or ".join(key.keyid for key in policy.signers)
        message = f"It was signed by {keyid}, not by the demanded key {demanded}."
        findings.append(error("signer-mismatch", message))
    if policy.require_trusted and label not in (Trust.TRUSTED, Trust.LOCAL):
        message = (
            f"The signer is {label}, and trusted is required. That takes a trust registry which "
            "lists the key as active, with a namespace proof."
        )
        findings.append(error("signer-not-trusted", message))
    proven = f"The trust registry lists this key for {signature.publisher}, with a namespace proof."
    reason = finding.message if finding else proven
    return SignerAssessment(label, reason, tuple(findings), key_revoked)


def only_doubts_name(finding: Finding) -> bool:
    """Return whether a finding says no more than that the key is not proven to be its publisher's."""
    return finding.code in ("signer-unknown", "namespace-unproven")


def is_key_out_of_date(signature: Signature, policy: TrustPolicy, now: datetime) -> bool:
    """Return whether the trust registry has the key as revoked or not valid, now or at signing."""
    entry = policy.entry_for(signature)
    signed = datetime.fromisoformat(signature.signed_at)
    return entry is not None and _validity_finding(entry, signed, now) is not None


class _KeyAssessment(NamedTuple):
    label: Trust
    finding: Finding | None
    key_revoked: bool = False


def _assess_listed_key(entry: "TrustedKey", signature: Signature, now: datetime) -> _KeyAssessment:
    """Return the label of a key in the trust registry, and why it is not trusted, if so."""
    if entry.is_compromised:
        message = "The key was revoked as compromised. Use nothing it signed, whatever the date."
        return _KeyAssessment(Trust.TAMPERED, error("key-compromised", message), key_revoked=True)
    if entry.publisher_id != signature.publisher:
        message = f"The key belongs to {entry.publisher_id}, but signed as {signature.publisher}."
        return _KeyAssessment(Trust.TAMPERED, error("publisher-mismatch", message))
    finding = _validity_finding(entry, datetime.fromisoformat(signature.signed_at), now)
    if finding is None:
        proof = entry.namespace_proof
        problem = proof.flaw(signature.publisher, now) if proof else "it has no namespace proof"
        if problem:
            finding = warning(
                "namespace-unproven", f"The trust registry lists the key, but {problem}."
            )
    # Of these findings, only a revocation is an error. An expired or unproven key is a warning.
    key_revoked = finding is not None and finding.severity == "error"
    return _KeyAssessment(Trust.PORTABLE if finding else Trust.TRUSTED, finding, key_revoked)


def _validity_finding(entry: "TrustedKey", signed: datetime, now: datetime) -> Finding | None:
    """Return a finding if the key is revoked or not valid, now or when it signed."""
    revoked = datetime.fromisoformat(entry.revoked_at) if entry.revoked_at else None
    successor = f" Its successor is {entry.rotated_to}." if entry.rotated_to else ""
    if entry.status == "revoked" or (revoked and revoked <= now):
        if revoked and signed < revoked:
            message = f"The key was retired at {entry.revoked_at}, after it signed this."
            return warning("key-retired", message + successor)
        when = f"at {entry.revoked_at}, before it signed this" if revoked else "on an unknown date"
        return error("key-revoked", f"The key was revoked {when}. Ask for a newly signed version.")
    start, end = datetime.fromisoformat(entry.not_before), datetime.fromisoformat(entry.not_after)
    if not start <= signed <= end:
        message = (
            f"It was signed outside the key's validity, {entry.not_before} to {entry.not_after}."
        )
        return warning("key-outside-validity", message)
    if entry.status == "expired" or now > end:
        return warning("key-expired", f"The key has expired since it signed this.{successor}")
    if now < start:
        return warning("key-outside-validity", f"The key is not valid until {entry.not_before}.")
    return None
