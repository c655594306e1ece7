"""File artifacts at their immutable paths."""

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
from cartex.core.verify import Verified, verify
from cartex.registry.admission import admit, property_faults
from cartex.registry.batch import Batch, Filed
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.sources import PackedSource, Signing, prepare, sources_inside
from cartex.registry.status import record_status
from cartex.system.files import read_input, write_new
from cartex.system.folders import locked

Bump = Literal["patch", "minor", "major"]


@dataclass(frozen=True, slots=True)
class AddResult:
    source: Path
    action: Literal["added", "unchanged", "skipped", "refused"]
    at: Coordinate | None = None
    digest: str | None = None
    findings: tuple[Finding, ...] = ()


def add_all(
    registry: Registry,
    sources: Iterable[Path],
    signing: Signing,
    bump: Bump | None = None,
    *,
    remember: bool = False,
) -> Iterator[AddResult]:
    """One source's fault doesn't stop the others. With `remember`, the next call is quicker."""
    signing = replace(signing, default_publisher=registry.config.publisher)
    registry.root.mkdir(parents=True, exist_ok=True)
    with locked(registry.root):
        ledger, batch = Ledger(registry), Batch(registry, list(sources), signing, remember=remember)
        for source, result in batch:
            try:
                outcome = _settle(registry, ledger, source, result, signing, bump)
            except Refused as refusal:
                outcome = AddResult(source, "refused", findings=refusal.findings)
            if outcome.at and outcome.digest and not isinstance(result, Refused):
                batch.note(source, Filed(outcome.at, outcome.digest, result.deprecated))
            yield outcome
        batch.save()


def add_sources(
    registry: Registry, folder: Path, signing: Signing, bump: Bump | None, *, remember: bool = True
) -> Iterator[AddResult]:
    """Add what is under a registry's `sources/`."""
    sources = sources_inside(folder) if folder.is_dir() else ()
    for outcome in add_all(registry, sources, signing, bump, remember=remember):
        codes = [finding.code for finding in outcome.findings]
        if codes == ["coordinate-taken-down"] or (
            codes in (["key-compromised"], ["key-revoked"]) and _is_filed(registry, outcome.source)
        ):
            # A takedown or a revocation is urgent, so the source that it leaves behind must not
            # hold a build up. The build still judges the filed copy.
            softened = replace(outcome.findings[0], severity="warning")
            outcome = replace(outcome, action="skipped", findings=(softened,))
        yield outcome


def _is_filed(registry: Registry, source: Path) -> bool:
    if not source.is_file():
        return False
    data = read_input(source)
    at = verify(data, registry.context).coordinate
    return bool(at and (filed := registry.path_of(at)).is_file() and read_input(filed) == data)


def _settle(
    registry: Registry,
    ledger: Ledger,
    source: Path,
    result: PackedSource | Filed | Refused,
    signing: Signing,
    bump: Bump | None,
) -> AddResult:
    if isinstance(result, Refused):
        raise result
    if isinstance(result, Filed) and not ledger.is_taken_down(result.at):
        outcome = AddResult(source, "unchanged", result.at, result.digest)
    else:
        candidate = (
            result
            if isinstance(result, PackedSource)
            else prepare(source, signing, registry.context)
        )
        outcome = _add(registry, ledger, source, candidate, signing, bump)
    if result.deprecated and outcome.at and outcome.at not in ledger.entries:
        record_status(registry, ledger, outcome.at, "deprecated", result.deprecated, signing.when)
    return outcome


def _add(
    registry: Registry,
    ledger: Ledger,
    source: Path,
    candidate: PackedSource,
    signing: Signing,
    bump: Bump | None,
) -> AddResult:
    verified = admit(candidate.data, registry.context)
    at = verified.coordinate
    on_file = [v for v in registry.versions(at) if names.is_valid(names.VERSION, v)]
    on_file = [v for v in on_file if not ledger.is_taken_down(replace(at, version=v))]
    buried = [
        other.version
        for other in ledger.entries
        if other.series == at.series and ledger.is_taken_down(other)
    ]
    used = on_file + buried
    if at.version.lower() in map(str.lower, used):
        # After a bump, the source still names the old version, so later ones count as well.
        later = (
            [v for v in on_file if precedence(v) >= precedence(at.version)]
            if candidate.is_ours
            else []
        )
        same = [at.version] if at.version in on_file else []
        if outcome := _unchanged(registry, source, verified, dict.fromkeys(same + later)):
            return outcome
        if not (bump and candidate.is_ours):
            raise _taken(at, at.version in buried, can_bump=candidate.is_ours)
        version = str(Version.parse(max(used, key=precedence)).next_version(bump))
        candidate = prepare(source, signing, registry.context, version)
        verified = admit(candidate.data, registry.context)

    findings = list(candidate.findings)
    if not candidate.is_ours:
        findings += refuse_errors(verified.artifact.scan())
        if signing.publisher and signing.publisher != at.publisher:
            message = f"It is signed as {at.publisher}, and stays so: --publisher is for unsigned sources."
            findings.append(warning("publisher-mismatch", message))
    known = registry.keyring.registry
    if not known.find(verified.report.keyid) and any(
        k.publisher_id == at.publisher for k in known.keys
    ):
        message = f"Its key is not among those accepted for {at.publisher}. See `cartex trust add`."
        findings.append(warning("key-not-accepted", message))
    # A draft is mended in place, so one that a build would refuse is not filed. A signed file is.
    faults = property_faults(
        verified.artifact.properties(registry.context.limits), verified.coordinate, registry.config
    )
    refuse_errors(faults if candidate.is_ours else ())
    findings += [replace(fault, severity="warning") for fault in faults]
    write_new(registry.path_of(verified.coordinate), candidate.data)
    return AddResult(source, "added", verified.coordinate, verified.report.digest, tuple(findings))


def _unchanged(
    registry: Registry, source: Path, new: Verified, versions: Iterable[str]
) -> AddResult | None:
    wanted = new.artifact.comparable()
    for version in versions:
        at = replace(new.coordinate, version=version)
        old = read_artifact(read_input(registry.path_of(at)))
        if old.comparable() == wanted:
            return AddResult(source, "unchanged", at, old.digest)
    return None


def _taken(at: Coordinate, is_buried: bool, *, can_bump: bool) -> Refused:
    mend = "Give it a new version" + (
        ", or let --bump pick one." if can_bump else " and sign it again."
    )
    if is_buried:
        return Refused(
            error("coordinate-taken-down", f"{at} was taken down, and can't be used again. {mend}")
        )
    return Refused(
        error(
            "coordinate-taken", f"{at} is published with other content, and never changes. {mend}"
        )
    )
