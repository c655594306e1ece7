"""Sign a W3C Verifiable Credential, and find out which key signed one.

The signature is stored in the credential's `proof` member, in the format that the W3C calls
`eddsa-jcs-2022`: an Ed25519 signature over hashes of canonical JSON (RFC 8785). The caller supplies
the keys, and nothing here touches a file or the network.
"""

import hashlib
from collections.abc import Iterable

import base58

from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.signing.keys import Ed25519Verify, PublicKey, Signer, is_weak_point

CREDENTIAL_CONTEXT = "https://www.w3.org/ns/credentials/v2"
"""The first entry of every credential's `@context`. It is only a name, and is never fetched."""

_REQUIRED_OPTIONS = {
    "type": "DataIntegrityProof",
    "cryptosuite": "eddsa-jcs-2022",
    "proofPurpose": "assertionMethod",
}
_SIGNATURE_BYTES = 64
_MAX_PROOF_VALUE_LENGTH = 89  # The prefix, and at most 88 base58 digits for 64 bytes.


def _encode_signature(signature: bytes) -> str:
    """Return a signature as a `proofValue`. The multibase prefix "z" says that base58 follows."""
    return "z" + base58.b58encode(signature).decode()


def _decode_signature(proof_value: object) -> bytes | None:
    """Return the signature in a `proofValue`, or None unless it is exactly as we would write it."""
    # Check the length first, because the time to decode base58 grows with the square of it.
    if not isinstance(proof_value, str) or len(proof_value) > _MAX_PROOF_VALUE_LENGTH:
        return None
    try:
        signature = base58.b58decode(proof_value[1:])
    except ValueError:
        return None
    # Encoding it again checks the prefix, and refuses the trailing spaces that the library ignores.
    if len(signature) != _SIGNATURE_BYTES or _encode_signature(signature) != proof_value:
        return None
    return signature


def _bytes_to_sign(options: JsonObject, document: JsonObject) -> bytes:
    """Return the hash of the proof's options, then the hash of the document without its proof."""
    body = {key: value for key, value in document.items() if key != "proof"}
    return b"".join(hashlib.sha256(jsontext.canonical(part)).digest() for part in (options, body))


def issuer_of(document: JsonObject) -> str:
    """Return the id of the issuer that a credential names, as a string or inside an object."""
    issuer = document.get("issuer")
    return str(issuer.get("id") if isinstance(issuer, dict) else issuer)


def with_proof(document: JsonObject, signer: Signer, created: str) -> JsonObject:
    """Return a copy of `document` that is signed by `signer`, replacing any proof that it had."""
    method = f"{issuer_of(document)}#{signer.public.keyid.replace(':', '-')}"
    options: JsonObject = _REQUIRED_OPTIONS | {"created": created, "verificationMethod": method}
    if "@context" in document:
        options["@context"] = document["@context"]
    signature = signer.sign(_bytes_to_sign(options, document))
    return document | {"proof": options | {"proofValue": _encode_signature(signature)}}


def find_signing_key(
    document: JsonObject, keys: Iterable[PublicKey], ed25519: Ed25519Verify
) -> PublicKey | None:
    """Return the one of `keys` that signed `document`.

    Return None if none of them did, or if the proof is missing, malformed or in another format.
    """
    proof = document.get("proof")
    if not isinstance(proof, dict):
        return None
    if any(proof.get(name) != value for name, value in _REQUIRED_OPTIONS.items()):
        return None
    signature = _decode_signature(proof.get("proofValue"))
    if signature is None or is_weak_point(signature[:32]):
        return None
    options = {name: value for name, value in proof.items() if name != "proofValue"}
    if options.get("@context", document.get("@context")) != document.get("@context"):
        return None
    message = _bytes_to_sign(options, document)
    return next((key for key in keys if ed25519(key.raw, message, signature)), None)
