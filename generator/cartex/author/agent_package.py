"""Read an agent package, the kind of folder from which ACX's own tools make a cartridge.

ACX is the specification of the cartridge format. An agent package holds `manifest.json`,
`memory-records.json` and knowledge files, which are documents for the agent to read. This module
reads the two JSON files and writes nothing.
"""

from dataclasses import dataclass

from pydantic import ConfigDict

from cartex.author.settings import CartridgeSettings
from cartex.author.tree import SourceTree, left_out
from cartex.core.artifacts.cartridge.records import Impact
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, Text, Time
from cartex.system.files import located, read_input
from cartex.system.settings import refuse_misnamed

MANIFEST, MEMORIES = "manifest.json", "memory-records.json"
# A manifest.json with any of these keys is taken to be an agent package's.
_PACKAGE_KEYS = {"agentId", "artifactId", "packageVersion", "exportedFrom", "memoryRecordCount"}
_SAME_KEYS = (
    "name",
    "description",
    "license",
    "authors",
    "tags",
    "homepage",
    "role",
    "provider",
    "model",
)
# Maps a key of manifest.json to the key of cartridge.toml that means the same.
_SETTING_OF = {"artifactId": "id", "artifactVersion": "version"} | {key: key for key in _SAME_KEYS}
# The fields of a memory record that go into the cartridge.
_PACKED_FIELDS = {
    "id",
    "title",
    "summary",
    "source_type",
    "timestamp",
    "impact",
    "xp_awarded",
    "tags",
}


class PackagedMemory(CamelModel):
    """One record of `memory-records.json`: something that the agent has learned."""

    model_config = ConfigDict(extra="ignore")

    id: Text | None = None
    title: str
    summary: str
    source_type: str | None = None
    timestamp: Time | None = None
    impact: Impact | None = None
    xp_awarded: float | None = None
    tags: list[str] = []
    portable: bool | None = None
    repo_id: str | None = None
    codebase_fingerprint: str | None = None
    markdown_path: str | None = None

    @property
    def is_transferable(self) -> bool:
        """Return whether it may be published.

        `portable` decides. Where that is absent, a record that names a codebase is private.
        """
        tied_to_codebase = bool(self.repo_id or self.codebase_fingerprint)
        return not tied_to_codebase if self.portable is None else self.portable


@dataclass(frozen=True, slots=True)
class AgentPackage:
    """What an agent package contributes to a cartridge."""

    settings: CartridgeSettings
    memories: list[JsonObject]
    """The records that may be published."""
    knowledge: list[str]
    """The paths of the knowledge files, without the notes of private records."""
    findings: list[Finding]


def read_agent_package(tree: SourceTree) -> AgentPackage | None:
    """Return the agent package at the root of `tree`, or None if there is none.

    Many other things have a manifest.json, so it counts only if it has one of ACX's own keys, or
    memory records beside it. Raise `Refused` if it is an agent package but is malformed.
    """
    refuse_misnamed(tree.root / MEMORIES)
    if MEMORIES in tree.files:
        refuse_misnamed(tree.root / MANIFEST)
    if MANIFEST not in tree.files:
        return None
    try:
        manifest = jsontext.parse_object(read_input(tree.files[MANIFEST].real))
    except Refused as refusal:
        if MEMORIES in tree.files:
            raise refusal.within(MANIFEST) from None
        return None
    if MEMORIES not in tree.files and not _PACKAGE_KEYS & manifest.keys():
        return None
    with located(MANIFEST):
        given = {
            setting: manifest[key] for key, setting in _SETTING_OF.items() if manifest.get(key)
        }
        settings = CartridgeSettings.read(given)

    records = _read_memories(tree)
    private = [record for record in records if not record.is_transferable]
    private_notes = {record.markdown_path for record in private}
    knowledge = [
        path
        for path in tree.files
        if (path.startswith("knowledge/") or ("/" not in path and path.lower().endswith(".md")))
        and path not in private_notes
    ]
    memories = [
        record.model_dump(by_alias=True, include=_PACKED_FIELDS, exclude_none=True)
        for record in records
        if record.is_transferable
    ]
    names = [record.id or record.title for record in private]
    reason = "ACX 7.1 keeps private what was learned on one codebase"
    findings = left_out(names, reason, "memory record")
    return AgentPackage(settings, memories, knowledge, findings)


def _read_memories(tree: SourceTree) -> list[PackagedMemory]:
    if MEMORIES not in tree.files:
        return []
    with located(MEMORIES):
        records = jsontext.parse(read_input(tree.files[MEMORIES].real))
        if not isinstance(records, list):
            raise Refused(error("schema-invalid", "The file must hold a list of memory records."))
        return [PackagedMemory.read(record, f"[{index}]") for index, record in enumerate(records)]
