"""The Exchange's pages. Publishers' text reaches them only through Jinja2's autoescape."""

import shlex
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from cartex.core.exchange.root import ARTIFACTS
from cartex.core.kinds import KINDS, Coordinate
from cartex.exchange.output import Output
from cartex.exchange.shell import ASSETS, Shell, require_assets, shell_at
from cartex.registry.layout import Config
from cartex.registry.survey import Survey
from cartex.system.files import files_under


def page_path(at: Coordinate) -> str:
    return f"artifacts/{at.kind}/{at.publisher}/{at.id}/{at.version}/"


def write_site(found: Survey, config: Config, output: Output, search: str) -> None:
    require_assets()
    for path in sorted(files_under(ASSETS / "static")):
        data = (ASSETS / "static" / path).read_bytes()
        is_page = path.endswith(".html")
        output.write(path, Shell(data.decode()).fill(site=escape(config.name)) if is_page else data)

    environment = Environment(
        loader=FileSystemLoader(ASSETS / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "page": lambda at: quote(page_path(at)) + "index.html",
        "download": lambda path: quote(ARTIFACTS + path),
        "shell": shlex.quote,
    }
    environment.globals |= {"config": config, "found": found, "kinds": KINDS}

    def write_page(folder: str, template: str, title: str, **values: object) -> None:
        root = "../" * folder.count("/") or "./"
        content = Markup(environment.get_template(template).render(root=root, **values))
        head = Markup("<title>{} · {}</title>").format(title, config.name)
        output.write(
            f"{folder}index.html",
            shell_at(root).fill(site=escape(config.name), head=head, main=content),
        )

    latest = [found.listings[versions[0]] for _, versions in sorted(found.versions.items())]
    write_page("", "catalog.html", "Catalog", listings=latest)
    write_page("verify/", "verify.html", "Verify")
    for at, listing in found.listings.items():
        write_page(
            page_path(at), "artifact.html", f"{listing.card.name} {at.version}", listing=listing
        )
