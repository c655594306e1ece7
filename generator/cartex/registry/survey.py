"""Verify everything in a registry, and report every fault in one run."""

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
from cartex.core.base.versions import precedence
from cartex.core.exchange.merkle import Entry
from cartex.core.level.check import Level, best, check_level
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.paths import collisions
from cartex.core.reports import Report
from cartex.core.verify import judged
from cartex.registry.admission import pinned_workflows, property_faults
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.reading import Reading, open_release
from cartex.registry.templates import Template, read_templates
from cartex.system.parallel import on_every_core

_KEY_FILE = re.compile(r".*\.pem|id_(rsa|ecdsa|ed25519)")


class Listing(NamedTuple):
    """One verified release, as today's keys and credentials leave it."""

    at: Coordinate
    file: Entry
    report: Report
    card: Card
    contents: Contents
    properties: dict[str, Outcome]
    credentials: list[JsonObject]
    levels: list[Level]
    profile: Profile | None
    lifecycle: Lifecycle

    @property
    def mark(self) -> tuple[object, ...]:
        """Changes whenever anything else here does."""
        report, status = self.report, self.lifecycle
        return (
            *(self.file.digest, report.ok, report.trust.value, report.trust_reason),
            *(self.credentials, self.levels, status.status != "active" and status),
        )


@dataclass(frozen=True, slots=True)
class Survey:
    listings: dict[Coordinate, Listing]
    ledger: Ledger
    templates: list[Template]
    versions: dict[tuple[str, str, str], list[Coordinate]]
    """Each series' releases, newest first."""

    def current(self, series: tuple[str, str, str]) -> Coordinate:
        """The newest version that is not withdrawn, or failing that the newest."""
        versions = self.versions[series]
        if len(versions) == 1:
            return versions[0]
        return next(
            (at for at in versions if self.ledger.lifecycle(at).status != "withdrawn"), versions[0]
        )

    def on_offer(self) -> Iterator[Listing]:
        """The current version of everything that is not withdrawn."""
        current = (self.listings[self.current(series)] for series in self.versions)
        return (listing for listing in current if listing.lifecycle.status != "withdrawn")

    def is_latest(self, at: Coordinate) -> bool:
        return self.versions[at.series][0] == at


def read_all(registry: Registry) -> dict[str, Reading | Refused]:
    paths = list(registry.artifact_paths())
    return dict(zip(paths, on_every_core(_read, registry, paths), strict=True))


def _read(registry: Registry, path: str) -> Reading | Refused:
    try:
        return open_release(registry.root, path, registry.context).reading
    except Refused as refusal:
        return refusal


def survey(
    registry: Registry, readings: Mapping[str, Reading | Refused], earlier_faults: list[Finding]
) -> Survey:
    faults = [*earlier_faults, *_private_keys(registry)]
    ledger, listings, broken = Ledger(registry), {}, set()
    for path, reading in readings.items():
        try:
            if isinstance(reading, Refused):
                raise reading
            listing = _listing(registry, reading, ledger.lifecycle(reading.at))
        except Refused as refusal:
            faults += refusal.within(path).findings
            broken.add(path)
        else:
            if not ledger.is_taken_down(listing.at):
                listings[listing.at] = listing
    for first, second in collisions(at.registry_path for at in listings):
        faults.append(
            error("name-collision", f"It differs from {first} only by letter case.", second)
        )
    faults += _unresolved_pins(listings, ledger, broken)
    templates, template_faults = read_templates(registry)
    refuse_errors([*faults, *template_faults])

    ordered = sorted(listings, key=lambda at: (*at.series, at.version))
    versions = adjacency((at.series, at) for at in ordered)
    for releases in versions.values():
        if len(releases) > 1:
            releases.sort(key=lambda at: precedence(at.version), reverse=True)
    return Survey({at: listings[at] for at in ordered}, ledger, templates, versions)


def _listing(registry: Registry, reading: Reading, lifecycle: Lifecycle) -> Listing:
    at, context = reading.at, registry.context
    report = judged(at.kind, at.id, at.version, reading.digest, reading.signature, context)
    # A withdrawn release may outlive its key, or no build could publish the revocation.
    if not report.ok and lifecycle.status != "withdrawn":
        raise Refused(*(errors_in(report.findings)))
    if reading.properties:
        refuse_errors(property_faults(reading.properties, at, registry.config))
    credentials = reading.credentials + registry.levels.about(reading.digest)
    levels = [check_level(credential, report, context) for credential in credentials]
    return Listing(
        at,
        reading.file,
        report,
        reading.card,
        reading.contents,
        reading.properties,
        credentials,
        levels,
        reading.profile.with_level(best(levels)) if reading.profile and levels else reading.profile,
        lifecycle,
    )


def _unresolved_pins(
    listings: dict[Coordinate, Listing], ledger: Ledger, broken: set[str]
) -> Iterator[Finding]:
    pins = [
        (at, digest, f"{listing.at.registry_path}: loop {loop}")
        for listing in listings.values()
        for loop, at, digest in pinned_workflows(listing.contents)
    ]
    pins += [
        (pin.coordinate, pin.digest, f"the status of {entry.artifact.coordinate}")
        for entry in ledger.entries.values()
        for pin in (entry.artifact, entry.successor)
        if pin and not ledger.is_taken_down(pin.coordinate)
    ]
    for at, digest, where in pins:
        if at in listings:
            if (actual := listings[at].report.digest) != digest:
                yield error(
                    "pin-mismatch", f"It pins {at} at {digest}, but that is {actual}.", where
                )
        elif at.registry_path not in broken:
            fate = "was taken down" if ledger.is_taken_down(at) else "is not in the registry"
            yield error("pin-missing", f"It pins the {at.kind} {at}, which {fate}.", where)


def _private_keys(registry: Registry) -> Iterator[Finding]:
    """A registry goes into git, and `keygen` run in the wrong folder would put a key there."""
    for path in registry.root.iterdir():
        if (
            _KEY_FILE.fullmatch(path.name)
            and path.is_file()
            and b"PRIVATE KEY" in path.read_bytes()
        ):
            yield error(
                "secret-found", "A private key must not lie in a registry. Move it out.", path.name
            )
