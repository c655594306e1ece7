"""Find the releases in a registry whose signatures no longer count, because of a revoked key.

This module reads the registry's releases, and writes nothing.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from cartex.core import verify
from cartex.core.base.coordinates import Coordinate
from cartex.core.trust.registry import TrustedKey
from cartex.registry.layout import Registry
from cartex.system.files import read_input


class RevokedRelease(NamedTuple):
    """A release that is invalid because `key`, which signed it, was revoked."""

    coordinate: Coordinate
    digest: str
    key: TrustedKey


def revoked_releases(
    registry: Registry, keys: Iterable[TrustedKey], *, own_publisher_only: bool = False
) -> Iterator[RevokedRelease]:
    """Yield each release that one of the revoked `keys` signed, and that now fails verification.

    With `own_publisher_only`, only the releases of those keys' publishers are read. A link or a
    misplaced file is passed over, because a build refuses it anyway.
    """
    by_keyid = {key.keyid: key for key in keys}
    publishers = {key.publisher_id for key in by_keyid.values()}
    for path in registry.artifact_paths():
        file = registry.root / path
        if file.is_symlink() or (own_publisher_only and path.split("/")[1] not in publishers):
            continue
        report = verify.verify(read_input(file), registry.context)
        key, coordinate = by_keyid.get(report.keyid or ""), report.coordinate
        is_in_place = coordinate and coordinate.registry_path == path
        if key and coordinate and report.digest and is_in_place and not report.ok:
            yield RevokedRelease(coordinate, report.digest, key)
