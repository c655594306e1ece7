"""Deprecate, withdraw, supersede or take down a release."""

from contextlib import suppress
from datetime import datetime

from cartex.core.artifacts.lifecycle import Pin
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.kinds import KINDS
from cartex.core.base.specs import Spec
from cartex.core.base.timestamps import format_time
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger, StatusEntry
from cartex.system.files import read_input


def find_release(registry: Registry, ledger: Ledger, spec: Spec) -> Coordinate:
    if spec.range is None:
        raise UsageError(f"Name one version, as in {spec.publisher}/{spec.id}@1.0.0.")
    candidates = (Coordinate(kind, spec.publisher, spec.id, spec.exact_version()) for kind in KINDS)
    found = [at for at in candidates if spec.kind in (None, at.kind)]
    found = [at for at in found if registry.path_of(at).is_file() or ledger.is_taken_down(at)]
    if not found:
        raise Refused(error("release-unknown", f"The registry holds no {spec}."))
    if len(found) > 1:
        raise UsageError(
            f"Several kinds have this name. Say which, as in {found[0].kind}:{found[0]}."
        )
    return found[0]


def _pin(registry: Registry, ledger: Ledger, at: Coordinate) -> Pin:
    if ledger.is_taken_down(at):
        return ledger.entries[at].artifact
    return Pin.of(at, read_artifact(read_input(registry.path_of(at))).digest)


def record_status(
    registry: Registry,
    ledger: Ledger,
    at: Coordinate,
    status: str,
    reason: str,
    when: datetime,
    *,
    successor: Coordinate | None = None,
    advisory: str | None = None,
    takedown: bool = False,
) -> None:
    """Call it with the registry locked."""
    for buried in (None if takedown else at, successor):
        if buried and ledger.is_taken_down(buried):
            raise Refused(
                error("coordinate-taken-down", f"{buried} was taken down, and that is final.")
            )
    if status == "active":
        ledger.entries.pop(at, None)
    else:
        ledger.entries[at] = StatusEntry.read(
            {
                "artifact": _pin(registry, ledger, at),
                "status": status,
                "reason": reason,
                "recordedAt": format_time(when),
                "successor": _pin(registry, ledger, successor) if successor else None,
                "advisory": advisory,
                "takedown": takedown or None,
            }
        )
    ledger.save(when)
    if takedown:  # The tombstone comes first: with it, a build leaves the bytes out anyway.
        path = registry.path_of(at)
        path.unlink(missing_ok=True)
        with suppress(OSError):
            path.parent.rmdir()
