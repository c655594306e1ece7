"""A key's signed word on which key succeeds it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Refused, error
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, Text
from cartex.core.signing.keys import Ed25519Verify, PublicKey, Signer
from cartex.core.signing.signed_json import SignedJson


class RotationFile(CamelModel):
    """A rotation, signed by the key that is handing over."""

    schema_version: Literal["cartex.rotation/1"]
    id: Text
    """What is handed over: `publisher:` and its name, or `exchange:` and its id."""
    successor: str
    """The new public key, in PEM."""
    recovery: str | None = None
    """An Exchange's new recovery key."""
    integrity: JsonObject | None = None


class _Document(SignedJson):
    signature_version = "cartex.rotation-signature/1"
    predicate_type = "urn:cartex:attestation:rotation:1"
    subject_prefix = "urn:cartex:rotation:"
    field_prefix = "rotation"


@dataclass(frozen=True, slots=True)
class Rotation:
    subject: str
    old: PublicKey
    new: PublicKey
    recovery: PublicKey | None
    signed_at: str
    document: JsonObject

    @classmethod
    def read(cls, content: JsonObject, ed25519: Ed25519Verify) -> "Rotation":
        signature, body = _Document(content).signature(ed25519), RotationFile.read(content)
        if signature is None:
            raise Refused(error("unsigned", "A rotation counts only if the old key signed it."))
        new = PublicKey.from_pem(body.successor, "successor")
        recovery = PublicKey.from_pem(body.recovery, "recovery") if body.recovery else None
        return cls(body.id, signature.key, new, recovery, signature.signed_at, content)

    @classmethod
    def sign(
        cls,
        subject: str,
        old: Signer,
        new: PublicKey,
        publisher: str,
        when: datetime,
        recovery: PublicKey | None = None,
    ) -> "Rotation":
        body = {"schemaVersion": "cartex.rotation/1", "id": subject, "successor": new.pem}
        body |= {"recovery": recovery.pem} if recovery else {}
        document = _Document(body).signed(old, publisher, when)
        return cls(subject, old.public, new, recovery, document["integrity"]["signedAt"], document)


def of_publisher(name: str) -> str:
    return f"publisher:{name}"


def of_exchange(identifier: str) -> str:
    return f"exchange:{identifier}"


def successions(
    subject: str,
    keyids: Iterable[str],
    rotations: Iterable[Rotation],
    counts: Callable[[Rotation], bool],
) -> Iterator[Rotation]:
    """The rotations that lead on from these keys, each new key once."""
    onward = adjacency((r.old.keyid, r) for r in rotations if r.subject == subject)
    pending = sorted(keyids)
    reached = set(pending)
    while pending:
        for rotation in onward.get(pending.pop(), ()):
            if rotation.new.keyid not in reached and counts(rotation):
                reached.add(rotation.new.keyid)
                pending.append(rotation.new.keyid)
                yield rotation
