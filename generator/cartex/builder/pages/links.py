"""Work out how an Exchange's releases are related, for the "Related" list on their pages.

A release depends on the releases that it pins (names by digest). Its parents are the releases that
its lineage says it was derived from. This module does no I/O.
"""

from dataclasses import dataclass

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digraph import adjacency
from cartex.core.base.kinds import kind_of_type
from cartex.registry.admission import pinned_workflows
from cartex.registry.survey import Survey


@dataclass(frozen=True, slots=True)
class ReleaseLink:
    """One row of the list: a relation, such as "Depends on", and the release at its other end."""

    relation: str
    label: str
    coordinate: Coordinate | None
    """None if the other end is not in this Exchange."""


def links_of(survey: Survey) -> dict[Coordinate, list[ReleaseLink]]:
    """Return each release's links, in both directions. A target must have the pinned digest."""
    by_digest = {
        release.report.digest: coordinate for coordinate, release in survey.releases.items()
    }
    by_series_and_digest = {
        (coordinate.series, release.report.digest): coordinate
        for coordinate, release in survey.releases.items()
    }
    pairs = []

    def relate(
        coordinate: Coordinate, other: Coordinate | None, label: str, relation: str, inverse: str
    ) -> None:
        """Add a link to `other`, and the inverse link back if `other` is in this Exchange."""
        pairs.append((coordinate, ReleaseLink(relation, label, other)))
        if other:
            pairs.append((other, ReleaseLink(inverse, str(coordinate), coordinate)))

    for coordinate, release in survey.releases.items():
        for _, workflow, _ in pinned_workflows(release.contents):
            relate(coordinate, workflow, str(workflow), "Depends on", "Needed by")
        for participant in getattr(release.contents, "participants", ()):
            if participant.rom_digest:
                pinned = by_digest.get(participant.rom_digest)
                relate(
                    coordinate,
                    pinned,
                    str(pinned or participant.rom_digest),
                    "Depends on",
                    "Needed by",
                )
        for parent in getattr(release.contents, "lineage", ()):
            series = (
                kind_of_type(parent["artifactType"]).name,
                parent["publisherId"],
                parent["id"],
            )
            match = by_series_and_digest.get((series, parent["digest"]))
            relate(
                coordinate,
                match,
                str(match or "/".join(series[1:])),
                f"Parent ({parent['relation']})",
                f"Child ({parent['relation']})",
            )
    return adjacency(dict.fromkeys(pairs))
