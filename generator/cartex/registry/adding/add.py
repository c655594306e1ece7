"""Add sources to a registry folder as signed releases. This is the work of `cartex add`.

A source is a skill folder, a capsule folder or an artifact file. This module reads the sources,
signs those that are unsigned, and writes each new release at the path that its name and version
give it. It never replaces a release. It may also write the registry's status files, and a cache in
the user's cache folder. It contacts no server. `adder` has the rules for each source.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from cartex.core.base.findings import Refused
from cartex.core.policy.evaluator import PolicyViolation
from cartex.core.verify import KeyRevoked, verify
from cartex.registry.adding.adder import Adder, Postponed
from cartex.registry.adding.adder import AddResult as AddResult
from cartex.registry.adding.adder import Republishing as Republishing
from cartex.registry.adding.batch import Batch
from cartex.registry.adding.series import Bump as Bump
from cartex.registry.adding.sources import SigningOptions, is_from_upstream, sources_inside
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.status import TakenDown
from cartex.registry.upstreams.synced import upstream_sources
from cartex.system.files import read_input
from cartex.system.folders import locked

_NO_REPUBLISHING = Republishing()


def add_all(
    registry: Registry,
    sources: Iterable[Path],
    signing: SigningOptions,
    bump: Bump | None = None,
    *,
    skip_unchanged: bool = False,
    republishing: Republishing = _NO_REPUBLISHING,
) -> Iterator[AddResult]:
    """Add each source with the registry locked, and yield the results in order.

    A source that is refused doesn't stop the others. With `bump`, a source that differs from the
    current release, and whose version is in use, gets the next version. With `skip_unchanged`, a
    source that equals its newest release is not packed, and so not scanned for secrets again.
    """
    signing = replace(signing, default_publisher=registry.config.publisher)
    is_new = not registry.root.exists()
    registry.root.mkdir(parents=True, exist_ok=True)
    with locked(registry.root):
        skip_unchanged = skip_unchanged and not republishing.revoked
        batch = Batch(registry, list(sources), signing, skip_unchanged=skip_unchanged)
        adder = Adder(registry, batch, signing, bump, republishing)
        waiting: list[AddResult | Postponed] = []
        for source, packed in batch:
            step = _attempt(source, partial(adder.add, source, packed))
            if waiting or isinstance(step, Postponed):
                waiting.append(step)
            else:
                yield step
        yield from _finish_postponed(waiting)
        batch.save_cache()
        if is_new:
            with suppress(OSError):
                registry.root.rmdir()  # This succeeds only if every source was refused.


def _attempt(source: Path, step: Callable[[], AddResult | Postponed]) -> AddResult | Postponed:
    try:
        return step()
    except Refused as refusal:
        return AddResult(source, "refused", findings=refusal.findings, refusal=refusal)


def _finish_postponed(steps: list[AddResult | Postponed]) -> list[AddResult]:
    """Finish the steps that were postponed, the graphs last, and return all the results in order."""
    is_graph = [isinstance(step, Postponed) and step.is_graph for step in steps]
    results = {}
    for index in sorted(range(len(steps)), key=is_graph.__getitem__):
        step = steps[index]
        while isinstance(step, Postponed):
            step = _attempt(step.source, step.finish)
        results[index] = step
    return [results[index] for index in range(len(steps))]


def add_sources(
    registry: Registry,
    folder: Path,
    signing: SigningOptions,
    bump: Bump | None,
    *,
    skip_unchanged: bool = True,
    republishing: Republishing = _NO_REPUBLISHING,
) -> Iterator[AddResult]:
    """Add the sources in `folder`, which is a registry's `sources/`, and its upstreams' sources.

    A source is skipped with a warning if its content was taken down, or if it is a copy of a release
    that was withdrawn with its key. Both are urgent to publish, so a leftover source must not stop
    the build. Any other source with one of those faults is refused. An upstream's source is also
    skipped if it breaks the policy, since the operator can't correct it.
    """
    sources = [
        *(sources_inside(folder) if folder.is_dir() else ()),
        *upstream_sources(registry.root),
    ]
    for result in add_all(
        registry, sources, signing, bump, skip_unchanged=skip_unchanged, republishing=republishing
    ):
        breaks_policy = isinstance(result.refusal, PolicyViolation)
        is_disallowed = breaks_policy and is_from_upstream(registry, result.source)
        if is_disallowed or _is_leftover(registry, result):
            warnings = tuple(replace(finding, severity="warning") for finding in result.findings)
            result = replace(result, action="skipped", findings=warnings)
        yield result


def _is_leftover(registry: Registry, result: AddResult) -> bool:
    """Return whether the source was refused only because of a takedown or a revocation."""
    if len(result.findings) != 1:
        return False
    if isinstance(result.refusal, KeyRevoked):
        return _is_copy_of_withdrawn_release(registry, result.source)
    return isinstance(result.refusal, TakenDown)


def _is_copy_of_withdrawn_release(registry: Registry, source: Path) -> bool:
    """Return whether `source` is the signed file of a release that is withdrawn or taken down."""
    if not source.is_file():
        return False
    report = verify(read_input(source), registry.context)
    entry = Ledger(registry).entries.get(report.coordinate) if report.coordinate else None
    return bool(entry and entry.status == "withdrawn" and entry.artifact.digest == report.digest)
