"""Add sources to a registry folder as signed releases. This is the work of `cartex add`.

A source is a skill folder, a capsule folder or an artifact file. This module reads the sources,
signs those that are unsigned, and writes each new release at the path that its name and version
give it. It never replaces a release. It may also write the registry's status files, and a cache in
the user's cache folder. It contacts no server.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from semver import Version

from cartex.core.artifacts.reading import read_artifact
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, error, refuse_errors, warning
from cartex.core.base.versions import precedence
from cartex.core.verify import KeyRevoked, Verified, verify
from cartex.registry.admission import admit, property_faults
from cartex.registry.batch import Batch, StoredRelease
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.sources import PackedSource, SigningOptions, pack_source, sources_inside
from cartex.registry.status import TakenDown, record_status
from cartex.system.files import read_input, write_new
from cartex.system.folders import locked

Bump = Literal["patch", "minor", "major"]


@dataclass(frozen=True, slots=True)
class AddResult:
    """What became of one source."""

    source: Path
    action: Literal["added", "unchanged", "skipped", "refused"]
    coordinate: Coordinate | None = None
    """The release that holds the source's content, if it was added or is unchanged."""
    digest: str | None = None
    findings: tuple[Finding, ...] = ()
    refusal: Refused | None = None
    """The exception that gave the findings, if the source was refused or skipped."""
    key_warning: Finding | None = None
    """The one of the findings which says that the signing key is not accepted, if any does."""


def add_all(
    registry: Registry,
    sources: Iterable[Path],
    signing: SigningOptions,
    bump: Bump | None = None,
    *,
    use_cache: bool = False,
) -> Iterator[AddResult]:
    """Add each source with the registry locked, and yield the results in order.

    A source that is refused doesn't stop the others. With `bump`, a changed source whose version is
    in use gets the next version. With `use_cache`, folders that are the same as in the last such
    call are not packed again.
    """
    signing = replace(signing, default_publisher=registry.config.publisher)
    registry.root.mkdir(parents=True, exist_ok=True)
    with locked(registry.root):
        ledger = Ledger(registry)
        batch = Batch(registry, list(sources), signing, use_cache=use_cache)
        for source, packed in batch:
            try:
                result = _add_source(registry, ledger, source, packed, signing, bump)
            except Refused as refusal:
                result = AddResult(source, "refused", findings=refusal.findings, refusal=refusal)
            if result.coordinate and result.digest and not isinstance(packed, Refused):
                release = StoredRelease(result.coordinate, result.digest, packed.deprecated)
                batch.record(source, release)
            yield result
        batch.save_cache()


def add_sources(
    registry: Registry,
    folder: Path,
    signing: SigningOptions,
    bump: Bump | None,
    *,
    use_cache: bool = True,
) -> Iterator[AddResult]:
    """Add the sources in `folder`, which is a registry's `sources/`, as `add_all` does.

    A source is skipped with a warning if its release was taken down, or if it is a copy of a release
    whose key was revoked. Both are urgent to publish, so a leftover source must not stop the build.
    The build still checks the registry's own copy.
    """
    sources = sources_inside(folder) if folder.is_dir() else ()
    for result in add_all(registry, sources, signing, bump, use_cache=use_cache):
        if _is_leftover(registry, result):
            as_warning = replace(result.findings[0], severity="warning")
            result = replace(result, action="skipped", findings=(as_warning,))
        yield result


def _is_leftover(registry: Registry, result: AddResult) -> bool:
    """Return whether the source was refused only because of a takedown or a revocation."""
    if len(result.findings) != 1:
        return False
    if isinstance(result.refusal, KeyRevoked):
        return _is_copy_of_release(registry, result.source)
    return isinstance(result.refusal, TakenDown)


def _is_copy_of_release(registry: Registry, source: Path) -> bool:
    """Return whether `source` is a signed file that the registry holds, byte for byte."""
    if not source.is_file():
        return False
    data = read_input(source)
    coordinate = verify(data, registry.context).coordinate
    if coordinate is None:
        return False
    path = registry.path_of(coordinate)
    return path.is_file() and read_input(path) == data


def _add_source(
    registry: Registry,
    ledger: Ledger,
    source: Path,
    packed: PackedSource | StoredRelease | Refused,
    signing: SigningOptions,
    bump: Bump | None,
) -> AddResult:
    """Add the source's release if it is new, and deprecate it if the source's settings say so."""
    if isinstance(packed, Refused):
        raise packed
    if isinstance(packed, PackedSource):
        result = _add_release(registry, ledger, source, packed, signing, bump)
    elif ledger.is_taken_down(packed.coordinate):  # The cache knows nothing of takedowns.
        repacked = pack_source(source, signing, registry.context)
        result = _add_release(registry, ledger, source, repacked, signing, bump)
    else:
        result = AddResult(source, "unchanged", packed.coordinate, packed.digest)
    coordinate = result.coordinate
    if packed.deprecated and coordinate and coordinate not in ledger.entries:
        record_status(registry, ledger, coordinate, "deprecated", packed.deprecated, signing.when)
    return result


def _add_release(
    registry: Registry,
    ledger: Ledger,
    source: Path,
    packed: PackedSource,
    signing: SigningOptions,
    bump: Bump | None,
) -> AddResult:
    """Write the artifact under an unused version, unless the registry already has its content."""
    verified = admit(packed.data, registry.context)
    coordinate = verified.coordinate
    stored_versions = [
        version
        for version in registry.versions(coordinate)
        if names.is_valid(names.VERSION, version)
        and not ledger.is_taken_down(replace(coordinate, version=version))
    ]
    taken_down_versions = [
        other.version
        for other in ledger.entries
        if other.series == coordinate.series and ledger.is_taken_down(other)
    ]
    used_versions = stored_versions + taken_down_versions
    if coordinate.version.lower() in map(str.lower, used_versions):
        to_compare = [coordinate.version] if coordinate.version in stored_versions else []
        if packed.signed_here:
            # After a bump the source still names the old version, so compare later ones as well.
            oldest = precedence(coordinate.version)
            to_compare += [version for version in stored_versions if precedence(version) >= oldest]
        if result := _find_same_content(registry, source, verified, dict.fromkeys(to_compare)):
            return result
        if not (bump and packed.signed_here):
            is_taken_down = coordinate.version in taken_down_versions
            raise _version_in_use(coordinate, is_taken_down, can_bump=packed.signed_here)
        next_version = Version.parse(max(used_versions, key=precedence)).next_version(bump)
        packed = pack_source(source, signing, registry.context, str(next_version))
        verified = admit(packed.data, registry.context)
    return _check_and_write(registry, source, packed, verified, signing)


def _check_and_write(
    registry: Registry,
    source: Path,
    packed: PackedSource,
    verified: Verified,
    signing: SigningOptions,
) -> AddResult:
    """Check a new release's content, key and properties, and write it unless it is refused."""
    coordinate = verified.coordinate
    findings = list(packed.findings)
    if not packed.signed_here:  # What was signed here was scanned for secrets at that time.
        findings += refuse_errors(verified.artifact.scan())
        if signing.publisher and signing.publisher != coordinate.publisher:
            message = (
                f"It is already signed as {coordinate.publisher}, and keeps that name. "
                "--publisher applies only to unsigned sources."
            )
            findings.append(warning("publisher-mismatch", message))
    if key_warning := _key_warning(registry, verified):
        findings.append(key_warning)
    # An unsigned source can be corrected where it is, so it is refused if a build would refuse it.
    # A file that came signed is added with warnings.
    properties = verified.artifact.properties(registry.context.limits)
    faults = property_faults(properties, coordinate, registry.config)
    if packed.signed_here:
        refuse_errors(faults)
    findings += [replace(fault, severity="warning") for fault in faults]
    write_new(registry.path_of(coordinate), packed.data)
    digest = verified.report.digest
    return AddResult(source, "added", coordinate, digest, tuple(findings), key_warning=key_warning)


def _key_warning(registry: Registry, verified: Verified) -> Finding | None:
    """Return a warning if the registry lists keys for the publisher, but not the signing key."""
    trust_registry, publisher = registry.keyring.registry, verified.coordinate.publisher
    has_keys = any(entry.publisher_id == publisher for entry in trust_registry.keys)
    if trust_registry.find(verified.report.keyid) or not has_keys:
        return None
    message = f"Its key is not among those accepted for {publisher}. See `cartex trust add`."
    return warning("key-not-accepted", message)


def _find_same_content(
    registry: Registry, source: Path, new: Verified, versions: Iterable[str]
) -> AddResult | None:
    """Return an `unchanged` result for the first of `versions` that has the content of `new`."""
    content = new.artifact.comparable()
    for version in versions:
        coordinate = replace(new.coordinate, version=version)
        stored = read_artifact(read_input(registry.path_of(coordinate)))
        if stored.comparable() == content:
            return AddResult(source, "unchanged", coordinate, stored.digest)
    return None


def _version_in_use(coordinate: Coordinate, is_taken_down: bool, *, can_bump: bool) -> Refused:
    """Return the refusal for new content under a version that is published or was taken down."""
    if can_bump:
        advice = "Give it a new version, or let --bump pick one."
    else:
        advice = "Give it a new version and sign it again."
    if is_taken_down:
        message = f"{coordinate} was taken down, and can't be used again. {advice}"
        return TakenDown(error("coordinate-taken-down", message))
    message = f"{coordinate} is published with other content, and a release never changes. {advice}"
    return Refused(error("coordinate-taken", message))
