"""Define and parse `cartex.lock`, which lists the cartridges that a project has installed.

A cartridge is a signed file of skills. The lock file pins the version, content and key of each, and
says where it came from. This module works on bytes, and does no I/O.
"""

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


class LockEntry(CamelModel):
    """One installed cartridge: its exact release, its source, and the folders that it is in."""

    publisher: Namespace
    id: Id
    version: Version
    range: str | None = None
    """The versions that `cartex update` may move to. None allows any version."""
    digest: Digest
    """The digest of the signed content."""
    keyid: KeyId
    file: Digest
    """The digest of the whole file, by which the cache finds it."""
    source: str
    """The location of the Exchange that it came from."""
    exchange: Anchor
    """That Exchange's key, and its build at the time."""
    folders: Some[str]
    """The skills folders. Those inside the project are relative to the lock file."""

    @model_validator(mode="after")
    def _reject_nul_in_paths(self) -> Self:
        if any("\0" in path for path in (self.source, *self.folders)):
            raise ValueError("a source or folder can't hold a NUL character")
        return self

    @property
    def owner(self) -> str:
        """The cartridge's name without a version, as PUBLISHER/ID."""
        return f"{self.publisher}/{self.id}"

    @property
    def coordinate(self) -> Coordinate:
        """The full name of the locked release, with its version."""
        return Coordinate(CARTRIDGE.name, self.publisher, self.id, self.version)

    @property
    def spec(self) -> Spec:
        """The name and version range that `cartex update` looks for."""
        return Spec(CARTRIDGE.name, self.publisher, self.id, self.range)


class LockFile(CamelModel):
    """The content of a project's `cartex.lock`."""

    schema_version: Literal["cartex.lock/1"] = "cartex.lock/1"
    cartridges: list[LockEntry] = []


def parse_lock(data: bytes) -> dict[str, LockEntry]:
    """Return a lock file's entries by PUBLISHER/ID. Raise `Refused` if the file is not valid."""
    if not data.strip():
        raise Refused(error("json-invalid", "It is empty. Restore it from git, or delete it."))
    text = decode(data)
    if marker := re.search(r"^(<{7}|={7}|>{7})", text, re.MULTILINE):
        message = (
            "It holds a merge conflict. Take one side whole (`git checkout --ours`), "
            "then run `cartex install` with the names that the other side added."
        )
        line = text.count("\n", 0, marker.start()) + 1
        raise Refused(error("json-invalid", message, f"line {line}"))
    entries = LockFile.read(jsontext.parse(text)).cartridges
    refuse_errors(repeated("cartridges", (entry.owner for entry in entries)))
    return {entry.owner: entry for entry in entries}
