"""Write the files of an Exchange that feed readers, crawlers and language models read.

These are the Atom feed `feed.xml`, `sitemap.xml` and `llms.txt`, which is a Markdown list of the
artifacts. They are written into the build's staging folder.
"""

import heapq
import re
from datetime import datetime
from urllib.parse import quote

from cartex.builder.jobs import JobContext
from cartex.builder.pages.templates import page_path
from cartex.builder.pages.writer import PageWriter
from cartex.core.base.messages import printable
from cartex.core.base.versions import is_prerelease
from cartex.registry.survey import VerifiedRelease

_FEED_SIZE, _SITEMAP_SIZE = 50, 50_000
_MARKUP = re.compile(r"[\\\[\]<>]")


def write_feeds(context: JobContext, current: list[VerifiedRelease], issued_at: str) -> None:
    """Write `feed.xml` with the newest releases, and `llms.txt` with all the `current` ones.

    The feed has a pre-release only while its artifact has no stable version.
    """
    pages, config = context.pages, context.registry.config
    with_stable_version = {
        release.coordinate.series
        for release in current
        if not is_prerelease(release.coordinate.version)
    }
    announced = (
        release
        for coordinate, release in context.survey.releases.items()
        if release.lifecycle.status != "withdrawn"
        and not (is_prerelease(coordinate.version) and coordinate.series in with_stable_version)
    )
    recent = heapq.nlargest(
        _FEED_SIZE,
        announced,
        key=lambda release: datetime.fromisoformat(str(release.report.signed_at)),
    )
    feed = pages.render("feed.xml", releases=recent, updated=issued_at)
    context.output.write("feed.xml", feed.encode())

    lines = []
    for release in current:
        coordinate, description = release.coordinate, _markdown_line(release.card.description)
        url = pages.base_url + quote(page_path(coordinate))
        lines.append(f"- [{coordinate}]({url}): {coordinate.kind}. {description}\n")
    paragraphs = [
        f"# {config.name}",
        f"> {config.description}",
        "## Manual",
        f"- [Cartex]({pages.base_url}docs/index.html): how to verify and install what is here",
        "## Artifacts",
        "Each description is its publisher's own text.",
        "".join(lines),
    ]
    context.output.write("llms.txt", "\n\n".join(paragraphs).encode())


def _markdown_line(text: str) -> str:
    """Return a publisher's text as one short line that can't form a link or a tag."""
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}", printable(" ".join(text.split())[:300]))


def write_sitemap(pages: PageWriter, paths: list[str]) -> None:
    """Write `sitemap.xml`. If the pages don't fit in one sitemap, it is an index of several."""

    def write(name: str, outer: str, inner: str, addresses: list[str]) -> None:
        text = pages.render("sitemap.xml", outer=outer, inner=inner, addresses=addresses)
        pages.output.write(name, text.encode())

    addresses = [pages.base_url + quote(path) for path in sorted(paths)]
    if len(addresses) <= _SITEMAP_SIZE:
        write("sitemap.xml", "urlset", "url", addresses)
        return
    parts = []
    for number, first in enumerate(range(0, len(addresses), _SITEMAP_SIZE), 1):
        name = f"sitemap-{number}.xml"
        write(name, "urlset", "url", addresses[first : first + _SITEMAP_SIZE])
        parts.append(pages.base_url + name)
    write("sitemap.xml", "sitemapindex", "sitemap", parts)
