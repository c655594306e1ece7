"""Run a build's jobs on worker processes, skipping those that the previous build already did.

A job is a function that writes some of the Exchange's pages or index files into the staging folder.
It may read releases from the registry's folder and from the build's temporary files.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from cartex.builder.cache.store import JobResult, ReleaseCacheEntry
from cartex.builder.hosts.offer import HostOffer
from cartex.builder.output import OutputWriter
from cartex.builder.pages.writer import PageWriter
from cartex.builder.releases import ReleaseLoader, SpooledParts, changed_during_build
from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.reading import read_artifact
from cartex.core.artifacts.workflow.staffing import CandidateIndex, TeamCandidate
from cartex.core.base.coordinates import Coordinate
from cartex.core.exchange.merkle import Entry
from cartex.registry.layout import Registry
from cartex.registry.survey import Survey
from cartex.system.files import read_input
from cartex.system.parallel import map_in_processes


class Job(NamedTuple):
    """A function that writes some files of the Exchange, and what is needed to schedule it."""

    function: Callable[..., Any]
    """It is called with a `JobContext`, followed by the arguments."""
    arguments: tuple[Any, ...] = ()
    cache_key: bytes | None = None
    """A value from `cache_key_of`. A job that has none runs in every build."""
    needs: Sequence[Coordinate] = ()
    """The releases whose `SpooledParts` the job reads."""
    cost: int = 1
    """An estimate of the running time, in milliseconds."""


def cache_key_of(*inputs: object) -> bytes:
    """Return a hash of `inputs`, which must include everything that a job's result depends on.

    Cartex's code and the registry's settings can be left out. A change to either discards the cache.
    """
    return hashlib.sha256(ascii(inputs).encode()).digest()[:16]


@dataclass(frozen=True)
class BuildInputs:
    """The data that all the jobs of a build share. No job changes it."""

    registry: Registry
    survey: Survey
    offer: HostOffer
    loaded: Mapping[str, ReleaseCacheEntry]
    """Every release, by its path in the registry."""
    spooled: Mapping[str, SpooledParts]
    """The large parts of the releases that this build has read, by the same paths."""
    new_folder: Path
    """The staging folder into which new files are written."""
    reusable_files: Mapping[str, Entry]
    """The files of the previous output that are undamaged."""

    @cached_property
    def candidates(self) -> CandidateIndex:
        """Return the cartridges that workflows can use. Each process indexes them at most once."""
        return CandidateIndex(
            TeamCandidate(
                coordinate, str(release.report.digest), release.profile, release.lifecycle.status
            )
            for coordinate, release in self.survey.releases.items()
            if release.profile
        )


class JobContext:
    """What one job works with: the build's inputs, and writers that record the job's own files."""

    def __init__(self, inputs: BuildInputs) -> None:
        self._inputs = inputs
        self.registry = inputs.registry
        self.survey = inputs.survey
        self.offer = inputs.offer
        self.output = OutputWriter(inputs.new_folder, inputs.reusable_files)
        self.pages = PageWriter(inputs.survey, inputs.registry.config, self.output)

    def loaded(self, coordinate: Coordinate) -> ReleaseCacheEntry:
        """Return what the build keeps in memory about a release."""
        return self._inputs.loaded[coordinate.registry_path]

    def spooled(self, coordinate: Coordinate) -> SpooledParts:
        """Return the large parts of a release. The job must list the release in its `needs`."""
        return self._inputs.spooled[coordinate.registry_path]

    def candidates(self) -> CandidateIndex:
        """Return the index of the cartridges that could act in a workflow."""
        return self._inputs.candidates

    def read_artifact(self, coordinate: Coordinate) -> Artifact:
        """Read a release from the registry again. Refuse if it changed after it was verified."""
        data = read_input(self.registry.path_of(coordinate))
        if Entry.of(data) != self.survey.releases[coordinate].file:
            raise changed_during_build(coordinate.registry_path)
        return read_artifact(data)


def run_jobs(
    jobs: Sequence[Job],
    inputs: BuildInputs,
    loader: ReleaseLoader,
    cached_results: Mapping[bytes, JobResult],
) -> list[JobResult]:
    """Return the result of each job, in order.

    A cached result is used if the previous output still has all the files that the job wrote.
    """
    results: dict[int, JobResult] = {}
    for index, job in enumerate(jobs):
        cached = cached_results.get(job.cache_key) if job.cache_key else None
        if cached and cached.files.items() <= inputs.reusable_files.items():
            results[index] = cached
    pending = [index for index in range(len(jobs)) if index not in results]
    pending.sort(key=lambda index: -jobs[index].cost)  # Long jobs start first.
    to_run = [jobs[index] for index in pending]
    loader.ensure_read(coordinate for job in to_run for coordinate in job.needs)
    new_results = map_in_processes(_run_job, inputs, to_run, [job.cost for job in to_run])
    results.update(zip(pending, new_results, strict=True))
    return [results[index] for index in range(len(jobs))]


def _run_job(inputs: BuildInputs, job: Job) -> JobResult:
    context = JobContext(inputs)
    return JobResult(job.function(context, *job.arguments), context.output.entries)
