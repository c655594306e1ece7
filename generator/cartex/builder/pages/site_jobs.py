"""List all the build's jobs for an Exchange's pages, and write the pages that show no release.

Those are the workbench (which verifies files in the browser), the Studio (an editor for drafts),
the templates' pages and the "Not found" page. Everything is written into the build's staging folder.
"""

from collections.abc import Iterator, Mapping

from cartex.builder.hosts.offer import HostOffer
from cartex.builder.jobs import Job, JobContext
from cartex.builder.pages.artifact_pages import page_jobs
from cartex.builder.pages.catalog_pages import catalog_jobs, newest_first, releases_by_name
from cartex.builder.pages.feeds import write_feeds, write_sitemap
from cartex.builder.pages.static_files import write_service_worker, write_static_files
from cartex.builder.pages.templates import environment
from cartex.builder.pages.writer import NOT_FOUND
from cartex.core.exchange.merkle import Entry
from cartex.core.exchange.root import ARTIFACTS
from cartex.registry.survey import Survey, VerifiedRelease


def site_jobs(survey: Survey, offer: HostOffer, issued_at: str) -> Iterator[Job]:
    """Yield every job for the site's pages, feeds and static files."""
    for name in ("artifact", "changes", "notices", "list", "browse", "head", "parts"):
        environment().get_template(f"{name}.html")  # Compiled once here, and not in each worker.
    releases = releases_by_name(survey)
    yield Job(write_static_files, cost=40)
    yield Job(_write_tool_pages, (releases,), cost=10 + len(releases) // 100)
    yield Job(write_feeds, (releases, issued_at), cost=len(releases) // 50)
    yield from catalog_jobs(survey, releases)
    yield from page_jobs(survey, offer)


def write_file_lists(context: JobContext, files: Mapping[str, Entry]) -> None:
    """Write the service worker and the sitemap. They list the other `files`, so they come last."""
    examples = _smallest_of_each_kind(releases_by_name(context.survey))
    write_service_worker(
        context.output,
        files,
        [ARTIFACTS + release.coordinate.registry_path for release in examples],
    )
    write_sitemap(
        context.pages, [path for path in files if path.endswith(".html") and path != NOT_FOUND]
    )


def _smallest_of_each_kind(releases: list[VerifiedRelease]) -> list[VerifiedRelease]:
    """Return the releases that the workbench offers as examples."""
    largest_first = sorted(releases, key=lambda release: -release.file.size)
    return sorted(
        {release.coordinate.kind: release for release in largest_first}.values(),
        key=lambda release: release.coordinate,
    )


def _write_tool_pages(context: JobContext, releases: list[VerifiedRelease]) -> None:
    pages = context.pages
    for template in context.survey.templates:
        path = f"artifacts/template/{template.id}/index.html"
        pages.write_page(path, "template.html", template.name, template=template)
    remixable = newest_first(
        [
            release
            for release in releases
            if release.coordinate.kind in ("workflow", "graph", "plan")
        ]
    )
    pages.write_page(
        "verify/index.html",
        "workbench.html",
        "Workbench",
        examples=_smallest_of_each_kind(releases),
    )
    pages.write_page("studio/index.html", "studio.html", "Studio", remixable=remixable[:12])
    pages.write_page(NOT_FOUND, "404.html", "Not found")
