"""Check a pull request to a registry before it is merged. This is the work of `cartex gate`.

1. Merge it with git, and check out the result and the base (`pull_request`).
2. Run the publishing pipeline in both checkouts (`state`).
3. List how the two registries then differ (`effects`).
4. Refuse what the base's rules don't let a pull request change (`rules`).
5. Build the merged registry, so that whatever passes is known to build.

All of this happens in a temporary folder. The gate changes nothing, and needs no secret.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from cartex.author.keys import PrivateKey
from cartex.builder.build import try_build
from cartex.core.artifacts.description import Fact
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, error, passes, warning
from cartex.core.reports import Reportable
from cartex.core.review.diff import compare
from cartex.gate.effects import Effect, list_effects
from cartex.gate.pull_request import PullRequest
from cartex.gate.rules import RULES, Comparison, check_paths
from cartex.gate.state import Pipeline, RegistryState, failures_as_refusals
from cartex.registry.adding.add import Bump
from cartex.registry.layout import Registry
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
    effects: list[Effect] = field(default_factory=list)
    """Every difference that merging would make."""
    compared: bool = False
    """False if a fault stopped the gate before it could work out the effects on the registry."""
    pipeline_keyid: str | None = None
    """The key that the pipeline was taken to sign with. If None, that key was not checked."""


def gate(registry: Registry, base: str, bump: Bump | None, keyid: str | None = None) -> GateReport:
    """Check the working tree as a pull request against the git ref `base`.

    `bump` says how the pipeline will pick a version for a changed source, if it does. `keyid` names
    the pipeline's key. Without it, the gate looks for that key in the base.
    """
    pipeline = Pipeline(PrivateKey(), clock.stamp(), bump, keyid)
    with TemporaryDirectory() as temporary_folder:
        check = _GateCheck(pipeline, Path(temporary_folder).resolve())
        try:
            check.run(registry.root, base)
        except Refused as refusal:
            check.findings += refusal.findings
        effects = list_effects(check.pull_request, check.states) if check.pull_request else []
    findings = [
        *dict.fromkeys(map(check.without_temporary_names, check.findings)),
        *(
            warning("needs-review", each.message, each.where)
            for each in effects
            if each.needs_review
        ),
    ]
    compared = check.states is not None
    return GateReport(
        passes(findings), findings, check.new_releases, effects, compared, check.pipeline.keyid
    )


class _GateCheck:
    """One run of the gate. It keeps what it has found, even if a fault stops it."""

    def __init__(self, pipeline: Pipeline, temporary_folder: Path) -> None:
        self.pipeline, self._temporary_folder = pipeline, temporary_folder
        self.pull_request: PullRequest | None = None
        self.states: tuple[RegistryState, RegistryState] | None = None
        self.findings: list[Finding] = []
        self.new_releases: list[NewRelease] = []

    def run(self, registry_root: Path, base_ref: str) -> None:
        """Run every check. Raise `Refused` at a fault that makes the later checks impossible."""
        self.pull_request = PullRequest(registry_root, base_ref, self._temporary_folder)  # Step 1
        self.findings += check_paths(self.pull_request)
        base = self._base_state(self.pull_request)  # Step 2
        with failures_as_refusals():
            merged = RegistryState(self.pull_request.merged, self.pipeline, base)
            self.states = base, merged  # Step 3 works from these.
            comparison = Comparison(base, merged, self._temporary_folder)
            for rule in RULES:  # Step 4
                self.findings += rule(comparison)
            self.findings += [*merged.errors, *_source_warnings(merged)]
            for coordinate in comparison.arrivals:
                self._describe_new_release(merged, coordinate)
            if passes(self.findings):  # Step 5
                out = self._temporary_folder / "exchange"
                try_build(merged.pipeline_registry, out, self.pipeline.temporary_key)

    def _base_state(self, pull_request: PullRequest) -> RegistryState:
        """Run the pipeline on the base, and learn the pipeline's key from it if none was given."""
        try:
            with failures_as_refusals():
                base = RegistryState(pull_request.base, self.pipeline)
        except Refused as refusal:
            advice = "The base's own files can't be read, so there are no rules to judge by."
            raise Refused(
                *(
                    error(each.code, f"{each.message} {advice}", each.where)
                    for each in refusal.findings
                )
            ) from None
        if self.pipeline.keyid is None:
            base.pipeline_keyid = base.likely_pipeline_keyid(clock.now())
            self.pipeline = replace(self.pipeline, keyid=base.pipeline_keyid)
        return base

    def _describe_new_release(self, merged: RegistryState, coordinate: Coordinate) -> None:
        """Scan a new release for secrets, and compare it with the previous version."""
        path = merged.path_of(coordinate)
        artifact = read_artifact(read_input(merged.registry.path_of(coordinate)))
        if path == coordinate.registry_path:  # A source was scanned when it was added.
            self.findings += (finding.within(path) for finding in artifact.scan())
        previous = merged.version_before(coordinate)
        facts, changes = artifact.facts(), []
        if previous:
            old = read_artifact(read_input(merged.registry.path_of(previous)))
            diff = compare(old, artifact, patches=False)
            facts = diff.new_facts
            changes = [f"{change.status} {change.label}" for change in diff.changes]
        keyid, version = merged.signer_of(coordinate), previous.version if previous else None
        self.new_releases.append(NewRelease(coordinate, path, keyid, version, facts, changes))

    def without_temporary_names(self, finding: Finding) -> Finding:
        """Return the finding with paths in the registry, and with no word of the temporary key."""
        checkouts = (self.pull_request.base, self.pull_request.merged) if self.pull_request else ()
        roots = [root for each in checkouts for root in (each.registry_root, each.root)]

        def cleaned(text: str) -> str:
            for root in roots:
                text = re.sub(rf"{re.escape(str(root))}[/\\]?", "", text)
            temporary_keyid = self.pipeline.temporary_key.public.keyid
            return text.replace(temporary_keyid, self.pipeline.keyid or "the pipeline's key")

        return replace(finding, message=cleaned(finding.message), where=cleaned(finding.where))


def _source_warnings(merged: RegistryState) -> Iterator[Finding]:
    """Yield what the pipeline would say about the sources that it adds or skips."""
    for path, result in merged.sources.items():
        if result.action in ("added", "skipped"):
            # The gate's rules judge the signing key, so the warning about it adds nothing.
            yield from (
                each.within(path) for each in result.findings if each is not result.key_warning
            )
