"""Define and parse `cartex.lock`, which lists the cartridges that a project has installed.

A cartridge is a signed file of skills. The lock file pins the version, content and key of each, and
says where it came from. For unsigned content from git, it pins the commit and the content. This
module works on bytes, and does no I/O.
"""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple, TypeVar

from pydantic import Field, model_validator

from cartex.client.install.lock_file.lock_paths import depends_on_user
from cartex.client.install.receipts import UNSIGNED, ReleasePin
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
    Text,
    Version,
)
from cartex.core.parsing.text import decode

LOCK_FILE = "cartex.lock"


_Entry = TypeVar("_Entry", bound="AnyEntry")


def _without_nul(entry: _Entry) -> _Entry:
    if any("\0" in path for path in (entry.source, *entry.folders)):
        raise ValueError("a source or folder can't hold a NUL character")
    return entry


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

    _reject_nul_in_paths = model_validator(mode="after")(_without_nul)

    @property
    def owner(self) -> str:
        """The cartridge's name without a version, as PUBLISHER/ID."""
        return self.pin.owner

    @property
    def coordinate(self) -> Coordinate:
        """The full name of the locked release, with its version."""
        return self.pin.coordinate

    @property
    def pin(self) -> ReleasePin:
        """The locked release's name, content and key."""
        return ReleasePin(self.publisher, self.id, self.version, self.digest, self.keyid)

    @property
    def spec(self) -> Spec:
        """The name and version range that `cartex update` looks for."""
        return Spec(CARTRIDGE.name, self.publisher, self.id, self.range)


class GitEntry(CamelModel):
    """One unsigned skill or plugin that was installed straight from a git repository."""

    id: Id
    unsigned: Literal[True] = True
    source: Text
    """The repository's URL, without any password, or its path."""
    ref: str | None = None
    """The branch or tag that `cartex update` follows. None means the default branch."""
    path: str
    """Its folder in the repository."""
    plugin: bool = False
    commit: Annotated[str, Field(pattern="^[0-9a-f]{40}$")]
    digest: Digest
    """The digest of its files."""
    folders: Some[str]
    """The skills folders, written as those of a cartridge are."""

    _reject_nul_in_paths = model_validator(mode="after")(_without_nul)

    @property
    def pin(self) -> ReleasePin:
        """The locked content's name, commit and digest."""
        return ReleasePin(UNSIGNED, self.id, self.commit, self.digest, None)

    @property
    def owner(self) -> str:
        """The name that commands know it by, which is `unsigned/ID`."""
        return self.pin.owner


AnyEntry = LockEntry | GitEntry
_MODELS: dict[str, type[AnyEntry]] = {"cartridges": LockEntry, "git": GitEntry}


class LockFile(CamelModel):
    """The content of a project's `cartex.lock`."""

    schema_version: Literal["cartex.lock/1", "cartex.lock/2", "cartex.lock/3"] = "cartex.lock/1"
    """Version 2 is written only if a path starts at the home folder or at a variable, and version 3
    only if there are `git` entries."""
    cartridges: list[LockEntry] = []
    git: list[GitEntry] = []


class MalformedEntry(NamedTuple):
    """An entry that can't be used. It stays in the lock file until the user replaces or removes it."""

    owner: str | None
    """The PUBLISHER/ID that it gives, if it gives one."""
    value: object
    refusal: Refused
    section: str = "cartridges"
    """The key of the list that it is in."""


class ParsedLock(NamedTuple):
    """A lock file's usable entries by PUBLISHER/ID, and the others."""

    all_entries: dict[str, AnyEntry]
    malformed: list[MalformedEntry]

    @property
    def entries(self) -> dict[str, LockEntry]:
        """The entries of signed cartridges."""
        return {name: e for name, e in self.all_entries.items() if isinstance(e, LockEntry)}

    @property
    def git_entries(self) -> dict[str, GitEntry]:
        """The entries of unsigned content from git."""
        return {name: e for name, e in self.all_entries.items() if isinstance(e, GitEntry)}

    def edited(self, edits: Mapping[str, AnyEntry | None]) -> "ParsedLock":
        """Return a copy with a new entry for each PUBLISHER/ID in `edits`, or without one for None."""
        entries = {owner: entry for owner, entry in {**self.all_entries, **edits}.items() if entry}
        return ParsedLock(entries, [item for item in self.malformed if item.owner not in edits])

    def serialize(self) -> bytes:
        """Return the content of the lock file."""
        sections: dict[str, list[object]] = {"cartridges": []}
        for _, entry in sorted(self.all_entries.items()):
            section = "git" if isinstance(entry, GitEntry) else "cartridges"
            sections.setdefault(section, []).append(entry.to_json())
        for item in self.malformed:
            sections.setdefault(item.section, []).append(item.value)
        paths = (path for entry in self.entries.values() for path in (entry.source, *entry.folders))
        version = 3 if "git" in sections else 2 if any(map(depends_on_user, paths)) else 1
        return jsontext.pretty({"schemaVersion": f"cartex.lock/{version}", **sections})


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
    lists = {key: document[key] for key in _MODELS if isinstance(document.get(key), list)}
    LockFile.read(document | {key: [] for key in lists})
    lock = ParsedLock({}, [])
    for section, values in lists.items():
        times_listed = Counter(_owner_in(section, value) for value in values)
        for index, value in enumerate(values):
            owner, where = _owner_in(section, value), f"{section}[{index}]"
            try:
                entry = _MODELS[section].read(value, where)
                if times_listed[owner] > 1:
                    message = f"{owner} is listed more than once. Keep one of its entries."
                    raise Refused(error("id-duplicate", message, where))
                lock.all_entries[entry.owner] = entry
            except Refused as refusal:
                lock.malformed.append(MalformedEntry(owner, value, refusal, section))
    return lock


def _owner_in(section: str, value: object) -> str | None:
    match section, value:
        case "git", {"id": str(identifier)}:
            return f"{UNSIGNED}/{identifier}"
        case "cartridges", {"publisher": str(publisher), "id": str(identifier)}:
            return f"{publisher}/{identifier}"
    return None
