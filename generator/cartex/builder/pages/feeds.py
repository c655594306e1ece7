"""What feed readers, crawlers and language models read."""

import heapq
import re
from urllib.parse import quote

from cartex.builder.jobs import Desk
from cartex.builder.pages.templates import page_path
from cartex.builder.pages.writer import Stamper
from cartex.core.base.messages import printable
from cartex.registry.survey import VerifiedRelease

_FEED_SIZE, _SITEMAP_SIZE = 50, 50_000
_MARKUP = re.compile(r"[\\\[\]<>]")


def write_feeds(desk: Desk, current: list[VerifiedRelease], issued_at: str) -> None:
    stamper, config = desk.stamper, desk.registry.config
    standing = (x for x in desk.survey.releases.values() if x.lifecycle.status != "withdrawn")
    recent = heapq.nlargest(_FEED_SIZE, standing, key=lambda x: str(x.report.signed_at))
    feed = stamper.render("feed.xml", releases=recent, updated=issued_at)
    desk.output.write("feed.xml", feed.encode())

    entries = (
        f"- [{x.coordinate}]({stamper.base}{quote(page_path(x.coordinate))}): "
        f"{x.coordinate.kind}. {_line(x.card.description)}\n"
        for x in current
    )
    parts = [
        *(f"# {config.name}", f"> {config.description}", "## Manual"),
        f"- [Cartex]({stamper.base}docs/index.html): how to verify and install what is here",
        *("## Artifacts", "Each description is its publisher's own text.", "".join(entries)),
    ]
    desk.output.write("llms.txt", "\n\n".join(parts).encode())


def _line(text: str) -> str:
    return _MARKUP.sub(lambda mark: f"\\{mark[0]}", printable(" ".join(text.split())[:300]))


def write_sitemap(stamper: Stamper, pages: list[str]) -> None:
    def write(name: str, outer: str, inner: str, addresses: list[str]) -> None:
        text = stamper.render("sitemap.xml", outer=outer, inner=inner, addresses=addresses)
        stamper.output.write(name, text.encode())

    addresses = [stamper.base + quote(path) for path in sorted(pages)]
    if len(addresses) <= _SITEMAP_SIZE:
        write("sitemap.xml", "urlset", "url", addresses)
        return
    parts = []
    for number, first in enumerate(range(0, len(addresses), _SITEMAP_SIZE), 1):
        write(name := f"sitemap-{number}.xml", "urlset", "url", addresses[first:][:_SITEMAP_SIZE])
        parts.append(stamper.base + name)
    write("sitemap.xml", "sitemapindex", "sitemap", parts)
