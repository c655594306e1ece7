"""Find the OACS records in whatever `acs` printed, and tell their types by their content."""

import builtins
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from cartex.core.base.findings import Finding, Refused, error
from cartex.core.oacs import models
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import Model

M = TypeVar("M", bound=Model)

CAPSULE, EXPORT = "context_capsule", "context_capsule_export"
MEMORY, EVIDENCE, RULE = "memory_record", "evidence_ref", "rule_manifest"
SKILL, TOOL, GRANT, AUDIT = "skill_manifest", "tool_binding", "capability_grant", "audit_event"

TYPES: dict[str, type[Model]] = {
    CAPSULE: models.ContextCapsule,
    EXPORT: models.ContextCapsuleExport,
    MEMORY: models.MemoryRecord,
    EVIDENCE: models.EvidenceRef,
    RULE: models.RuleManifest,
    SKILL: models.SkillManifest,
    TOOL: models.ToolBinding,
    GRANT: models.CapabilityGrant,
    AUDIT: models.AuditEvent,
    "actor": models.Actor,
    "context_operation": models.ContextOperation,
    "mcp_binding": models.McpBinding,
    "memory_call": models.MemoryCall,
    "memory_loop_run": models.MemoryLoopRun,
    "memory_operation": models.MemoryOperation,
    "protected_ref": models.ProtectedRef,
    "retrieval_query": models.RetrievalQuery,
    "retrieval_result": models.RetrievalResult,
    "storage_selector": models.StorageSelector,
    "tool_call_result": models.ToolCallResult,
}
"""By the names of OACS's schemas."""

STORE_ONLY = ("sensitive_ciphertext", "sensitive_nonce")
"""The encrypted part of evidence, which only its own store's key opens."""

NAMED_BY_CAPSULE = {
    "included_memories": MEMORY,
    "evidence_refs": EVIDENCE,
    "included_rules": RULE,
    "included_skills": SKILL,
    "included_tools": TOOL,
    "audit_refs": AUDIT,
}


@dataclass(frozen=True)
class Record:
    type: str
    data: JsonObject
    """As parsed, so that `1.0` is still not `1`: OACS's hashes tell them apart."""
    place: str = ""
    """Where it stands in its file."""

    @property
    def id(self) -> str | None:
        return value if isinstance(value := self.data.get("id"), str) else None

    @property
    def where(self) -> str:
        return self.id or self.place

    @cached_property
    def _validated(self) -> Model | Refused:
        try:
            return TYPES[self.type].read(self.data, self.where)
        except Refused as refusal:
            return refusal

    @property
    def schema_faults(self) -> tuple[Finding, ...]:
        return self._validated.findings if isinstance(self._validated, Refused) else ()

    def view(self, model: builtins.type[M]) -> M | None:
        """The record as `model`, if it is a valid one."""
        return self._validated if isinstance(self._validated, model) else None


def detect(data: JsonObject) -> str | None:
    """The type whose keys fit best, so that a damaged record is still judged as what it is."""

    def fit(name: str) -> int:
        fields = TYPES[name].model_fields
        required = {key for key, field in fields.items() if field.is_required()}
        if len(required & data.keys()) * 2 <= len(required):
            return -1000
        family = str(data.get("operation")).partition(".")[0]
        return (
            2 * len(required & data.keys())
            - 3 * len(required - data.keys())
            - 2 * len(data.keys() - fields.keys())
            + (name == f"{family}_operation")
        )

    best = max(TYPES, key=fit)
    return best if fit(best) > -1000 else None


def find_records(value: Any, forced: str | None = None, place: str = "") -> Iterator[Record]:
    """The records in a file's JSON: one, a list, or either inside a wrapper or an envelope."""
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from find_records(item, forced, f"{place}[{index}]")
        return
    if not isinstance(value, dict):
        raise Refused(error("record-unknown", "An OACS record is a JSON object.", place))
    if value.keys() == {"schema", "reason", "payload"}:  # How OACS ships a conformance case.
        declared = str(value["schema"]).removesuffix(".schema.json")
        yield from find_records(
            value["payload"], forced or (declared if declared in TYPES else None)
        )
        return
    is_export = forced == EXPORT or (
        "capsule" in value and bool({"export_type", "integrity"} & value.keys())
    )
    if is_export:
        yield Record(EXPORT, value, place)
        if isinstance(value.get("capsule"), dict):
            yield Record(CAPSULE, value["capsule"], "capsule")
    elif "id" not in value and (
        key := next((k for k in ("capsule", "memories") if k in value), None)
    ):
        yield from find_records(value[key], forced, key)
    elif kind := forced or detect(value):
        yield Record(kind, value, place)
    else:
        message = "It is no OACS record that Cartex knows. If it is one, name its type with --as."
        raise Refused(error("record-unknown", message, place))
