"""Read the parts of a cartridge from its bytes. No signature is checked here.

A cartridge is a SQLite file of skills. Its ROM is the part that a signature should cover, and its
SAVE rows are what an agent added later. It is opened in memory, so this module does no I/O.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from cartex.core.artifacts.cartridge.attestations import Attestation, read_attestations
from cartex.core.artifacts.cartridge.database import Database
from cartex.core.artifacts.cartridge.manifest import CAPABILITY, MEMORY, META
from cartex.core.artifacts.cartridge.package import UNSIGNED_META
from cartex.core.artifacts.cartridge.plugin import PLUGIN_LAYOUT, Plugin, read_plugin
from cartex.core.artifacts.cartridge.rom import Rom
from cartex.core.artifacts.cartridge.skills import ORIGINALS, Skill, SkillFile, read_skills
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.parsing import jsontext
from cartex.core.reports import Identity

if TYPE_CHECKING:
    from cartex.core.artifacts.cartridge.records import Capability, Memory


FILE = "file:"
"""The prefix with which `parts` names a ROM file that belongs to no skill or plugin."""


class CartridgeFile:
    """A parsed cartridge: its database, its ROM, and the skills and records that the ROM holds."""

    def __init__(self, data: bytes, limits: Limits = LIMITS) -> None:
        self.limits = limits
        self.database = Database(data, limits)
        self.rom = rom = Rom(self.database, limits)
        self.attestations: list[Attestation] = read_attestations(self.database)
        vectors = sum(zone == "save" for (zone,) in self.database.rows("vectors", "zone"))
        save_content = len(rom.save_memories) + len(rom.save_files) + vectors
        self.save_rows = save_content or rom.save_objects
        """The number of SAVE memories, files and vectors. If there are none, it is the number of
        SAVE rows in the `objects` table, which lists the cartridge's parts."""
        self.unsigned_meta = sorted(rom.all_meta.keys() - rom.meta.keys() - UNSIGNED_META)
        """The unsigned metadata keys, other than those that ACX itself leaves unsigned."""

    @property
    def identity(self) -> Identity:
        """The publisher, id and version that the ROM's metadata gives."""
        keys = ("acx.publisher_id", "acx.artifact_id", "acx.artifact_version")
        return Identity(*map(self.rom.meta.get, keys))

    @cached_property
    def skills(self) -> list[Skill]:
        """The skills, with their files as the author wrote them."""
        return read_skills(self.rom.files)

    @cached_property
    def plugin(self) -> Plugin | None:
        """The plugin, including its skills, or None if the cartridge is not a plugin."""
        return read_plugin(self.rom.files, self.skills)

    @cached_property
    def authored_files(self) -> dict[str, SkillFile]:
        """The files of the plugin, or else of the skills, by their folder's name and their path."""
        folders = [self.plugin] if self.plugin else self.skills
        return {f"{name}/{file.path}": file for name, files in folders for file in files}

    @cached_property
    def memories(self) -> dict[str, "Memory"]:
        """The ROM's memory records, by row id. An invalid record raises `Refused`."""
        from cartex.core.artifacts.cartridge.records import Memory

        rows = self.rom.memories.items()
        return {
            name: Memory.read(jsontext.parse(text, self.limits), MEMORY + name)
            for name, text in rows
        }

    @cached_property
    def capabilities(self) -> dict[str, "Capability"]:
        """The records of what the agent can do, by row id. An invalid record raises `Refused`."""
        from cartex.core.artifacts.cartridge.records import Capability

        rows = self.rom.capabilities.items()
        return {
            name: Capability.read(jsontext.parse(text, self.limits), CAPABILITY + name)
            for name, text in rows
        }

    def parts(self) -> Iterator[tuple[str, bytes]]:
        """Yield the name and content of each signed file, record and metadata value.

        The files of a skill or plugin have the paths and content that their author gave them. Every
        other name starts with a prefix that says what it is.
        """
        yield from ((path, file.read()) for path, file in self.authored_files.items())
        listed = {file.stored.name for file in self.authored_files.values()}
        for name, stored in self.rom.files.items():
            if name not in listed and name not in (ORIGINALS, PLUGIN_LAYOUT):
                yield f"{FILE}{name}", stored.read()
        rows = (
            (MEMORY, self.rom.memories),
            (CAPABILITY, self.rom.capabilities),
            (META, self.rom.meta),
        )
        for prefix, texts in rows:
            yield from ((prefix + name, text.encode()) for name, text in texts.items())
