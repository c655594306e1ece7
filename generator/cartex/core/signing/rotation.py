"""Sign, verify and follow key rotations. This module does no I/O.

A rotation is a JSON statement, signed by an old key, that names the key which succeeds it. Its
subject is the owner of the keys: a publisher, or an Exchange (a published static site).
"""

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
    """A statement that one key is succeeded by another, signed by the old key."""

    schema_version: Literal["cartex.rotation/1"]
    id: Text
    """Whose key is replaced: `publisher:` and a name, or `exchange:` and an id."""
    successor: str
    """The new public key, in PEM."""
    recovery: str | None = None
    """For an Exchange, the new recovery key: an offline key that alone can sign the next rotation."""
    integrity: JsonObject | None = None


class _RotationDocument(SignedJson):
    """The names that a rotation's signature uses."""

    signature_version = "cartex.rotation-signature/1"
    predicate_type = "urn:cartex:attestation:rotation:1"
    subject_prefix = "urn:cartex:rotation:"
    field_prefix = "rotation"


@dataclass(frozen=True, slots=True)
class Rotation:
    """A rotation with a valid signature by `old`. `document` is its signed JSON."""

    subject: str
    old: PublicKey
    new: PublicKey
    recovery: PublicKey | None
    signed_at: str
    document: JsonObject

    @classmethod
    def read(cls, content: JsonObject, ed25519: Ed25519Verify) -> "Rotation":
        """Verify a rotation's JSON. Raise `Refused` if it is malformed, altered or unsigned."""
        signature, body = _RotationDocument(content).signature(ed25519), RotationFile.read(content)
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
        """Return a new rotation to the key `new`, signed by `old`."""
        body = {"schemaVersion": "cartex.rotation/1", "id": subject, "successor": new.pem}
        body |= {"recovery": recovery.pem} if recovery else {}
        document = _RotationDocument(body).signed(old, publisher, when)
        return cls(subject, old.public, new, recovery, document["integrity"]["signedAt"], document)


def of_publisher(name: str) -> str:
    """Return the subject of the rotations of this publisher's keys."""
    return f"publisher:{name}"


def of_exchange(identifier: str) -> str:
    """Return the subject of the rotations of this Exchange's keys."""
    return f"exchange:{identifier}"


def successions(
    subject: str,
    keyids: Iterable[str],
    rotations: Iterable[Rotation],
    is_accepted: Callable[[Rotation], bool],
) -> Iterator[Rotation]:
    """Yield the rotations of `subject` that lead on from `keyids`, directly or in a chain.

    Only those for which `is_accepted` returns true are followed, and each new key is yielded once.
    """
    by_old_keyid = adjacency(
        (each.old.keyid, each) for each in rotations if each.subject == subject
    )
    pending = sorted(keyids)
    reached = set(pending)
    while pending:
        for rotation in by_old_keyid.get(pending.pop(), ()):
            if rotation.new.keyid not in reached and is_accepted(rotation):
                reached.add(rotation.new.keyid)
                pending.append(rotation.new.keyid)
                yield rotation
