"""The Exchange's site: the list of all its jobs, and the pages that belong to no artifact."""

from collections.abc import Iterator, Mapping

from cartex.builder.jobs import Desk, Job
from cartex.builder.pages.artifact_pages import page_jobs
from cartex.builder.pages.catalog_pages import catalog_jobs, newest_first, releases_by_name
from cartex.builder.pages.feeds import write_feeds, write_sitemap
from cartex.builder.pages.static_files import write_service_worker, write_static_files
from cartex.builder.pages.templates import environment
from cartex.builder.pages.writer import NOT_FOUND
from cartex.core.exchange.merkle import Entry
from cartex.core.exchange.root import ARTIFACTS
from cartex.registry.survey import Survey, VerifiedRelease


def site_jobs(survey: Survey, issued_at: str) -> Iterator[Job]:
    for template in ("artifact.html", "list.html", "browse.html", "head.html", "parts.html"):
        environment().get_template(template)  # Compiled once here, and not in each worker.
    releases = releases_by_name(survey)
    yield Job(write_static_files, cost=40)
    yield Job(_write_tools, (releases,), cost=10 + len(releases) // 100)
    yield Job(write_feeds, (releases, issued_at), cost=len(releases) // 50)
    yield from catalog_jobs(survey, releases)
    yield from page_jobs(survey)


def write_last_files(desk: Desk, files: Mapping[str, Entry]) -> None:
    """Those that list the others."""
    examples = _examples(releases_by_name(desk.survey))
    write_service_worker(
        desk.output, files, [ARTIFACTS + x.coordinate.registry_path for x in examples]
    )
    write_sitemap(desk.stamper, [p for p in files if p.endswith(".html") and p != NOT_FOUND])


def _examples(releases: list[VerifiedRelease]) -> list[VerifiedRelease]:
    """The smallest of each kind."""
    by_size = sorted(releases, key=lambda release: -release.file.size)
    return sorted(
        {x.coordinate.kind: x for x in by_size}.values(), key=lambda release: release.coordinate
    )


def _write_tools(desk: Desk, releases: list[VerifiedRelease]) -> None:
    stamper = desk.stamper
    for template in desk.survey.templates:
        path = f"artifacts/template/{template.id}/index.html"
        stamper.page(path, "template.html", template.name, template=template)
    remixable = newest_first(
        [x for x in releases if x.coordinate.kind in ("workflow", "graph", "plan")]
    )
    stamper.page("verify/index.html", "workbench.html", "Workbench", examples=_examples(releases))
    stamper.page("studio/index.html", "studio.html", "Studio", remixable=remixable[:12])
    stamper.page(NOT_FOUND, "404.html", "Not found")
