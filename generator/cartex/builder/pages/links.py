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
    coordinate: Coordinate | None
    """None if the other end is not in this Exchange."""


def links_of(survey: Survey) -> dict[Coordinate, list[Link]]:
    """From both ends. A pin counts only if its digest matches."""
    by_digest = {
        release.report.digest: coordinate for coordinate, release in survey.releases.items()
    }
    pairs = []

    def relate(
        coordinate: Coordinate, other: Coordinate | None, label: str, relation: str, inverse: str
    ) -> None:
        pairs.append((coordinate, Link(relation, label, other)))
        if other:
            pairs.append((other, Link(inverse, str(coordinate), coordinate)))

    for coordinate, release in survey.releases.items():
        for _, workflow, _ in pinned_workflows(release.contents):
            relate(coordinate, workflow, str(workflow), "Depends on", "Needed by")
        for seat in getattr(release.contents, "participants", ()):
            if seat.rom_digest:
                pinned = by_digest.get(seat.rom_digest)
                relate(
                    coordinate, pinned, str(pinned or seat.rom_digest), "Depends on", "Needed by"
                )
        for parent in getattr(release.contents, "lineage", ()):
            series = (
                kind_of_type(parent["artifactType"]).name,
                parent["publisherId"],
                parent["id"],
            )
            matches = (
                v
                for v in survey.versions.get(series, ())
                if survey.releases[v].report.digest == parent["digest"]
            )
            match = next(matches, None)
            relate(
                coordinate,
                match,
                str(match or "/".join(series[1:])),
                f"Parent ({parent['relation']})",
                f"Child ({parent['relation']})",
            )
    return adjacency(dict.fromkeys(pairs))
