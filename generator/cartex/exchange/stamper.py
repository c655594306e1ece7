"""Fill the shell with a template. Publishers' text reaches a page only through autoescape."""

import shlex
from urllib.parse import quote, urljoin, urlsplit

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

from cartex.core import names
from cartex.core.exchange.root import ARTIFACTS
from cartex.core.kinds import KINDS, Coordinate
from cartex.core.text import count, visible
from cartex.exchange import markdown
from cartex.exchange.output import Output
from cartex.exchange.shell import ASSETS, shell_at
from cartex.registry.layout import Config
from cartex.registry.survey import Survey


def page_path(at: Coordinate) -> str:
    return f"artifacts/{at.kind}/{at.publisher}/{at.id}/{at.version}/index.html"


def _shown(value: object) -> object:
    return visible(value) if type(value) is str else value


class Stamper:
    def __init__(self, found: Survey, config: Config, output: Output) -> None:
        self.found, self.config, self.output = found, config, output
        self.base = (config.url or "").rstrip("/") + "/" * bool(config.url)
        self.pages: list[str] = []
        self._templates = Environment(
            loader=FileSystemLoader(ASSETS / "templates"),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
            finalize=_shown,
        )
        self._templates.filters |= {
            "page": lambda at: quote(page_path(at)),
            "download": lambda path: quote(ARTIFACTS + path),
            "shell": lambda value: shlex.quote(str(value)),
            "markdown": markdown.render,
            "counted": count,
        }
        self._templates.tests["listed_tag"] = lambda tag: names.is_valid(names.TAG, tag)
        self._templates.globals |= {
            "config": config,
            "found": found,
            "kinds": KINDS,
            "base": self.base,
        }

    def render(self, template: str, /, **values: object) -> str:
        return self._templates.get_template(template).render(values)

    def page(
        self, path: str, layout: str, title: str, summary: str = "", /, **values: object
    ) -> None:
        root = "../" * path.count("/") or "./"
        if path == "404.html":  # It is served at any depth.
            root = urlsplit(self.base).path or "/"
        else:
            self.pages.append(path)
        address = urljoin(self.base, quote(path)) if self.base else None
        head = self.render(
            "head.html",
            root=root,
            title=title,
            summary=summary or self.config.description,
            address=address,
        )
        main = self.render(layout, root=root, title=title, **values)
        self.output.write(
            path,
            shell_at(root).fill(
                site=escape(self.config.name), head=Markup(head), main=Markup(main)
            ),
        )
