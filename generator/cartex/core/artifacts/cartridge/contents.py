"""Summarise what a cartridge holds, for `cartex inspect` and for an Exchange's pages.

The summary keeps the signed content (the ROM) apart from claims that no signature covers. The
fields of these classes are the keys of the JSON output.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from cartex.core.artifacts.cartridge.file import CartridgeFile
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.artifacts.cartridge.package import KNOWLEDGE
from cartex.core.artifacts.cartridge.policy_summary import harness_needs, loop_policy
from cartex.core.artifacts.cartridge.skills import Skill, SkillFile
from cartex.core.artifacts.description import Section, table
from cartex.core.base.findings import Refused
from cartex.core.base.limits import Limits


@dataclass(frozen=True, slots=True)
class FileSummary:
    """A file's path, size in bytes and executable bit."""

    path: str
    size: int
    executable: bool = False


@dataclass(frozen=True, slots=True)
class SkillSummary:
    """A skill, with its files as they would be installed."""

    name: str
    description: str
    """It is read from the signed SKILL.md, never from the unsigned `acx_skill` table."""
    files: list[FileSummary]


@dataclass(frozen=True, slots=True)
class PluginSummary:
    """A plugin, with all its files, those of its skills included."""

    name: str
    files: list[FileSummary]


@dataclass(frozen=True, slots=True)
class MemorySummary:
    """A signed memory record: something that the publisher wants the agent to know."""

    id: str
    title: str
    summary: str
    tags: list[str]


@dataclass(frozen=True, slots=True)
class CapabilitySummary:
    """A kind of task that the publisher says the agent can do."""

    task_type: str
    domain: str
    stack: list[str]
    claims_verified: bool


@dataclass(frozen=True, slots=True)
class LevelClaim:
    """A level that an attestation in the file claims. The claim has not been checked."""

    attestation: str
    level: int
    tier: str


@dataclass(frozen=True, slots=True)
class Unsigned:
    """Everything in the file that no signature covers."""

    level_claims: list[LevelClaim]
    metadata_keys: list[str]
    save_rows: int


@dataclass(frozen=True, slots=True)
class CartridgeContents:
    """The summary of one cartridge. Every field but `unsigned` comes from the signed content."""

    role: str
    provider: str
    model: str
    skills: list[SkillSummary]
    knowledge: list[FileSummary]
    memories: list[MemorySummary]
    capabilities: list[CapabilitySummary]
    harness: list[tuple[str, str]]
    """What the cartridge needs from the host that runs it, as rows of a label and a value."""
    policy: list[tuple[str, str]]
    """How the host should run the agent's loop and manage its context, as rows of the same form."""
    unsigned: Unsigned
    plugin: PluginSummary | None = None

    def sections(self) -> list[Section]:
        """Return the summary as tables for display, leaving out those that are empty."""
        folders: Sequence[PluginSummary | SkillSummary] = (
            [self.plugin] if self.plugin else self.skills
        )
        agent = {
            "Plugin": self.plugin and self.plugin.name,
            "Role": self.role,
            "Provider": self.provider,
            "Model": self.model,
        }
        files = [
            (
                f"{folder.name}/{file.path}",
                f"{file.size:,}",
                "executable" if file.executable else "",
            )
            for folder in folders
            for file in folder.files
        ]
        claims = [
            *(
                ("Level", f"{c.level} ({c.tier}), in {c.attestation}")
                for c in self.unsigned.level_claims
            ),
            *(("Metadata key", key) for key in self.unsigned.metadata_keys),
            *([("SAVE rows", str(self.unsigned.save_rows))] if self.unsigned.save_rows else []),
        ]
        capabilities = [(c.task_type, c.domain, c.stack) for c in self.capabilities]
        return [
            *table("Agent", ("Field", "Value"), (row for row in agent.items() if row[1])),
            *table(
                "Skills", ("Name", "Description"), ((s.name, s.description) for s in self.skills)
            ),
            *table("Files", ("Path", "Bytes", "Mode"), files),
            *table(
                "Knowledge", ("Path", "Bytes"), ((f.path, f"{f.size:,}") for f in self.knowledge)
            ),
            *table("Memories", ("Title", "Summary"), ((m.title, m.summary) for m in self.memories)),
            *table(
                "Capabilities",
                ("Task", "Domain", "Stack"),
                capabilities,
                "Declared by the publisher; not proven.",
            ),
            *table("Harness needs", ("Field", "Value"), self.harness),
            *table(
                "Loop and context policy",
                ("Field", "Value"),
                self.policy,
                "The host enforces this, or not.",
            ),
            *table(
                "Unsigned claims",
                ("What", "Value"),
                claims,
                "No signature covers these. Anyone could have written them.",
            ),
        ]


def describe(cartridge: CartridgeFile) -> CartridgeContents:
    """Return the summary of a cartridge. Raise `Refused` if a record in it is invalid."""
    rom, plugin = cartridge.rom, cartridge.plugin
    memories, capabilities = cartridge.memories.values(), cartridge.capabilities.values()
    return CartridgeContents(
        role=rom.meta.get("acx.role", ""),
        provider=rom.meta.get("acx.provider", ""),
        model=rom.meta.get("acx.model", ""),
        skills=[_summarise_skill(skill, cartridge.limits) for skill in cartridge.skills],
        knowledge=[
            FileSummary(name.removeprefix(KNOWLEDGE), file.size)
            for name, file in rom.files.items()
            if name.startswith(KNOWLEDGE)
        ],
        memories=[MemorySummary(m.id, m.title, m.summary, m.tags) for m in memories],
        capabilities=[
            CapabilitySummary(c.task_type, c.domain, c.stack, c.proficiency.verified)
            for c in capabilities
        ],
        harness=harness_needs(rom.files),
        policy=loop_policy(rom.files),
        unsigned=Unsigned(
            level_claims=[
                LevelClaim(item.id, *item.claimed_level)
                for item in cartridge.attestations
                if item.claimed_level
            ],
            metadata_keys=cartridge.unsigned_meta,
            save_rows=cartridge.save_rows,
        ),
        plugin=PluginSummary(plugin.name, _summarise_files(plugin.files)) if plugin else None,
    )


def _summarise_files(files: list[SkillFile]) -> list[FileSummary]:
    return [FileSummary(file.path, file.size, file.executable) for file in files]


def _summarise_skill(skill: Skill, limits: Limits) -> SkillSummary:
    try:
        text = read_skill_text(skill.instructions.read() if skill.instructions else b"", limits)
        description = text.text("description")
    except Refused:
        description = ""
    return SkillSummary(skill.name, description, _summarise_files(skill.files))
