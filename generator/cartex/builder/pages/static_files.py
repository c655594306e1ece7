"""Write the files of an Exchange's site that no release affects, and its service worker.

These are the manual, scripts, styles and the browser's Python runtime, which are read from the
package's assets, and the operator's logo, which is read from the registry. The service worker is a
script that lets the site's tools work offline. All are written into the build's staging folder.
"""

import base64
import re
from collections.abc import Mapping
from urllib.parse import quote

from markupsafe import escape

from cartex.author.scaffold import DRAFTS
from cartex.builder.jobs import JobContext
from cartex.builder.output import OutputWriter
from cartex.builder.pages.shell import ASSETS, PageShell
from cartex.builder.static_hosts import named_host
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Refused, error
from cartex.core.exchange.merkle import NO_JEKYLL, Entry
from cartex.core.parsing import jsontext
from cartex.registry.layout import CONFIG_FILE, Registry
from cartex.system.files import files_under, read_input

_IMAGE_TYPES = {".svg": "svg+xml", ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}
_AVAILABLE_OFFLINE = re.compile(r"(assets|docs/assets|runtime|verify|studio)/(?!rest\.zip).*")


def write_static_files(context: JobContext) -> None:
    """Copy the prebuilt files, with the operator's name, logo and colours, and write examples."""
    pages, logo = context.pages, _logo_as_svg(context.registry)
    output, site_name = pages.output, escape(pages.config.name)
    for path in sorted(files_under(ASSETS / "static")):
        data = (ASSETS / "static" / path).read_bytes()
        if path.endswith(".html"):
            data = PageShell(data.decode()).fill(site=site_name)
        output.write(path, logo if logo and path == "assets/logo.svg" else data)
    output.write("assets/brand.css", pages.render("brand.css").encode())
    host = named_host(pages.config)
    if not (host and host.drops_dot_files):
        output.write(NO_JEKYLL, b"")
    for kind in ("workflow", "plan"):
        suffix, make_draft = DRAFTS[kind]
        output.write(f"assets/examples/new{suffix}", make_draft(f"my-{kind}"))


def _logo_as_svg(registry: Registry) -> bytes | None:
    """Return the operator's logo, if any. It is wrapped in an SVG, so that its URL is fixed."""
    if registry.config.logo is None:
        return None
    path = (registry.root / registry.config.logo).resolve()
    image_type = _IMAGE_TYPES.get(path.suffix.lower())
    if image_type is None or not path.is_relative_to(registry.root.resolve()):
        message = "It must be an SVG, PNG, JPEG or WebP file in the registry."
        raise Refused(error("schema-invalid", message, f"{CONFIG_FILE}: logo"))
    image = f"data:image/{image_type};base64,{base64.b64encode(read_input(path)).decode()}"
    inner = f'<image width="1" height="1" href="{image}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1">{inner}</svg>'.encode()


def write_service_worker(
    output: OutputWriter, entries: Mapping[str, Entry], examples: list[str]
) -> None:
    """Write `sw.js`, which keeps the site's tools and the files in `examples` for offline use.

    It contains a hash of those files' digests. So it changes whenever one of them does, and browsers
    then install it again.
    """
    files = {
        quote(path): entries[path].digest
        for path in sorted([*filter(_AVAILABLE_OFFLINE.fullmatch, entries), *examples])
    }
    build = jsontext.compact(
        {"version": sha256_hex(jsontext.compact(files))[:16], "files": list(files)}
    )
    output.write(
        "sw.js", b"self.BUILD = %s;\n" % build + (ASSETS / "static/assets/offline.js").read_bytes()
    )
