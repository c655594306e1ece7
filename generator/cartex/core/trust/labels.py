"""Who signed: ACX's signer labels (4.4, 4.5), kept apart from whether the content is intact."""

from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from cartex.core.base.findings import Finding, error, info, warning
from cartex.core.signing.dsse import Signature
from cartex.core.trust.policy import TrustPolicy

if TYPE_CHECKING:
    from cartex.core.trust.registry import TrustedKey


class Trust(StrEnum):
    LOCAL = "local"
    TRUSTED = "trusted"
    PORTABLE = "portable"
    LEGACY = "legacy"
    TAMPERED = "tampered"


class Standing(NamedTuple):
    """A signer's label, why it applies, and any demand that the signer fails."""

    label: Trust
    reason: str
    findings: tuple[Finding, ...] = ()


def judge(signature: Signature, policy: TrustPolicy, now: datetime) -> Standing:
    keyid = signature.key.keyid
    entry = policy.registry.find(keyid) if policy.registry else None
    if entry:
        label, doubt = _listed(entry, signature, now)
    elif policy.signer == signature.key:
        label, doubt = Trust.PORTABLE, info("signer-pinned", "It is the key that you named.")
    else:
        message = (
            "No trust registry in use lists this key, so the publisher's name is only the signer's "
            "claim. Compare the keyid with one you got from the publisher."
        )
        label, doubt = Trust.PORTABLE, warning("signer-unknown", message)
    if label is Trust.TRUSTED and keyid == policy.own_keyid:
        label = Trust.LOCAL

    findings = [doubt] if doubt else []
    if policy.signer and policy.signer != signature.key:
        message = f"It was signed by {keyid}, not by the demanded key {policy.signer.keyid}."
        findings.append(error("signer-mismatch", message))
    if policy.require_trusted and label not in (Trust.TRUSTED, Trust.LOCAL):
        message = (
            f"The signer is {label}, and trusted is required. That takes a trust registry which "
            "lists the key as active, with a namespace proof."
        )
        findings.append(error("signer-not-trusted", message))
    proven = f"The trust registry lists this key for {signature.publisher}, with a namespace proof."
    return Standing(label, doubt.message if doubt else proven, tuple(findings))


def _listed(
    entry: "TrustedKey", signature: Signature, now: datetime
) -> tuple[Trust, Finding | None]:
    if entry.revocation_reason == "key-compromise":
        message = "The key was revoked as compromised. Use nothing it signed, whatever the date."
        return Trust.TAMPERED, error("key-compromised", message)
    if entry.publisher_id != signature.publisher:
        message = f"The key belongs to {entry.publisher_id}, but signed as {signature.publisher}."
        return Trust.TAMPERED, error("publisher-mismatch", message)
    doubt = _lifetime_doubt(entry, datetime.fromisoformat(signature.signed_at), now)
    if doubt is None:
        proof = entry.namespace_proof
        flaw = proof.flaw(signature.publisher, now) if proof else "it has no namespace proof"
        if flaw:
            doubt = warning("namespace-unproven", f"The trust registry lists the key, but {flaw}.")
    return (Trust.PORTABLE if doubt else Trust.TRUSTED), doubt


def _lifetime_doubt(entry: "TrustedKey", signed: datetime, now: datetime) -> Finding | None:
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
