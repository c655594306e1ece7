"""`cartex.lock`: exactly what a project has installed, and where each came from."""

from typing import Literal

from cartex.core.exchange.anchor import Anchor
from cartex.core.kinds import CARTRIDGE, Coordinate
from cartex.core.models import CamelModel, Digest, Id, KeyId, Namespace, Some, Version
from cartex.core.specs import Spec

LOCK_FILE = "cartex.lock"


class Locked(CamelModel):
    publisher: Namespace
    id: Id
    version: Version
    range: str | None = None
    """What `update` may move to. With none, any version."""
    digest: Digest
    """Of the signed content."""
    keyid: KeyId
    file: Digest
    """Of the file, by which the cache finds it."""
    source: str
    exchange: Anchor
    folders: Some[str]
    """Relative to the lock file, if they are under its folder."""

    @property
    def owner(self) -> str:
        return f"{self.publisher}/{self.id}"

    @property
    def coordinate(self) -> Coordinate:
        return Coordinate(CARTRIDGE.name, self.publisher, self.id, self.version)

    @property
    def spec(self) -> Spec:
        return Spec(CARTRIDGE.name, self.publisher, self.id, self.range)


class LockFile(CamelModel):
    """A project's `cartex.lock`."""

    schema_version: Literal["cartex.lock/1"] = "cartex.lock/1"
    cartridges: list[Locked] = []
