"""Check a pull request to a registry before it is merged. This is the work of `cartex gate`.

The gate refuses a change to a published file, a release signed by a key that the base branch
doesn't accept, and a registry that would fail verification. It also lists what a reviewer should
look at. It reads the working tree, runs git, and tries the merge in a temporary folder. It changes
nothing in the registry, and needs no secret.
"""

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
from cartex.registry.ledger import CARTEX_STATUS_FILE, Ledger
from cartex.registry.pull_request import KEYS_AND_SETTINGS, PullRequest
from cartex.registry.sources import SigningOptions
from cartex.registry.survey import Survey, summarise_all, survey_registry
from cartex.system import clock
from cartex.system.files import read_input


@dataclass(frozen=True, slots=True)
class NewRelease:
    """A release that merging the pull request would publish."""

    at: Coordinate
    """The release's coordinate. The field's name is a key of `gate --json`."""
    path: str
    """The path in the registry of the release's file, or of the source that it is made from."""
    keyid: str | None
    """None for a source, which the pipeline will sign."""
    previous: str | None
    """The next lower version, if there is one."""
    facts: list[Fact]
    """What a reviewer should see, such as a network host, that the previous version lacks."""
    changes: list[str]
    """One line for each difference from the previous version."""


@dataclass(frozen=True)
class GateReport(Reportable):
    """Whether the pull request may be merged, and what it would change."""

    ok: bool
    findings: list[Finding]
    """Each `where` starts with a path in the registry."""
    arrivals: list[NewRelease] = field(default_factory=list)
    """The releases that merging would publish."""


def gate(registry: Registry, base: str, bump: Bump | None) -> GateReport:
    """Check the working tree as a pull request against the git ref `base`.

    `bump` says how the pipeline will pick a version for a changed source, if it does.
    """
    with TemporaryDirectory() as temporary_folder:
        check = _GateCheck(PullRequest(registry, base, Path(temporary_folder)), bump)
        try:
            check.run()
        except Refused as refusal:
            check.findings += refusal.findings
        roots = (f"{Path(temporary_folder, 'merged')}/", f"{registry.root}/")
    findings = dict.fromkeys(_with_relative_path(finding, roots) for finding in check.findings)
    return GateReport(passes(findings), list(findings), check.new_releases)


def _with_relative_path(finding: Finding, roots: tuple[str, ...]) -> Finding:
    where = finding.where
    for root in roots:
        where = where.removeprefix(root)
    return replace(finding, where=where)


class _GateCheck:
    """One run of the gate, which collects the findings and the new releases."""

    def __init__(self, pull_request: PullRequest, bump: Bump | None) -> None:
        self._pull_request, self._bump, self._temporary_key = pull_request, bump, PrivateKey()
        self.findings: list[Finding] = []
        self.new_releases: list[NewRelease] = []

    def run(self) -> None:
        """Run every check. Raise `Refused` at a fault that makes the later checks impossible."""
        refuse_errors(
            error("not-a-file", f"The link {path} puts another folder in the registry's place.")
            for path in self._pull_request.links_to_registry()
        )
        pull_request, merged = self._pull_request, self._pull_request.merged
        ledger = Ledger(merged)
        self.findings += [
            *self._check_published_files(ledger),
            *self._check_statuses(ledger),
            *self._check_settings(),
        ]
        self.findings += self._check_rotations()
        sources = self._add_sources()
        survey = survey_registry(merged, summarise_all(merged), [])
        for coordinate in survey.releases:
            if coordinate in sources or pull_request.is_new(coordinate.registry_path):
                self._check_new_release(
                    survey, coordinate, sources.get(coordinate, coordinate.registry_path)
                )

    def _check_published_files(self, ledger: Ledger) -> Iterator[Finding]:
        """Refuse a changed or deleted published file, and a new file for a taken-down release."""
        taken_down_paths = {
            coordinate.registry_path
            for coordinate in ledger.entries
            if ledger.is_taken_down(coordinate)
        }
        for path, change in self._pull_request.changed_published_files().items():
            if not (change == "deleted" and path in taken_down_paths):
                advice = "Publish a new version, or use `cartex status`."
                yield error(
                    "published-changed", f"It is published, and can't be {change}. {advice}", path
                )
        for path in filter(self._pull_request.is_new, taken_down_paths):
            yield error("coordinate-taken-down", "This version was taken down for good.", path)

    def _check_statuses(self, ledger: Ledger) -> Iterator[Finding]:
        """Point out each change of status, and refuse one that undoes a takedown."""
        before = self._pull_request.base_ledger
        for coordinate in sorted(before.entries.keys() | ledger.entries.keys()):
            if before.is_taken_down(coordinate) and not ledger.is_taken_down(coordinate):
                yield error(
                    "coordinate-taken-down",
                    f"The takedown of {coordinate} is final.",
                    CARTEX_STATUS_FILE,
                )
            elif before.entries.get(coordinate) != ledger.entries.get(coordinate):
                lifecycle = ledger.lifecycle(coordinate)
                status = "taken down" if ledger.is_taken_down(coordinate) else lifecycle.status
                yield _needs_review(
                    f"{coordinate} becomes {status}. {lifecycle.reason or ''}".strip(),
                    coordinate.registry_path,
                )

    def _check_settings(self) -> Iterator[Finding]:
        """Point out changes to keys, settings, templates, CI files and git attributes."""
        pull_request = self._pull_request
        for path in sorted(pull_request.changes):
            if path in KEYS_AND_SETTINGS:
                yield _needs_review(
                    "The keys or settings change. They count only once merged.", path
                )
            elif path.startswith(f"{TEMPLATES}/"):
                yield _needs_review("An unsigned template changes.", path)
        for path in pull_request.pipeline_changes():
            yield _needs_review(f"The pipeline {path} changes, which could alter this check.", "")
        for path in pull_request.attribute_changes():
            yield _needs_review(
                f"{path} changes, which could alter the bytes that git checks out.", ""
            )
        # The gate doesn't use the proposed keys and settings, but broken ones would stop a build.
        try:
            _ = pull_request.registry.config, pull_request.registry.keyring
        except Refused as refusal:
            yield from refusal.findings

    def _check_rotations(self) -> Iterator[Finding]:
        """Check each new rotation, a key's signed statement that names its successor.

        A publisher's key that is revoked by now can't name one, whatever date the statement gives.
        """
        merged = self._pull_request.merged
        for path, rotation in merged.keyring.rotations.items():
            if self._pull_request.is_new(path):
                yield self._check_rotation(rotation, path)

    def _check_rotation(self, rotation: Rotation, path: str) -> Finding:
        kind, _, name = rotation.subject.partition(":")
        old, new = rotation.old.keyid, rotation.new.keyid
        if path != rotation_path(rotation):
            return error("path-mismatch", f"Move this rotation to {rotation_path(rotation)}.", path)
        if kind != "publisher":
            return _needs_review(f"The key {old} hands the Exchange to {new}.", path)
        if self._pull_request.merged.keyring.accepts(name, old, clock.now()):
            if faults := self._pull_request.merged.keyring.rotation_faults(rotation):
                return faults[0].within(path)
            return _needs_review(f"The key {old} of {name} names a successor, {new}.", path)
        return error(
            "key-not-accepted",
            f"It is signed by {old}, which is not a current key of {name}.",
            path,
        )

    def _add_sources(self) -> dict[Coordinate, str]:
        """Add the sources to the merged copy, signed with a temporary key.

        Return the path of the source that each added release came from.
        """
        root, sources = self._pull_request.registry.root, {}
        signing = SigningOptions(lambda: self._temporary_key, clock.stamp())
        merged = self._pull_request.merged
        for result in add_sources(merged, root / SOURCES, signing, self._bump, use_cache=False):
            path = result.source.relative_to(root).as_posix()
            if result.action != "unchanged" and not self._pull_request.is_in_working_tree(
                result.source
            ):
                message = "It leads out of the repository, so CI would sign what no reviewer saw. Copy it in."
                self.findings.append(error("link-outside", message, path))
            elif result.action != "unchanged":
                # The temporary key is never an accepted one, so a warning about it means nothing.
                self.findings += (
                    finding.within(path)
                    for finding in result.findings
                    if finding is not result.key_warning
                )
            if result.action == "added" and result.coordinate:
                sources[result.coordinate] = path
        return sources

    def _check_new_release(self, survey: Survey, coordinate: Coordinate, path: str) -> None:
        """Check a new release's signer and content, and compare it with the previous version."""
        merged, keyid = self._pull_request.merged, survey.releases[coordinate].report.keyid
        artifact = read_artifact(read_input(merged.path_of(coordinate)))
        is_source = keyid == self._temporary_key.public.keyid
        if is_source and coordinate.publisher not in (
            merged.config.publisher,
            *merged.config.source_publishers,
        ):
            message = (
                f"The pipeline would sign it as {coordinate.publisher}. "
                f"The operator must first list that name under source_publishers in {CONFIG_FILE}."
            )
            self.findings.append(error("key-not-accepted", message, path))
        if not is_source and not merged.keyring.accepts(coordinate.publisher, keyid, clock.now()):
            message = (
                f"It is signed by {keyid}, which the base doesn't accept for {coordinate.publisher}. "
                "The operator must first merge `cartex trust add`, "
                "or an accepted key must sign `cartex trust rotate`."
            )
            self.findings.append(error("key-not-accepted", message, path))
        if path == coordinate.registry_path:  # A source was scanned for secrets when it was added.
            self.findings += (finding.within(path) for finding in artifact.scan())
        versions = survey.versions[coordinate.series]
        older = versions[versions.index(coordinate) + 1 :]  # The newest version comes first.
        previous = older[0] if older else None
        facts, changes = artifact.facts(), []
        if previous:
            old = read_artifact(read_input(merged.path_of(previous)))
            diff = compare(old, artifact, patches=False)
            facts = diff.new_facts
            changes = [f"{change.status} {change.label}" for change in diff.changes]
        version = previous.version if previous else None
        self.new_releases.append(
            NewRelease(coordinate, path, None if is_source else keyid, version, facts, changes)
        )


def _needs_review(message: str, where: str) -> Finding:
    return warning("needs-review", message, where)
