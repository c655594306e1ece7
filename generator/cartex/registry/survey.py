"""Check a whole registry against its current keys and statuses, and report every error at once.

A release has two forms on its way to being published. A `ReleaseSummary` holds what its file says.
A `VerifiedRelease`, which this module makes, adds what the registry says about it today: how far
its signer is trusted, its status and its levels. The build and the pull request gate both work
from the resulting `Survey`.

This module reads the registry's folder, on several processes if it is large, and writes nothing.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from cartex.core.artifacts.description import Card, Contents
from cartex.core.artifacts.lifecycle import Lifecycle
from cartex.core.artifacts.properties import Outcome
from cartex.core.artifacts.staffing_profile import Profile
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Finding, Refused, error, errors_in, refuse_errors
from cartex.core.base.versions import is_prerelease, precedence
from cartex.core.exchange.merkle import Entry
from cartex.core.level.check import Level, check_level, highest_proven
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.paths import collisions
from cartex.core.reports import Report
from cartex.core.trust.labels import is_key_out_of_date
from cartex.core.verify import judged
from cartex.registry.admission import pin_fault, pinned_workflows, property_faults
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.policy_standing import PolicyStanding
from cartex.registry.release_summary import ReleaseSummary, read_release_file, summarise_release
from cartex.registry.templates import Template, read_templates
from cartex.system.parallel import map_in_processes

_KEY_FILE = re.compile(r".*\.pem|id_(rsa|ecdsa|ed25519)")


class VerifiedRelease(NamedTuple):
    """An intact release, with its signer, status and levels as the registry has them today."""

    coordinate: Coordinate
    file: Entry
    """The digest and size of the whole file."""
    report: Report
    """The result of verification. Only a withdrawn release can have one that is not `ok`."""
    key_is_out_of_date: bool
    """Whether the trust registry lists the signer's key as revoked, expired or not yet valid."""
    card: Card
    contents: Contents
    properties: dict[str, Outcome]
    credentials: list[JsonObject]
    """The level credentials in the file, and those that the registry holds for it."""
    levels: list[Level]
    """The result of checking each credential."""
    profile: Profile | None
    """What a cartridge offers a team, with its best proven level."""
    lifecycle: Lifecycle
    policy: PolicyStanding | None = None
    """How it passes the registry's own policy. None if there is none, or if it is withdrawn."""

    @property
    def cache_inputs(self) -> tuple[object, ...]:
        """Return values that change whenever any field does, for use in a cache key."""
        return (
            self.file.digest,
            self.report.ok,
            self.report.trust.value,
            self.report.trust_reason,
            self.credentials,
            self.levels,
            None if self.lifecycle.status == "active" else self.lifecycle,
            self.policy,
        )


@dataclass(frozen=True, slots=True)
class Survey:
    """Everything that a registry would publish, once it has passed every check."""

    releases: dict[Coordinate, VerifiedRelease]
    """Every release that has not been taken down."""
    ledger: Ledger
    """The releases' statuses and takedowns."""
    templates: list[Template]
    versions: dict[tuple[str, str, str], list[Coordinate]]
    """The releases of each series (kind, publisher and id), newest first."""

    def current(self, series: tuple[str, str, str]) -> Coordinate:
        """Return the newest version that is not withdrawn, or the newest if all of them are.

        A pre-release is current only if there is no stable version to choose.
        """
        versions = self.versions[series]
        offered = [each for each in versions if self.releases[each].lifecycle.status != "withdrawn"]
        stable = [each for each in offered if not is_prerelease(each.version)]
        return (stable or offered or versions)[0]

    def current_releases(self) -> Iterator[VerifiedRelease]:
        """Yield the current version of each artifact, unless all its versions are withdrawn."""
        current = (self.releases[self.current(series)] for series in self.versions)
        return (release for release in current if release.lifecycle.status != "withdrawn")

    def is_latest(self, coordinate: Coordinate) -> bool:
        """Return whether this is the highest version of its series, whatever its status."""
        return self.versions[coordinate.series][0] == coordinate


def summarise_all(
    registry: Registry, known: Mapping[str, ReleaseSummary] | None = None
) -> dict[str, ReleaseSummary | Refused]:
    """Return the summary or the refusal of every release, by its path in the registry.

    Those in `known` are not read again.
    """
    paths, known = list(registry.artifact_paths()), known or {}
    unread = [path for path in paths if path not in known]
    read = dict(zip(unread, map_in_processes(_summarise, registry, unread), strict=True))
    return {path: known.get(path) or read[path] for path in paths}


def _summarise(registry: Registry, path: str) -> ReleaseSummary | Refused:
    try:
        data = read_release_file(registry.root, path)
        summary, _ = summarise_release(data, path, registry.context, registry.policies)
    except Refused as refusal:
        return refusal
    return summary


def survey_registry(
    registry: Registry,
    summaries: Mapping[str, ReleaseSummary | Refused],
    earlier_errors: list[Finding],
) -> Survey:
    """Check every release, pin and template, and return what the registry would publish.

    Raise `Refused` with all the errors if there are any, starting with `earlier_errors`.
    """
    survey, errors = examine_registry(registry, summaries)
    refuse_errors([*earlier_errors, *errors])
    return survey


def examine_registry(
    registry: Registry, summaries: Mapping[str, ReleaseSummary | Refused]
) -> tuple[Survey, list[Finding]]:
    """Return a survey of what passes the checks, and the errors of the rest."""
    errors = list(_private_key_errors(registry))
    ledger, releases, refused_paths = Ledger(registry), {}, set()
    for path, summary in summaries.items():
        try:
            if isinstance(summary, Refused):
                raise summary
            release = _verify_release(registry, summary, ledger.lifecycle(summary.coordinate))
        except Refused as refusal:
            errors += refusal.within(path).findings
            refused_paths.add(path)
        else:
            if not ledger.is_taken_down(release.coordinate):
                releases[release.coordinate] = release
    for first, second in collisions(coordinate.registry_path for coordinate in releases):
        errors.append(
            error("name-collision", f"It differs from {first} only by letter case.", second)
        )
    errors += _pin_errors(releases, ledger, refused_paths)
    templates, template_errors = read_templates(registry)

    ordered = sorted(releases, key=lambda coordinate: (*coordinate.series, coordinate.version))
    versions = adjacency((coordinate.series, coordinate) for coordinate in ordered)
    for series in versions.values():
        if len(series) > 1:
            series.sort(key=lambda coordinate: precedence(coordinate.version), reverse=True)
    releases_in_order = {coordinate: releases[coordinate] for coordinate in ordered}
    return Survey(releases_in_order, ledger, templates, versions), [*errors, *template_errors]


def _verify_release(
    registry: Registry, summary: ReleaseSummary, lifecycle: Lifecycle
) -> VerifiedRelease:
    """Judge the signer, properties, policy and levels. Refuse what can't be published."""
    coordinate, signature, context = summary.coordinate, summary.signature, registry.context
    report = judged(
        coordinate.kind, coordinate.id, coordinate.version, summary.digest, signature, context
    )
    # A withdrawn release is accepted even if its key is revoked. Otherwise the build that
    # publishes the revocation would fail.
    if not report.ok and lifecycle.status != "withdrawn":
        raise Refused(*errors_in(report.findings))
    if summary.properties:
        refuse_errors(property_faults(summary.properties, coordinate, registry.config))
    standing = None
    if registry.policies and lifecycle.status != "withdrawn":  # Nobody can install that.
        subject = summary.policy_inputs.subject(report)
        registry.policies.enforce(subject, context.now)
        if registry.own_policies:
            standing = PolicyStanding.of(registry.own_policies, subject, context.now)
    credentials = summary.credentials + registry.levels.about(summary.digest)
    levels = [check_level(credential, report, context) for credential in credentials]
    profile = summary.profile
    if profile and levels:
        profile = profile.with_level(highest_proven(levels))
    return VerifiedRelease(
        coordinate,
        summary.file,
        report,
        is_key_out_of_date(signature, context.policy, context.now),
        summary.card,
        summary.contents,
        summary.properties,
        credentials,
        levels,
        profile,
        lifecycle,
        standing,
    )


def _pin_errors(
    releases: dict[Coordinate, VerifiedRelease], ledger: Ledger, refused_paths: set[str]
) -> Iterator[Finding]:
    """Yield an error for each pin whose release is missing or has another digest.

    A pin names a release together with its digest. Graphs pin workflows, and a status pins the
    release that it is about and that release's successor.
    """
    pins = [
        (workflow, digest, f"{release.coordinate.registry_path}: loop {loop}")
        for release in releases.values()
        for loop, workflow, digest in pinned_workflows(release.contents)
    ]
    pins += [
        (pin.coordinate, pin.digest, f"the status of {entry.artifact.coordinate}")
        for entry in ledger.entries.values()
        for pin in (entry.artifact, entry.successor)
        if pin and not ledger.is_taken_down(pin.coordinate)
    ]
    for pinned, digest, where in pins:
        actual = releases[pinned].report.digest if pinned in releases else None
        fault = pin_fault(pinned, digest, actual, is_taken_down=ledger.is_taken_down(pinned))
        if fault and pinned.registry_path not in refused_paths:  # A refused file has its own error.
            yield fault.within(where)


def _private_key_errors(registry: Registry) -> Iterator[Finding]:
    """Yield an error for each private key in the registry's top folder.

    `keygen` leaves one there if it is run in the wrong folder, and a registry is committed to git.
    """
    for path in registry.root.iterdir():
        if (
            _KEY_FILE.fullmatch(path.name)
            and path.is_file()
            and b"PRIVATE KEY" in path.read_bytes()
        ):
            yield error(
                "secret-found", "A private key must not lie in a registry. Move it out.", path.name
            )
