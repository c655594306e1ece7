"""A cartridge as a signed artifact.

The linter and the description need pydantic and YAML, which verifying doesn't, so they are imported
when they are used.
"""

from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.cartridge.file import FILE, CartridgeFile
from cartex.core.artifacts.cartridge.manifest import CAPABILITY, MEMORY, META, json_meta
from cartex.core.artifacts.cartridge.package import PACKAGE_SPEC
from cartex.core.artifacts.cartridge.signature import read_signature
from cartex.core.artifacts.cartridge.skills import ORIGINALS, name_clashes
from cartex.core.base.findings import Finding, info, refuse_errors, warning
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.messages import count
from cartex.core.parsing import jsontext
from cartex.core.signing.dsse import Signature, Tampered
from cartex.core.trust.context import Context

if TYPE_CHECKING:
    from cartex.core.artifacts.cartridge.contents import CartridgeContents
    from cartex.core.artifacts.description import Card, Fact


_OF_EACH_RELEASE = {
    FILE + PACKAGE_SPEC,
    *(f"{META}acx.{key}" for key in ("created_at", "cartridge_id", "artifact_version")),
}
_DATED = ("timestamp", "artifactFingerprint", "createdAt", "updatedAt", "lastDemonstratedAt")


class Cartridge(CartridgeFile, Artifact):
    kind = CARTRIDGE

    @property
    def digest(self) -> str:
        return self.rom.digest

    @cached_property
    def card(self) -> "Card":
        from cartex.core.artifacts.description import Card

        meta = self.rom.meta
        texts = {key: meta.get(f"acx.{key}") for key in ("description", "license", "homepage")}
        lists = {key: json_meta(meta, f"acx.{key}") for key in ("authors", "tags")}
        return Card.of({"name": meta.get("acx.agent_name"), **texts, **lists})

    @property
    def credentials(self) -> list[jsontext.JsonObject]:
        return [item.document for item in self.attestations if item.claimed_level]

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
        from cartex.core.artifacts.cartridge.lint import check_profile

        return check_profile(self)

    def scan(self) -> list[Finding]:
        from cartex.core.artifacts.cartridge.scan import scan_cartridge

        return scan_cartridge(self)

    def facts(self) -> list["Fact"]:
        from cartex.core.artifacts.cartridge.facts import cartridge_facts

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
        from cartex.core.artifacts.cartridge.contents import describe

        return describe(self)
