"""Define the filters of a query, and work out which of them an artifact's licence and facts pass.

A facet is a filter's name with a value, in lower case, such as `kind:plan` or `has:script`. This
module does no I/O.
"""

import re
from collections.abc import Iterable

from cartex.core.artifacts.description import Fact

FILTERS_ON_DETAILS = ("kind", "publisher", "tag", "status", "level")
"""The filters on what a hit reports about its document."""
FILTERS_ON_CONTENT = ("host", "has", "license")
"""The filters on an artifact's facts and licence. An index from Cartex 0.1 has none of these."""
FILTERS = FILTERS_ON_DETAILS + FILTERS_ON_CONTENT
FILTERS_THAT_ADD_UP = ("tag", "has")
"""If one of these is repeated, a hit must have every value. For the others, one value is enough."""

_SPDX_ID = re.compile(r"[^\s()]+")
_SPDX_OPERATORS = ("and", "or", "with")
_AROUND_HOST = re.compile(r"^(?:[a-z]+://)?(?:\*\.)?|\.?(?::\d+)?(?:/.*)?$")


def content_facets(license_: str | None, facts: Iterable[Fact]) -> tuple[str, ...]:
    """Return a facet for each licence in an SPDX expression, each kind of fact, and each host.

    A host also gives the domains above it, so that `host:example.org` finds `cdn.example.org`.
    """
    ids = _SPDX_ID.findall((license_ or "").casefold())
    facets = {f"license:{id_}" for id_ in ids if id_ not in _SPDX_OPERATORS}
    for kind, detail in {(fact.kind, fact.detail) for fact in facts}:
        facets.add(f"has:{kind}")
        if kind == "host":
            facets.update(f"host:{domain}" for domain in _domains_of(detail))
    return tuple(sorted(facets))


def facet_of_filter(name: str, value: str) -> str:
    """Return the facet that a filter asks for. A host may be typed as a URL or as `*.DOMAIN`."""
    name, value = name.lower(), value.casefold().replace('"', "")
    return f"{name}:{_AROUND_HOST.sub('', value) if name == 'host' else value}"


def _domains_of(host: str) -> list[str]:
    """Return `host`, and unless it is an IP address, each domain that it lies under."""
    labels = host.removeprefix("*.").split(".")
    count = 1 if labels[-1].isdigit() else len(labels)
    return [".".join(labels[first:]) for first in range(count)]
