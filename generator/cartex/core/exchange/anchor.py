"""Decide whether a client may accept an Exchange's new root, given the last one that it accepted.

An Exchange is a published static site, and its root is the signed `exchange.json`. A new root must
not be an older build. It must have the same id and signing key, unless it includes a handover: a
signed statement that names the next key. If the Exchange has a recovery key, only that key can sign
a handover. This module does no I/O; the caller stores the `Anchor`.
"""

import math
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from cartex.core.base.digraph import adjacency, reachable
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.messages import quoted
from cartex.core.exchange.root import FORGET_FLAG, ROOT_FILE, SignedRoot
from cartex.core.parsing.models import CamelModel, Digest, KeyId, Natural, Time
from cartex.core.signing.keys import Ed25519Verify, PublicKey
from cartex.core.signing.rotation import Rotation, of_exchange


class ExchangeKeys(NamedTuple):
    """An Exchange's signing key and recovery key, and the time of its last handover."""

    keyid: str
    recovery: str | None
    handed_over_at: str | None

    def after(self, handovers: Iterable[Rotation]) -> "ExchangeKeys":
        """Follow each handover that is later than the last and is signed by the right key."""
        keys = self
        for handover in handovers:
            is_later = _is_later(handover.signed_at, keys.handed_over_at)
            if is_later and handover.old.keyid == (keys.recovery or keys.keyid):
                recovery = handover.recovery.keyid if handover.recovery else None
                keys = ExchangeKeys(handover.new.keyid, recovery, handover.signed_at)
        return keys


class Anchor(CamelModel):
    """What a client remembers of the last root that it accepted from one Exchange."""

    id: str
    keyid: KeyId
    recovery: KeyId | None = None
    handed_over_at: Time | None = None
    """When the last handover was signed. Only a later one counts, which prevents a replay."""
    sequence: Natural
    digest: Digest

    @classmethod
    def of(cls, signed: SignedRoot, handed_over_at: str | None) -> "Anchor":
        """Return the anchor that records `signed`, without comparing it with any earlier root."""
        root = signed.root
        recovery = PublicKey.from_pem(root.keys.recovery).keyid if root.keys.recovery else None
        keys = {"keyid": signed.signature.key.keyid, "recovery": recovery}
        state = {"handedOverAt": handed_over_at, "sequence": root.sequence, "digest": signed.digest}
        return cls.read({"id": root.id} | keys | state)

    @classmethod
    def first(cls, signed: SignedRoot, ed25519: Ed25519Verify) -> "Anchor":
        """Return the anchor for an Exchange that the client sees for the first time."""
        handovers = _handovers(signed, ed25519)
        return cls.of(signed, handovers[-1].signed_at if handovers else None)

    @property
    def age_order(self) -> tuple[float, int]:
        """A sort key that puts the anchors of one Exchange in the order of their builds."""
        time = self.handed_over_at
        return datetime.fromisoformat(time).timestamp() if time else -math.inf, self.sequence

    def leads_to(self, signed: SignedRoot, ed25519: Ed25519Verify) -> bool:
        """Return whether this anchor's key signed the root, or was handed over to the key that did."""
        return self._after_handovers(signed, ed25519).keyid == signed.signature.key.keyid

    def _after_handovers(self, signed: SignedRoot, ed25519: Ed25519Verify) -> ExchangeKeys:
        keys = ExchangeKeys(self.keyid, self.recovery, self.handed_over_at)
        return keys.after(_handovers(signed, ed25519))

    def follow(self, signed: SignedRoot, ed25519: Ed25519Verify) -> "Anchor":
        """Return the anchor that replaces this one after `signed` is accepted.

        Raise `Refused` if the id changed, if a key changed without a valid handover, or if it is an
        older build.
        """
        keyid, recovery, last_handover_at = self._after_handovers(signed, ed25519)
        new = Anchor.of(signed, last_handover_at)
        if new.keyid != keyid:
            raise _identity_changed(
                f"It is signed by {new.keyid}, and {keyid} never handed it over"
            )
        if recovery not in (None, new.recovery):
            raise _identity_changed(
                f"It dropped the recovery key {recovery} without that key's consent"
            )
        if new.id != self.id:
            raise _identity_changed(
                f"The Exchange's id changed from {quoted(self.id)} to {quoted(new.id)}"
            )
        # After a handover the sequence may go down, because whoever stole the old key could have
        # published a very high one.
        if last_handover_at == self.handed_over_at:
            refuse_errors(signed.rollback_faults(self.sequence, self.digest))
        return new


def keyids_behind(signed: SignedRoot, ed25519: Ed25519Verify) -> set[str]:
    """Return the key that signed a root, and the keys that signed the handovers which led to it."""
    predecessors = adjacency(
        (successor.keyid, handover.old.keyid)
        for handover in _handovers(signed, ed25519)
        for successor in (handover.new, handover.recovery)
        if successor
    )
    return reachable([signed.signature.key.keyid], predecessors)


def _is_later(time: str, other: str | None) -> bool:
    return other is None or datetime.fromisoformat(time) > datetime.fromisoformat(other)


def _handovers(signed: SignedRoot, ed25519: Ed25519Verify) -> list[Rotation]:
    """Verify the rotations in a root, and return those that are for this Exchange."""
    rotations = (Rotation.read(document, ed25519) for document in signed.root.handovers or ())
    return [rotation for rotation in rotations if rotation.subject == of_exchange(signed.root.id)]


def _identity_changed(change: str) -> Refused:
    message = (
        f"{change}. Someone else may be answering for it. Ask its operator; if the change is theirs, "
        f"run `cartex source add NAME LOCATION --signer KEY.pub {FORGET_FLAG}`."
    )
    return Refused(error("exchange-key-changed", message, ROOT_FILE))
