"""A page for each release, and for each one that was taken down."""

from collections.abc import Iterator

from cartex.builder.jobs import Desk, Job, key_of
from cartex.builder.pages.links import Link, links_of
from cartex.builder.pages.templates import page_path
from cartex.core.artifacts.workflow.artifact import WorkflowDocument
from cartex.core.artifacts.workflow.staffing import Staffed, TeamCandidate, staff
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.kinds import WORKFLOW
from cartex.core.level.check import level_sections
from cartex.core.review.diff import compare
from cartex.registry.survey import Survey

_MOST_SHOWN = 100
"""Of versions, and of related releases."""


def page_jobs(survey: Survey) -> Iterator[Job]:
    links, releases = links_of(survey), survey.releases
    has_workflows = any(coordinate.kind == WORKFLOW.name for coordinate in releases)
    talent = has_workflows and key_of([x.cache_inputs for x in releases.values() if x.profile])
    for series, versions in survey.versions.items():
        shown = [
            (coordinate, releases[coordinate].lifecycle.status)
            for coordinate in versions[:_MOST_SHOWN]
        ]
        current = survey.current(series)
        family = [(coordinate.version, status) for coordinate, status in shown], current.version
        withdrawn = releases[current].lifecycle.status == "withdrawn"
        for coordinate, previous in zip(versions, [*versions[1:], None], strict=True):
            related = links.get(coordinate, [])[:_MOST_SHOWN]
            key = key_of(
                *("page", releases[coordinate].cache_inputs, family, withdrawn, related),
                *(
                    previous and releases[previous].file,
                    coordinate.kind == WORKFLOW.name and talent,
                ),
            )
            yield Job(
                _write,
                (coordinate, shown, previous, related),
                key,
                (coordinate,),
                5 if previous else 1,
            )
    yield Job(_write_tombstones)


def _write(
    desk: Desk,
    coordinate: Coordinate,
    versions: list[tuple[Coordinate, str]],
    previous: Coordinate | None,
    links: list[Link],
) -> None:
    release = desk.survey.releases[coordinate]
    diff = previous and compare(desk.artifact(previous), desk.artifact(coordinate), patches=False)
    desk.stamper.page(
        page_path(coordinate),
        "artifact.html",
        f"{release.card.name} {coordinate.version}",
        release.card.description,
        release=release,
        contents=desk.spooled(coordinate).page.claim(),
        versions=versions,
        links=links,
        levels=level_sections(release.levels),
        seats=_seats(desk, coordinate) if coordinate.kind == WORKFLOW.name else [],
        previous=previous,
        diff=diff,
    )


def _seats(desk: Desk, workflow: Coordinate) -> list[Staffed]:
    artifact = desk.artifact(workflow)
    assert isinstance(artifact, WorkflowDocument)
    candidates = (
        TeamCandidate(
            coordinate, str(release.report.digest), release.profile, release.lifecycle.status
        )
        for coordinate, release in desk.survey.releases.items()
        if release.profile
    )
    return staff(artifact.model, candidates)


def _write_tombstones(desk: Desk) -> None:
    for coordinate, entry in desk.survey.ledger.entries.items():
        if entry.takedown:
            desk.stamper.page(page_path(coordinate), "tombstone.html", str(coordinate), entry=entry)
