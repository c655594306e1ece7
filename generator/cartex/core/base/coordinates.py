"""A coordinate, which is the full name of one version of an artifact (ACX 17.1).

This module also works out, from a coordinate, where a registry stores that release.
"""

from dataclasses import dataclass

from cartex.core.base.kinds import CARTRIDGE, KINDS


@dataclass(frozen=True, slots=True, order=True)
class Coordinate:
    """The name of one release. It prints as `PUBLISHER/ID@VERSION`, without the kind."""

    kind: str
    publisher: str
    id: str
    version: str

    @property
    def series(self) -> tuple[str, str, str]:
        """Return the kind, publisher and id, which all versions of the artifact share."""
        return self.kind, self.publisher, self.id

    @property
    def owner(self) -> str:
        """Return `PUBLISHER/ID`. A project installs only one version under each such name."""
        return f"{self.publisher}/{self.id}"

    @property
    def registry_path(self) -> str:
        """Return the path of the release's file, relative to a registry's root."""
        kind = KINDS[self.kind]
        ending = "/cartridge.acx" if kind is CARTRIDGE else kind.suffix
        return f"{kind.folder}/{self.publisher}/{self.id}/{self.version}{ending}"

    @property
    def file_name(self) -> str:
        """Return the name under which a download of the release is saved."""
        return f"{self.id}-{self.version}{KINDS[self.kind].suffix}"

    def __str__(self) -> str:
        return f"{self.publisher}/{self.id}@{self.version}"
