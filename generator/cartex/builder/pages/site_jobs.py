"""The Exchange's site: the list of all its jobs, and the pages that belong to no artifact."""

from collections.abc import Iterator, Mapping

from cartex.builder.jobs import Desk, Job
from cartex.builder.pages.artifact_pages import page_jobs
from cartex.builder.pages.catalog_pages import catalog_jobs, current_listings, newest_first
from cartex.builder.pages.feeds import write_feeds, write_sitemap
from cartex.builder.pages.static_files import write_service_worker, write_static_files
from cartex.builder.pages.templates import environment
from cartex.builder.pages.writer import NOT_FOUND
from cartex.core.exchange.merkle import Entry
from cartex.core.exchange.root import ARTIFACTS
from cartex.registry.survey import Listing, Survey


def site_jobs(found: Survey, issued_at: str) -> Iterator[Job]:
    for template in ("artifact.html", "list.html", "browse.html", "head.html", "parts.html"):
        environment().get_template(template)  # Compiled once here, and not in each worker.
    listings = current_listings(found)
    yield Job(write_static_files, cost=40)
    yield Job(_write_tools, (listings,), cost=10 + len(listings) // 100)
    yield Job(write_feeds, (listings, issued_at), cost=len(listings) // 50)
    yield from catalog_jobs(found, listings)
    yield from page_jobs(found)


def write_last_files(desk: Desk, files: Mapping[str, Entry]) -> None:
    """Those that list the others."""
    examples = _examples(current_listings(desk.found))
    write_service_worker(desk.output, files, [ARTIFACTS + x.at.registry_path for x in examples])
    write_sitemap(desk.stamper, [p for p in files if p.endswith(".html") and p != NOT_FOUND])


def _examples(listings: list[Listing]) -> list[Listing]:
    """The smallest of each kind."""
    by_size = sorted(listings, key=lambda listing: -listing.file.size)
    return sorted({x.at.kind: x for x in by_size}.values(), key=lambda listing: listing.at)


def _write_tools(desk: Desk, listings: list[Listing]) -> None:
    stamper = desk.stamper
    for template in desk.found.templates:
        path = f"artifacts/template/{template.id}/index.html"
        stamper.page(path, "template.html", template.name, template=template)
    remixable = newest_first([x for x in listings if x.at.kind in ("workflow", "graph", "plan")])
    stamper.page("verify/index.html", "workbench.html", "Workbench", examples=_examples(listings))
    stamper.page("studio/index.html", "studio.html", "Studio", remixable=remixable[:12])
    stamper.page(NOT_FOUND, "404.html", "Not found")
