"""Set up Jinja2 for the site's templates, which it reads from the package's assets.

The templates' sources are in `site/templates`. Every value that they print is escaped, so
publishers' text can't become HTML. This module writes nothing.
"""

import shlex
from datetime import UTC, date, datetime
from functools import cache
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from cartex.builder.pages import markdown
from cartex.builder.pages.shell import ASSETS
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.kinds import KINDS
from cartex.core.base.messages import count, visible
from cartex.core.base.versions import is_prerelease
from cartex.core.exchange.root import ARTIFACTS


def page_path(coordinate: Coordinate) -> str:
    """Return the path of a release's page in the Exchange."""
    return f"artifacts/{coordinate.kind}/{coordinate.publisher}/{coordinate.id}/{coordinate.version}/index.html"


def file_link(path: str, line: int | None = None) -> str:
    """Return the link, within a release's page, that opens one of its files at a line."""
    return f"#file={quote(path, errors='replace')}" + (f"&line={line}" if line else "")


def day_in_utc(time: str) -> date:
    """Return the day of an RFC 3339 time in UTC, whichever time zone it is written in."""
    return datetime.fromisoformat(time).astimezone(UTC).date()


def _make_visible(value: object) -> object:
    """Spell out the invisible characters in plain text. HTML (a `Markup`) is left as it is."""
    return visible(value) if type(value) is str else value


@cache
def environment() -> Environment:
    """Return the Jinja2 environment, with the filters that the templates use."""
    templates = Environment(
        loader=FileSystemLoader(ASSETS / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        finalize=_make_visible,
    )
    templates.filters |= {
        "page": lambda coordinate: quote(page_path(coordinate)),
        "download": lambda path: quote(ARTIFACTS + path),
        "shell": lambda value: shlex.quote(str(value)),
        "markdown": markdown.render,
        "file_link": file_link,
        "day": day_in_utc,
        "counted": count,
    }
    templates.tests["listed_tag"] = lambda tag: names.is_valid(names.TAG, tag)
    templates.tests["prerelease"] = is_prerelease
    templates.globals["kinds"] = KINDS
    return templates
