"""The status of releases (ACX 17.5), kept in two files.

ACX's `status.json` has a closed schema, and its tools demand that each entry's artifact is there.
What it can't hold goes in `cartex-status.json`: our kinds, and the tombstones of takedowns.
"""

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
from cartex.system.files import located, read_input, write_file

ACX_FILE, OWN_FILE = "status.json", "cartex-status.json"


class StatusEntry(CamelModel):
    artifact: Pin
    status: Literal["deprecated", "withdrawn", "superseded"]
    reason: Annotated[str, Field(min_length=10, max_length=1000)]
    recorded_at: Time
    successor: Pin | None = None
    advisory: HttpsUri | None = None
    takedown: Literal[True] | None = None
    """The bytes are gone, and the coordinate may never be used again."""

    @model_validator(mode="after")
    def _successor_is_another(self) -> Self:
        if self.status == "superseded" and self.successor is None:
            raise ValueError("a superseded release needs a successor")
        if self.successor and self.successor.coordinate == self.artifact.coordinate:
            raise ValueError("a release can't be its own successor")
        return self

    @property
    def lifecycle(self) -> Lifecycle:
        return Lifecycle.read(
            {k: v for k, v in self.to_json().items() if k not in ("artifact", "takedown")}
        )


class StatusFile(CamelModel):
    """A registry's `cartex-status.json`, or ACX's `status.json`."""

    schema_version: Literal["cartex.registry-status/1", "acx.registry-status/1"]
    updated_at: Time
    entries: list[StatusEntry]


class Ledger:
    def __init__(self, registry: Registry) -> None:
        self._root = registry.root
        self.entries: dict[Coordinate, StatusEntry] = {}
        self._files: dict[str, StatusFile] = {}
        for name in (ACX_FILE, OWN_FILE):
            path = self._root / name
            if path.exists():
                with located(name):
                    self._files[name] = StatusFile.read(jsontext.parse(read_input(path)))
                    self._admit(self._files[name].entries)

    def _admit(self, entries: list[StatusEntry]) -> None:
        """Ours is read second and wins, so a run that died between the two writes loses nothing."""
        found = {entry.artifact.coordinate: entry for entry in entries}
        if len(found) != len(entries):
            twice = next(
                e for e in entries if found[e.artifact.coordinate] is not e
            ).artifact.coordinate
            raise Refused(error("id-duplicate", f"{twice} has two entries. Keep one."))
        self.entries |= found

    @property
    def updated_at(self) -> list[str]:
        return [file.updated_at for file in self._files.values()]

    def lifecycle(self, at: Coordinate) -> Lifecycle:
        return self.entries[at].lifecycle if at in self.entries else ACTIVE

    def is_taken_down(self, at: Coordinate) -> bool:
        return at in self.entries and bool(self.entries[at].takedown)

    def save(self, when: datetime) -> None:
        def fits_acx(entry: StatusEntry) -> bool:
            pins = [pin.coordinate for pin in (entry.artifact, entry.successor) if pin]
            return all(KINDS[at.kind].acx_type and not self.is_taken_down(at) for at in pins)

        ordered = [entry for _, entry in sorted(self.entries.items())]
        for name, version, is_acx in (
            (OWN_FILE, "cartex.registry-status/1", False),
            (ACX_FILE, "acx.registry-status/1", True),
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
