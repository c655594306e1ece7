"""Define and parse `cartex.lock`, which lists the cartridges that a project has installed.

A cartridge is a signed file of skills. The lock file pins the version, content and key of each, and
says where it came from. This module works on bytes, and does no I/O.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

from pydantic import model_validator

from cartex.client.install.lock_paths import depends_on_user
from cartex.client.install.receipts import ReleasePin
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Refused, error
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
    """The skills folders. Each is relative to the lock file or to the user's folders, if it can be."""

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
    def pin(self) -> ReleasePin:
        """The locked release's name, content and key."""
        return ReleasePin(self.publisher, self.id, self.version, self.digest, self.keyid)

    @property
    def spec(self) -> Spec:
        """The name and version range that `cartex update` looks for."""
        return Spec(CARTRIDGE.name, self.publisher, self.id, self.range)


class LockFile(CamelModel):
    """The content of a project's `cartex.lock`."""

    schema_version: Literal["cartex.lock/1", "cartex.lock/2"] = "cartex.lock/1"
    """Version 2 is written only if a path starts at the home folder or at a variable."""
    cartridges: list[LockEntry] = []


class MalformedEntry(NamedTuple):
    """An entry that can't be used. It stays in the lock file until the user replaces or removes it."""

    owner: str | None
    """The PUBLISHER/ID that it gives, if it gives one."""
    value: object
    refusal: Refused


class ParsedLock(NamedTuple):
    """A lock file's usable entries by PUBLISHER/ID, and the others."""

    entries: dict[str, LockEntry]
    malformed: list[MalformedEntry]

    def edited(self, edits: Mapping[str, LockEntry | None]) -> "ParsedLock":
        """Return a copy with a new entry for each PUBLISHER/ID in `edits`, or without one for None."""
        entries = {owner: entry for owner, entry in {**self.entries, **edits}.items() if entry}
        return ParsedLock(entries, [item for item in self.malformed if item.owner not in edits])

    def serialize(self) -> bytes:
        """Return the content of the lock file."""
        values: list[object] = [entry.to_json() for _, entry in sorted(self.entries.items())]
        values += [item.value for item in self.malformed]
        paths = (path for entry in self.entries.values() for path in (entry.source, *entry.folders))
        version = "cartex.lock/2" if any(map(depends_on_user, paths)) else "cartex.lock/1"
        return jsontext.pretty({"schemaVersion": version, "cartridges": values})


def parse_lock(data: bytes) -> ParsedLock:
    """Parse a lock file. Raise `Refused` only if the fault is not within one of its entries."""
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
    document = jsontext.require_object(jsontext.parse(text))
    values = document.get("cartridges", [])
    LockFile.read(document | {"cartridges": []} if isinstance(values, list) else document)
    lock, times_listed = ParsedLock({}, []), Counter(map(_owner_in, values))
    for index, value in enumerate(values):
        owner, where = _owner_in(value), f"cartridges[{index}]"
        try:
            entry = LockEntry.read(value, where)
            if times_listed[owner] > 1:
                message = f"{owner} is listed more than once. Keep one of its entries."
                raise Refused(error("id-duplicate", message, where))
            lock.entries[entry.owner] = entry
        except Refused as refusal:
            lock.malformed.append(MalformedEntry(owner, value, refusal))
    return lock


def _owner_in(value: object) -> str | None:
    match value:
        case {"publisher": str(publisher), "id": str(identifier)}:
            return f"{publisher}/{identifier}"
    return None
