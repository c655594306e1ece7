"""Revoke a publisher's key in a registry, and withdraw the releases that this makes invalid.

This module reads every release, and writes the registry's key files and status files. It deletes no
release.
"""

from datetime import datetime
from typing import NamedTuple

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, error
from cartex.core.base.timestamps import format_time
from cartex.core.trust.registry import COMPROMISE, TrustedKey
from cartex.registry.keyring import Keyring
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.revoked_releases import revoked_releases


class Revocation(NamedTuple):
    """What revoking one key did."""

    key: TrustedKey
    revoked_successors: list[TrustedKey]
    """The keys that were trusted only through a compromised key."""
    kept_successors: list[str]
    """The ids of the successors of a compromised key that are trusted for another reason."""
    withdrawn: list[Coordinate]


def revoke(registry: Registry, entry: TrustedKey, reason: str, when: datetime) -> Revocation:
    """Revoke the key, and its successors if it is compromised. The registry must be locked.

    If the key is revoked already, it keeps its first date, and a compromise is never changed to a
    milder reason. Running this again finishes a run that was interrupted.
    """
    keyring, ledger = registry.keyring, Ledger(registry)
    reason = COMPROMISE if entry.is_compromised else reason
    revoked_at = entry.revoked_at or format_time(when)
    revoked = entry.changed(status="revoked", revokedAt=revoked_at, revocationReason=reason)
    keyring.put(revoked, when)
    successors, unconfirmed = keyring.resolved.unrecorded, keyring.resolved.unconfirmed
    # `registry` may have cached a context with the old keys.
    releases = list(revoked_releases(Registry(registry.root), [revoked, *successors]))
    withdrawn = [each.coordinate for each in releases if ledger.withdraw_revoked(each, when)]
    ledger.save(when)
    # Listing the successors keeps them revoked if a rotation's file is deleted, and tells those who
    # pass the key file to --trust. One that neither consented nor signed may be a stranger's key.
    signers = {release.key.keyid for release in releases}
    for successor in successors:
        if successor.keyid in signers or successor.keyid not in unconfirmed:
            keyring.put(successor, when)
    kept = _accepted_successors(keyring, [revoked, *successors]) if revoked.is_compromised else []
    return Revocation(revoked, successors, kept, withdrawn)


def _accepted_successors(keyring: Keyring, keys: list[TrustedKey]) -> list[str]:
    """Return the ids of the keys that directly succeed one of `keys`, and are not revoked."""
    keyids = {entry.keyid for entry in keys}
    named = {each.new.keyid for each in keyring.rotations.values() if each.old.keyid in keyids}
    return [key.keyid for key in keyring.registry.keys if key.keyid in named and not key.is_revoked]


def unknown_key(keyid: str) -> Refused:
    """Return the refusal for a keyid that the registry doesn't list."""
    message = f"The registry doesn't list {keyid}. Give its KEY.pub and --publisher."
    return Refused(error("key-not-accepted", message))
