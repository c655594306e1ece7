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


def page_jobs(found: Survey) -> Iterator[Job]:
    links, listings = links_of(found), found.listings
    has_workflows = any(at.kind == WORKFLOW.name for at in listings)
    talent = has_workflows and key_of([x.mark for x in listings.values() if x.profile])
    for series, versions in found.versions.items():
        shown = [(at, listings[at].lifecycle.status) for at in versions[:_MOST_SHOWN]]
        current = found.current(series)
        family = [(at.version, status) for at, status in shown], current.version
        withdrawn = listings[current].lifecycle.status == "withdrawn"
        for at, previous in zip(versions, [*versions[1:], None], strict=True):
            related = links.get(at, [])[:_MOST_SHOWN]
            key = key_of(
                *("page", listings[at].mark, family, withdrawn, related),
                *(previous and listings[previous].file, at.kind == WORKFLOW.name and talent),
            )
            yield Job(_write, (at, shown, previous, related), key, (at,), 5 if previous else 1)
    yield Job(_write_tombstones)


def _write(
    desk: Desk,
    at: Coordinate,
    versions: list[tuple[Coordinate, str]],
    previous: Coordinate | None,
    links: list[Link],
) -> None:
    listing = desk.found.listings[at]
    diff = previous and compare(desk.artifact(previous), desk.artifact(at), patches=False)
    desk.stamper.page(
        page_path(at),
        "artifact.html",
        f"{listing.card.name} {at.version}",
        listing.card.description,
        listing=listing,
        inside=desk.spooled(at).page.claim(),
        versions=versions,
        links=links,
        levels=level_sections(listing.levels),
        seats=_seats(desk, at) if at.kind == WORKFLOW.name else [],
        previous=previous,
        diff=diff,
    )


def _seats(desk: Desk, workflow: Coordinate) -> list[Staffed]:
    artifact = desk.artifact(workflow)
    assert isinstance(artifact, WorkflowDocument)
    candidates = (
        TeamCandidate(at, str(listing.report.digest), listing.profile, listing.lifecycle.status)
        for at, listing in desk.found.listings.items()
        if listing.profile
    )
    return staff(artifact.model, candidates)


def _write_tombstones(desk: Desk) -> None:
    for at, entry in desk.found.ledger.entries.items():
        if entry.takedown:
            desk.stamper.page(page_path(at), "tombstone.html", str(at), entry=entry)
