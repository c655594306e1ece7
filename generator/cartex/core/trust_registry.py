"""The public-keys-only trust registry, `acx.trust-registry/1` (ACX 4.3, 4.4)."""

from datetime import datetime
from functools import cached_property
from typing import Literal, Self

from cartex.core import jsontext
from cartex.core.findings import Refused, error, refuse_errors
from cartex.core.keys import PublicKey
from cartex.core.models import CamelModel, KeyId, Publisher, Time, repeated
from cartex.core.text import quoted

GITHUB_ISSUER = "https://token.actions.githubusercontent.com"


class NamespaceProof(CamelModel):
    """The registrar's record that it checked who controls a namespace."""

    method: Literal["dns-txt", "github-oidc"]
    verified_at: Time
    txt_record: str | None = None
    oidc_subject: str | None = None
    oidc_issuer: str | None = None

    def flaw(self, publisher: str, now: datetime) -> str | None:
        """Why this record proves nothing about `publisher`, if so."""
        labels = publisher.partition("/")[0].split(".")
        if datetime.fromisoformat(self.verified_at) > now:
            return "its namespace proof is dated in the future"
        if labels[:2] == ["io", "github"] and len(labels) > 2:
            binds = (
                self.method == "github-oidc"
                and self.oidc_issuer == GITHUB_ISSUER
                and (self.oidc_subject or "").lower().startswith(f"repo:{labels[2]}/")
            )
        else:
            record = ".".join(["_acx-challenge", *reversed(labels)])
            binds = self.method == "dns-txt" and self.txt_record == record
        return None if binds else f"its namespace proof is not for {publisher}"


class TrustedKey(CamelModel):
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


class TrustRegistry(CamelModel):
    schema_version: Literal["acx.trust-registry/1"]
    registry_id: str | None = None
    updated_at: Time | None = None
    keys: list[TrustedKey]

    @classmethod
    def parse(cls, data: bytes) -> Self:
        """Read a registry. A broken one is refused, since ignoring it would drop revocations."""
        document = jsontext.parse_object(data)
        if b"PRIVATE KEY" in jsontext.compact(document):
            message = "The trust registry holds a private key. Remove it, and replace that key."
            raise Refused(error("trust-registry-invalid", message))
        registry = cls.read(document)
        refuse_errors(repeated("keys", (entry.keyid for entry in registry.keys)))
        for index, entry in enumerate(registry.keys):
            key = PublicKey.from_pem(entry.public_key_pem, f"keys[{index}].publicKeyPem")
            if key.keyid != entry.keyid:
                message = f"The keyid is {quoted(entry.keyid)}, but the key's own is {key.keyid}."
                raise Refused(error("trust-registry-invalid", message, f"keys[{index}]"))
        return registry

    @cached_property
    def _by_keyid(self) -> dict[object, TrustedKey]:
        return {entry.keyid: entry for entry in self.keys}

    def find(self, keyid: object) -> TrustedKey | None:
        return self._by_keyid.get(keyid)
