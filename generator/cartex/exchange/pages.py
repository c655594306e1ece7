"""The Exchange's site: its static files, its tools, and the list of all its jobs."""

import base64
import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote

from markupsafe import escape

from cartex.author.scaffold import DRAFTS
from cartex.core import jsontext
from cartex.core.digests import sha256_hex
from cartex.core.exchange.merkle import Entry
from cartex.core.exchange.root import ARTIFACTS
from cartex.core.findings import Refused, error
from cartex.exchange.artifact_pages import page_jobs
from cartex.exchange.catalog_pages import catalog_jobs, current_listings, newest_first
from cartex.exchange.feeds import write_feeds, write_sitemap
from cartex.exchange.jobs import Desk, Job
from cartex.exchange.output import Output
from cartex.exchange.shell import ASSETS, Shell
from cartex.exchange.stamper import NOT_FOUND
from cartex.exchange.templates import environment
from cartex.registry.layout import CONFIG_FILE, Registry
from cartex.registry.survey import Listing, Survey
from cartex.system.files import files_under, read_input

_IMAGE_TYPES = {".svg": "svg+xml", ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}
_OFFLINE = re.compile(r"(assets|docs/assets|runtime|verify|studio)/(?!rest\.zip).*")


def site_jobs(found: Survey, issued_at: str) -> Iterator[Job]:
    for template in ("artifact.html", "list.html", "browse.html", "head.html", "parts.html"):
        environment().get_template(template)  # Compiled once here, and not in each worker.
    listings = current_listings(found)
    yield Job(_write_static_files, cost=40)
    yield Job(_write_tools, (listings,), cost=10 + len(listings) // 100)
    yield Job(write_feeds, (listings, issued_at), cost=len(listings) // 50)
    yield from catalog_jobs(found, listings)
    yield from page_jobs(found)


def write_last_files(desk: Desk, files: Mapping[str, Entry]) -> None:
    """Those that list the others."""
    examples = _examples(current_listings(desk.found))
    _write_service_worker(desk.output, files, [ARTIFACTS + x.at.registry_path for x in examples])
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


def _write_static_files(desk: Desk) -> None:
    stamper, logo = desk.stamper, _logo(desk.registry)
    output, site = stamper.output, escape(stamper.config.name)
    for path in sorted(files_under(ASSETS / "static")):
        data = (ASSETS / "static" / path).read_bytes()
        if path.endswith(".html"):
            data = Shell(data.decode()).fill(site=site)
        output.write(path, logo if logo and path == "assets/logo.svg" else data)
    output.write("assets/brand.css", stamper.render("brand.css").encode())
    output.write(".nojekyll", b"")  # Or GitHub Pages would drop .well-known.
    for kind in ("workflow", "plan"):
        ending, content = DRAFTS[kind]
        output.write(f"assets/examples/new{ending}", content(f"my-{kind}"))


def _logo(registry: Registry) -> bytes | None:
    """Any image, wrapped as an SVG, so that every page finds it at one address."""
    if registry.config.logo is None:
        return None
    path = (registry.root / registry.config.logo).resolve()
    if path.suffix.lower() not in _IMAGE_TYPES or not path.is_relative_to(registry.root.resolve()):
        raise Refused(
            error(
                "schema-invalid",
                "It must be an SVG, PNG, JPEG or WebP file in the registry.",
                f"{CONFIG_FILE}: logo",
            )
        )
    image = f"data:image/{_IMAGE_TYPES[path.suffix.lower()]};base64,{base64.b64encode(read_input(path)).decode()}"
    inner = f'<image width="1" height="1" href="{image}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1">{inner}</svg>'.encode()


def _write_service_worker(
    output: Output, entries: Mapping[str, Entry], examples: list[str]
) -> None:
    """It names its files' digests, so it changes, and is installed anew, whenever one of them does."""
    files = {
        quote(path): entries[path].digest
        for path in sorted([*filter(_OFFLINE.fullmatch, entries), *examples])
    }
    build = jsontext.compact(
        {"version": sha256_hex(jsontext.compact(files))[:16], "files": list(files)}
    )
    output.write(
        "sw.js", b"self.BUILD = %s;\n" % build + (ASSETS / "static/assets/offline.js").read_bytes()
    )
