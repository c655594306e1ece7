"""Verify everything in a registry, and report every fault in one run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cartex.core.cartridge.contents import CartridgeContents
from cartex.core.context import Context
from cartex.core.exchange.merkle import Entry
from cartex.core.findings import Finding, Refused, error, refuse_errors
from cartex.core.jsontext import JsonObject
from cartex.core.kinds import Coordinate
from cartex.core.level.check import Level, best, check_level
from cartex.core.paths import collisions
from cartex.core.profile import Profile
from cartex.core.properties import Outcome
from cartex.core.reports import Card, Contents, Report, plain
from cartex.core.search import corpus
from cartex.core.search.documents import Document
from cartex.core.versions import precedence
from cartex.registry.admission import admit, pinned_workflows, property_faults
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.templates import Template, read_templates
from cartex.system.files import read_input

_KEY_FILE = re.compile(r".*\.pem|id_(rsa|ecdsa|ed25519)")


@dataclass(frozen=True, slots=True)
class Listing:
    """One verified release."""

    at: Coordinate
    file: Entry
    report: Report
    card: Card
    contents: Contents
    properties: dict[str, Outcome]
    document: Document
    """For the search index."""
    credentials: list[JsonObject]
    levels: list[Level]
    profile: Profile | None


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
        return next(
            (at for at in versions if self.ledger.lifecycle(at).status != "withdrawn"), versions[0]
        )

    def is_latest(self, at: Coordinate) -> bool:
        return self.versions[at.series][0] == at


def survey(registry: Registry, earlier_faults: list[Finding]) -> Survey:
    faults = [*earlier_faults, *_private_keys(registry)]
    ledger, listings, broken = Ledger(registry), {}, set()
    withdrawn = {at.registry_path for at, e in ledger.entries.items() if e.status == "withdrawn"}
    for path in registry.artifact_paths():
        try:
            listing = _listing(registry, path, registry.context, path in withdrawn)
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

    versions: dict[tuple[str, str, str], list[Coordinate]] = {}
    for at in sorted(listings, key=lambda at: precedence(at.version), reverse=True):
        versions.setdefault(at.series, []).append(at)
    return Survey(dict(sorted(listings.items())), ledger, templates, versions)


def _listing(registry: Registry, path: str, context: Context, is_withdrawn: bool) -> Listing:
    if (registry.root / path).is_symlink():
        raise Refused(
            error("not-a-file", "A registry may hold no links. Put the file itself here.")
        )
    data = read_input(registry.root / path)
    verified = admit(data, context, is_withdrawn=is_withdrawn)
    at, artifact = verified.coordinate, verified.artifact
    if path != at.registry_path:
        message = f"It is signed as the {at.kind} {at}, whose place is {at.registry_path}."
        raise Refused(error("path-mismatch", message))
    properties = artifact.properties(context.limits)
    refuse_errors(property_faults(properties, at, registry.config))
    contents, credentials = (
        artifact.contents(),
        artifact.credentials + registry.levels.about(artifact.digest),
    )
    levels = [check_level(credential, verified.report, context) for credential in credentials]
    return Listing(
        at,
        Entry.of(data),
        verified.report,
        artifact.card,
        contents,
        properties,
        corpus.listing(artifact, plain(at)),
        credentials,
        levels,
        Profile.of(contents, best(levels)) if isinstance(contents, CartridgeContents) else None,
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
