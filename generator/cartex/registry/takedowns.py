"""Remember what taken-down releases held, so that it is not released again under another name.

A takedown deletes the release's file. Before that, the digest of each part of its content is saved
in `cartex-takedowns.json`. A new release repeats the content if it has all of those parts, whatever
its publisher, id and version, and whatever else it holds. This module reads and writes that file.
"""

from collections.abc import Iterator
from typing import Literal

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.cartridge import package
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.file import FILE
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.artifacts.cartridge.manifest import CAPABILITY, MEMORY, META
from cartex.core.artifacts.cartridge.origin import LICENSES
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.artifacts.lifecycle import Pin
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import digest_of
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel, Digest, Some
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.system.files import read_as, write_file

TAKEDOWNS_FILE = "cartex-takedowns.json"

_DOCUMENT_NAMES = ("id", "name", "plan.plan")
"""The parts of a JSON artifact that only name it."""
_CARTRIDGE_SETTINGS = (
    META,
    CAPABILITY,
    "mode:",
    FILE + LICENSES,
    *(FILE + path for path in (package.LANCE_SCHEMA, package.HARNESS, package.LOOP_POLICY)),
)
"""How the names start of those parts of a cartridge that describe its content."""


class TakedownRecord(CamelModel):
    """The content of one release that was taken down."""

    artifact: Pin
    parts: Some[Digest]


class TakedownsFile(CamelModel):
    """A registry's `cartex-takedowns.json`."""

    schema_version: Literal["cartex.takedowns/1"] = "cartex.takedowns/1"
    entries: list[TakedownRecord] = []


class Takedowns:
    """The content of the releases that `ledger` has as taken down."""

    def __init__(self, registry: Registry, ledger: Ledger) -> None:
        self._path, self._ledger = registry.root / TAKEDOWNS_FILE, ledger
        file = read_as(TakedownsFile, self._path) if self._path.exists() else TakedownsFile()
        self.records = {record.artifact.coordinate: record for record in file.entries}
        """The content of each release. An earlier Cartex took releases down without saving it."""

    def record(self, coordinate: Coordinate, artifact: Artifact) -> None:
        """Save the content of a release that is about to be taken down."""
        pin = Pin.of(coordinate, artifact.digest)
        self.records[coordinate] = TakedownRecord(artifact=pin, parts=sorted(_digests(artifact)))
        file = TakedownsFile(entries=[record for _, record in sorted(self.records.items())])
        write_file(self._path, jsontext.pretty(file.to_json()))

    def repeated_in(self, artifact: Artifact) -> Coordinate | None:
        """Return a taken-down release whose whole content `artifact` holds, if there is one."""
        pins = [entry.artifact for entry in self._ledger.entries.values() if entry.takedown]
        digests = _digests(artifact) if pins else set()
        for pin in pins:
            record = self.records.get(pin.coordinate)
            if digests.issuperset(record.parts) if record else _is_renamed(artifact, pin):
                return pin.coordinate
        return None


def _is_renamed(artifact: Artifact, pin: Pin) -> bool:
    """Return whether the artifact would have the pinned digest under the pinned name.

    A cartridge's digest covers the time of packing, so only an exact copy of one is recognised.
    """
    if not isinstance(artifact, JsonArtifact):
        return artifact.digest == pin.digest
    renamed = artifact.body | {"id": pin.coordinate.id, "version": pin.coordinate.version}
    return digest_of(jsontext.canonical(renamed)) == pin.digest


def _digests(artifact: Artifact) -> set[str]:
    """Return the digests of the artifact's parts, which stay the same if it is renamed."""
    parts = artifact.comparable()
    if isinstance(artifact, Cartridge):
        # A cartridge with no files or memories has only its settings to be recognised by.
        names = tuple(f"{META}acx.{key}" for key in ("publisher_id", "artifact_id", "agent_name"))
        contents = list(_cartridge_contents(parts)) or [
            data for name, data in parts.items() if name not in names
        ]
    else:
        contents = [
            name.encode() + b"\n" + data
            for name, data in parts.items()
            if name not in _DOCUMENT_NAMES
        ]
    return {digest_of(data.replace(b"\r\n", b"\n").strip()) for data in contents}


def _cartridge_contents(parts: dict[str, bytes]) -> Iterator[bytes]:
    for name, data in parts.items():
        if name.startswith(MEMORY):
            yield jsontext.compact(jsontext.parse_object(data) | {"id": None})
        elif name.partition("/")[2] == SKILL_FILE and ":" not in name:
            yield from _skill_contents(data)
        elif not name.startswith(_CARTRIDGE_SETTINGS):
            yield data


def _skill_contents(data: bytes) -> Iterator[bytes]:
    """Yield the body of a `SKILL.md`, and each field of its frontmatter but the name and version."""
    text = read_skill_text(data)
    yield text.body.encode(errors="surrogatepass")
    for key, value in text.fields.items():
        is_nested = key == "metadata" and isinstance(value, dict)
        for field, content in value.items() if is_nested else [(key, value)]:
            if str(field).lower() not in ("name", "version"):
                yield jsontext.compact([field, content])
