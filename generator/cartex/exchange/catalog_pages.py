"""The home page, and paged lists by kind, tag and publisher. None needs JavaScript."""

import re
import string
from datetime import datetime

from cartex.core import jsontext, names
from cartex.core.digraph import adjacency
from cartex.core.kinds import KINDS
from cartex.exchange.stamper import Stamper, page_path
from cartex.registry.survey import Listing, Survey

_PAGE_SIZE, _ON_HOME, _IN_SIDEBAR = 48, 24, 16


def current_listings(found: Survey) -> list[Listing]:
    """The current version of everything that is not withdrawn, by name."""
    current = (found.current(series) for series in found.versions)
    shown = [
        found.listings[at] for at in current if found.ledger.lifecycle(at).status != "withdrawn"
    ]
    return sorted(shown, key=lambda listing: (listing.card.name.casefold(), listing.at))


def newest_first(listings: list[Listing]) -> list[Listing]:
    """By the day, so that things published together stay in the order of their kinds."""
    order = list(KINDS)
    return sorted(
        listings,
        key=lambda x: (
            -datetime.fromisoformat(str(x.report.signed_at)).toordinal(),
            order.index(x.at.kind),
        ),
    )


def write_catalog_pages(stamper: Stamper) -> None:
    listings = current_listings(stamper.found)
    groups = {
        "kind": adjacency((listing.at.kind, listing) for listing in listings),
        "tag": adjacency(
            (tag, x)
            for x in listings
            for tag in dict.fromkeys(x.card.tags)
            if names.is_valid(names.TAG, tag)
        ),
        "publisher": adjacency((listing.at.publisher, listing) for listing in listings),
    }
    popular = {
        facet: sorted(sorted(members, key=lambda name: (-len(members[name]), name))[:_IN_SIDEBAR])
        for facet, members in groups.items()
    }

    def write_list(folder: str, title: str, members: list[Listing], facet: str = "") -> None:
        pages = [members[i : i + _PAGE_SIZE] for i in range(0, len(members), _PAGE_SIZE)] or [[]]
        files = ["index.html", *(f"page-{number}.html" for number in range(2, len(pages) + 1))]
        for number, page in enumerate(pages):
            values = {
                "listings": page,
                "number": number,
                "files": files,
                "facet": facet,
                "popular": popular,
            }
            stamper.page(f"catalog/{folder}{files[number]}", "list.html", title, **values)

    config = stamper.config
    newest = newest_first(listings)[:_ON_HOME]
    stamper.page(
        "index.html",
        "home.html",
        config.name,
        listings=newest,
        total=len(listings),
        popular=popular,
        facet="",
    )
    write_list("", "All artifacts", listings)
    titles = {"kind": "{}s", "tag": "Tagged {}", "publisher": "Published by {}"}
    for facet, members in groups.items():
        for name, found in members.items():
            write_list(
                f"{facet}/{name}/",
                titles[facet].format(name).capitalize(),
                found,
                f"{facet}:{name}",
            )
        if facet != "kind":
            sizes = {name: len(members[name]) for name in sorted(members)}
            stamper.page(
                f"catalog/{facet}s.html",
                "directory.html",
                f"All {facet}s",
                facet=facet,
                sizes=sizes,
            )
    _write_names(stamper, listings)


def _write_names(stamper: Stamper, listings: list[Listing]) -> None:
    """For suggestions while the runtime loads: the ids that have a word starting with each letter."""
    by_letter = adjacency(
        (letter, [listing.at.id, page_path(listing.at)])
        for listing in sorted(listings, key=lambda listing: (len(listing.at.id), listing.at))
        for letter in {word[0] for word in re.findall("[a-z][a-z0-9]*", listing.at.id)}
    )
    for letter in string.ascii_lowercase:
        content = {"schemaVersion": "cartex.names/1", "names": by_letter.get(letter, [])}
        stamper.output.write(f"data/names/{letter}.json", jsontext.compact(content))
