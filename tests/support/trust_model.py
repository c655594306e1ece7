"""A small model of the trust invariants, which `tests/trust/test_histories.py` compares Cartex with.

It imports nothing from Cartex, and knows no file, signature or digest. To add a rule that refuses a
release, write a function like `is_withdrawn` and add it to `OBJECTIONS`.
"""

from dataclasses import dataclass, field
from typing import NamedTuple


class Key(NamedTuple):
    name: str
    rotated_from: "Key | None" = None

    @property
    def lineage(self):
        """This key, and each key that it is trusted through."""
        return {self, *(self.rotated_from.lineage if self.rotated_from else ())}


class Release(NamedTuple):
    publisher: str
    patch: int
    content: str
    key: Key

    @property
    def version(self):
        return f"1.0.{self.patch}"

    @property
    def name(self):
        return f"{self.publisher}/tool@{self.version}"


class Policy(NamedTuple):
    """One policy file. It denies downloading and running code, but may except one publisher."""

    excepted: str | None = None

    def refuses(self, release):
        return downloads_and_runs(release.content) and release.publisher != self.excepted


def downloads_and_runs(content):
    """Say whether content has the fact that policies deny. Of the three kinds, B has it."""
    return content.startswith("B")


@dataclass
class Catalog:
    """What a registry holds, or what one build of it says."""

    sequence: int = 0
    releases: list = field(default_factory=list)
    keys: list = field(default_factory=list)
    stolen: set = field(default_factory=set)
    withdrawn: set = field(default_factory=set)
    taken_down: set = field(default_factory=set)

    def distrusts(self, key):
        """Invariant 4: a stolen key takes its successors with it."""
        return bool(key.lineage & self.stolen)

    def status(self, release):
        """Return "active" or "withdrawn", or None if the release is not listed."""
        if release not in self.releases or release in self.taken_down:
            return None
        is_out = release in self.withdrawn or self.distrusts(release.key)
        return "withdrawn" if is_out else "active"

    @property
    def statuses(self):
        return {each.name: self.status(each) for each in self.releases if self.status(each)}

    def of(self, publisher):
        return [release for release in self.releases if release.publisher == publisher]

    def current(self, publisher):
        active = (each for each in self.of(publisher) if self.status(each) == "active")
        return max(active, default=None)

    def must_release(self, publisher, content, resign):
        """Invariant 5: say whether `add --bump` makes a release. None means that it may."""
        current = self.current(publisher)
        if current and current.content == content:
            return False
        if any(release.content == content for release in self.taken_down):
            return False
        same = [release for release in self.of(publisher) if release.content == content]
        is_held_back = any(
            release in self.withdrawn or (self.distrusts(release.key) and not resign)
            for release in same
        )
        return None if is_held_back else True


@dataclass
class Device:
    """What one device has learnt. Invariant 3: none of it belongs to an address."""

    name: str
    newest: Catalog = field(default_factory=Catalog)
    keys: set = field(default_factory=set)
    """The keys that it accepted."""
    installed: set = field(default_factory=set)
    """The releases that it ever installed, and so knows the files of."""
    downloaded: set = field(default_factory=set)
    """Those of them that came from the Exchange."""
    seen_withdrawn: set = field(default_factory=set)
    policies: dict = field(default_factory=lambda: {"user": None, "project": None})

    def can_check(self, release):
        """Say whether it surely has what an offline audit needs. A policy needs the whole release."""
        return release in (self.downloaded if any(self.policies.values()) else self.installed)

    def contact(self, build, locked_sequence=0):
        """Learn from a build and return True, unless it is older than the device or a lock knows."""
        if build.sequence < max(self.newest.sequence, locked_sequence):
            return False
        self.newest = build
        self.seen_withdrawn |= {r for r in build.releases if build.status(r) == "withdrawn"}
        return True

    def accepts(self, release, consent=False):
        """Say whether the release may be used here. None means that either answer is right."""
        answers = [objection(self, release, consent) for objection in OBJECTIONS]
        return False if any(answers) else None if None in answers else True


def is_withdrawn(device, release, consent):
    return device.newest.status(release) == "withdrawn"


def is_taken_down(device, release, consent):
    """A takedown leaves no trace in a build, so a device need only notice what it knew."""
    if release not in device.newest.taken_down:
        return False
    return True if release in device.downloaded | device.seen_withdrawn else None


def has_distrusted_key(device, release, consent):
    return device.newest.distrusts(release.key)


def has_unexplained_key(device, release, consent):
    knows_rotations = release.key in device.newest.keys
    vouching = release.key.lineage if knows_rotations else {release.key}
    if consent or vouching & device.keys:
        return False
    return None if release.key.lineage & device.keys else True


def breaks_policy(device, release, consent):
    """Every file applies, so an exception in one doesn't loosen another."""
    return any(policy and policy.refuses(release) for policy in device.policies.values())


OBJECTIONS = [is_withdrawn, is_taken_down, has_distrusted_key, has_unexplained_key, breaks_policy]
"""Each returns True if the device must refuse the release, and None if it may."""
