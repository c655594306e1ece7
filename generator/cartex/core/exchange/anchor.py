"""What a client remembers of an Exchange, and whether a new root may follow it."""

from datetime import datetime

from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.messages import quoted
from cartex.core.exchange.root import ROOT_FILE, SignedRoot
from cartex.core.parsing.models import CamelModel, Digest, KeyId, Natural, Time
from cartex.core.signing.keys import Ed25519Verify, PublicKey
from cartex.core.signing.rotation import Rotation, of_exchange


class Anchor(CamelModel):
    id: str
    keyid: KeyId
    recovery: KeyId | None = None
    handed_over_at: Time | None = None
    """Only a later handover counts, so that an old one can't be played again."""
    sequence: Natural
    digest: Digest

    @classmethod
    def of(cls, signed: SignedRoot, handed_over_at: str | None) -> "Anchor":
        root = signed.root
        recovery = PublicKey.from_pem(root.keys.recovery).keyid if root.keys.recovery else None
        keys = {"keyid": signed.signature.key.keyid, "recovery": recovery}
        state = {"handedOverAt": handed_over_at, "sequence": root.sequence, "digest": signed.digest}
        return cls.read({"id": root.id} | keys | state)

    @classmethod
    def first(cls, signed: SignedRoot, ed25519: Ed25519Verify) -> "Anchor":
        handovers = _handovers(signed, ed25519)
        return cls.of(signed, handovers[-1].signed_at if handovers else None)

    def follow(self, signed: SignedRoot, ed25519: Ed25519Verify) -> "Anchor":
        """The anchor once `signed` has been seen. Raises `Refused` if it may not follow."""
        keyid, recovery, since = self.keyid, self.recovery, self.handed_over_at
        for step in _handovers(signed, ed25519):
            is_later = since is None or _instant(step.signed_at) > _instant(since)
            if is_later and step.old.keyid == (recovery or keyid):
                keyid, since = step.new.keyid, step.signed_at
                recovery = step.recovery.keyid if step.recovery else None
        new = Anchor.of(signed, since)
        if new.keyid != keyid:
            raise _changed(f"It is signed by {new.keyid}, and {keyid} never handed it over")
        if recovery not in (None, new.recovery):
            raise _changed(f"It no longer names the recovery key {recovery}, which never agreed")
        if new.id != self.id:
            raise _changed(f"It is the Exchange {quoted(new.id)}, where {quoted(self.id)} was")
        if since == self.handed_over_at:  # A thief may have run the sequence up before a handover.
            refuse_errors(signed.rollback_faults(self.sequence, self.digest))
        return new


def _instant(time: str) -> datetime:
    return datetime.fromisoformat(time)


def _handovers(signed: SignedRoot, ed25519: Ed25519Verify) -> list[Rotation]:
    rotations = (Rotation.read(document, ed25519) for document in signed.root.handovers or ())
    return [rotation for rotation in rotations if rotation.subject == of_exchange(signed.root.id)]


def _changed(what: str) -> Refused:
    message = (
        f"{what}. Someone else may be answering for it. Ask its operator; if the change is theirs, "
        "`cartex source remove` it, and add it again with --signer."
    )
    return Refused(error("exchange-key-changed", message, ROOT_FILE))
