"""Run the publishing pipeline's first steps in a checkout, and read the registry that they leave.

The gate, which checks pull requests, does this for the base and for the merge, with the code that
`cartex build` runs. It has no secret, so a temporary key stands in for the pipeline's. This module
writes only inside the checkout, which is a temporary copy.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cartex.author.keys import PrivateKey
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Finding, Refused, Unreachable, UsageError, error
from cartex.core.base.versions import precedence
from cartex.core.policy.evaluator import Policies
from cartex.core.signing.keys import PublicKey
from cartex.core.trust.registry import TrustRegistry
from cartex.gate.checkout import Checkout
from cartex.gate.policy import checkout_policies
from cartex.gate.pull_request import IMMUTABLE_FOLDERS
from cartex.registry.adding.add import AddResult, Bump, add_sources
from cartex.registry.adding.sources import SigningOptions
from cartex.registry.layout import CONFIG_FILE, SOURCES, UPSTREAMS, Registry
from cartex.registry.ledger import Ledger
from cartex.registry.policy_inputs import PolicyNeeds
from cartex.registry.release_summary import ReleaseSummary
from cartex.registry.survey import examine_registry, summarise_all
from cartex.system.files import files_under


@dataclass(frozen=True, slots=True)
class Pipeline:
    """How the pipeline runs. Both runs share the key and time, so equal sources give equal files."""

    temporary_key: PrivateKey
    when: datetime
    bump: Bump | None
    keyid: str | None
    """The key that the real pipeline signs with, if that is known."""


@contextmanager
def failures_as_refusals() -> Iterator[None]:
    """Turn any error that would stop the pipeline, such as a missing file, into `Refused`."""
    try:
        yield
    except (Unreachable, UsageError, OSError) as problem:
        raise Refused(error("build-fails", f"The pipeline would stop: {problem}")) from None


class RegistryState:
    """A registry as the pipeline would leave it.

    Creating one raises `Refused` only if its settings, keys, levels or statuses can't be read. Other
    faults go in `errors`, so that a pull request can repair a base that doesn't build.
    """

    def __init__(
        self, checkout: Checkout, pipeline: Pipeline, base: "RegistryState | None" = None
    ) -> None:
        root = checkout.registry_root
        root.mkdir(parents=True, exist_ok=True)  # The base may be older than the registry.
        self.checkout, self.registry = checkout, Registry(root)
        self.temporary_keyid = pipeline.temporary_key.public.keyid
        self.pipeline_keyid = pipeline.keyid
        self.errors: list[Finding] = []
        """Why a build would fail."""
        self.committed_files = dict(_immutable_files(root))
        """The digest of each file in the immutable folders, before the pipeline ran."""
        self.committed_ledger = Ledger(self.registry)
        """The statuses before the pipeline ran."""
        self.pipeline_registry = _as_the_pipeline_sees_it(root, pipeline)
        """The registry, with the temporary key listed in the same way as the real one."""
        self.pipeline_registry.policies = Policies()
        with self._collecting_errors():
            self.pipeline_registry.policies = self.policies()
        self.recovery_key: PublicKey | None = None
        with self._collecting_errors():
            self.recovery_key = self._read_recovery_key()
        self.sources: dict[str, AddResult] = {}
        """What became of each source, by its path in the registry."""
        with self._collecting_errors():
            self._add_sources(pipeline)
        summaries = summarise_all(self.pipeline_registry, base._reusable(self) if base else {})
        self.survey, survey_errors = examine_registry(self.pipeline_registry, summaries)
        self.errors += survey_errors
        self.releases = {
            summary.coordinate: summary
            for summary in summaries.values()
            if isinstance(summary, ReleaseSummary)
            and not self.survey.ledger.is_taken_down(summary.coordinate)
        }
        """Every intact release. Unlike the survey, it includes those that a build would refuse."""
        self._added_from = {
            result.coordinate: path
            for path, result in self.sources.items()
            if result.action == "added"
        }

    def policies(self) -> Policies:
        """Read the policies that the pipeline would apply. Raise `Refused` if one is invalid."""
        return checkout_policies(self.checkout, self.temporary_keyid, self.pipeline_keyid)

    def path_of(self, coordinate: Coordinate) -> str:
        """Return the path of the source that the pipeline adds as this release, or of its file."""
        return self._added_from.get(coordinate, coordinate.registry_path)

    def signer_of(self, coordinate: Coordinate) -> str | None:
        """Return the keyid that signed the release, or None if the pipeline has yet to sign it."""
        keyid = self.releases[coordinate].signature.key.keyid
        return None if keyid == self.temporary_keyid else keyid

    def version_before(self, coordinate: Coordinate) -> Coordinate | None:
        """Return the release with the next lower version, if there is one."""
        rank = precedence(coordinate.version)
        versions = self.survey.versions.get(coordinate.series, [])  # The newest comes first.
        return next((each for each in versions if precedence(each.version) < rank), None)

    def statuses_from_sources(self) -> dict[Coordinate, str]:
        """Return the releases whose status the pipeline sets, each with its source's path."""
        before, after = self.committed_ledger.entries, self.survey.ledger.entries
        return {
            result.coordinate: path
            for path, result in reversed(self.sources.items())
            if result.coordinate and before.get(result.coordinate) != after.get(result.coordinate)
        }

    def likely_pipeline_keyid(self, now: datetime) -> str | None:
        """Return the key that the Exchange was handed to, or that last signed one of its sources."""
        if handovers := self.registry.handovers():
            return handovers[-1].new.keyid
        signatures = [
            self.releases[coordinate].signature
            for result in self.sources.values()
            if (coordinate := result.coordinate) in self.releases
            and coordinate
            and coordinate.publisher == self.registry.config.publisher
            and (result.source.is_dir() or self.registry.root / UPSTREAMS in result.source.parents)
            and self.signer_of(coordinate)
        ]
        if not signatures:
            return None
        keyid = max(signatures, key=lambda each: datetime.fromisoformat(each.signed_at)).key.keyid
        entry = self.registry.keyring.registry.find(keyid)
        return keyid if entry is None or entry.is_current(now) else None

    @contextmanager
    def _collecting_errors(self) -> Iterator[None]:
        try:
            with failures_as_refusals():
                yield
        except Refused as refusal:
            self.errors += refusal.findings

    def _read_recovery_key(self) -> PublicKey | None:
        name = self.registry.config.recovery_key
        if name and ("\0" in name or not self.checkout.holds(self.registry.root / name)):
            message = "It must name a file in the repository, where a reviewer can see it."
            raise Refused(error("link-outside", message, f"{CONFIG_FILE}: recovery_key"))
        return self.registry.recovery_key()

    def _add_sources(self, pipeline: Pipeline) -> None:
        registry = self.pipeline_registry
        signing = SigningOptions(lambda: pipeline.temporary_key, pipeline.when)
        folder = registry.root / SOURCES
        for result in add_sources(registry, folder, signing, pipeline.bump, skip_unchanged=False):
            path = result.source.relative_to(registry.root).as_posix()
            self.sources[path] = result
            if result.action == "refused":
                self.errors += (finding.within(path) for finding in result.findings)

    def _reusable(self, other: "RegistryState") -> dict[str, ReleaseSummary]:
        """Return the summaries of the releases whose files are the same in `other`."""
        needs = {PolicyNeeds.of(state.pipeline_registry.policies) for state in (self, other)}
        if len(needs) > 1:
            return {}
        return {
            coordinate.registry_path: summary
            for coordinate, summary in self.releases.items()
            if summary.has_own_key
            and other.committed_files.get(coordinate.registry_path) == summary.file.digest
        }


def _as_the_pipeline_sees_it(root: Path, pipeline: Pipeline) -> Registry:
    """Open the registry so that whatever it says of the real key holds for the temporary one."""
    registry = Registry(root)
    listed, key = registry.keyring.registry, pipeline.temporary_key.public
    handovers = registry.handovers()
    if entry := listed.find(handovers[-1].new.keyid if handovers else pipeline.keyid):
        copy = entry.changed(keyid=key.keyid, publicKeyPem=key.pem)
        with_copy = TrustRegistry.of([*listed.keys, copy])
        registry.keyring.resolved = registry.keyring.resolved._replace(registry=with_copy)
    _ = registry.context  # This raises `Refused` if the levels can't be read.
    return registry


def _immutable_files(root: Path) -> Iterator[tuple[str, str]]:
    """Yield the path and digest of each file. A link never has the same digest as a plain file."""
    for folder in IMMUTABLE_FOLDERS:
        for path in files_under(root / folder) if (root / folder).is_dir() else ():
            file = root / folder / path
            digest = digest_of(file.read_bytes()) if file.is_file() else ""
            yield f"{folder}/{path}", f"link to {digest}" if file.is_symlink() else digest
