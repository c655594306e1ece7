"""Find the OACS records in parsed JSON, and work out the type of each from its keys.

OACS is a JSON format for the context that agents share: memories, evidence, rules and so on. Most
records don't state which of these they are, and OACS's program `acs` prints them in several
wrappers. Nothing here touches a file or the network.
"""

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

_TOO_LOW_SCORE = -1000
"""`detect_type` rules out a type with this score or less, which takes some 500 unknown keys."""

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
"""The model for each type of record. A type is named after its OACS schema."""

ENCRYPTED_FIELDS = ("sensitive_ciphertext", "sensitive_nonce")
"""The encrypted part of an evidence record. Only the database that wrote it has the key."""

CAPSULE_REFERENCE_FIELDS = {
    "included_memories": MEMORY,
    "evidence_refs": EVIDENCE,
    "included_rules": RULE,
    "included_skills": SKILL,
    "included_tools": TOOL,
    "audit_refs": AUDIT,
}
"""The fields in which a capsule lists ids, each with the type of record that those ids name."""


@dataclass(frozen=True)
class Record:
    """One record's type and JSON. It may be invalid: `schema_faults` and `as_model` validate it."""

    type: str
    data: JsonObject
    """The JSON exactly as parsed. OACS's hashes tell `1.0` from `1`, so nothing is converted."""
    json_path: str = ""
    """Where the record is in its file, such as `memories[2]`."""

    @property
    def id(self) -> str | None:
        """Return the record's id, or None if it has none that is a string."""
        value = self.data.get("id")
        return value if isinstance(value, str) else None

    @property
    def where(self) -> str:
        """Return how a finding refers to this record: by its id, or else by its JSON path."""
        return self.id or self.json_path

    @cached_property
    def _validated(self) -> Model | Refused:
        try:
            return TYPES[self.type].read(self.data, self.where)
        except Refused as refusal:
            return refusal

    @property
    def schema_faults(self) -> tuple[Finding, ...]:
        """Return an error for each way in which the record doesn't fit the model of its type."""
        return self._validated.findings if isinstance(self._validated, Refused) else ()

    def as_model(self, model: builtins.type[M]) -> M | None:
        """Return the record as an instance of `model`, or None if it is invalid or another type."""
        return self._validated if isinstance(self._validated, model) else None


def detect_type(data: JsonObject) -> str | None:
    """Return the type of record whose keys fit `data` best, or None if no type is close.

    The fit need not be exact, so that a damaged record is still checked as the type that it is.
    """
    operation_prefix = str(data.get("operation")).partition(".")[0]
    scores = {}
    for record_type, model in TYPES.items():
        fields = model.model_fields
        required = {key for key, field in fields.items() if field.is_required()}
        present, missing = required & data.keys(), required - data.keys()
        if len(present) <= len(missing):
            continue
        unknown = data.keys() - fields.keys()
        score = 2 * len(present) - 3 * len(missing) - 2 * len(unknown)
        # The two types of operation require the same keys, so the operation's name breaks the tie.
        if record_type == f"{operation_prefix}_operation":
            score += 1
        if score > _TOO_LOW_SCORE:
            scores[record_type] = score
    return max(scores, key=scores.__getitem__, default=None)


def find_records(
    value: Any, forced_type: str | None = None, json_path: str = ""
) -> Iterator[Record]:
    """Yield the records in a file's JSON, with `forced_type` or else with their detected types.

    The JSON is one record or a list of them. It may be wrapped in an export, in one of OACS's
    conformance cases, or in an object with the key `capsule` or `memories`. Raise `Refused` on
    reaching a value that is not a record.
    """
    if isinstance(value, list):
        for index, item in enumerate(value):
            yield from find_records(item, forced_type, f"{json_path}[{index}]")
        return
    if not isinstance(value, dict):
        raise Refused(error("record-unknown", "An OACS record is a JSON object.", json_path))
    if value.keys() == {"schema", "reason", "payload"}:  # This is a conformance case.
        schema_name = str(value["schema"]).removesuffix(".schema.json")
        declared_type = schema_name if schema_name in TYPES else None
        yield from find_records(value["payload"], forced_type or declared_type)
        return

    looks_like_export = "capsule" in value and ("export_type" in value or "integrity" in value)
    wrapper_key = next((key for key in ("capsule", "memories") if key in value), None)
    if forced_type == EXPORT or looks_like_export:
        yield Record(EXPORT, value, json_path)
        if isinstance(value.get("capsule"), dict):
            yield Record(CAPSULE, value["capsule"], "capsule")
    elif wrapper_key and "id" not in value:
        yield from find_records(value[wrapper_key], forced_type, wrapper_key)
    elif record_type := forced_type or detect_type(value):
        yield Record(record_type, value, json_path)
    else:
        message = "Cartex doesn't recognise this as an OACS record. If it is one, name its type with --as."
        raise Refused(error("record-unknown", message, json_path))
