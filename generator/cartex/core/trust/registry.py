"""Parse and query a trust registry, the JSON file that lists publishers' public keys.

The format is `acx.trust-registry/1` (ACX 4.3, 4.4). A key may have a namespace proof, which records
that its holder was shown to control the publisher's name, through DNS or GitHub. This module only
reads that record. It opens no file, and contacts neither DNS nor GitHub.
"""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, KeyId, Publisher, Time, repeated
from cartex.core.signing.keys import PublicKey

if TYPE_CHECKING:
    from cartex.core.signing.rotation import Rotation

GITHUB_ISSUER = "https://token.actions.githubusercontent.com"
COMPROMISE = "key-compromise"
"""The reason with which a stolen key is revoked."""
_EARLIEST, _LATEST = "1970-01-01T00:00:00.000Z", "9999-12-31T23:59:59.000Z"


def github_owner(publisher: str) -> str | None:
    """Return the GitHub account in an `io.github.` name, or None for any other name.

    Control of any other name is proven through DNS.
    """
    match = re.match(r"io\.github\.([^./]+)", publisher)
    return match[1] if match else None


def challenge_record(publisher: str) -> str:
    """Return the name of the DNS TXT record that proves control of a publisher's name.

    For `com.example`, it is `_acx-challenge.example.com`.
    """
    return ".".join(["_acx-challenge", *reversed(publisher.partition("/")[0].split("."))])


class NamespaceProof(CamelModel):
    """A record that the keeper of the trust registry checked who controls a name."""

    method: Literal["dns-txt", "github-oidc"]
    verified_at: Time
    txt_record: str | None = None
    oidc_subject: str | None = None
    oidc_issuer: str | None = None

    def flaw(self, publisher: str, now: datetime) -> str | None:
        """Return why this record proves nothing about `publisher`, or None if it is valid."""
        if datetime.fromisoformat(self.verified_at) > now:
            return "its namespace proof is dated in the future"
        if owner := github_owner(publisher):
            subject = (self.oidc_subject or "").lower()
            matches = (
                self.method == "github-oidc"
                and self.oidc_issuer == GITHUB_ISSUER
                and subject.startswith((f"repo:{owner}/", f"repo:{owner}@"))
            )
        else:
            matches = self.method == "dns-txt" and self.txt_record == challenge_record(publisher)
        return None if matches else f"its namespace proof is not for {publisher}"


class TrustedKey(CamelModel):
    """One key in a trust registry, with its publisher, validity period and any revocation."""

    keyid: KeyId
    publisher_id: Publisher
    algorithm: Literal["ed25519"]
    public_key_pem: str
    status: Literal["active", "revoked", "expired"]
    not_before: Time
    not_after: Time
    # ACX requires a proof. A key without one is never `trusted`, but its revocation still counts.
    namespace_proof: NamespaceProof | None = None
    rotated_from: str | None = None
    rotated_to: str | None = None
    revoked_at: Time | None = None
    revocation_reason: Literal["key-compromise", "superseded", "retired"] | None = None

    @property
    def is_revoked(self) -> bool:
        """Return whether any field records a revocation, even one dated in the future."""
        return self.status == "revoked" or bool(self.revoked_at or self.revocation_reason)

    @property
    def is_compromised(self) -> bool:
        """Return whether the key was revoked as stolen, so that nothing it signed is valid."""
        return self.revocation_reason == COMPROMISE

    @property
    def public_key(self) -> PublicKey:
        """Return the key itself."""
        return PublicKey.from_pem(self.public_key_pem)

    def is_current(self, now: datetime) -> bool:
        """Return whether the key is active, not revoked, and within its validity period."""
        start, end = map(datetime.fromisoformat, (self.not_before, self.not_after))
        return self.status == "active" and not self.is_revoked and start <= now <= end

    def changed(self, **fields: object) -> "TrustedKey":
        """Return a validated copy with these fields replaced. Name them by their JSON keys."""
        return TrustedKey.read(self.to_json() | fields)


def new_entry(key: PublicKey, publisher: str, **extra_fields: object) -> TrustedKey:
    """Return an active trust registry entry for the key, which never expires.

    It is valid from 1970, because a key may have signed releases before it was accepted.
    """
    names = {"keyid": key.keyid, "publisherId": publisher, "publicKeyPem": key.pem}
    state = {
        "algorithm": "ed25519",
        "status": "active",
        "notBefore": _EARLIEST,
        "notAfter": _LATEST,
    }
    return TrustedKey.read(names | state | extra_fields)


def refuse_private_key(document: JsonObject) -> None:
    """Raise `Refused` if a file that lists public keys holds a private one anywhere."""
    if b"PRIVATE KEY" in jsontext.compact(document):
        message = "The trust registry holds a private key. Remove it, and replace that key."
        raise Refused(error("trust-registry-invalid", message))


class TrustRegistry(CamelModel):
    """A list of public keys, and the publisher that each belongs to."""

    schema_version: Literal["acx.trust-registry/1"]
    registry_id: str | None = None
    updated_at: Time | None = None
    keys: list[TrustedKey]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Parse a trust registry's JSON. Raise `Refused` if it is invalid in any way.

        Ignoring a broken file, or a broken entry, could drop a revocation.
        """
        document = jsontext.parse_object(data)
        refuse_private_key(document)
        return cls.read(document)._validate_keys()

    @classmethod
    def of(cls, keys: Iterable[TrustedKey]) -> Self:
        """Return a trust registry of these keys. Raise `Refused` if they are invalid."""
        return cls.read(
            {"schemaVersion": "acx.trust-registry/1", "keys": list(keys)}
        )._validate_keys()

    def _validate_keys(self) -> Self:
        """Return self. Raise `Refused` if a key is repeated, unusable or has the wrong keyid."""
        refuse_errors(repeated("keys", (entry.keyid for entry in self.keys)))
        for index, entry in enumerate(self.keys):
            key = PublicKey.from_pem(entry.public_key_pem, f"keys[{index}].publicKeyPem")
            if key.keyid != entry.keyid:
                message = f"The keyid is {quoted(entry.keyid)}, but the key's own is {key.keyid}."
                raise Refused(error("trust-registry-invalid", message, f"keys[{index}]"))
        return self

    @cached_property
    def _by_keyid(self) -> dict[object, TrustedKey]:
        return {entry.keyid: entry for entry in self.keys}

    def find(self, keyid: object) -> TrustedKey | None:
        """Return the entry for a keyid, or None if it isn't listed."""
        return self._by_keyid.get(keyid)

    def honours(self, rotation: "Rotation") -> bool:
        """Return whether a rotation is still valid, given any revocation of its old key.

        It must have been signed before the key was revoked. If the key was compromised, nothing
        that it signed is valid, because a thief can backdate a signature.
        """
        old = self.find(rotation.old.keyid)
        if old is None or not old.is_revoked:
            return True
        if old.is_compromised or old.revoked_at is None:
            return False
        return datetime.fromisoformat(rotation.signed_at) < datetime.fromisoformat(old.revoked_at)
