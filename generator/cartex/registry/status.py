"""Change the status of a release in a registry, for `cartex status`.

A release can be deprecated, withdrawn, superseded, made active again or taken down. This module
writes the registry's status files. A takedown also records the digests of the release's content and
deletes its file, and can't be undone.
"""

from contextlib import suppress
from datetime import datetime

from cartex.core import verify
from cartex.core.artifacts.lifecycle import Pin
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.kinds import KINDS
from cartex.core.base.specs import Spec
from cartex.core.base.timestamps import format_time
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger, StatusEntry
from cartex.registry.takedowns import Takedowns
from cartex.system.files import located, read_input


class TakenDown(Refused):
    """The release, or the content that is to be released, was taken down."""


def find_release(registry: Registry, ledger: Ledger, spec: Spec) -> Coordinate:
    """Return the one release that `spec` names, even if it was taken down.

    Raise `Refused` if there is none, and `UsageError` if `spec` lacks an exact version or fits
    several kinds.
    """
    if spec.range is None:
        raise UsageError(f"Name one version, as in {spec.publisher}/{spec.id}@1.0.0.")
    candidates = (Coordinate(kind, spec.publisher, spec.id, spec.exact_version()) for kind in KINDS)
    matches = [coordinate for coordinate in candidates if spec.kind in (None, coordinate.kind)]
    matches = [
        coordinate
        for coordinate in matches
        if registry.path_of(coordinate).is_file() or ledger.is_taken_down(coordinate)
    ]
    if not matches:
        raise Refused(error("release-unknown", f"The registry holds no {spec}."))
    if len(matches) > 1:
        raise UsageError(
            f"Several kinds have this name. Say which, as in {matches[0].kind}:{matches[0]}."
        )
    return matches[0]


def _pin(registry: Registry, ledger: Ledger, coordinate: Coordinate) -> Pin:
    """Return the release's name and digest. After a takedown, only the ledger has the digest."""
    if ledger.is_taken_down(coordinate):
        return ledger.entries[coordinate].artifact
    return Pin.of(coordinate, read_artifact(read_input(registry.path_of(coordinate))).digest)


def record_status(
    registry: Registry,
    ledger: Ledger,
    coordinate: Coordinate,
    status: str,
    reason: str,
    when: datetime,
    *,
    successor: Coordinate | None = None,
    advisory: str | None = None,
    takedown: bool = False,
) -> None:
    """Save the release's new status, and delete its file if `takedown` is set.

    The registry must be locked. Raise `TakenDown` if the successor was taken down, or if the
    release was and this is not another takedown. Raise `Refused` if the release would stop being
    withdrawn although it fails verification, as it does once its key is compromised.
    """
    for named in (None if takedown else coordinate, successor):
        if named and ledger.is_taken_down(named):
            raise TakenDown(
                error("coordinate-taken-down", f"{named} was taken down, and that is final.")
            )
    if status != "withdrawn" and ledger.is_withdrawn(coordinate):
        with located(str(coordinate)):
            verify.load(read_input(registry.path_of(coordinate)), registry.context)
    if status == "active":
        ledger.entries.pop(coordinate, None)
    else:
        ledger.entries[coordinate] = StatusEntry.read(
            {
                "artifact": _pin(registry, ledger, coordinate),
                "status": status,
                "reason": reason,
                "recordedAt": format_time(when),
                "successor": _pin(registry, ledger, successor) if successor else None,
                "advisory": advisory,
                "takedown": takedown or None,
            }
        )
    path = registry.path_of(coordinate)
    if takedown and path.is_file():
        takedowns = Takedowns(registry, ledger)
        with suppress(Refused):  # A release that is too damaged to describe must still come down.
            takedowns.record(coordinate, read_artifact(read_input(path)))
    ledger.save(when)
    if takedown:
        # The entry is saved first. If the run stops here, a build still leaves the file out.
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()
