"""Find the releases to which a notice on a release's page sends the reader. This module does no I/O."""

from typing import NamedTuple

from cartex.core.base.coordinates import Coordinate
from cartex.registry.survey import Survey


class Alternatives(NamedTuple):
    """What to use instead of a release. Neither is withdrawn, taken down or that release itself."""

    successor: Coordinate | None
    """The replacement that the release's status names."""
    current: Coordinate | None
    current_status: str


def alternatives_to(survey: Survey, coordinate: Coordinate) -> Alternatives:
    """Return the successor and the current version of a release, which may have been taken down."""

    def if_usable(other: Coordinate | None) -> Coordinate | None:
        release = survey.releases.get(other) if other and other != coordinate else None
        return other if release and release.lifecycle.status != "withdrawn" else None

    pin = survey.ledger.lifecycle(coordinate).successor
    series = coordinate.series
    current = if_usable(survey.current(series) if series in survey.versions else None)
    status = survey.releases[current].lifecycle.status if current else "active"
    return Alternatives(if_usable(pin.coordinate if pin else None), current, status)
