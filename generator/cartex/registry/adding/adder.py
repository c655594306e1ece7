"""Decide what becomes of one source, and write its release.

This is where `add`, `build` and `gate` get their common rules from:

- A release never changes, so other content needs another version.
- With a bump, a source that differs from the current release is released, even if an earlier
  release had the same content. Whenever that doesn't happen, the result says why.
- Content that was withdrawn is not released again by a bump, and content that was taken down is not
  released again at all, unless the caller insists.
- Nothing is written that a build would refuse.

This module reads the sources and the registry's releases, and writes new releases and statuses.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from cartex.core.artifacts.lifecycle import Pin
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, error, info, warning
from cartex.core.base.kinds import CARTRIDGE, GRAPH
from cartex.core.base.versions import precedence
from cartex.core.verify import Verified
from cartex.registry.adding.batch import Batch
from cartex.registry.adding.release_checks import check_content, check_key
from cartex.registry.adding.series import (
    Bump,
    Match,
    Series,
    content_digest,
    is_signed_by_revoked_key,
)
from cartex.registry.adding.sources import PackedSource, SigningOptions, pack_source, sign_again
from cartex.registry.adding.unchanged import Claim, StoredRelease
from cartex.registry.admission import admit
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.status import TakenDown, record_status
from cartex.registry.takedowns import Takedowns
from cartex.system.files import read_input, write_new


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


@dataclass(frozen=True, slots=True)
class Republishing:
    """Which content that was released before may be released again."""

    revoked: bool = False
    """Release an unsigned source again if a revoked key signed its release."""
    vouched_files: frozenset[Path] = frozenset()
    """Signed files to sign again if their key is revoked. A thief may have signed any other."""
    taken_down: bool = False
    """Release content even if it was taken down."""
    only_publisher: str | None = None
    """Skip the sources of every other publisher, with no finding."""


class Postponed(NamedTuple):
    """A source that can be added only once all the others have been seen."""

    source: Path
    finish: Callable[[], "AddResult | Postponed"]
    is_graph: bool
    """A graph goes last, because the workflows that it pins must be there."""


class _Source(NamedTuple):
    """What is kept of a packed source, which is small enough to keep for thousands of them."""

    path: Path
    claim: Claim
    signed_here: bool
    is_signed_again: bool
    deprecated: str | None


class Adder:
    """Adds the sources of one command to a registry, which must be locked."""

    def __init__(
        self,
        registry: Registry,
        batch: Batch,
        signing: SigningOptions,
        bump: Bump | None,
        republishing: Republishing,
    ) -> None:
        self._registry, self._batch, self._signing = registry, batch, signing
        self._bump, self._republishing = bump, republishing
        self._ledger = Ledger(registry)
        self._claims: dict[tuple[str, str, str], dict[Path, Claim]] = defaultdict(dict)
        self._series: dict[tuple[str, str, str], Series] = {}

    @cached_property
    def _takedowns(self) -> Takedowns:
        return Takedowns(self._registry, self._ledger)

    def add(
        self, path: Path, packed: PackedSource | StoredRelease | Refused
    ) -> AddResult | Postponed:
        """Add the source, or postpone it if it needs the others. Raise `Refused` if it is refused."""
        context = self._registry.context
        if isinstance(packed, Refused):
            raise packed
        if isinstance(packed, StoredRelease):
            if not self._ledger.is_withdrawn(packed.coordinate):  # The cache knows no statuses.
                self._claims[packed.coordinate.series][path] = packed.claim
                source = _Source(path, packed.claim, True, False, packed.deprecated)
                result = AddResult(path, "unchanged", packed.coordinate, packed.digest)
                return self._finish(source, result, is_newest=True)
            packed = pack_source(path, self._signing, context)
        only_publisher = self._republishing.only_publisher
        if only_publisher and read_artifact(packed.data).identity.publisher != only_publisher:
            return AddResult(path, "skipped")
        is_signed_again = path in self._republishing.vouched_files and is_signed_by_revoked_key(
            self._registry, read_input(path)
        )
        if is_signed_again:
            packed = sign_again(path, self._signing)
        verified = admit(packed.data, context)
        claim = Claim(verified.coordinate, content_digest(verified.artifact))
        if packed.signed_here:
            self._claims[claim.coordinate.series][path] = claim
        source = _Source(path, claim, packed.signed_here, is_signed_again, packed.deprecated)
        add = partial(self._add_verified, source, packed, verified)
        return Postponed(path, add, is_graph=True) if claim.coordinate.kind == GRAPH.name else add()

    def _series_of(self, source: _Source) -> Series:
        """Each artifact's versions are listed once, and `_write` keeps that list up to date."""
        named = source.claim.coordinate
        if named.series not in self._series:
            self._series[named.series] = Series(self._registry, self._ledger, named)
        return self._series[named.series].wanting(named)

    def _add_verified(
        self, source: _Source, packed: PackedSource, verified: Verified
    ) -> AddResult | Postponed:
        series, (named, content) = self._series_of(source), source.claim
        if not series.is_used(named.version):
            if taken_down := self._takedown_refusal(verified, source, series):
                raise taken_down
            return self._finish(source, self._write(source, packed, verified))
        if not source.signed_here:
            if match := series.find(content, [named] if named in series.stored else []):
                return self._finish(source, AddResult(source.path, "unchanged", *match))
            raise self._takedown_refusal(verified, source, series) or self._in_use(source)
        match = series.find(content, [series.current] if series.current else [])
        if match and not self._needs_new_signature(series, match.coordinate):
            result = AddResult(source.path, "unchanged", *match)
            return self._finish(source, result, is_newest=match.coordinate == series.stored[0])
        taken_down = self._takedown_refusal(verified, source, series)
        finish = partial(self._add_under_next_version, source, taken_down)
        return Postponed(source.path, finish, is_graph=False)

    def _add_under_next_version(self, source: _Source, taken_down: Refused | None) -> AddResult:
        """Release a source that differs from the current release, or say why not."""
        series, (named, content) = self._series_of(source), source.claim
        current = [series.current] if series.current else []
        match = series.find(content, [*current, *series.stored])
        bump = self._bump
        if self._needs_new_signature(series, match.coordinate if match else named):
            bump = bump or "patch"
        elif match and match.coordinate == series.current:  # An equal source was just added.
            return self._finish(source, AddResult(source.path, "unchanged", *match))
        rival = self._rival_of(source)
        if match and (reason := self._reason_to_leave(source, series, match, bump, rival)):
            result = AddResult(source.path, "unchanged", *match, findings=(reason,))
            return self._finish(source, result)
        if taken_down:
            raise taken_down
        if rival:
            message = (
                f"It differs from {named}, and {rival} is a source of the same artifact with that "
                "or a higher version. Give this one a new version, or remove one of the two."
            )
            raise Refused(error("coordinate-taken", message))
        if bump is None:
            raise self._in_use(source)
        version = series.next_version(bump, match.coordinate if match else None)
        if source.is_signed_again:
            packed = sign_again(source.path, self._signing, version)
        else:
            packed = pack_source(source.path, self._signing, self._registry.context, version)
        verified = admit(packed.data, self._registry.context)
        if content_digest(verified.artifact) != content:
            raise Refused(error("file-changed", "It changed while it was being added. Try again."))
        result = self._write(source, packed, verified)
        if match and match.coordinate == series.current:
            self._copy_deprecation(match.coordinate, verified.coordinate)
        return self._finish(source, result)

    def _needs_new_signature(self, series: Series, release: Coordinate) -> bool:
        return self._republishing.revoked and series.has_revoked_key(release)

    def _rival_of(self, source: _Source) -> Path | None:
        """Return another source of the same artifact that has as good a claim to be current.

        Without this check, each run would release first one of the two and then the other.
        """
        named, content = source.claim
        for path, other in self._claims[named.series].items():
            is_as_new = precedence(other.coordinate.version) >= precedence(named.version)
            if path != source.path and is_as_new and other.content != content:
                return path
        return None

    def _reason_to_leave(
        self, source: _Source, series: Series, match: Match, bump: Bump | None, rival: Path | None
    ) -> Finding | None:
        """Return why content that an earlier release has is not released again, if it isn't."""
        release, named = match.coordinate, source.claim.coordinate
        if self._ledger.is_withdrawn_for_its_key(release):
            if not self._republishing.revoked:
                message = (
                    f"It is the same as {release}, whose key was revoked. Check that it is yours, "
                    "and then release it again with `cartex add --resign`."
                )
                return warning("source-not-current", message)
        elif self._ledger.is_withdrawn(release):
            message = (
                f"It is the same as {release}, which is withdrawn. Change it, give it a new "
                "version, or undo the withdrawal with `cartex status --activate`."
            )
            return warning("source-not-current", message)
        if precedence(release.version) < precedence(named.version) and (rival or not bump):
            return None  # The version that it names has other content, which is an error.
        if rival:
            message = f"It is the same as {release}, and {rival} is the source of a later release."
            return info("source-not-current", message)
        if bump is None:
            message = (
                f"It is the same as {release}, but clients get {series.current}. "
                "--bump releases it again."
            )
            return warning("source-not-current", message)
        return None

    def _takedown_refusal(
        self, verified: Verified, source: _Source, series: Series
    ) -> TakenDown | None:
        """Return a refusal if the source is, or may be, content that was taken down."""
        if self._republishing.taken_down:
            return None
        advice = "To release it all the same, use `cartex add --republish-taken-down`."
        if release := self._takedowns.repeated_in(verified.artifact):
            message = f"It holds all of {release}, which was taken down. Correct or remove it."
            return TakenDown(error("coordinate-taken-down", f"{message} {advice}"))
        named = source.claim.coordinate
        if source.signed_here and named.kind == CARTRIDGE.name and series.is_used(named.version):
            newest = series.used[0]
            if newest not in series.stored and newest not in self._takedowns.records:
                message = (
                    f"{newest} was taken down, and there is no record of what it held. "
                    "Once you have corrected the source, give it a new version."
                )
                return TakenDown(error("coordinate-taken-down", f"{message} {advice}"))
        return None

    def _in_use(self, source: _Source) -> Refused:
        """Return the refusal for new content under a version that is published or was taken down."""
        named = source.claim.coordinate
        if source.signed_here:
            advice = "Give it a new version, or let --bump pick one."
        else:
            advice = "Give it a new version and sign it again."
        if self._ledger.is_taken_down(named):
            message = f"{named} was taken down, and can't be used again. {advice}"
            return Refused(error("coordinate-taken-down", message))
        message = f"{named} is published with other content, and a release never changes. {advice}"
        return Refused(error("coordinate-taken", message))

    def _write(self, source: _Source, packed: PackedSource, verified: Verified) -> AddResult:
        """Check a new release as a build would, and write it unless it is refused."""
        registry, coordinate = self._registry, verified.coordinate
        findings = [*packed.findings, *check_content(registry, self._ledger, packed, verified)]
        if not packed.signed_here and self._signing.publisher not in (None, coordinate.publisher):
            message = (
                f"It is already signed as {coordinate.publisher}, and keeps that name. "
                "--publisher applies only to unsigned sources."
            )
            findings.append(warning("publisher-mismatch", message))
        if key_warning := check_key(registry, verified):
            findings.append(key_warning)
        series = self._series_of(source)
        write_new(registry.path_of(coordinate), packed.data)
        self._series[coordinate.series] = series.with_release(coordinate)
        digest = verified.report.digest
        return AddResult(
            source.path, "added", coordinate, digest, tuple(findings), key_warning=key_warning
        )

    def _copy_deprecation(self, old: Coordinate, new: Coordinate) -> None:
        """Keep a release deprecated or superseded when it is signed again."""
        if entry := self._ledger.entries.get(old):
            digest = read_artifact(read_input(self._registry.path_of(new))).digest
            self._ledger.entries[new] = entry.model_copy(update={"artifact": Pin.of(new, digest)})
            self._ledger.save(self._signing.when)

    def _finish(self, source: _Source, result: AddResult, *, is_newest: bool = False) -> AddResult:
        """Deprecate the release if its source says so, cache it, and say if it is not current.

        The caller sets `is_newest` if it knows that the release is current, and has the highest
        version.
        """
        release, digest = result.coordinate, result.digest
        assert release is not None
        assert digest is not None
        if source.deprecated and release not in self._ledger.entries:
            when = self._signing.when
            record_status(
                self._registry, self._ledger, release, "deprecated", source.deprecated, when
            )
        if not is_newest:
            series = self._series_of(source)
            is_newest = release == series.current == series.stored[0]
            is_explained = result.action == "unchanged" and result.findings
            if self._bump and release != series.current and not is_explained:
                cause = (
                    "withdrawn"
                    if self._ledger.is_withdrawn(release)
                    else f"older than {series.current}"
                )
                note = info("source-not-current", f"It is {release}, which is {cause}.")
                result = replace(result, findings=(*result.findings, note))
        if is_newest:  # For any other release, a change of status could alter the result.
            stored = StoredRelease(release, digest, source.deprecated, source.claim)
            self._batch.record(source.path, stored)
        return result
