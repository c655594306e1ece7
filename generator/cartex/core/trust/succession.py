"""Work out which keys are trusted, and which are compromised, by following rotations.

A rotation is a key's signed statement that names its successor. Trust passes along rotations, and
so does distrust: a compromised key takes with it every key that was trusted only through it. The
result depends on what is listed and signed, and not on the order in which that happened. This
module does no I/O.
"""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from cartex.core.base.digraph import adjacency
from cartex.core.signing.rotation import Rotation, Succession, of_publisher, successions
from cartex.core.trust.registry import COMPROMISE, TrustedKey, TrustRegistry, new_entry


class ResolvedKeys(NamedTuple):
    """The keys that an operator listed, together with those that rotations lead to."""

    registry: TrustRegistry
    unrecorded: list[TrustedKey]
    """The keys that are compromised through another key, and not listed as compromised yet."""
    unconfirmed: frozenset[str]
    """The unlisted keys that a rotation names without their consent. One may be a stranger's."""


def resolve_keys(listed: TrustRegistry, rotations: Collection[Rotation]) -> ResolvedKeys:
    """Return the listed keys and their successors, with every compromise passed on."""
    by_subject = adjacency((rotation.subject, rotation) for rotation in rotations)
    consents = {(each.subject, each.new.keyid) for each in rotations if each.has_consent}

    def has_consented(entry: TrustedKey) -> bool:
        return (of_publisher(entry.publisher_id), entry.keyid) in consents

    derived: list[TrustedKey] = []
    for publisher, keys in adjacency((key.publisher_id, key) for key in listed.keys).items():
        if of_publisher(publisher) in by_subject:
            derived += _successors(publisher, keys, by_subject[of_publisher(publisher)])
    # Several publishers may name one key. It goes to the one that it consented to, and a listed
    # key stays with the publisher that the operator gave it.
    derived.sort(key=lambda entry: (has_consented(entry), entry.is_compromised))
    winners = {
        entry.keyid: entry
        for entry in derived
        if (listed.find(entry.keyid) or entry).publisher_id == entry.publisher_id
    }
    by_keyid = {entry.keyid: entry for entry in listed.keys} | winners
    return ResolvedKeys(
        TrustRegistry.of(entry for _, entry in sorted(by_keyid.items())),
        [entry for entry in winners.values() if entry.is_compromised],
        frozenset(
            keyid
            for keyid, entry in winners.items()
            if not listed.find(keyid) and not has_consented(entry)
        ),
    )


def _successors(
    publisher: str, keys: list[TrustedKey], rotations: list[Rotation]
) -> list[TrustedKey]:
    """Return an entry for each unlisted successor of `keys`, and for each newly compromised key."""
    subject = of_publisher(publisher)
    trusted = {entry.keyid for entry in keys if _is_vouched_for(entry)}
    chain = successions(subject, set(trusted), rotations, TrustRegistry.of(keys).honours)
    trusted |= {rotation.new.keyid for rotation in chain}
    compromised = compromised_successors(keys, (each.succession for each in rotations), trusted)
    known = {entry.keyid: entry for entry in (*keys, *compromised)}
    chain = successions(subject, known, rotations, TrustRegistry.of(known.values()).honours)
    accepted = [new_entry(each.new, publisher, rotatedFrom=each.old.keyid) for each in chain]
    return compromised + accepted


def _is_vouched_for(entry: TrustedKey) -> bool:
    """Return whether the operator accepted this listed key itself, and not through a rotation.

    Revoking a successor lists it too, and that is no reason to trust it.
    """
    is_listed_to_revoke = entry.is_revoked and entry.rotated_from and not entry.namespace_proof
    return not entry.is_compromised and not is_listed_to_revoke


def compromised_successors(
    keys: Sequence[TrustedKey], links: Iterable[Succession], trusted: Collection[str]
) -> list[TrustedKey]:
    """Return a revoked entry for each key that follows from a compromised one among `keys`.

    The keyids in `trusted` have another reason to be trusted, so the search stops at them. The
    dates of rotations are ignored, because a thief can backdate one.
    """
    pending = [entry for entry in keys if entry.is_compromised]
    if not pending:
        return []
    listed = {entry.keyid: entry for entry in keys}
    # A listed key records its predecessor, which counts even if the rotation's file is gone.
    recorded = [Succession(key.rotated_from, key.public_key) for key in keys if key.rotated_from]
    successors_of = adjacency((link.old_keyid, link.new) for link in (*links, *recorded))
    seen, found = {*trusted, *(entry.keyid for entry in pending)}, []
    while pending:
        old = pending.pop()
        for key in successors_of.get(old.keyid, ()):
            if key.keyid not in seen:
                seen.add(key.keyid)
                entry = listed.get(key.keyid) or new_entry(key, old.publisher_id)
                revoked = entry.changed(
                    status="revoked",
                    rotatedFrom=old.keyid,
                    revokedAt=entry.revoked_at or old.revoked_at,
                    revocationReason=COMPROMISE,
                )
                found.append(revoked)
                pending.append(revoked)
    return found
