"""The check on a pull request. It needs no secret, and changes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cartex.author.keys import PrivateKey
from cartex.core.artifacts.description import Fact
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, error, passes, refuse_errors, warning
from cartex.core.reports import Reportable
from cartex.core.review.diff import compare
from cartex.core.signing.rotation import Rotation
from cartex.registry.add import Bump, add_sources
from cartex.registry.keyring import rotation_path
from cartex.registry.layout import CONFIG_FILE, SOURCES, TEMPLATES, Registry
from cartex.registry.ledger import OWN_FILE, Ledger
from cartex.registry.proposal import POLICY, Proposal
from cartex.registry.sources import Signing
from cartex.registry.survey import Survey, summarise_all, survey_registry
from cartex.system import clock
from cartex.system.files import read_input


@dataclass(frozen=True, slots=True)
class Arrival:
    """A release that the proposal would publish."""

    at: Coordinate
    path: str
    keyid: str | None
    """None for a source, which the pipeline will sign."""
    previous: str | None
    facts: list[Fact]
    """Those that the previous version lacks."""
    changes: list[str]


@dataclass(frozen=True)
class GateReport(Reportable):
    ok: bool
    findings: list[Finding]
    """Each `where` starts with a path in the registry."""
    arrivals: list[Arrival] = field(default_factory=list)


def gate(registry: Registry, base: str, bump: Bump | None) -> GateReport:
    with TemporaryDirectory() as scratch:
        trial = _Trial(Proposal(registry, base, Path(scratch)), bump)
        try:
            trial.run()
        except Refused as refusal:
            trial.findings += refusal.findings
        roots = (f"{Path(scratch, 'merged')}/", f"{registry.root}/")
    findings = dict.fromkeys(_relative(finding, roots) for finding in trial.findings)
    return GateReport(passes(findings), list(findings), trial.arrivals)


def _relative(finding: Finding, roots: tuple[str, ...]) -> Finding:
    where = finding.where
    for root in roots:
        where = where.removeprefix(root)
    return replace(finding, where=where)


class _Trial:
    def __init__(self, proposal: Proposal, bump: Bump | None) -> None:
        self._proposal, self._bump, self._stand_in = proposal, bump, PrivateKey()
        self.findings: list[Finding] = []
        self.arrivals: list[Arrival] = []

    def run(self) -> None:
        refuse_errors(
            error("not-a-file", f"The link {path} puts another folder in the registry's place.")
            for path in self._proposal.diversions()
        )
        proposal, merged = self._proposal, self._proposal.merged
        ledger = Ledger(merged)
        self.findings += [*self._rewrites(ledger), *self._statuses(ledger), *self._policy()]
        self.findings += self._rotations()
        sources = self._try_sources()
        found = survey_registry(merged, summarise_all(merged), [])
        for at in found.releases:
            if at in sources or proposal.is_new(at.registry_path):
                self._arrive(found, at, sources.get(at, at.registry_path))

    def _rewrites(self, ledger: Ledger) -> Iterator[Finding]:
        buried = {at.registry_path for at in ledger.entries if ledger.is_taken_down(at)}
        for path, change in self._proposal.rewritten().items():
            if not (change == "deleted" and path in buried):
                mend = "Publish a new version, or use `cartex status`."
                yield error(
                    "published-changed", f"It is published, and can't be {change}. {mend}", path
                )
        for path in filter(self._proposal.is_new, buried):
            yield error("coordinate-taken-down", "This version was taken down for good.", path)

    def _statuses(self, ledger: Ledger) -> Iterator[Finding]:
        before = self._proposal.base_ledger
        for at in sorted(before.entries.keys() | ledger.entries.keys()):
            if before.is_taken_down(at) and not ledger.is_taken_down(at):
                yield error("coordinate-taken-down", f"The takedown of {at} is final.", OWN_FILE)
            elif before.entries.get(at) != ledger.entries.get(at):
                now = ledger.lifecycle(at)
                status = "taken down" if ledger.is_taken_down(at) else now.status
                yield _look(f"{at} becomes {status}. {now.reason or ''}".strip(), at.registry_path)

    def _policy(self) -> Iterator[Finding]:
        proposal = self._proposal
        for path in sorted(proposal.changes):
            if path in POLICY:
                yield _look("The keys or settings change. They count only once merged.", path)
            elif path.startswith(f"{TEMPLATES}/"):
                yield _look("An unsigned template changes.", path)
        for path in proposal.pipeline_changes():
            yield _look(f"The pipeline {path} changes, and with it perhaps this check.", "")
        for path in proposal.attribute_changes():
            yield _look(f"{path} changes, and with it perhaps the bytes that git checks out.", "")
        try:  # They don't count here, but broken ones would stop the next build.
            _ = proposal.registry.config, proposal.registry.keyring
        except Refused as refusal:
            yield from refusal.findings

    def _rotations(self) -> Iterator[Finding]:
        """A key that is revoked by now can't name a successor, whatever date it puts."""
        merged = self._proposal.merged
        for path, rotation in merged.keyring.rotations.items():
            if self._proposal.is_new(path):
                yield self._judge_rotation(rotation, path)

    def _judge_rotation(self, rotation: Rotation, path: str) -> Finding:
        kind, _, name = rotation.subject.partition(":")
        old, new = rotation.old.keyid, rotation.new.keyid
        if path != rotation_path(rotation):
            return error("path-mismatch", f"Its place is {rotation_path(rotation)}.", path)
        if kind != "publisher":
            return _look(f"The key {old} hands the Exchange to {new}.", path)
        if self._proposal.merged.keyring.accepts(name, old, clock.now()):
            return _look(f"The key {old} of {name} names a successor, {new}.", path)
        return error("key-not-accepted", f"It is signed by {old}, no current key of {name}.", path)

    def _try_sources(self) -> dict[Coordinate, str]:
        """Sign them with a key that is thrown away. The result says where each release came from."""
        root, sources = self._proposal.registry.root, {}
        signing = Signing(lambda: self._stand_in, clock.stamp())
        merged = self._proposal.merged
        for outcome in add_sources(merged, root / SOURCES, signing, self._bump, remember=False):
            path = outcome.source.relative_to(root).as_posix()
            if outcome.action != "unchanged" and not self._proposal.holds(outcome.source):
                message = "It leads out of the repository, so CI would sign what no reviewer saw. Copy it in."
                self.findings.append(error("link-outside", message, path))
            elif outcome.action != "unchanged":
                told = (f for f in outcome.findings if f.code != "key-not-accepted")
                self.findings += (finding.within(path) for finding in told)
            if outcome.action == "added" and outcome.at:
                sources[outcome.at] = path
        return sources

    def _arrive(self, found: Survey, at: Coordinate, path: str) -> None:
        merged, keyid = self._proposal.merged, found.releases[at].report.keyid
        artifact = read_artifact(read_input(merged.path_of(at)))
        is_source = keyid == self._stand_in.public.keyid
        if is_source and at.publisher not in (
            merged.config.publisher,
            *merged.config.source_publishers,
        ):
            message = (
                f"The pipeline would sign it as {at.publisher}. "
                f"The operator must first list that name under source_publishers in {CONFIG_FILE}."
            )
            self.findings.append(error("key-not-accepted", message, path))
        if not is_source and not merged.keyring.accepts(at.publisher, keyid, clock.now()):
            message = (
                f"It is signed by {keyid}, which the base doesn't accept for {at.publisher}. The operator "
                "must first merge `cartex trust add`, or an accepted key must sign `cartex trust rotate`."
            )
            self.findings.append(error("key-not-accepted", message, path))
        if path == at.registry_path:  # `add` has scanned the others.
            self.findings += (finding.within(path) for finding in artifact.scan())
        versions = found.versions[at.series]
        previous = next(iter(versions[versions.index(at) + 1 :]), None)
        facts, changes = artifact.facts(), []
        if previous:
            old = read_artifact(read_input(merged.path_of(previous)))
            diff = compare(old, artifact, patches=False)
            facts, changes = diff.new_facts, [f"{c.status} {c.label}" for c in diff.changes]
        version = previous.version if previous else None
        self.arrivals.append(
            Arrival(at, path, None if is_source else keyid, version, facts, changes)
        )


def _look(message: str, where: str) -> Finding:
    return warning("needs-review", message, where)
