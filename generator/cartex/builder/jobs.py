"""A build's second pass: jobs that write files, on every core, unless the last build did them."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from cartex.builder.cache.previous_output import Previous
from cartex.builder.cache.store import Done
from cartex.builder.output import Output
from cartex.builder.pages.writer import Stamper
from cartex.builder.releases import Prepared, Releases, Spooled, changed_meanwhile
from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.coordinates import Coordinate
from cartex.core.exchange.merkle import Entry
from cartex.registry.layout import Registry
from cartex.registry.survey import Survey
from cartex.system.files import read_input
from cartex.system.parallel import on_every_core


class Job(NamedTuple):
    function: Callable[..., Any]
    """Called with a `Desk`, and then the arguments."""
    arguments: tuple[Any, ...] = ()
    key: bytes | None = None
    """From `key_of`. A job without one is done in every build."""
    needs: Sequence[Coordinate] = ()
    """The releases whose spooled parts it reads."""
    cost: int = 1
    """Roughly, in milliseconds."""


def key_of(*inputs: object) -> bytes:
    """Name a job by all that its result depends on, beyond Cartex and the registry's settings."""
    return hashlib.sha256(ascii(inputs).encode()).digest()[:16]


@dataclass(frozen=True)
class Site:
    """What every job may read."""

    registry: Registry
    survey: Survey
    prepared: Mapping[str, Prepared]
    spooled: Mapping[str, Spooled]
    new: Path
    held: Mapping[str, Entry]


class Desk:
    """One job's view of the build."""

    def __init__(self, site: Site) -> None:
        self._site, self.registry, self.survey = site, site.registry, site.survey
        self.output = Output(site.new, site.held)
        self.stamper = Stamper(site.survey, site.registry.config, self.output)

    def prepared(self, coordinate: Coordinate) -> Prepared:
        return self._site.prepared[coordinate.registry_path]

    def spooled(self, coordinate: Coordinate) -> Spooled:
        return self._site.spooled[coordinate.registry_path]

    def artifact(self, coordinate: Coordinate) -> Artifact:
        data = read_input(self.registry.path_of(coordinate))
        if Entry.of(data) != self.survey.releases[coordinate].file:
            raise changed_meanwhile(coordinate.registry_path)
        return read_artifact(data)


def run(jobs: Sequence[Job], site: Site, releases: Releases, previous: Previous) -> list[Done]:
    """What each job gives, in order."""
    done, held = {}, previous.held.items()
    for number, job in enumerate(jobs):
        before = previous.remembered.jobs.get(job.key) if job.key else None
        if before and before.files.items() <= held:
            done[number] = before
    due = sorted(set(range(len(jobs))) - done.keys(), key=lambda n: (-jobs[n].cost, n))
    releases.reopen(coordinate for number in due for coordinate in jobs[number].needs)
    results = on_every_core(_do, site, [jobs[n] for n in due], [jobs[n].cost for n in due])
    done.update(zip(due, results, strict=True))
    return [done[number] for number in range(len(jobs))]


def _do(site: Site, job: Job) -> Done:
    desk = Desk(site)
    return Done(job.function(desk, *job.arguments), desk.output.entries)
