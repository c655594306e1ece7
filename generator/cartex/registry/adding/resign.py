"""Release again, under the current key, what a revoked key signed: `cartex add --resign`.

Nothing in a release shows whether the publisher or a thief signed it, because the signer chooses
the date. So this module signs the registry's unsigned sources, and the stored releases of a key
that was only retired. A release that was withdrawn with its key is listed and left alone, until the
user names its file. It writes new releases into the registry, and changes no old one.
"""

from collections.abc import Iterator
from pathlib import Path

from cartex.core import verify
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import warning
from cartex.core.base.messages import listing
from cartex.registry.adding.add import AddResult, Bump, Republishing, add_all, add_sources
from cartex.registry.adding.series import Series
from cartex.registry.adding.sources import SigningOptions
from cartex.registry.layout import SOURCES, Registry
from cartex.registry.ledger import Ledger
from cartex.system.files import read_input


def resign_all(
    registry: Registry, signing: SigningOptions, bump: Bump | None, *, taken_down: bool = False
) -> Iterator[AddResult]:
    """Sign again all that can safely be, and yield a skipped result for each artifact that is left.

    It covers the publisher for whom the signing key is accepted, or else the one that sources are
    signed as. With `taken_down`, content that was taken down is released too.
    """
    entry = registry.keyring.find(signing.key().public.keyid, signing.publisher)
    key_owner = entry.publisher_id if entry else None
    republishing = Republishing(revoked=True, taken_down=taken_down, only_publisher=key_owner)
    results = add_sources(
        registry, registry.root / SOURCES, signing, bump, republishing=republishing
    )
    yield from (result for result in results if result.coordinate or result.findings)

    publisher = key_owner or signing.publisher or registry.config.publisher
    ledger, retired = Ledger(registry), []
    for coordinate in _one_release_of_each_artifact(registry):
        series = Series(registry, ledger, coordinate)
        current = series.current
        newer = series.stored[: series.stored.index(current)] if current else series.stored
        lost = [each for each in newer if ledger.is_withdrawn_for_its_key(each)]
        if lost and key_owner in (None, coordinate.publisher):
            yield _left_alone(registry.path_of(lost[0]), lost)
        if current and coordinate.publisher == publisher and series.has_revoked_key(current):
            retired.append(registry.path_of(current))
    republishing = Republishing(
        revoked=True, vouched_files=frozenset(retired), taken_down=taken_down
    )
    yield from add_all(registry, retired, signing, bump, republishing=republishing)


def _one_release_of_each_artifact(registry: Registry) -> list[Coordinate]:
    """Return a release of each artifact that has any which a revoked key signed."""
    revoked = {entry.keyid for entry in registry.keyring.registry.keys if entry.is_revoked}
    by_series = {}
    for path in registry.artifact_paths() if revoked else ():
        if not (file := registry.root / path).is_symlink():
            report = verify.verify(read_input(file), registry.context)
            if report.keyid in revoked and report.coordinate:
                by_series[report.coordinate.series] = report.coordinate
    return list(by_series.values())


def _left_alone(path: Path, releases: list[Coordinate]) -> AddResult:
    versions = listing(release.version for release in releases)
    message = (
        f"A thief may have signed {releases[0].owner} ({versions}), so it stays withdrawn. Check a "
        "release with `cartex inspect`, and if it is yours, pass its file to `cartex add --resign`."
    )
    return AddResult(path, "skipped", findings=(warning("resign-needs-review", message),))
