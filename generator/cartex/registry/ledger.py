"""Read and write a registry's ledger, which lists the releases that are no longer active.

The ledger is kept in two files. `status.json` is defined by the ACX specification (17.5). Its
schema allows no additions, and ACX's tools demand that each entry's artifact exists. So
`cartex-status.json` holds the rest: entries for the kinds that ACX lacks, and for releases that
were taken down (deleted).

A release also counts as withdrawn, with no entry in either file, if its key is compromised through
a predecessor and the key files don't say so yet. An earlier Cartex left registries in that state.
"""

from collections import Counter
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cartex.core.artifacts.lifecycle import ACTIVE, Lifecycle, Pin
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, error
from cartex.core.base.kinds import KINDS
from cartex.core.base.timestamps import format_time
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, HttpsUri, Time
from cartex.registry.layout import Registry
from cartex.registry.revoked_releases import RevokedRelease, revoked_releases
from cartex.system.files import located, read_input, write_file

ACX_STATUS_FILE, CARTEX_STATUS_FILE = "status.json", "cartex-status.json"
_KEY_REVOKED = "Its signing key was revoked"
"""How the reason starts when a release is withdrawn because of its key, and not its content."""


class StatusEntry(CamelModel):
    """The status of one release that is not active, with the reason for it."""

    artifact: Pin
    status: Literal["deprecated", "withdrawn", "superseded"]
    reason: Annotated[str, Field(min_length=10, max_length=1000)]
    recorded_at: Time
    successor: Pin | None = None
    advisory: HttpsUri | None = None
    takedown: Literal[True] | None = None
    """The release's file was deleted, and its coordinate may never be used again."""

    @model_validator(mode="after")
    def _successor_is_another(self) -> Self:
        if self.status == "superseded" and self.successor is None:
            raise ValueError("a superseded release needs a successor")
        if self.successor and self.successor.coordinate == self.artifact.coordinate:
            raise ValueError("a release can't be its own successor")
        return self

    @property
    def lifecycle(self) -> Lifecycle:
        """Return the status in the form that an Exchange publishes beside the release."""
        return Lifecycle.read(
            {k: v for k, v in self.to_json().items() if k not in ("artifact", "takedown")}
        )


class StatusFile(CamelModel):
    """A registry's `cartex-status.json`, or ACX's `status.json`."""

    schema_version: Literal["cartex.registry-status/1", "acx.registry-status/1"]
    updated_at: Time
    entries: list[StatusEntry]


class Ledger:
    """The entries of both status files, by release. After changing `entries`, call `save`."""

    def __init__(self, registry: Registry) -> None:
        self._root = registry.root
        self.entries: dict[Coordinate, StatusEntry] = {}
        self._files: dict[str, StatusFile] = {}
        for name in (ACX_STATUS_FILE, CARTEX_STATUS_FILE):
            path = self._root / name
            if path.exists():
                with located(name):
                    self._files[name] = StatusFile.read(jsontext.parse(read_input(path)))
                    self._add_entries(self._files[name].entries)
        if keys := registry.keyring.resolved.unrecorded:
            for release in revoked_releases(registry, keys, own_publisher_only=True):
                revoked_at = release.key.revoked_at or release.key.not_before
                self.withdraw_revoked(release, datetime.fromisoformat(revoked_at))

    def _add_entries(self, entries: list[StatusEntry]) -> None:
        """Add one file's entries. Raise `Refused` if it has two for one release.

        Cartex's file is written first and read last, so its entries win. A run that stopped between
        the two writes therefore loses nothing.
        """
        by_coordinate = {entry.artifact.coordinate: entry for entry in entries}
        if len(by_coordinate) != len(entries):
            counts = Counter(entry.artifact.coordinate for entry in entries)
            repeated = next(coordinate for coordinate in counts if counts[coordinate] > 1)
            raise Refused(error("id-duplicate", f"{repeated} has two entries. Keep one."))
        self.entries |= by_coordinate

    @property
    def updated_at(self) -> list[str]:
        """Return the time of the last change to each status file that exists."""
        return [file.updated_at for file in self._files.values()]

    def lifecycle(self, coordinate: Coordinate) -> Lifecycle:
        """Return the release's status, which is active if it has no entry."""
        return self.entries[coordinate].lifecycle if coordinate in self.entries else ACTIVE

    def is_taken_down(self, coordinate: Coordinate) -> bool:
        """Return whether the release was taken down."""
        return coordinate in self.entries and bool(self.entries[coordinate].takedown)

    def takedowns_in(self, series: tuple[str, str, str]) -> list[Coordinate]:
        """Return the releases with this kind, publisher and id that were taken down."""
        return [
            coordinate
            for coordinate, entry in self.entries.items()
            if entry.takedown and coordinate.series == series
        ]

    def is_withdrawn(self, coordinate: Coordinate) -> bool:
        """Return whether the release was withdrawn or taken down."""
        return coordinate in self.entries and self.entries[coordinate].status == "withdrawn"

    def is_withdrawn_for_its_key(self, coordinate: Coordinate) -> bool:
        """Return whether the release was withdrawn only because its key was revoked."""
        entry = self.entries.get(coordinate)
        return bool(
            entry and self.is_withdrawn(coordinate) and entry.reason.startswith(_KEY_REVOKED)
        )

    def withdraw_revoked(self, release: RevokedRelease, when: datetime) -> bool:
        """Withdraw a release whose key was revoked. Return False if it was withdrawn already."""
        if self.is_withdrawn(release.coordinate):
            return False
        self.entries[release.coordinate] = StatusEntry.read(
            {
                "artifact": Pin.of(release.coordinate, release.digest),
                "status": "withdrawn",
                "reason": f"{_KEY_REVOKED} ({release.key.revocation_reason}).",
                "recordedAt": format_time(when),
            }
        )
        return True

    def save(self, when: datetime) -> None:
        """Put each entry in the file that can hold it, and write the files that changed."""

        def fits_acx(entry: StatusEntry) -> bool:
            pins = [pin.coordinate for pin in (entry.artifact, entry.successor) if pin]
            return all(
                KINDS[coordinate.kind].acx_type and not self.is_taken_down(coordinate)
                for coordinate in pins
            )

        ordered = [entry for _, entry in sorted(self.entries.items())]
        for name, version, is_acx in (
            (CARTEX_STATUS_FILE, "cartex.registry-status/1", False),
            (ACX_STATUS_FILE, "acx.registry-status/1", True),
        ):
            entries = [entry for entry in ordered if fits_acx(entry) == is_acx]
            if entries != (self._files[name].entries if name in self._files else []):
                content = {
                    "schemaVersion": version,
                    "updatedAt": format_time(when),
                    "entries": entries,
                }
                self._files[name] = StatusFile.read(content)
                write_file(self._root / name, jsontext.pretty(self._files[name].to_json()))
