"""Check a signer's X.509 certificate against roots that the user chose, and check its signatures.

This module uses the `cryptography` library. It touches no file or network, so it never learns that
a certificate was revoked, and it doesn't use the system's certificate authorities.
"""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding
from cryptography.x509 import verification
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from cartex.core.base.findings import Finding, Refused, error, warning
from cartex.core.base.messages import quoted
from cartex.core.parsing.text import decode
from cartex.core.signing.dsse import Tampered

_HASH_BY_CURVE: dict[str, hashes.HashAlgorithm] = {
    "secp256r1": hashes.SHA256(),
    "secp384r1": hashes.SHA384(),
    "secp521r1": hashes.SHA512(),
}
_PARSING_ERRORS = (
    *(ValueError, TypeError, KeyError, UnsupportedAlgorithm),
    *(x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType),
)


class UntrustedCertificate(Refused):
    """The signer's certificate doesn't lead to a given root, or isn't valid for signing."""


def parse_roots(pem: bytes) -> list[x509.Certificate]:
    """Return the certificates in a PEM file. Raise `Refused` if it has none, or a damaged one."""
    try:
        return x509.load_pem_x509_certificates(decode(pem).encode())
    except _PARSING_ERRORS:
        message = "It is not a certificate in PEM, which starts with -----BEGIN CERTIFICATE-----."
        raise Refused(error("certificate-invalid", message)) from None


def public_pem(pem: bytes) -> str:
    """Return only the certificates of a PEM file, without any private key that it also holds."""
    return "".join(root.public_bytes(Encoding.PEM).decode() for root in parse_roots(pem))


def parse_chain(certificates: Sequence[bytes]) -> list[x509.Certificate]:
    """Parse certificates in DER. Raise `Refused` if one is damaged."""
    try:
        chain = [x509.load_der_x509_certificate(der) for der in certificates]
        for each in chain:  # The library parses these parts only when they are first used.
            _ = each.subject, each.issuer, each.extensions, each.public_key()
            _ = each.not_valid_before_utc, each.not_valid_after_utc
    except _PARSING_ERRORS:
        message = "A certificate in the signature is damaged. Get a fresh copy."
        raise Refused(error("certificate-invalid", message)) from None
    return chain


def common_name(name: x509.Name) -> str:
    """Return the common name in a certificate's subject or issuer, or else the whole name."""
    attributes = name.get_attributes_for_oid(NameOID.COMMON_NAME)
    return str(attributes[-1].value) if attributes else name.rfc4514_string()


def require_signature(certificate: x509.Certificate, message: bytes, signature: bytes) -> None:
    """Raise `Refused` unless `signature` is the certificate's ECDSA signature of `message`."""
    key = certificate.public_key()
    if not isinstance(key, ec.EllipticCurvePublicKey) or key.curve.name not in _HASH_BY_CURVE:
        raise Refused(
            error("certificate-invalid", "The signer's key is not P-256, P-384 or P-521.")
        )
    try:
        key.verify(signature, message, ec.ECDSA(_HASH_BY_CURVE[key.curve.name]))
    except InvalidSignature:
        text = "The signature was not made by this certificate over this statement."
        raise Tampered(error("signature-invalid", f"{text} Get a fresh copy.")) from None


def require_chain(
    chain: Sequence[x509.Certificate], roots: Sequence[x509.Certificate], now: datetime
) -> list[x509.Certificate]:
    """Return the path from the signer's certificate, which is first in `chain`, to one of `roots`.

    A signature has no date, so a path that was valid when the signer's certificate began is accepted
    too. `expiry_warnings` reports that. Raise `UntrustedCertificate` if there is no such path.
    """
    signer, start = chain[0], chain[0].not_valid_before_utc
    name = quoted(common_name(signer.subject))
    if now < start:
        raise _untrusted(f"The certificate of {name} is not valid until {start:%Y-%m-%d}.")
    if not _may_sign(signer):
        raise _untrusted(f"The certificate of {name} is not for making signatures.")
    builder = verification.PolicyBuilder().store(verification.Store(list(roots)))
    builder = builder.extension_policies(
        ca_policy=_authority_policy(), ee_policy=verification.ExtensionPolicy.permit_all()
    )
    for moment in (now, start):
        with suppress(verification.VerificationError, *_PARSING_ERRORS):
            return (
                builder.time(moment).build_client_verifier().verify(signer, list(chain[1:])).chain
            )
    raise _untrusted(
        f"No valid chain leads from the certificate of {name} to a root that you gave. "
        f"Its own chain ends at {quoted(common_name(chain[-1].issuer))}."
    )


def expiry_warnings(path: Sequence[x509.Certificate], now: datetime) -> list[Finding]:
    """Return a warning for each certificate that has expired."""
    return [
        warning(
            "certificate-expired",
            f"The certificate of {quoted(common_name(each.subject))} expired on "
            f"{each.not_valid_after_utc:%Y-%m-%d}. The signature has no date, so it may be later.",
        )
        for each in path
        if each.not_valid_after_utc < now
    ]


def _untrusted(message: str) -> UntrustedCertificate:
    return UntrustedCertificate(error("certificate-untrusted", message))


def _may_sign(certificate: x509.Certificate) -> bool:
    """Return whether the certificate is for digital signatures or for signing code."""
    return any(
        (isinstance(usage, x509.KeyUsage) and usage.digital_signature)
        or (isinstance(usage, x509.ExtendedKeyUsage) and ExtendedKeyUsageOID.CODE_SIGNING in usage)
        for usage in (extension.value for extension in certificate.extensions)
    )


def _authority_policy() -> verification.ExtensionPolicy:
    """Return the rules for an issuer's certificate. The library's own are for TLS only."""

    def check_usage(_policy: object, _certificate: object, usage: x509.KeyUsage | None) -> None:
        if usage and not usage.key_cert_sign:
            raise ValueError("The issuer's key is not for signing certificates.")

    either = verification.Criticality.AGNOSTIC
    return (
        verification.ExtensionPolicy.permit_all()
        .require_present(x509.BasicConstraints, either, None)
        .may_be_present(x509.KeyUsage, either, check_usage)
    )
