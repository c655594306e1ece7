"""What a device has learnt from one Exchange (a published static site), at any of its addresses.

That is the newest build seen, the releases that the Exchange withdrew or took down, and the keys
that it revoked. It is learnt only from a `SignedBuild`, so the Exchange's operator signed all of
it. This module does no I/O.
"""

from collections.abc import Iterable
from functools import cached_property
from typing import Literal

from pydantic import ConfigDict

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, error
from cartex.core.base.messages import quoted
from cartex.core.exchange.anchor import Anchor
from cartex.core.exchange.build import SignedBuild
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.parsing.models import CamelModel, Digest, KeyId
from cartex.core.signing.keys import Ed25519Verify
from cartex.core.trust.registry import TrustedKey

Status = Literal["listed", "withdrawn", "taken-down", "not-listed"]


class KnownRelease(CamelModel):
    """A release that the device has used, or that it has seen to be withdrawn."""

    model_config = ConfigDict(frozen=False)

    kind: str
    version: str
    digest: Digest
    status: Status
    """A release is `taken-down` if it was once listed, and `not-listed` if a lock only claims so."""
    reason: str | None = None
    introduced: bool = False
    """Whether the device first got the release from this Exchange, or the user chose it there."""


class ExchangeHistory(CamelModel):
    """All that a device has learnt from one Exchange."""

    model_config = ConfigDict(frozen=False)

    anchor: Anchor
    """The newest build seen."""
    keyids: list[KeyId]
    """The keys that sign the Exchange now, or once signed it or a handover of it."""
    pinned: bool = False
    """Whether the device has done more with the Exchange than search it or pull it."""
    added: bool = False
    """Whether the user has ever added it with `cartex source add`."""
    releases: dict[str, list[KnownRelease]] = {}
    """The releases, by PUBLISHER/ID."""
    publishers: dict[str, PublisherKeys] = {}
    """Each publisher's keys, with every revocation and rotation that any build has listed."""
    introduced_keys: list[KeyId] = []
    """The publishers' keys that the device first got from this Exchange, or the user chose there."""
    checked: Digest | None = None
    """The last build in which all of `releases` and `publishers` were looked up."""
    read_in_full: Digest | None = None
    """The last build whose whole catalog was read, as it is for a mirror."""

    @property
    def label(self) -> str:
        """The words that name the Exchange in a message."""
        return f"The Exchange {quoted(self.anchor.id, 100)}"

    @cached_property
    def stolen_keys(self) -> dict[str, TrustedKey]:
        """The keys that the Exchange revoked as stolen, for any publisher, by their keyids."""
        keys = (key for listed in self.publishers.values() for key in listed.keys)
        return {key.keyid: key for key in keys if key.is_compromised}

    @cached_property
    def _introduced(self) -> set[str]:
        return set(self.introduced_keys)

    def has_introduced(self, keyid: str) -> bool:
        """Return whether the key is one of `introduced_keys`."""
        return keyid in self._introduced

    def introduce_keys(self, keyids: Iterable[str]) -> bool:
        """Add to `introduced_keys`, and return whether any key was new."""
        new = sorted(set(keyids) - self._introduced)
        self.introduced_keys += new
        self._introduced.update(new)
        return bool(new)

    def keys_about(self, publisher: str, keyids: Iterable[str]) -> list[TrustedKey]:
        """Return a publisher's keys, and those of `keyids` that were stolen from any publisher."""
        own = self.publishers[publisher].keys if publisher in self.publishers else []
        stolen = filter(None, map(self.stolen_keys.get, keyids))
        return [*own, *(key for key in stolen if key not in own)]

    def is_about(self, anchor: Anchor) -> bool:
        """Return whether the anchor has this Exchange's id, and one of its keys."""
        return anchor.id == self.anchor.id and anchor.keyid in self.keyids

    def find(self, coordinate: Coordinate, digest: str) -> KnownRelease | None:
        """Return what is known of the release that has this name and this content."""
        wanted = (coordinate.kind, coordinate.version, digest)
        for release in self.releases.get(coordinate.owner, ()):
            if (release.kind, release.version, release.digest) == wanted:
                return release
        return None

    def add(self, coordinate: Coordinate, digest: str, status: Status) -> KnownRelease:
        """Return what is known of a release, first adding it with `status` if nothing is."""
        release = self.find(coordinate, digest)
        if release is None:
            release = KnownRelease(
                kind=coordinate.kind, version=coordinate.version, digest=digest, status=status
            )
            self.releases.setdefault(coordinate.owner, []).append(release)
        return release

    def learn_releases(self, build: SignedBuild, owner: str) -> bool:
        """Record which versions of PUBLISHER/ID are withdrawn or gone. Return whether that is news.

        Only the newest build can make a release available again.
        """
        entries = build.catalog.versions(*owner.split("/", 1))
        before = [release.model_copy() for release in self.releases.get(owner, ())]
        for entry in entries:
            if entry.lifecycle.status == "withdrawn":
                release = self.add(entry.coordinate, entry.digest, "withdrawn")
                release.status, release.reason = "withdrawn", entry.lifecycle.reason
        if build.signed.digest == self.anchor.digest:
            statuses = {(e.kind, e.version, e.digest): e.lifecycle.status for e in entries}
            for release in self.releases.get(owner, ()):
                status = statuses.get((release.kind, release.version, release.digest))
                if status is None and release.status != "not-listed":
                    release.status = "taken-down"
                elif status not in (None, "withdrawn"):
                    release.status, release.reason = "listed", None
        return before != self.releases.get(owner, [])

    def learn_keys(self, build: SignedBuild, publisher: str, ed25519: Ed25519Verify) -> bool:
        """Record a publisher's keys, keeping old revocations. Return whether there was news."""
        old = self.publishers.get(publisher)
        new = (old or PublisherKeys()).updated_with(build.keys_of(publisher), ed25519)
        self.publishers[publisher] = new
        self.stolen_keys.update((key.keyid, key) for key in new.keys if key.is_compromised)
        return new != old

    def status_errors(
        self, coordinate: Coordinate, digest: str, *, is_claimed_source: bool
    ) -> Iterable[Finding]:
        """Yield an error if the Exchange withdrew the release, or took it down.

        That it doesn't list a release matters only if the release is said to come from it.
        """
        release = self.find(coordinate, digest)
        status = release.status if release else "listed"
        if release and status == "withdrawn":
            yield error("release-withdrawn", f"{self.label} withdrew it: {release.reason}")
        elif status == "taken-down" or (status == "not-listed" and is_claimed_source):
            message = (
                f"{self.label} no longer lists it. It may have been taken down: stop using it."
            )
            yield error("release-withdrawn", message)
