"""Lineage and dependencies between an Exchange's releases."""

from dataclasses import dataclass

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digraph import adjacency
from cartex.core.base.kinds import kind_of_type
from cartex.registry.admission import pinned_workflows
from cartex.registry.survey import Survey


@dataclass(frozen=True, slots=True)
class Link:
    relation: str
    label: str
    at: Coordinate | None
    """None if the other end is not in this Exchange."""


def links_of(found: Survey) -> dict[Coordinate, list[Link]]:
    """From both ends. A pin counts only if its digest matches."""
    by_digest = {listing.report.digest: at for at, listing in found.listings.items()}
    pairs = []

    def relate(
        at: Coordinate, other: Coordinate | None, label: str, relation: str, inverse: str
    ) -> None:
        pairs.append((at, Link(relation, label, other)))
        if other:
            pairs.append((other, Link(inverse, str(at), at)))

    for at, listing in found.listings.items():
        for _, workflow, _ in pinned_workflows(listing.contents):
            relate(at, workflow, str(workflow), "Depends on", "Needed by")
        for seat in getattr(listing.contents, "participants", ()):
            if seat.rom_digest:
                pinned = by_digest.get(seat.rom_digest)
                relate(at, pinned, str(pinned or seat.rom_digest), "Depends on", "Needed by")
        for parent in getattr(listing.contents, "lineage", ()):
            series = (
                kind_of_type(parent["artifactType"]).name,
                parent["publisherId"],
                parent["id"],
            )
            matches = (
                v
                for v in found.versions.get(series, ())
                if found.listings[v].report.digest == parent["digest"]
            )
            match = next(matches, None)
            relate(
                at,
                match,
                str(match or "/".join(series[1:])),
                f"Parent ({parent['relation']})",
                f"Child ({parent['relation']})",
            )
    return adjacency(dict.fromkeys(pairs))
