"""Look up the versions that a registry has of one artifact, and choose the next one.

A series is all the releases with the same kind, publisher and id. Its current release is the one
that a client installs when it asks for no particular version. This module reads the series'
releases, and writes nothing.
"""

from bisect import bisect_left
from copy import copy
from dataclasses import replace
from typing import Literal, NamedTuple

from semver import Version

from cartex.core import verify
from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import digest_of, sha256_hex
from cartex.core.base.versions import precedence
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.system.files import read_input

Bump = Literal["patch", "minor", "major"]


class Match(NamedTuple):
    """A release that has the same content as a source."""

    coordinate: Coordinate
    digest: str


def content_digest(artifact: Artifact) -> str:
    """Return a digest that is the same for two artifacts if only their date, version or key differ."""
    parts = sorted((name, sha256_hex(data)) for name, data in artifact.comparable().items())
    return digest_of(ascii(parts).encode())


class Series:
    """The releases of the artifact that `wanted` names, as they are when this object is made."""

    def __init__(self, registry: Registry, ledger: Ledger, wanted: Coordinate) -> None:
        self._registry, self._ledger, self._wanted = registry, ledger, wanted
        on_disk = {
            replace(wanted, version=version)
            for version in registry.versions(wanted)
            if names.is_valid(names.VERSION, version)
        }
        taken_down = set(ledger.takedowns_in(wanted.series))
        self.used = sorted(on_disk | taken_down, key=_order, reverse=True)
        """Every version that can't be given to a new release, newest first."""
        self.stored = [coordinate for coordinate in self.used if coordinate not in taken_down]
        """The releases that have not been taken down, newest first."""
        self._used_in_lower_case = {coordinate.version.lower() for coordinate in self.used}

    def wanting(self, wanted: Coordinate) -> "Series":
        """Return a copy for another version of the same artifact, without reading the registry."""
        series = copy(self)
        series._wanted = wanted
        return series

    def with_release(self, release: Coordinate) -> "Series":
        """Return a copy that also has a release which was just written."""
        series = copy(self)
        series.used, series.stored = _inserted(self.used, release), _inserted(self.stored, release)
        series._used_in_lower_case = self._used_in_lower_case | {release.version.lower()}
        return series

    @property
    def current(self) -> Coordinate | None:
        """Return the newest release that is not withdrawn.

        Clients pass over pre-releases, so one counts only if `wanted` is a pre-release too, or if
        there is nothing else.
        """
        available = (each for each in self.stored if not self._ledger.is_withdrawn(each))
        newest = next(available, None)
        if newest is None or _order(self._wanted)[0].prerelease or not _order(newest)[0].prerelease:
            return newest
        return next((each for each in available if not _order(each)[0].prerelease), newest)

    def is_used(self, version: str) -> bool:
        """Return whether the version is used, in any letter case."""
        return version.lower() in self._used_in_lower_case

    def find(self, content: str, candidates: list[Coordinate]) -> Match | None:
        """Return the first of `candidates` whose `content_digest` is `content`."""
        for coordinate in candidates:
            stored = read_artifact(read_input(self._registry.path_of(coordinate)))
            if content_digest(stored) == content:
                return Match(coordinate, stored.digest)
        return None

    def has_revoked_key(self, coordinate: Coordinate) -> bool:
        """Return whether this release is stored, and was signed by a key that is revoked now."""
        if coordinate not in self.stored:
            return False
        return is_signed_by_revoked_key(
            self._registry, read_input(self._registry.path_of(coordinate))
        )

    def next_version(self, bump: Bump, replaced: Coordinate | None) -> str:
        """Return an unused version that makes a new release the current one.

        `replaced` is the release whose content it repeats, if any. A higher major version that only
        a revoked key used is ignored, or a thief could push the series out of its users' ranges.
        """
        honest = [
            _order(each)[0]
            for each in self.used
            if each == replaced or not self._ledger.is_withdrawn_for_its_key(each)
        ]
        versions = [_order(each)[0] for each in self.used]
        major = max(_order(self._wanted)[0], *(honest or versions)).major
        version = max(each for each in versions if each.major <= major).next_version(bump)
        while self.is_used(str(version)):
            version = version.next_version(bump)
        return str(version)


def is_signed_by_revoked_key(registry: Registry, data: bytes) -> bool:
    """Return whether `data` is an intact artifact whose key the registry has revoked."""
    signature = verify.examine(data, registry.context).signature
    entry = registry.context.policy.entry_for(signature) if signature else None
    return bool(entry and entry.is_revoked)


def _inserted(newest_first: list[Coordinate], release: Coordinate) -> list[Coordinate]:
    place = bisect_left(newest_first, True, key=lambda other: _order(other) < _order(release))
    return [*newest_first[:place], release, *newest_first[place:]]


def _order(coordinate: Coordinate) -> tuple[Version, str]:
    return precedence(coordinate.version)
