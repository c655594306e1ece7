"""The coordinate that names one release: its kind, publisher, id and version (ACX 17.1)."""

from dataclasses import dataclass

from cartex.core.base.kinds import CARTRIDGE, KINDS


@dataclass(frozen=True, slots=True, order=True)
class Coordinate:
    kind: str
    publisher: str
    id: str
    version: str

    @property
    def series(self) -> tuple[str, str, str]:
        return self.kind, self.publisher, self.id

    @property
    def owner(self) -> str:
        """PUBLISHER/ID, of which a project installs one version."""
        return f"{self.publisher}/{self.id}"

    @property
    def registry_path(self) -> str:
        kind = KINDS[self.kind]
        leaf = "/cartridge.acx" if kind is CARTRIDGE else kind.suffix
        return f"{kind.folder}/{self.publisher}/{self.id}/{self.version}{leaf}"

    @property
    def file_name(self) -> str:
        """What a download is saved as."""
        return f"{self.id}-{self.version}{KINDS[self.kind].suffix}"

    def __str__(self) -> str:
        return f"{self.publisher}/{self.id}@{self.version}"
