"""The pages' templates. Publishers' text reaches a page only through their autoescape."""

import shlex
from functools import cache
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cartex.builder.pages import markdown
from cartex.builder.pages.shell import ASSETS
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.kinds import KINDS
from cartex.core.base.messages import count, visible
from cartex.core.exchange.root import ARTIFACTS


def page_path(coordinate: Coordinate) -> str:
    return f"artifacts/{coordinate.kind}/{coordinate.publisher}/{coordinate.id}/{coordinate.version}/index.html"


def _shown(value: object) -> object:
    return visible(value) if type(value) is str else value


@cache
def environment() -> Environment:
    templates = Environment(
        loader=FileSystemLoader(ASSETS / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_shown,
    )
    templates.filters |= {
        "page": lambda coordinate: quote(page_path(coordinate)),
        "download": lambda path: quote(ARTIFACTS + path),
        "shell": lambda value: shlex.quote(str(value)),
        "markdown": markdown.render,
        "counted": count,
    }
    templates.tests["listed_tag"] = lambda tag: names.is_valid(names.TAG, tag)
    templates.globals["kinds"] = KINDS
    return templates
