"""The public-keys-only trust registry, `acx.trust-registry/1` (ACX 4.3, 4.4)."""

import re
from collections.abc import Iterable
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Literal, Self

from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, KeyId, Publisher, Time, repeated
from cartex.core.signing.keys import PublicKey

if TYPE_CHECKING:
    from cartex.core.signing.rotation import Rotation

GITHUB_ISSUER = "https://token.actions.githubusercontent.com"


def github_owner(publisher: str) -> str | None:
    """The account behind an `io.github` name. Any other name is proven through DNS."""
    match = re.match(r"io\.github\.([^./]+)", publisher)
    return match[1] if match else None


def challenge_record(publisher: str) -> str:
    return ".".join(["_acx-challenge", *reversed(publisher.partition("/")[0].split("."))])


class NamespaceProof(CamelModel):
    """The registrar's record that it checked who controls a namespace."""

    method: Literal["dns-txt", "github-oidc"]
    verified_at: Time
    txt_record: str | None = None
    oidc_subject: str | None = None
    oidc_issuer: str | None = None

    def flaw(self, publisher: str, now: datetime) -> str | None:
        """Why this record proves nothing about `publisher`, if so."""
        if datetime.fromisoformat(self.verified_at) > now:
            return "its namespace proof is dated in the future"
        if owner := github_owner(publisher):
            binds = (
                self.method == "github-oidc"
                and self.oidc_issuer == GITHUB_ISSUER
                and (self.oidc_subject or "")
                .lower()
                .startswith((f"repo:{owner}/", f"repo:{owner}@"))
            )
        else:
            binds = self.method == "dns-txt" and self.txt_record == challenge_record(publisher)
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

    @property
    def is_revoked(self) -> bool:
        return self.status == "revoked" or bool(self.revoked_at or self.revocation_reason)

    def is_current(self, now: datetime) -> bool:
        start, end = map(datetime.fromisoformat, (self.not_before, self.not_after))
        return self.status == "active" and not self.is_revoked and start <= now <= end

    def changed(self, **fields: object) -> "TrustedKey":
        return TrustedKey.read(self.to_json() | fields)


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
        return cls.read(document).checked()

    @classmethod
    def of(cls, keys: Iterable[TrustedKey]) -> Self:
        return cls.read({"schemaVersion": "acx.trust-registry/1", "keys": list(keys)}).checked()

    def checked(self) -> Self:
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
        return self._by_keyid.get(keyid)

    def honours(self, rotation: "Rotation") -> bool:
        """A thief can backdate, so nothing that a compromised key signed counts."""
        old = self.find(rotation.old.keyid)
        if old is None or not old.is_revoked:
            return True
        if old.revocation_reason == "key-compromise" or old.revoked_at is None:
            return False
        return datetime.fromisoformat(rotation.signed_at) < datetime.fromisoformat(old.revoked_at)
