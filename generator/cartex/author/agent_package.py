"""An ACX agent-package folder: `manifest.json`, memory records and knowledge files."""

from dataclasses import dataclass

from pydantic import ConfigDict

from cartex.author.settings import CartridgeSettings
from cartex.author.tree import Tree, left_out
from cartex.core.artifacts.cartridge.records import Impact
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, Text, Time
from cartex.system.files import located, read_input
from cartex.system.settings import refuse_misnamed

MANIFEST, MEMORIES = "manifest.json", "memory-records.json"
_TELLTALE_KEYS = {"agentId", "artifactId", "packageVersion", "exportedFrom", "memoryRecordCount"}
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
_SETTING_OF = {"artifactId": "id", "artifactVersion": "version"} | {key: key for key in _SAME_KEYS}
_KEPT = {"id", "title", "summary", "source_type", "timestamp", "impact", "xp_awarded", "tags"}


class PackagedMemory(CamelModel):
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
        tied_to_codebase = bool(self.repo_id or self.codebase_fingerprint)
        return not tied_to_codebase if self.portable is None else self.portable


@dataclass(frozen=True, slots=True)
class AgentPackage:
    settings: CartridgeSettings
    memories: list[JsonObject]
    knowledge: list[str]
    findings: list[Finding]


def read_agent_package(tree: Tree) -> AgentPackage | None:
    """None if the folder isn't one: plenty of other things have a manifest.json."""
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
    if MEMORIES not in tree.files and not _TELLTALE_KEYS & manifest.keys():
        return None
    with located(MANIFEST):
        given = {ours: manifest[key] for key, ours in _SETTING_OF.items() if manifest.get(key)}
        settings = CartridgeSettings.read(given)

    records = _memories(tree)
    private = [record for record in records if not record.is_transferable]
    private_notes = {record.markdown_path for record in private}
    knowledge = [
        path
        for path in tree.files
        if (path.startswith("knowledge/") or ("/" not in path and path.lower().endswith(".md")))
        and path not in private_notes
    ]
    memories = [
        record.model_dump(by_alias=True, include=_KEPT, exclude_none=True)
        for record in records
        if record.is_transferable
    ]
    names = [record.id or record.title for record in private]
    findings = left_out(names, "learned on one codebase, so private under ACX 7.1", "memory record")
    return AgentPackage(settings, memories, knowledge, findings)


def _memories(tree: Tree) -> list[PackagedMemory]:
    if MEMORIES not in tree.files:
        return []
    with located(MEMORIES):
        records = jsontext.parse(read_input(tree.files[MEMORIES].real))
        if not isinstance(records, list):
            raise Refused(error("schema-invalid", "It must be a list of memory records."))
        return [PackagedMemory.read(record, f"[{index}]") for index, record in enumerate(records)]
