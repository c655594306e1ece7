"""Read and write `upstreams/NAME/` in a registry, where a sync keeps what it took from an upstream.

The folder has an unsigned cartridge `ID.acx` for each skill and plugin, and `synced.json`, which
lists them. The operator commits all of it.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from cartex.core.base.findings import Finding, Refused, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Id
from cartex.registry.layout import UPSTREAMS
from cartex.registry.upstreams.listing import read_upstreams
from cartex.system.files import read_as, write_file

STATE_FILE = "synced.json"


class RecordedError(CamelModel):
    """One reason why something was not taken."""

    code: str
    message: str
    where: str

    @classmethod
    def of(cls, finding: Finding) -> "RecordedError":
        """Return the record of an error."""
        return cls(code=finding.code, message=finding.message, where=finding.where)

    def to_finding(self) -> Finding:
        """Return the error that was recorded."""
        return error(self.code, self.message, self.where)


class SyncedMember(CamelModel):
    """A skill or a plugin that the upstream has, or once had."""

    kind: Literal["skill", "plugin"]
    path: str
    name: str
    """A skill's folder name, or a plugin's name. Several plugins can have the same path."""
    fingerprint: str | None = None
    """A hash of all that it was packed from. None means that it is gone, or no longer selected."""
    errors: list[RecordedError] | None = None
    """Why it was refused. The cartridge of an earlier commit, if there is one, is kept."""

    @property
    def key(self) -> tuple[str, str, str]:
        """What identifies it from one commit to the next."""
        return self.kind, self.path, self.name


class SyncState(CamelModel):
    """An upstream's `synced.json`."""

    schema_version: Literal["cartex.synced/1"] = "cartex.synced/1"
    url: str
    ref: str | None = None
    commit: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    settings: str
    """A hash of the upstream's entry in the list, and of Cartex's version."""
    members: dict[Id, SyncedMember]
    """By the id of the cartridge. One that is gone stays, so that nothing else gets its id."""


class SyncedFolder:
    """The folder of one upstream. Creating this raises `Refused` if a link is in its place."""

    def __init__(self, registry_root: Path, name: str) -> None:
        self.path = registry_root / UPSTREAMS / name
        for folder in filter(Path.is_symlink, (self.path.parent, self.path)):
            message = "A registry may hold no links. Put the folder itself here."
            raise Refused(error("not-a-file", message, str(folder)))

    def read_state(self) -> SyncState | None:
        """Return what the last sync recorded, or None if there has been none."""
        file = self.path / STATE_FILE
        return read_as(SyncState, file) if file.exists() else None

    def write_state(self, state: SyncState) -> None:
        """Replace the record. Call this last, so that an interrupted sync is done again."""
        write_file(self.path / STATE_FILE, jsontext.pretty(state.to_json()))

    def source(self, cartridge_id: str) -> Path:
        """Return the path of a member's unsigned cartridge, whether or not it exists."""
        return self.path / f"{cartridge_id}.acx"


def upstream_sources(registry_root: Path) -> Iterator[Path]:
    """Yield the unsigned cartridges of every listed upstream."""
    for name in read_upstreams(registry_root):
        yield from sorted(SyncedFolder(registry_root, name).path.glob("[!.]*.acx"))
