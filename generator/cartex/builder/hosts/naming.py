"""Give each skill or plugin in a list a name of its own, since other installers know no publishers.

This module does no I/O.
"""

from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import sha256_hex
from cartex.core.base.digraph import adjacency

T = TypeVar("T")


class NamedDownload(NamedTuple, Generic[T]):
    """A skill or a plugin, with its name and the release that it comes from."""

    name: str
    release: Coordinate
    download: T


def with_unique_names(
    items: Iterable[NamedDownload[T]], operator: str | None
) -> list[NamedDownload[T]]:
    """Return the items sorted by name, with no name used twice.

    If several have one name, only an item that `operator` published keeps it, and the others get a
    qualified name. So no publisher can take over another's name. If a name is still ambiguous after
    that, its items are left out.
    """
    renamed = []
    for sharing in adjacency((item.name, item) for item in items).values():
        preferred = [item for item in sharing if item.release.publisher == operator] or sharing
        renamed += [item if preferred == [item] else _qualified(item) for item in sharing]
    by_name = adjacency((item.name, item) for item in renamed)
    return [item for _, (item, *others) in sorted(by_name.items()) if not others]


def _qualified(item: NamedDownload[T]) -> NamedDownload[T]:
    """Rename the item to NAME-PUBLISHER-HASH, in at most 64 characters."""
    readable = names.slug(f"{item.name}-{item.release.publisher}")[:57].rstrip("-")
    return item._replace(name=f"{readable}-{sha256_hex(item.release.owner.encode())[:6]}")
