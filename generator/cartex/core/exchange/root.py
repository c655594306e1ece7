"""`exchange.json`, the one file of an Exchange that is signed and not named by its digest."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from cartex.core.base.findings import Finding, Refused, error
from cartex.core.exchange.merkle import ROOT_FILE as ROOT_FILE
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, Digest, Natural, Text, Time
from cartex.core.signing.dsse import Signature, Tampered
from cartex.core.signing.keys import PublicKey
from cartex.core.signing.signed_json import SignedJson
from cartex.core.trust.context import Context

ROOT_VERSION = "cartex.exchange/1"
ARTIFACTS = "data/artifacts/"


class RootKeys(CamelModel):
    root: str
    """The operator's public key, in PEM. It signs this file."""
    recovery: str | None = None
    """A key kept offline. If there is one, it alone can hand the Exchange to a new key."""


class Root(CamelModel):
    """The signed root of an Exchange."""

    schema_version: Literal["cartex.exchange/1"]
    id: Text
    name: str
    sequence: Natural
    """Grows with each build, so that a client can refuse an older one."""
    issued_at: Time
    expires_at: Time | None = None
    keys: RootKeys
    handovers: list[JsonObject] | None = None
    """The rotations that led to these keys, oldest first."""
    manifest: Digest
    """The top node of the Merkle tree."""
    catalog: Digest
    """The file that lists the catalog's shards."""
    search: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    """The search index's top file."""
    integrity: JsonObject | None = None

    def expiry_faults(self, now: datetime) -> list[Finding]:
        if self.expires_at and datetime.fromisoformat(self.expires_at) <= now:
            message = (
                f"The Exchange expired at {self.expires_at}. Its operator must build it again."
            )
            return [error("exchange-expired", message, ROOT_FILE)]
        return []


class RootDocument(SignedJson):
    signature_version = "cartex.exchange-signature/1"
    predicate_type = "urn:cartex:attestation:exchange:1"
    subject_prefix = "urn:cartex:exchange:"
    field_prefix = "exchange"


@dataclass(frozen=True, slots=True)
class SignedRoot:
    root: Root
    digest: str
    signature: Signature

    def rollback_faults(self, sequence: int, digest: str) -> list[Finding]:
        """Whether this root may follow the one that had that sequence and digest."""
        if self.root.sequence > sequence or self.digest == digest:
            return []
        message = (
            f"This build has sequence {self.root.sequence}, and another with {sequence} was seen "
            "before. A cache may be stale, or someone may be hiding a withdrawal. "
            "Try again later, or tell the operator."
        )
        return [error("exchange-rollback", message, ROOT_FILE)]


def read_root(data: bytes, context: Context) -> SignedRoot:
    """The root, if the key that it names signed it. Whether to believe that key is a later step."""
    try:
        document = RootDocument(jsontext.parse_object(data, context.limits))
        signature = document.signature(context.ed25519)
        root = Root.read(document.body)
        if signature is None:
            raise Tampered(error("unsigned", "The Exchange's root has no signature."))
        if signature.key != PublicKey.from_pem(root.keys.root, "keys.root"):
            raise Tampered(
                error("keyid-mismatch", "It was signed by another key than the one it names.")
            )
    except Refused as refusal:
        raise refusal.within(ROOT_FILE) from None
    return SignedRoot(root, document.digest, signature)
