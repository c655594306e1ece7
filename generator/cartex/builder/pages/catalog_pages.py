"""The build's jobs for an Exchange's home page, and for its lists by kind, tag and publisher.

Kind, tag and publisher are called facets here. The lists are plain HTML, and need no JavaScript.
The jobs write them, and the search box's suggestions, into the build's staging folder.
"""

import re
import string
import zlib
from collections.abc import Iterator

from cartex.builder.jobs import Job, JobContext, cache_key_of
from cartex.builder.pages.templates import day_in_utc, page_path
from cartex.core.base import names
from cartex.core.base.digraph import adjacency
from cartex.core.base.kinds import KINDS
from cartex.core.parsing import jsontext
from cartex.registry.survey import Survey, VerifiedRelease

_PAGE_SIZE = 48
_MAX_EVEN_PAGES = 10
"""A list of up to this many pages is cut into pages of equal size."""
_CARDS_ON_HOME = 24
_NAMES_IN_SIDEBAR = 16
_TITLES = {"kind": "{}s", "tag": "Tagged {}", "publisher": "Published by {}"}


def releases_by_name(survey: Survey) -> list[VerifiedRelease]:
    """Return the current version of each artifact that is not withdrawn, sorted by name."""
    return sorted(survey.current_releases(), key=lambda release: release.card.name.casefold())


def newest_first(releases: list[VerifiedRelease]) -> list[VerifiedRelease]:
    """Sort releases by the day of their signing in UTC, newest first, and within one day by kind."""
    order = list(KINDS)
    return sorted(
        releases,
        key=lambda release: (
            -day_in_utc(str(release.report.signed_at)).toordinal(),
            order.index(release.coordinate.kind),
        ),
    )


def catalog_jobs(survey: Survey, releases: list[VerifiedRelease]) -> Iterator[Job]:
    """Yield the jobs for the pages that list `releases`, which are sorted by name."""
    groups = {
        "kind": adjacency((release.coordinate.kind, release) for release in releases),
        "tag": adjacency(
            (tag, release)
            for release in releases
            for tag in dict.fromkeys(release.card.tags)
            if names.is_valid(names.TAG, tag)
        ),
        "publisher": adjacency((release.coordinate.publisher, release) for release in releases),
    }
    popular = {facet: _largest_groups(group) for facet, group in groups.items()}
    sidebar_key = cache_key_of(
        popular, [(template.id, template.name) for template in survey.templates]
    )
    card_keys = {id(release): cache_key_of(release.cache_inputs) for release in releases}
    lists = [("", "All artifacts", "", releases)] + [
        (f"{facet}/{name}/", _TITLES[facet].format(name).capitalize(), f"{facet}:{name}", members)
        for facet, group in groups.items()
        for name, members in group.items()
    ]
    for folder, title, facet, members in lists:
        pages = _paginate(members)
        for number, page in enumerate(pages):
            shown = b"".join([card_keys[id(release)] for release in page]).hex()
            key = cache_key_of("list", folder, number, len(pages), sidebar_key, shown)
            arguments = (folder, title, facet, page, number, len(pages), popular)
            yield Job(_write_list, arguments, key, cost=1 + len(page) // 16)
    for facet in ("tag", "publisher"):
        sizes = {name: len(members) for name, members in sorted(groups[facet].items())}
        yield Job(_write_directory, (facet, sizes))
    yield Job(_write_home, (releases, popular), cost=len(releases) // 100)
    yield Job(_write_suggestions, (releases,), cost=len(releases) // 50)


def _largest_groups(groups: dict[str, list[VerifiedRelease]]) -> list[str]:
    """Return the names of the groups that the sidebar shows, in alphabetical order.

    Sizes are compared only by their power of two. Otherwise each new release could change the
    sidebar, and with it every list page.
    """
    largest_first = sorted(groups, key=lambda name: (-len(groups[name]).bit_length(), name))
    return sorted(largest_first[:_NAMES_IN_SIDEBAR])


def _paginate(members: list[VerifiedRelease]) -> list[list[VerifiedRelease]]:
    """Divide a list into pages.

    A long list is cut before each release whose id has a certain hash, and not after a fixed count.
    A new release then changes only the pages near it, and the others can be reused.
    """
    if len(members) <= _MAX_EVEN_PAGES * _PAGE_SIZE:
        return [members[i : i + _PAGE_SIZE] for i in range(0, len(members), _PAGE_SIZE)] or [[]]
    pages: list[list[VerifiedRelease]] = [[]]
    half = _PAGE_SIZE // 2
    for release in members:
        size = len(pages[-1])
        can_start_page = zlib.crc32(release.coordinate.id.encode()) % half == 0
        if size == 2 * _PAGE_SIZE or (size >= half and can_start_page):
            pages.append([])
        pages[-1].append(release)
    return pages


def _write_list(
    context: JobContext,
    folder: str,
    title: str,
    facet: str,
    releases: list[VerifiedRelease],
    number: int,
    total: int,
    popular: dict[str, list[str]],
) -> None:
    """Write one of the `total` pages of a list. `number` counts from 0."""

    def file(number: int) -> str:
        return f"page-{number + 1}.html" if number else "index.html"

    linked_pages = sorted({0, *range(max(0, number - 3), min(total, number + 4)), total - 1})
    files = {other: file(other) for other in linked_pages}
    values = {"releases": releases, "facet": facet, "popular": popular, "files": files}
    path = f"catalog/{folder}{file(number)}"
    context.pages.write_page(path, "list.html", title, number=number, total=total, **values)


def _write_directory(context: JobContext, facet: str, sizes: dict[str, int]) -> None:
    """Write the page that lists all tags, or all publishers, with the count of each."""
    path = f"catalog/{facet}s.html"
    context.pages.write_page(path, "directory.html", f"All {facet}s", facet=facet, sizes=sizes)


def _write_home(
    context: JobContext, releases: list[VerifiedRelease], popular: dict[str, list[str]]
) -> None:
    values = {
        "releases": newest_first(releases)[:_CARDS_ON_HOME],
        "total": len(releases),
        "facet": "",
    }
    context.pages.write_page(
        "index.html", "home.html", context.registry.config.name, popular=popular, **values
    )


def _write_suggestions(context: JobContext, releases: list[VerifiedRelease]) -> None:
    """Write, for each letter, the ids that have a word which starts with it.

    The search box suggests these on the pages that have no place for results.
    """
    by_letter = adjacency(
        (letter, [release.coordinate.id, page_path(release.coordinate)])
        for release in sorted(
            releases, key=lambda release: (len(release.coordinate.id), release.coordinate.id)
        )
        for letter in {word[0] for word in re.findall("[a-z][a-z0-9]*", release.coordinate.id)}
    )
    for letter in string.ascii_lowercase:
        content = {"schemaVersion": "cartex.names/1", "names": by_letter.get(letter, [])}
        context.output.write(f"data/names/{letter}.json", jsontext.compact(content))
