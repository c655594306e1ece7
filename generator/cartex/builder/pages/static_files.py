"""The site's files that no artifact changes, and the service worker that keeps them offline."""

import base64
import re
from collections.abc import Mapping
from urllib.parse import quote

from markupsafe import escape

from cartex.author.scaffold import DRAFTS
from cartex.builder.jobs import Desk
from cartex.builder.output import Output
from cartex.builder.pages.shell import ASSETS, Shell
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Refused, error
from cartex.core.exchange.merkle import Entry
from cartex.core.parsing import jsontext
from cartex.registry.layout import CONFIG_FILE, Registry
from cartex.system.files import files_under, read_input

_IMAGE_TYPES = {".svg": "svg+xml", ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".webp": "webp"}


_OFFLINE = re.compile(r"(assets|docs/assets|runtime|verify|studio)/(?!rest\.zip).*")


def write_static_files(desk: Desk) -> None:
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
        message = "It must be an SVG, PNG, JPEG or WebP file in the registry."
        raise Refused(error("schema-invalid", message, f"{CONFIG_FILE}: logo"))
    image = f"data:image/{_IMAGE_TYPES[path.suffix.lower()]};base64,{base64.b64encode(read_input(path)).decode()}"
    inner = f'<image width="1" height="1" href="{image}"/>'
    return f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1 1">{inner}</svg>'.encode()


def write_service_worker(output: Output, entries: Mapping[str, Entry], examples: list[str]) -> None:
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
