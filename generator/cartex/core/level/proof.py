"""The `eddsa-jcs-2022` Data Integrity proof of a Verifiable Credential."""

import hashlib
from collections.abc import Iterable

from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.signing.keys import Ed25519Verify, PublicKey, Signer, is_weak_point

CONTEXT = "https://www.w3.org/ns/credentials/v2"
_FIXED = {
    "type": "DataIntegrityProof",
    "cryptosuite": "eddsa-jcs-2022",
    "proofPurpose": "assertionMethod",
}
_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def _to_base58(data: bytes) -> str:
    number, digits = int.from_bytes(data), ""
    while number:
        number, digit = divmod(number, 58)
        digits = _BASE58[digit] + digits
    return "1" * (len(data) - len(data.lstrip(b"\0"))) + digits


def _signature_in(value: object) -> bytes | None:
    if not isinstance(value, str) or len(value) > 100 or not set(value) <= set(_BASE58):
        return None
    number = sum(_BASE58.index(digit) * 58**place for place, digit in enumerate(value[:0:-1]))
    data = (number % 2**512).to_bytes(64)
    return data if value == "z" + _to_base58(data) else None


def _hashed(options: JsonObject, document: JsonObject) -> bytes:
    body = {key: value for key, value in document.items() if key != "proof"}
    return b"".join(hashlib.sha256(jsontext.canonical(part)).digest() for part in (options, body))


def issuer_of(document: JsonObject) -> str:
    issuer = document.get("issuer")
    return str(issuer.get("id") if isinstance(issuer, dict) else issuer)


def secured(document: JsonObject, signer: Signer, created: str) -> JsonObject:
    method = f"{issuer_of(document)}#{signer.public.keyid.replace(':', '-')}"
    options = _FIXED | {"created": created, "verificationMethod": method}
    value = "z" + _to_base58(signer.sign(_hashed(options, document)))
    return document | {"proof": options | {"proofValue": value}}


def signing_key(
    document: JsonObject, keys: Iterable[PublicKey], ed25519: Ed25519Verify
) -> PublicKey | None:
    """The one of `keys` under which the proof holds."""
    proof = document.get("proof")
    if not isinstance(proof, dict) or any(proof.get(key) != value for key, value in _FIXED.items()):
        return None
    options = {key: value for key, value in proof.items() if key != "proofValue"}
    signature = _signature_in(proof.get("proofValue"))
    if signature is None or is_weak_point(signature[:32]):
        return None
    message = _hashed(options, document)
    return next((key for key in keys if ed25519(key.raw, message, signature)), None)
