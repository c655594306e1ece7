"""The one object that holds all that a device trusts, and the rules by which that may change.

An Exchange is a signed static site of artifacts. These rules hold for every command:

1. An Exchange is known by its id and its keys, and never by its address. A build is accepted only
   if it follows the newest one seen of that Exchange, wherever that was.
2. A withdrawal or a takedown holds until a newer build of the same Exchange undoes it. A revocation
   is never undone. Each holds however the release arrives, even as a file.
3. A stranger can't block what the device first got elsewhere. What an Exchange says about such a
   release or key is only a warning, unless the user added that Exchange, is using it right now, or
   chose the release or key there. A second source never lifts what was already known.
4. A publisher's first key is remembered. Another needs a rotation from a remembered key, or the
   user's consent. A lock file's keys count only while the device remembers none.
5. A key that was trusted only through a compromised key is distrusted with it.

Updates come only from a `SignedRoot` or a `SignedBuild`, whose signatures were verified, or from
the user. Only `forget` goes back. This module does no I/O; the caller stores the state.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digraph import adjacency, reachable
from cartex.core.base.findings import Finding, Refused, error, passes
from cartex.core.base.messages import quoted
from cartex.core.exchange.anchor import Anchor, keyids_behind
from cartex.core.exchange.build import SignedBuild
from cartex.core.exchange.history import ExchangeHistory
from cartex.core.exchange.objections import (
    RECOVERY_ADVICE,
    distrusted_key,
    is_binding,
    revocation_errors,
    unexplained_key,
    weighed,
)
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.exchange.root import ROOT_FILE, SignedRoot
from cartex.core.signing.keys import Ed25519Verify

KeyChain = dict[str, str | None]
"""Keyids, each with the key that it is trusted through, or None if it is trusted by itself."""


@dataclass
class TrustState:
    """What a device has learnt about Exchanges, and the publishers' keys that it has accepted.

    Where a method takes a `source`, that is the Exchange which the release is said to come from,
    or None for a file.
    """

    exchanges: list[ExchangeHistory]
    publishers: dict[str, KeyChain]
    ed25519: Ed25519Verify

    def history_of(self, anchor: Anchor | None) -> ExchangeHistory | None:
        """Return the history of the Exchange that has the anchor's id and key, if it is known."""
        histories = (each for each in self.exchanges if anchor and each.is_about(anchor))
        return max(histories, key=lambda history: history.pinned, default=None)

    # Rule 1: builds.

    def accept_root(self, signed: SignedRoot, *, is_signer_named: bool = False) -> ExchangeHistory:
        """Record a build as the newest of its Exchange, and return that Exchange's history.

        Raise `Refused` if the build is older than one seen before, or if an unrelated key signed
        for the id of a pinned Exchange. Anyone can choose an id, so the user can allow the latter
        by naming the signer. The two Exchanges are then remembered separately.
        """
        first = Anchor.first(signed, self.ed25519)
        same_id = [history for history in self.exchanges if history.anchor.id == first.id]
        related = [
            history
            for history in same_id
            if {first.keyid, first.recovery}.intersection(history.keyids)
            or history.anchor.leads_to(signed, self.ed25519)
        ]
        pinned = [history for history in same_id if history.pinned]
        if pinned and not is_signer_named and not any(history.pinned for history in related):
            message = (
                f"It has the id {quoted(first.id, 100)} and is signed by {first.keyid}, but this "
                f"device knows that Exchange by the key {pinned[0].anchor.keyid}. Someone else may "
                "be answering for it. If its operator confirms the key, name it in "
                "`cartex source add NAME LOCATION --signer KEY.pub`."
            )
            raise Refused(error("exchange-key-changed", message, ROOT_FILE))
        anchors = [history.anchor.follow(signed, self.ed25519) for history in related]
        if not related:
            related, anchors = [ExchangeHistory(anchor=first, keyids=[])], [first]
            self.exchanges += related
        for history, anchor in zip(related, anchors, strict=True):
            history.anchor = anchor
            history.keyids = sorted(keyids_behind(signed, self.ed25519).union(history.keyids))
        return max(related, key=lambda history: history.pinned)

    def include_pins(self, anchors: Iterable[Anchor]) -> None:
        """Take in the pins of sources, which is all that earlier versions of Cartex recorded.

        They kept one pin for each address. Of the pins of one Exchange, the newest now holds.
        """
        for anchor in sorted(anchors, key=lambda anchor: anchor.age_order):
            history = self.history_of(anchor)
            if history is None:
                history = ExchangeHistory(anchor=anchor, keyids=[anchor.keyid])
                if anchor.handed_over_at:  # So a key that is pinned for an older copy is outdated.
                    history.keyids += [
                        other.anchor.keyid
                        for other in self.exchanges
                        if other.anchor.id == anchor.id and other.pinned
                    ]
                self.exchanges.append(history)
            elif anchor.age_order > history.anchor.age_order:
                history.anchor = anchor
            history.pinned = True

    def forget(self, anchors: Collection[Anchor]) -> list[ExchangeHistory]:
        """Drop and return all that was learnt from these Exchanges. Only the user may ask this."""
        dropped = [each for each in self.exchanges if any(map(each.is_about, anchors))]
        self.exchanges = [each for each in self.exchanges if each not in dropped]
        return dropped

    # Rules 2 and 3: releases and revocations.

    def learn_releases(self, build: SignedBuild, owner: str) -> bool:
        """Record what an accepted build says of PUBLISHER/ID. Return whether that is news."""
        history = self._history_of_build(build)
        return history is not None and history.learn_releases(build, owner)

    def learn_use(self, build: SignedBuild, coordinate: Coordinate, digest: str) -> bool:
        """Record that a release is wanted from a build, so that its takedown will be noticed.

        Return whether that is news.
        """
        history = self._history_of_build(build)
        if history is None or history.find(coordinate, digest):
            return False
        entries = build.catalog.versions(coordinate.publisher, coordinate.id)
        is_listed = any(
            (entry.coordinate, entry.digest) == (coordinate, digest) for entry in entries
        )
        is_first = is_listed and not (
            self._introducers_of_release(coordinate, digest)
            or self.release_findings(coordinate, digest, None)
        )
        release = history.add(coordinate, digest, "listed" if is_listed else "not-listed")
        release.introduced = is_first
        history.learn_releases(build, coordinate.owner)
        return True

    def learn_choice(self, source: Anchor, coordinate: Coordinate, digest: str, keyid: str) -> bool:
        """Record that the user, and not a lock file, chose an Exchange for an admitted release.

        Return whether that is news.
        """
        if (history := self.history_of(source)) is None:
            return False
        release = history.add(coordinate, digest, "listed")
        was_introduced, release.introduced = release.introduced, True
        return history.introduce_keys([keyid]) or not was_introduced

    def learn_takedowns(self, old: SignedBuild, new: SignedBuild) -> bool:
        """Record the releases that an accepted build lacks, and an older one of it lists.

        Return whether there are any.
        """
        history = self._history_of_build(new)
        if history is None or history is not self._history_of_build(old):
            return False
        remaining = {(entry.coordinate, entry.digest) for entry in new.catalog}
        gone = {(entry.coordinate, entry.digest) for entry in old.catalog} - remaining
        for coordinate, digest in sorted(gone):
            history.add(coordinate, digest, "taken-down").status = "taken-down"
        return bool(gone)

    def learn_keys(self, build: SignedBuild, publisher: str) -> bool:
        """Record what an accepted build says of a publisher's keys. Return whether that is news."""
        history = self._history_of_build(build)
        if history is None or not history.learn_keys(build, publisher, self.ed25519):
            return False
        # Earlier versions of Cartex didn't record which key a remembered key was trusted through.
        remembered = self.publishers.get(publisher, {})
        keys = self._keys_of(publisher, None, remembered)
        for keyid, stolen in keys.compromised(publisher, self.ed25519).items():
            if keyid != stolen and keyid in remembered:
                remembered[keyid] = stolen
        return True

    def objections(
        self,
        coordinate: Coordinate,
        digest: str,
        keyid: str,
        signed_at: str | None,
        source: Anchor | None,
        *,
        has_consent: bool = False,
    ) -> list[Finding]:
        """Return all that rules 2, 3 and 5 hold against a release. Every use of one asks this.

        With `has_consent`, the user vouches for a key that no Exchange revoked, although the device
        had accepted it only through a stolen one. `signed_at` is as in `revocation_findings`.
        """
        publisher = coordinate.publisher
        findings = self.revocation_findings(publisher, keyid, signed_at, source)
        if passes(findings) and not has_consent:
            known = self.publishers.get(publisher, {})
            keys = self._keys_of(publisher, source, known)
            if keyid in known and keyid in self._distrusted(publisher, keys, known):
                findings.append(distrusted_key(keyid))
        return findings + self.release_findings(coordinate, digest, source)

    def release_findings(
        self, coordinate: Coordinate, digest: str, source: Anchor | None
    ) -> list[Finding]:
        """Return a finding for each Exchange that withdrew this release, or took it down."""
        current = self.history_of(source)
        introducers = self._introducers_of_release(coordinate, digest)
        return [
            weighed(finding, history, current, introducers)
            for history in self.exchanges
            for finding in history.status_errors(
                coordinate, digest, is_claimed_source=history is current
            )
        ]

    def revocation_findings(
        self, publisher: str, keyid: str, signed_at: str | None, source: Anchor | None
    ) -> list[Finding]:
        """Return findings if an Exchange revoked the key, or the key that it succeeds was stolen.

        A key that was not stolen stays valid for what it signed before it was revoked. Without
        `signed_at`, every revocation counts.
        """
        current, introducers = self.history_of(source), self._introducers_of_key(keyid)
        findings = [
            weighed(finding, history, current, introducers)
            for history in self.exchanges
            for key in history.keys_about(publisher, [keyid])
            if key.keyid == keyid
            for finding in revocation_errors(history, key, signed_at)
        ]
        keys = self._keys_of(publisher, source, [keyid])
        stolen = keys.compromised(publisher, self.ed25519).get(keyid)
        if stolen not in (None, keyid):
            message = f"Its key {keyid} was trusted only through {stolen}, which was stolen. {RECOVERY_ADVICE}"
            findings.append(error("key-compromised", message))
        return findings

    # Rules 4 and 5: publishers' keys.

    def keys_to_remember(
        self,
        publisher: str,
        keyid: str,
        source: Anchor | None,
        *,
        locked_keys: Collection[str] = (),
        accepted: Mapping[str, str | None] | None = None,
        has_consent: bool = False,
    ) -> KeyChain:
        """Decide whether a key may sign for a publisher, and return the keys that are then new.

        `locked_keys` are the publisher's keys in a lock file, and `accepted` those that the running
        command has accepted but not yet saved. Raise `Refused` if nothing explains the key. It is
        not enough that an Exchange lists it, or whoever broke into an Exchange could replace any
        publisher's key.
        """
        remembered = self.publishers.get(publisher, {})
        known = {**remembered, **(accepted or {})}
        keys = self._keys_of(publisher, source, {keyid, *known, *locked_keys})
        distrusted = self._distrusted(publisher, keys, known)
        if keyid in known and keyid not in distrusted:
            return {}
        trusted = {*known, *(() if remembered else locked_keys)}
        if not trusted and not has_consent and (history := self.history_of(source)):
            # The Exchange is believed about the first key, and so about the keys before it. Where a
            # lock file or the user names the key, the Exchange may add none.
            return history.publishers.get(publisher, PublisherKeys()).ancestry(keyid)
        if not trusted or (keyid in trusted and keyid not in known):
            return {keyid: None}
        if chain := keys.rotations_to(publisher, keyid, trusted - distrusted, self.ed25519):
            return {old: None for old in chain.values() if old not in known} | chain
        if has_consent:
            return {keyid: None}
        raise Refused(unexplained_key(publisher, keyid, trusted, distrusted))

    def remember_keys(self, publisher: str, chain: KeyChain, source: Anchor | None) -> bool:
        """Add what `keys_to_remember` returned. Return whether there was anything to add."""
        remembered = self.publishers.setdefault(publisher, {})
        if history := self.history_of(source):
            history.introduce_keys(chain.keys() - remembered.keys())
        remembered |= chain
        return bool(chain)

    def _history_of_build(self, build: SignedBuild) -> ExchangeHistory | None:
        return self.history_of(Anchor.of(build.signed, None))

    def _introducers_of_release(self, coordinate: Coordinate, digest: str) -> list[ExchangeHistory]:
        return [
            history
            for history in self.exchanges
            if (release := history.find(coordinate, digest)) and release.introduced
        ]

    def _introducers_of_key(self, keyid: str) -> list[ExchangeHistory]:
        return [history for history in self.exchanges if history.has_introduced(keyid)]

    def _distrusted(self, publisher: str, keys: PublisherKeys, known: KeyChain) -> set[str]:
        """Return the stolen keys, and those that the device accepted only through one of them."""
        successors = adjacency((old, new) for new, old in known.items() if old)
        return reachable(keys.compromised(publisher, self.ed25519), successors)

    def _keys_of(
        self, publisher: str, source: Anchor | None, keyids: Iterable[str]
    ) -> PublisherKeys:
        """Combine what the Exchanges say about a publisher's keys, as far as rule 3 counts it.

        A key may sign for several publishers. So each of this publisher's keys, and of `keyids`,
        is also looked up among the keys that were stolen from others.
        """
        current, wanted = self.history_of(source), set(keyids)
        said = [
            each.publishers[publisher] for each in self.exchanges if publisher in each.publishers
        ]
        if any(history.stolen_keys for history in self.exchanges):
            wanted.update(*(listed.named_keyids(self.ed25519) for listed in said))
        keys = [
            key
            for history in sorted(self.exchanges, key=lambda history: history is current)
            for key in history.keys_about(publisher, wanted)
            if is_binding(history, current, self._introducers_of_key(key.keyid))
        ]
        return PublisherKeys.combined(keys, (each for listed in said for each in listed.rotations))
