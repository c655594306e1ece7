"""A cartridge as a signed artifact.

The linter and the description need pydantic and YAML, which verifying doesn't, so they are imported
when they are used.
"""

from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from cartex.core import jsontext
from cartex.core.artifact import Artifact
from cartex.core.cartridge.attestations import Attestation, read_attestations
from cartex.core.cartridge.database import Database
from cartex.core.cartridge.manifest import CAPABILITY, MEMORY, META, json_meta
from cartex.core.cartridge.package import PACKAGE_SPEC, UNSIGNED_META
from cartex.core.cartridge.rom import Rom
from cartex.core.cartridge.signature import read_signature
from cartex.core.cartridge.skills import ORIGINALS, Skill, name_clashes, read_skills
from cartex.core.context import Context
from cartex.core.dsse import Signature, Tampered
from cartex.core.findings import Finding, Refused, error, info, refuse_errors, warning
from cartex.core.kinds import CARTRIDGE
from cartex.core.limits import LIMITS, Limits
from cartex.core.reports import Identity
from cartex.core.text import count
from cartex.core.verification import Verified, load

if TYPE_CHECKING:
    from cartex.core.cartridge.contents import CartridgeContents
    from cartex.core.cartridge.records import Capability, Memory
    from cartex.core.description import Card, Fact


FILE = "file:"
"""Marks a ROM file that belongs to no skill."""
_OF_EACH_RELEASE = {
    FILE + PACKAGE_SPEC,
    *(f"{META}acx.{key}" for key in ("created_at", "cartridge_id", "artifact_version")),
}
_DATED = ("timestamp", "artifactFingerprint", "createdAt", "updatedAt", "lastDemonstratedAt")


class Cartridge(Artifact):
    kind = CARTRIDGE

    def __init__(self, data: bytes, limits: Limits = LIMITS) -> None:
        self.database = Database(data, limits)
        self.rom = rom = Rom(self.database, limits)
        self.attestations: list[Attestation] = read_attestations(self.database)
        vectors = sum(zone == "save" for (zone,) in self.database.rows("vectors", "zone"))
        self.save_rows = len(rom.save_memories) + len(rom.save_files) + vectors or rom.save_objects
        self.unsigned_meta = sorted(rom.all_meta.keys() - rom.meta.keys() - UNSIGNED_META)

    @property
    def digest(self) -> str:
        return self.rom.digest

    @property
    def identity(self) -> Identity:
        keys = ("acx.publisher_id", "acx.artifact_id", "acx.artifact_version")
        return Identity(*map(self.rom.meta.get, keys))

    @cached_property
    def card(self) -> "Card":
        from cartex.core.description import Card

        meta = self.rom.meta
        texts = {key: meta.get(f"acx.{key}") for key in ("description", "license", "homepage")}
        lists = {key: json_meta(meta, f"acx.{key}") for key in ("authors", "tags")}
        return Card.of({"name": meta.get("acx.agent_name"), **texts, **lists})

    @property
    def credentials(self) -> list[jsontext.JsonObject]:
        return [item.document for item in self.attestations if item.claimed_level]

    @cached_property
    def skills(self) -> list[Skill]:
        return read_skills(self.rom.files)

    @cached_property
    def memories(self) -> dict[str, "Memory"]:
        """The ROM's, by the ids of their rows."""
        from cartex.core.cartridge.records import Memory

        rows = self.rom.memories.items()
        return {name: Memory.read(jsontext.parse(text), MEMORY + name) for name, text in rows}

    @cached_property
    def capabilities(self) -> dict[str, "Capability"]:
        from cartex.core.cartridge.records import Capability

        rows = self.rom.capabilities.items()
        return {
            name: Capability.read(jsontext.parse(text), CAPABILITY + name) for name, text in rows
        }

    def authenticate(self, context: Context) -> Signature | None:
        if faults := list(self.rom.coverage_faults()):
            raise Tampered(*faults)
        stale = list(self.rom.recorded_hash_faults())
        try:
            signature = read_signature(self.database, self.rom, context)
        except Tampered as tampered:  # A stale hash may say which row it was.
            raise Tampered(*tampered.findings, *stale) from None
        if stale:
            raise Tampered(*stale)
        if ORIGINALS in self.rom.files:
            refuse_errors(name_clashes(self.skills))
        return signature

    def remarks(self, now: datetime) -> list[Finding]:
        ignored = "No signature covers it, so Cartex ignores it."
        findings = [warning("unsigned-part", ignored, META + key) for key in self.unsigned_meta]
        findings += [
            warning("unsigned-part", ignored, f"table {t}") for t in self.database.other_tables
        ]
        if self.save_rows:
            message = f"It holds {count(self.save_rows, 'SAVE row')}, which no signature covers."
            findings.append(warning("save-zone-present", message))
        if self.attestations:
            message = "Attestations lie outside the signature. A level in one is only a claim."
            findings.append(info("unsigned-part", message, "attestations"))
        return findings

    def lint(self) -> list[Finding]:
        from cartex.core.cartridge.profile import check_profile

        return check_profile(self)

    def scan(self) -> list[Finding]:
        from cartex.core.cartridge.scan import scan_cartridge

        return scan_cartridge(self)

    def parts(self) -> Iterator[tuple[str, bytes]]:
        """All that is signed, by the name a reviewer knows it by. Skills come as installed."""
        in_skills = set()
        for skill in self.skills:
            for file in skill.files:
                in_skills.add(file.stored.name)
                yield f"{skill.name}/{file.path}", file.read()
        for name, stored in self.rom.files.items():
            if name not in in_skills and name != ORIGINALS:
                yield f"{FILE}{name}", stored.read()
        rows = (
            (MEMORY, self.rom.memories),
            (CAPABILITY, self.rom.capabilities),
            (META, self.rom.meta),
        )
        for prefix, texts in rows:
            yield from ((prefix + name, text.encode()) for name, text in texts.items())

    def facts(self) -> list["Fact"]:
        from cartex.core.cartridge.facts import cartridge_facts

        return cartridge_facts(self)

    def comparable(self) -> dict[str, bytes]:
        parts = {name: data for name, data in self.parts() if name not in _OF_EACH_RELEASE}
        for name in (name for name in parts if name.startswith((MEMORY, CAPABILITY))):
            record = jsontext.parse_object(parts[name])
            parts[name] = jsontext.pretty({k: v for k, v in record.items() if k not in _DATED})
        for skill in self.skills:
            parts |= {
                f"mode:{skill.name}/{f.path}": b"executable\n" for f in skill.files if f.executable
            }
        return parts

    def contents(self) -> "CartridgeContents":
        from cartex.core.cartridge.contents import describe

        return describe(self)


def load_cartridge(data: bytes, context: Context) -> tuple[Verified, Cartridge]:
    """Verify `data`, and refuse it unless it is a cartridge."""
    verified = load(data, context)
    if not isinstance(verified.artifact, Cartridge):
        raise Refused(
            error("not-a-cartridge", f"This is a {verified.report.kind}, not a cartridge.")
        )
    return verified, verified.artifact
