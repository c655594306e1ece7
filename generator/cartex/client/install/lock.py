"""`cartex.lock`: exactly what a project has installed, and where each came from."""

import re
from typing import Literal, Self

from pydantic import model_validator

from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.specs import Spec
from cartex.core.exchange.anchor import Anchor
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import (
    CamelModel,
    Digest,
    Id,
    KeyId,
    Namespace,
    Some,
    Version,
    repeated,
)
from cartex.core.parsing.text import decode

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

    @model_validator(mode="after")
    def _places_can_exist(self) -> Self:
        if any("\0" in place for place in (self.source, *self.folders)):
            raise ValueError("a source or folder can't hold a NUL character")
        return self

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


def read_lock(data: bytes) -> dict[str, Locked]:
    """By PUBLISHER/ID."""
    if not data.strip():
        raise Refused(error("json-invalid", "It is empty. Restore it from git, or delete it."))
    text = decode(data)
    if marker := re.search(r"^(<{7}|={7}|>{7})", text, re.MULTILINE):
        message = (
            "It holds a merge conflict. Take one side whole (`git checkout --ours`), "
            "then `cartex install` by name what the other side added."
        )
        line = text.count("\n", 0, marker.start()) + 1
        raise Refused(error("json-invalid", message, f"line {line}"))
    entries = LockFile.read(jsontext.parse(text)).cartridges
    refuse_errors(repeated("cartridges", (entry.owner for entry in entries)))
    return {entry.owner: entry for entry in entries}
