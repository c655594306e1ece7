"""The Exchange's site: its static files, its pages, and what feeds and crawlers read."""

import base64
import re
from urllib.parse import quote

from markupsafe import escape

from cartex.author.scaffold import DRAFTS
from cartex.core import jsontext
from cartex.core.digests import sha256_hex
from cartex.core.exchange.root import ARTIFACTS
from cartex.core.findings import Refused, error
from cartex.core.text import printable
from cartex.exchange.artifact_pages import write_artifact_pages
from cartex.exchange.catalog_pages import current_listings, newest_first, write_catalog_pages
from cartex.exchange.output import Output
from cartex.exchange.shell import ASSETS, Shell, require_assets
from cartex.exchange.stamper import Stamper, page_path
from cartex.registry.layout import CONFIG_FILE, Registry
from cartex.registry.survey import Listing, Survey
from cartex.system.files import files_under, read_input

_IMAGE_TYPES = {".svg": "svg+xml", ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}
_FEED_SIZE, _SITEMAP_SIZE = 50, 50_000
_OFFLINE = re.compile(r"(assets|docs/assets|runtime|verify|studio)/(?!rest\.zip).*")


def write_site(found: Survey, registry: Registry, output: Output, issued_at: str) -> None:
    require_assets()
    stamper, listings = Stamper(found, registry.config, output), current_listings(found)
    _write_static_files(stamper, _logo(registry))
    write_catalog_pages(stamper)
    write_artifact_pages(stamper)
    for template in found.templates:
        stamper.page(
            f"artifacts/template/{template.id}/index.html",
            "template.html",
            template.name,
            template=template,
        )

    smallest = sorted(listings, key=lambda listing: -listing.file.size)
    examples = sorted(
        {listing.at.kind: listing for listing in smallest}.values(), key=lambda listing: listing.at
    )
    remixable = [
        listing
        for listing in newest_first(listings)
        if listing.at.kind in ("workflow", "graph", "plan")
    ]
    stamper.page("verify/index.html", "workbench.html", "Workbench", examples=examples)
    stamper.page("studio/index.html", "studio.html", "Studio", remixable=remixable[:12])
    stamper.page("404.html", "404.html", "Not found")
    _write_service_worker(output, [ARTIFACTS + listing.at.registry_path for listing in examples])
    _write_feeds(stamper, listings, issued_at)


def _write_static_files(stamper: Stamper, logo: bytes | None) -> None:
    output, site = stamper.output, escape(stamper.config.name)
    for path in sorted(files_under(ASSETS / "static")):
        data = (ASSETS / "static" / path).read_bytes()
        if path.endswith(".html"):
            data = Shell(data.decode()).fill(site=site)
            stamper.pages.append(path)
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


def _write_service_worker(output: Output, examples: list[str]) -> None:
    """It names its files' digests, so it changes, and is installed anew, whenever one of them does."""
    files = {
        quote(path): output.entries[path].digest
        for path in sorted([*filter(_OFFLINE.fullmatch, output.entries), *examples])
    }
    build = jsontext.compact(
        {"version": sha256_hex(jsontext.compact(files))[:16], "files": list(files)}
    )
    output.write(
        "sw.js", b"self.BUILD = %s;\n" % build + (ASSETS / "static/assets/offline.js").read_bytes()
    )


def _write_feeds(stamper: Stamper, listings: list[Listing], issued_at: str) -> None:
    output, base, config = stamper.output, stamper.base, stamper.config
    everything = sorted(
        stamper.found.listings.values(),
        key=lambda listing: str(listing.report.signed_at),
        reverse=True,
    )
    recent = [x for x in everything if stamper.found.ledger.lifecycle(x.at).status != "withdrawn"][
        :_FEED_SIZE
    ]
    output.write(
        "feed.xml", stamper.render("feed.xml", listings=recent, updated=issued_at).encode()
    )

    addresses = [base + quote(path) for path in sorted(stamper.pages)]
    parts = [addresses[i : i + _SITEMAP_SIZE] for i in range(0, len(addresses), _SITEMAP_SIZE)]
    maps = (
        {f"sitemap-{n}.xml": ("urlset", "url", part) for n, part in enumerate(parts, 1)}
        if len(parts) > 1
        else {}
    )
    maps["sitemap.xml"] = (
        ("sitemapindex", "sitemap", [base + name for name in maps])
        if maps
        else ("urlset", "url", addresses)
    )
    for name, (outer, inner, members) in maps.items():
        output.write(
            name,
            stamper.render("sitemap.xml", outer=outer, inner=inner, addresses=members).encode(),
        )

    def line(text: str) -> str:
        return re.sub(r"([\\\[\]<>])", r"\\\1", printable(" ".join(text.split())[:300]))

    entries = (
        f"- [{x.at}]({base}{quote(page_path(x.at))}): {x.at.kind}. {line(x.card.description)}"
        for x in listings
    )
    manual = (
        f"## Manual\n\n- [Cartex]({base}docs/index.html): how to verify and install what is here"
    )
    heading = "## Artifacts\n\nEach description is its publisher's own text."
    output.write(
        "llms.txt",
        "\n\n".join(
            [
                f"# {config.name}",
                f"> {config.description}",
                manual,
                heading,
                "\n".join(entries) + "\n",
            ]
        ).encode(),
    )
