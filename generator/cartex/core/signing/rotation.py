"""Sign, verify and follow key rotations. This module does no I/O.

A rotation is a JSON statement, signed by an old key, that names the key which succeeds it. Its
subject is the owner of the keys: a publisher, or an Exchange (a published static site).

The statement is `cartex.rotation/1`, which is what an Exchange publishes and clients follow. It
doesn't show that the new key's holder agreed, so it could name a stranger's key. A registry
therefore stores a publisher's rotation as `cartex.rotation/2`: the statement, wrapped in a document
that the new key signs. An Exchange's new key consents by signing the root that holds the statement.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, NamedTuple

from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Refused, error
from cartex.core.parsing.jsontext import JsonObject, dig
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


class ConsentFile(CamelModel):
    """A rotation's statement together with the new key's consent, which is its signature."""

    schema_version: Literal["cartex.rotation/2"]
    id: Text
    """The same as the statement's `id`."""
    rotation: JsonObject
    """The statement, signed by the old key."""
    integrity: JsonObject | None = None


class Succession(NamedTuple):
    """The two keys of a rotation."""

    old_keyid: str
    new: PublicKey

    @classmethod
    def claimed_by(cls, statement: JsonObject) -> "Succession":
        """Return the keys that a statement names, without verifying it. Never base trust on this."""
        new = PublicKey.from_pem(RotationFile.read(statement).successor, "successor")
        return cls(str(dig(statement, "integrity", "keyid")), new)


class _RotationDocument(SignedJson):
    """The names that a rotation's signature uses."""

    signature_version = "cartex.rotation-signature/1"
    predicate_type = "urn:cartex:attestation:rotation:1"
    subject_prefix = "urn:cartex:rotation:"
    field_prefix = "rotation"


@dataclass(frozen=True, slots=True)
class Rotation:
    """A rotation with a valid signature by `old`. `document` is its signed statement."""

    subject: str
    old: PublicKey
    new: PublicKey
    recovery: PublicKey | None
    signed_at: str
    document: JsonObject
    consent: JsonObject | None = None
    """The statement inside a document that `new` signed, if there is one."""

    @property
    def has_consent(self) -> bool:
        """Return whether the new key signed the rotation too."""
        return self.consent is not None

    @property
    def succession(self) -> Succession:
        """Return the old keyid and the new key."""
        return Succession(self.old.keyid, self.new)

    @classmethod
    def read(cls, content: JsonObject, ed25519: Ed25519Verify) -> "Rotation":
        """Verify a rotation of either version. Raise `Refused` if it is invalid or unsigned."""
        if content.get("schemaVersion") != "cartex.rotation/2":
            return cls._read_statement(content, ed25519)
        signature, body = _RotationDocument(content).signature(ed25519), ConsentFile.read(content)
        rotation = cls._read_statement(body.rotation, ed25519)
        if signature is None or (signature.key, body.id) != (rotation.new, rotation.subject):
            message = f"The new key, {rotation.new.keyid}, did not sign this rotation."
            raise Refused(error("rotation-without-consent", message))
        return replace(rotation, consent=content)

    @classmethod
    def _read_statement(cls, content: JsonObject, ed25519: Ed25519Verify) -> "Rotation":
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

    def with_consent(self, new: Signer, publisher: str, when: datetime) -> "Rotation":
        """Return this rotation, signed also by `new`, the private half of the key that it names."""
        body = {"schemaVersion": "cartex.rotation/2", "id": self.subject, "rotation": self.document}
        return replace(self, consent=_RotationDocument(body).signed(new, publisher, when))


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
