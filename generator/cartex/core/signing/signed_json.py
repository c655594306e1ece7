"""Sign and verify a JSON object that carries its own signature (ACX 14.5, 16.8).

The signature is a DSSE envelope under the key `integrity`. It holds an in-toto statement, whose
predicate repeats the object's id, version and digest. This module does no I/O.
"""

from datetime import datetime
from typing import ClassVar

from cartex.core.base.digests import digest_of
from cartex.core.base.findings import error
from cartex.core.base.messages import quoted
from cartex.core.base.timestamps import format_time
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.signing import dsse
from cartex.core.signing.dsse import Signature, Tampered
from cartex.core.signing.keys import Ed25519Verify, PublicKey, Signer

_INTEGRITY_KEYS = frozenset(
    {"schemaVersion", "digest", "publisherId", "keyid", "publicKeyPem", "signedAt", "envelope"}
)


class SignedJson:
    """A JSON object whose `integrity` key may hold a signature over all its other keys.

    `content` is the whole object, and `body` is the object without `integrity`. Each type of
    document is a subclass that sets the class variables, so that a signature for one type is never
    valid for another.
    """

    signature_version: ClassVar[str]
    predicate_type: ClassVar[str]
    subject_prefix: ClassVar[str]
    field_prefix: ClassVar[str]
    """With the prefix `plan`, the predicate has the fields `planId`, `planVersion` and `planDigest`."""
    counted: ClassVar[dict[str, str]] = {}
    """Maps a predicate field to the key of a list in the document. The field holds its length."""

    def __init__(self, content: JsonObject) -> None:
        self.content = content
        self.body = {key: value for key, value in content.items() if key != "integrity"}
        self._digest = digest_of(jsontext.canonical(self.body))

    @property
    def digest(self) -> str:
        """Return the digest of the body in canonical JSON, which is what gets signed."""
        return self._digest

    def _statement(self, publisher: str, signed_at: str) -> JsonObject:
        """Return the in-toto statement that a signature over this body must hold."""
        body, prefix = self.body, self.field_prefix
        predicate = {
            "acxSchemaVersion": body.get("schemaVersion"),
            "publisherId": publisher,
            "signedAt": signed_at,
            f"{prefix}Id": body.get("id"),
            f"{prefix}Version": body.get("version"),
            f"{prefix}Digest": self.digest,
        }
        for field, key in self.counted.items():
            predicate[field] = len(items) if isinstance(items := body.get(key), list) else 0
        name = f"{self.subject_prefix}{body.get('id')}@{body.get('version') or 'unversioned'}"
        return dsse.statement(name, self.digest, self.predicate_type, predicate)

    def signed(self, signer: Signer, publisher: str, when: datetime) -> JsonObject:
        """Return the object with a new signature, which replaces any old one."""
        signed_at = format_time(when)
        integrity = {
            "schemaVersion": self.signature_version,
            "digest": self.digest,
            "publisherId": publisher,
            "keyid": signer.public.keyid,
            "publicKeyPem": signer.public.pem,
            "signedAt": signed_at,
            "envelope": dsse.seal(self._statement(publisher, signed_at), signer),
        }
        return {**self.body, "integrity": integrity}

    def signature(self, ed25519: Ed25519Verify) -> Signature | None:
        """Verify the signature with the key beside it, and return it, or None if unsigned.

        Raise `Tampered` if the signature doesn't match the body, and `Refused` if it is malformed.
        Whether the key can be trusted is not decided here.
        """
        if self.content.get("integrity") is None:
            return None
        block = dsse.require_exact_keys(self.content["integrity"], _INTEGRITY_KEYS, "integrity")
        if block["schemaVersion"] != self.signature_version:
            message = f"It is {quoted(block['schemaVersion'])}, not {self.signature_version}."
            raise Tampered(error("envelope-invalid", message, "integrity.schemaVersion"))
        key = PublicKey.from_pem(block["publicKeyPem"], "integrity.publicKeyPem")
        dsse.require_keyid(block["keyid"], key, "integrity.keyid")
        statement = dsse.unseal(block["envelope"], key, ed25519, "integrity.envelope")
        publisher, signed_at = block["publisherId"], block["signedAt"]
        dsse.require_statement(statement, self._statement(publisher, signed_at), "integrity")
        if block["digest"] != self.digest:
            message = f"It is {quoted(block['digest'])}, but the content hashes to {self.digest}."
            raise Tampered(error("digest-mismatch", message, "integrity.digest"))
        return dsse.checked_signature(key, publisher, signed_at, block["envelope"], "integrity")
