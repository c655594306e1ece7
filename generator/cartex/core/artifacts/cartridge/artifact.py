"""Give a cartridge the interface that every kind of artifact has: verify, lint, scan and describe.

A cartridge is a SQLite file of skills. Its ROM is the signed part, and its SAVE rows are what an
agent added later. Linting and describing need pydantic and YAML, which verifying doesn't, so those
modules are imported only when they are used.
"""

from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.cartridge.file import FILE, CartridgeFile
from cartex.core.artifacts.cartridge.manifest import CAPABILITY, MEMORY, META, json_meta
from cartex.core.artifacts.cartridge.package import PACKAGE_SPEC
from cartex.core.artifacts.cartridge.plugin import PLUGIN_LAYOUT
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
    from cartex.core.artifacts.cartridge.origin import Provenance
    from cartex.core.artifacts.description import Card, Fact


RELEASE_SPECIFIC_PARTS = {
    FILE + PACKAGE_SPEC,
    f"{META}cartex.upstream_commit",
    *(f"{META}acx.{key}" for key in ("created_at", "cartridge_id", "artifact_version")),
}
_DATE_DEPENDENT_FIELDS = (
    "timestamp",
    "artifactFingerprint",
    "createdAt",
    "updatedAt",
    "lastDemonstratedAt",
)


class Cartridge(CartridgeFile, Artifact):
    """A parsed cartridge. Its content is unverified until `authenticate` returns a signature."""

    kind = CARTRIDGE

    @property
    def digest(self) -> str:
        """The digest of the ROM, computed from its content."""
        return self.rom.digest

    @cached_property
    def card(self) -> "Card":
        """The name, description, licence, homepage, authors and tags in the signed metadata."""
        from cartex.core.artifacts.description import Card

        meta = self.rom.meta
        texts = {key: meta.get(f"acx.{key}") for key in ("description", "license", "homepage")}
        lists = {key: json_meta(meta, f"acx.{key}") for key in ("authors", "tags")}
        return Card.of({"name": meta.get("acx.agent_name"), **texts, **lists})

    @cached_property
    def provenance(self) -> "Provenance | None":
        """Where it was republished from, if it was. Raise `Refused` if that record is invalid."""
        from cartex.core.artifacts.cartridge.origin import read_provenance

        return read_provenance(self)

    @property
    def credentials(self) -> list[jsontext.JsonObject]:
        """The attestations that claim a level. The cartridge's signature does not cover them."""
        return [item.document for item in self.attestations if item.claimed_level]

    def authenticate(self, context: Context) -> Signature | None:
        """Return the signature that covers the whole ROM, or None if the cartridge is unsigned.

        Raise `Tampered` if the ROM disagrees with its manifest, its signature or a recorded hash.
        """
        if faults := list(self.rom.coverage_faults()):
            raise Tampered(*faults)
        wrong_hashes = list(self.rom.recorded_hash_faults())
        try:
            signature = read_signature(self.database, self.rom, context)
        except Tampered as tampered:  # A wrong recorded hash may show which row was changed.
            raise Tampered(*tampered.findings, *wrong_hashes) from None
        if wrong_hashes:
            raise Tampered(*wrong_hashes)
        # Reading the plugin or the skills checks the paths that their files are restored to.
        if (PLUGIN_LAYOUT in self.rom.files and self.plugin) or ORIGINALS in self.rom.files:
            refuse_errors(name_clashes(self.skills))
        return signature

    def remarks(self, now: datetime) -> list[Finding]:
        """Return a finding for each part of the file that no signature covers."""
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
        """Return findings on the ways in which the cartridge breaks ACX's rules for publishing."""
        from cartex.core.artifacts.cartridge.lint import check_profile

        return check_profile(self)

    def scan(self) -> list[Finding]:
        """Return a finding for each suspected secret in the ROM. A waived one is only a warning."""
        from cartex.core.artifacts.cartridge.scan import scan_cartridge

        return scan_cartridge(self)

    def facts(self) -> list["Fact"]:
        """Return what a reviewer should see, such as scripts, hooks and network hosts."""
        return list(self._facts)

    @cached_property
    def _facts(self) -> list["Fact"]:
        """The facts, kept because a command may both apply a policy to them and print them."""
        from cartex.core.artifacts.cartridge.facts import cartridge_facts

        return cartridge_facts(self)

    def comparable(self) -> dict[str, bytes]:
        """Return the signed parts and executable bits, without what changes with every release."""
        parts = {name: data for name, data in self.parts() if name not in RELEASE_SPECIFIC_PARTS}
        for name in (name for name in parts if name.startswith((MEMORY, CAPABILITY))):
            record = jsontext.parse_object(parts[name])
            parts[name] = jsontext.pretty(
                {k: v for k, v in record.items() if k not in _DATE_DEPENDENT_FIELDS}
            )
        executable = (path for path, file in self.authored_files.items() if file.executable)
        return parts | {f"mode:{path}": b"executable\n" for path in executable}

    def contents(self) -> "CartridgeContents":
        """Return a summary of the skills, records, requirements and unsigned claims."""
        from cartex.core.artifacts.cartridge.contents import describe

        return describe(self)
