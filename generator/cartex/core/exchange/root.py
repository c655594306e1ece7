"""Parse and verify `exchange.json`, the signed root of an Exchange (a published static site).

The root holds the digests through which every other file of the site is checked. This module is
given the root's bytes, and does no I/O.
"""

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
"""The folder of an Exchange that holds the artifacts themselves."""
FORGET_FLAG = "--unsafe-forget-history"
"""The flag of `cartex source` that makes a device forget what it has learnt from an Exchange."""


class RootKeys(CamelModel):
    """The public keys that control an Exchange."""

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
    """This number grows with each build, so that a client can refuse an older one."""
    issued_at: Time
    expires_at: Time | None = None
    keys: RootKeys
    handovers: list[JsonObject] | None = None
    """The rotations that led to these keys, oldest first."""
    manifest: Digest
    """The digest of the top node of the manifest, a Merkle tree of all the other files."""
    catalog: Digest
    """The digest of the file that lists the catalog's shards."""
    search: Annotated[str, Field(pattern="^[0-9a-f]{32}$")]
    """The name of the search index's top file."""
    integrity: JsonObject | None = None

    def expiry_faults(self, now: datetime) -> list[Finding]:
        """Return an error if the root has expired, or else no findings."""
        if self.expires_at and datetime.fromisoformat(self.expires_at) <= now:
            message = (
                f"The Exchange expired at {self.expires_at}. Its operator must build it again."
            )
            return [error("exchange-expired", message, ROOT_FILE)]
        return []


class RootDocument(SignedJson):
    """A root's JSON, with the names that its signature uses."""

    signature_version = "cartex.exchange-signature/1"
    predicate_type = "urn:cartex:attestation:exchange:1"
    subject_prefix = "urn:cartex:exchange:"
    field_prefix = "exchange"


@dataclass(frozen=True, slots=True)
class SignedRoot:
    """A root that was signed by the key that it names. That key may still be untrusted."""

    root: Root
    digest: str
    signature: Signature

    def rollback_faults(self, sequence: int, digest: str) -> list[Finding]:
        """Return an error unless this root is the one seen before, or a later build.

        `sequence` and `digest` are those of the root that was seen before.
        """
        if self.root.sequence > sequence or self.digest == digest:
            return []
        message = (
            f"This build has sequence {self.root.sequence}, and another with {sequence} was seen "
            "before. A cache may be stale, or someone may be hiding a withdrawal. "
            "Try again later, bring your mirror up to date, or tell the operator. If the operator "
            f"went back on purpose, run `cartex source add NAME LOCATION {FORGET_FLAG}`."
        )
        return [error("exchange-rollback", message, ROOT_FILE)]


def read_root(data: bytes, context: Context) -> SignedRoot:
    """Parse a root. Raise `Refused` unless it was signed by the key that it names.

    The caller must still decide whether to trust that key.
    """
    try:
        document = RootDocument(jsontext.parse_object(data, context.limits))
        signature = document.signature(context.ed25519)
        root = Root.read(document.body)
        if signature is None:
            raise Tampered(error("unsigned", "The Exchange's root has no signature."))
        if signature.key != PublicKey.from_pem(root.keys.root, "keys.root"):
            raise Tampered(error("keyid-mismatch", "It was not signed by the key that it names."))
    except Refused as refusal:
        raise refusal.within(ROOT_FILE) from None
    return SignedRoot(root, document.digest, signature)
