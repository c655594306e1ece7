"""The build's jobs for the HTML page of each release, and of each release that was taken down.

The jobs write into the build's staging folder. They read a release from the registry again if its
page compares it with the previous version, or shows which cartridges fit a workflow.
"""

from collections.abc import Iterator

from cartex.builder.hosts.offer import HostOffer
from cartex.builder.jobs import Job, JobContext, cache_key_of
from cartex.builder.pages.alternatives import alternatives_to
from cartex.builder.pages.changes import shown_changes
from cartex.builder.pages.commands import cartex_command, has_namesake, other_commands
from cartex.builder.pages.links import ReleaseLink, links_of
from cartex.builder.pages.page_size import render_within_limit
from cartex.builder.pages.templates import page_path
from cartex.core.artifacts.workflow.artifact import WorkflowDocument
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.kinds import WORKFLOW
from cartex.core.base.versions import is_prerelease
from cartex.core.level.check import level_sections
from cartex.core.review.diff import compare
from cartex.core.review.file_view import fact_places
from cartex.registry.survey import Survey

_MAX_SHOWN = 100
"""A page lists at most this many versions, and this many related releases."""
_MAX_CANDIDATES = 12
"""A workflow's page names at most this many cartridges for each participant."""


def page_jobs(survey: Survey, offer: HostOffer) -> Iterator[Job]:
    """Yield a job for each release's page, and one job for all the takedown notices."""
    links, releases = links_of(survey), survey.releases
    # A workflow's page lists the cartridges that fit it, so it depends on every cartridge.
    cartridges_key = None
    if any(coordinate.kind == WORKFLOW.name for coordinate in releases):
        cartridges_key = cache_key_of(
            [release.cache_inputs for release in releases.values() if release.profile]
        )
    for series, versions in survey.versions.items():
        shown = [(other, releases[other].lifecycle.status) for other in versions[:_MAX_SHOWN]]
        current = survey.current(series)
        series_inputs = (
            [(other.version, status) for other, status in shown],
            current.version,
            releases[current].lifecycle.status == "withdrawn",
        )
        for coordinate, previous in _with_previous(versions):
            related = links.get(coordinate, [])[:_MAX_SHOWN]
            cache_key = cache_key_of(
                "page",
                releases[coordinate].cache_inputs,
                series_inputs,
                related,
                offer.install_commands(coordinate),
                alternatives_to(survey, coordinate),
                has_namesake(survey, coordinate),
                releases[previous].file if previous else None,
                cartridges_key if coordinate.kind == WORKFLOW.name else None,
            )
            yield Job(
                _write_release_page,
                (coordinate, current, shown, previous, related),
                cache_key,
                needs=(coordinate,),
                cost=5 if previous else 1,
            )
    yield Job(_write_takedown_pages)


def _with_previous(versions: list[Coordinate]) -> Iterator[tuple[Coordinate, Coordinate | None]]:
    """Pair each of `versions`, which are newest first, with the one that its page compares it to.

    A stable version is compared with the stable one before it, since that is what its users have.
    """
    last = last_stable = None
    for version in reversed(versions):
        if is_prerelease(version.version):
            yield version, last
        else:
            yield version, last_stable or last
            last_stable = version
        last = version


def _write_release_page(
    context: JobContext,
    coordinate: Coordinate,
    current: Coordinate,
    versions: list[tuple[Coordinate, str]],
    previous: Coordinate | None,
    links: list[ReleaseLink],
) -> None:
    """`versions` pairs each version with its status, and `previous` is the one to compare with."""
    survey, config = context.survey, context.registry.config
    release = survey.releases[coordinate]
    path, contents = page_path(coordinate), context.spooled(coordinate).page_contents.load()
    assert contents
    diff, changes, places = None, [], {}
    if previous:
        old, new = context.read_artifact(previous), context.read_artifact(coordinate)
        diff = compare(old, new)
        changes = shown_changes(diff, contents.source_bytes)
        places = fact_places(new, diff.new_facts)
    seats = []
    if coordinate.kind == WORKFLOW.name:
        workflow = context.read_artifact(coordinate)
        assert isinstance(workflow, WorkflowDocument)
        seats = context.candidates().best_fits(workflow.model, _MAX_CANDIDATES)

    def render(left_out: list[str]) -> bytes:
        return context.pages.render_page(
            path,
            "artifact.html",
            f"{release.card.name} {coordinate.version}",
            release.card.description,
            release=release,
            contents=contents,
            current=current,
            versions=versions,
            links=links,
            levels=level_sections(release.levels),
            seats=seats,
            alternatives=alternatives_to(survey, coordinate),
            command=cartex_command(survey, coordinate, is_installable=contents.is_installable),
            other_commands=other_commands(survey, config, context.offer, coordinate),
            previous=previous,
            diff=diff,
            changes=changes,
            places=places,
            left_out=left_out,
        )

    context.output.write(path, render_within_limit(render, contents.source_bytes))


def _write_takedown_pages(context: JobContext) -> None:
    for coordinate, entry in context.survey.ledger.entries.items():
        if entry.takedown:
            values = {"entry": entry, "alternatives": alternatives_to(context.survey, coordinate)}
            context.pages.write_page(
                page_path(coordinate), "tombstone.html", str(coordinate), **values
            )
