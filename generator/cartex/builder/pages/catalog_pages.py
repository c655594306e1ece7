"""The home page, and paged lists by kind, tag and publisher. None needs JavaScript."""

import re
import string
import zlib
from collections.abc import Iterator
from datetime import datetime

from cartex.builder.jobs import Desk, Job, key_of
from cartex.builder.pages.templates import page_path
from cartex.core.base import names
from cartex.core.base.digraph import adjacency
from cartex.core.base.kinds import KINDS
from cartex.core.parsing import jsontext
from cartex.registry.survey import Survey, VerifiedRelease

_PAGE_SIZE, _EVEN_PAGES, _ON_HOME, _IN_SIDEBAR = 48, 10, 24, 16
_TITLES = {"kind": "{}s", "tag": "Tagged {}", "publisher": "Published by {}"}


def releases_by_name(survey: Survey) -> list[VerifiedRelease]:
    """What is on offer, by name."""
    return sorted(survey.current_releases(), key=lambda release: release.card.name.casefold())


def newest_first(releases: list[VerifiedRelease]) -> list[VerifiedRelease]:
    """By the day, so that things published together stay in the order of their kinds."""
    order = list(KINDS)
    return sorted(
        releases,
        key=lambda x: (
            -datetime.fromisoformat(str(x.report.signed_at)).toordinal(),
            order.index(x.coordinate.kind),
        ),
    )


def catalog_jobs(survey: Survey, releases: list[VerifiedRelease]) -> Iterator[Job]:
    groups = {
        "kind": adjacency((release.coordinate.kind, release) for release in releases),
        "tag": adjacency(
            (tag, x)
            for x in releases
            for tag in dict.fromkeys(x.card.tags)
            if names.is_valid(names.TAG, tag)
        ),
        "publisher": adjacency((release.coordinate.publisher, release) for release in releases),
    }
    # Sizes count only by their order of magnitude, or each new release could change every list.
    popular = {
        facet: sorted(
            sorted(members, key=lambda name: (-len(members[name]).bit_length(), name))[:_IN_SIDEBAR]
        )
        for facet, members in groups.items()
    }
    sidebar = key_of(popular, [(template.id, template.name) for template in survey.templates])
    cards = {id(release): key_of(release.cache_inputs) for release in releases}
    lists = [("", "All artifacts", "", releases)] + [
        (f"{facet}/{name}/", _TITLES[facet].format(name).capitalize(), f"{facet}:{name}", members)
        for facet, group in groups.items()
        for name, members in group.items()
    ]
    for folder, title, facet, members in lists:
        pages = _pages(members)
        for number, page in enumerate(pages):
            shown = b"".join([cards[id(release)] for release in page]).hex()
            key = key_of("list", folder, number, len(pages), sidebar, shown)
            arguments = (folder, title, facet, page, number, len(pages), popular)
            yield Job(_write_list, arguments, key, cost=1 + len(page) // 16)
    for facet in ("tag", "publisher"):
        sizes = {name: len(members) for name, members in sorted(groups[facet].items())}
        yield Job(_write_directory, (facet, sizes))
    yield Job(_write_home, (releases, popular), cost=len(releases) // 100)
    yield Job(_write_names, (releases,), cost=len(releases) // 50)


def _pages(members: list[VerifiedRelease]) -> list[list[VerifiedRelease]]:
    """A long list breaks where an id's hash says so, so that a new member shifts no later page."""
    if len(members) <= _EVEN_PAGES * _PAGE_SIZE:
        return [members[i : i + _PAGE_SIZE] for i in range(0, len(members), _PAGE_SIZE)] or [[]]
    pages: list[list[VerifiedRelease]] = [[]]
    half = _PAGE_SIZE // 2
    for release in members:
        size = len(pages[-1])
        if size >= half and (
            size == 2 * _PAGE_SIZE or not zlib.crc32(release.coordinate.id.encode()) % half
        ):
            pages.append([])
        pages[-1].append(release)
    return pages


def _write_list(
    desk: Desk,
    folder: str,
    title: str,
    facet: str,
    releases: list[VerifiedRelease],
    number: int,
    total: int,
    popular: dict[str, list[str]],
) -> None:
    def file(number: int) -> str:
        return f"page-{number + 1}.html" if number else "index.html"

    near = sorted({0, *range(max(0, number - 3), min(total, number + 4)), total - 1})
    files = {other: file(other) for other in near}
    values = {"releases": releases, "facet": facet, "popular": popular, "files": files}
    path = f"catalog/{folder}{file(number)}"
    desk.stamper.page(path, "list.html", title, number=number, total=total, **values)


def _write_directory(desk: Desk, facet: str, sizes: dict[str, int]) -> None:
    path = f"catalog/{facet}s.html"
    desk.stamper.page(path, "directory.html", f"All {facet}s", facet=facet, sizes=sizes)


def _write_home(desk: Desk, releases: list[VerifiedRelease], popular: dict[str, list[str]]) -> None:
    values = {"releases": newest_first(releases)[:_ON_HOME], "total": len(releases), "facet": ""}
    desk.stamper.page(
        "index.html", "home.html", desk.registry.config.name, popular=popular, **values
    )


def _write_names(desk: Desk, releases: list[VerifiedRelease]) -> None:
    """For suggestions while the runtime loads: the ids that have a word starting with each letter."""
    by_letter = adjacency(
        (letter, [release.coordinate.id, page_path(release.coordinate)])
        for release in sorted(
            releases, key=lambda release: (len(release.coordinate.id), release.coordinate.id)
        )
        for letter in {word[0] for word in re.findall("[a-z][a-z0-9]*", release.coordinate.id)}
    )
    for letter in string.ascii_lowercase:
        content = {"schemaVersion": "cartex.names/1", "names": by_letter.get(letter, [])}
        desk.output.write(f"data/names/{letter}.json", jsontext.compact(content))
