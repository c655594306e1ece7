"""Describe what a capsule holds, for a person to read.

A capsule is an OACS record that lists, by id, the memories, evidence and rules that one agent hands
to another. This module looks those ids up among the records that the caller gives, and separates
the memories by depth: D0 to D2 are facts, and D3 to D5 are hypotheses. It touches no file or network.
"""

import json
from collections.abc import Container, Iterable
from dataclasses import dataclass
from typing import Any

from cartex.core.artifacts.description import Section, table
from cartex.core.base.tokens import estimate_tokens
from cartex.core.oacs import models
from cartex.core.oacs.leaks import leak_findings
from cartex.core.oacs.records import CAPSULE_REFERENCE_FIELDS, Record

WITHHELD = "(not shown: it holds a secret)"
"""The text that is shown in place of a record that holds a secret."""

ALTERED = "(not shown: it failed its hash check)"
"""The text that a capsule shows in place of a record that changed after it was hashed."""

_SUMMARY_KEYS = (
    "purpose",
    "description",
    "name",
    "operation",
    "op",
    "tool_name",
    "final_answer",
    "text",
)
"""A record whose type has no summary of its own is summarised by the first of these that it has."""


@dataclass(frozen=True, slots=True)
class Statement:
    """One memory that a capsule names: either a fact or a hypothesis."""

    id: str
    depth: int
    type: str
    text: str
    evidence_refs: list[str]
    status: str


@dataclass(frozen=True, slots=True)
class RecordReference:
    """An id that a capsule lists, with a summary of the record that it names."""

    type: str
    id: str
    resolved: bool
    """Whether the record was among those given. If it was not, `summary` is empty."""
    summary: str


@dataclass(frozen=True, slots=True)
class CapsuleContents:
    """A capsule's own fields, together with the records that it names."""

    capsule_id: str
    purpose: str
    scope: list[str]
    token_budget: int
    tokens_used: int
    """An estimate of the tokens in those of its memories that were given."""
    permissions: dict[str, Any]
    expires_at: str | None
    forbidden_assumptions: list[str]
    facts: list[Statement]
    hypotheses: list[Statement]
    references: list[RecordReference]

    def sections(self) -> list[Section]:
        """Return the capsule's fields, facts, hypotheses and other records as tables to display."""
        fields = [
            ("Purpose", self.purpose),
            ("Scope", self.scope or "none"),
            (
                "Budget",
                f"{self.token_budget:,} tokens, of which its memories use about {self.tokens_used:,}",
            ),
            ("May", [name for name, value in self.permissions.items() if value is True]),
            ("May not", [name for name, value in self.permissions.items() if value is not True]),
            ("Expires", self.expires_at or "never"),
            *(("Must not assume", text) for text in self.forbidden_assumptions),
        ]
        memory_ids = {statement.id for statement in (*self.facts, *self.hypotheses)}
        other_records = [
            (
                reference.type,
                reference.id,
                reference.summary
                if reference.resolved
                else "dangling: not among the records given",
            )
            for reference in self.references
            if reference.id not in memory_ids
        ]
        columns = ("Depth", "Memory", "Text")
        return [
            *table("Capsule", ("Field", "Value"), (row for row in fields if row[1])),
            *table("Facts (D0-D2)", columns, map(_memory_row, self.facts)),
            *table(
                "Hypotheses (D3-D5)",
                columns,
                map(_memory_row, self.hypotheses),
                "These may guide attention. They are not evidence.",
            ),
            *table("References", ("Type", "Id", "Content"), other_records),
        ]


def _memory_row(statement: Statement) -> tuple[str, str, str]:
    status = "" if statement.status == "active" else f" ({statement.status})"
    return f"D{statement.depth} {statement.type}{status}", statement.id, statement.text


def summarise(record: Record) -> str:
    """Return the main text of a record of any type, or `WITHHELD` if it holds a secret.

    A `ProtectedRef` is described as a reference. The value that it points to is never looked up.
    """
    if any(leak_findings(record)):
        return WITHHELD
    if memory := record.as_model(models.MemoryRecord):
        return memory.content.text
    if evidence := record.as_model(models.EvidenceRef):
        payload = evidence.public_payload.get("output", evidence.public_payload)
        return f"{evidence.kind}: {json.dumps(payload, ensure_ascii=False)}"
    if rule := record.as_model(models.RuleManifest):
        return f"{rule.content} ({rule.enforcement_mode})"
    if grant := record.as_model(models.CapabilityGrant):
        denied = f", never {', '.join(grant.denied_operations)}" if grant.denied_operations else ""
        return (
            f"{grant.subject_actor_id} may {', '.join(grant.allowed_operations) or 'do nothing'}{denied}, "
            f"in scope {', '.join(grant.scope) or 'none'}, up to D{grant.memory_depth_allowed}"
        )
    if protected := record.as_model(models.ProtectedRef):
        return f"{protected.label}: a reference to {protected.uri or 'a protected value'}"
    return next((str(record.data[key]) for key in _SUMMARY_KEYS if record.data.get(key)), "")


def explain(
    capsule: models.ContextCapsule,
    records: Iterable[Record],
    altered: Container[tuple[str, str | None]] = (),
) -> CapsuleContents:
    """Return a capsule's contents, looking up each id that it lists among `records`.

    `altered` has the type and id of each record that failed its hash. Their text is left out.
    """
    available = {(record.type, record.id): record for record in records}
    references, statements = [], []
    for field, record_type in CAPSULE_REFERENCE_FIELDS.items():
        for record_id in dict.fromkeys(getattr(capsule, field)):
            if (record_type, record_id) in altered:
                references.append(RecordReference(record_type, record_id, True, ALTERED))
                continue
            record = available.get((record_type, record_id))
            summary = summarise(record) if record else ""
            references.append(RecordReference(record_type, record_id, record is not None, summary))
            memory = record.as_model(models.MemoryRecord) if record else None
            if memory:
                statements.append(_statement(memory, summary))
    return CapsuleContents(
        capsule_id=capsule.id,
        purpose=capsule.purpose,
        scope=capsule.scope,
        token_budget=capsule.token_budget,
        tokens_used=sum(estimate_tokens(statement.text) for statement in statements),
        permissions=capsule.permissions,
        expires_at=capsule.expires_at,
        forbidden_assumptions=capsule.forbidden_assumptions,
        facts=[item for item in statements if item.depth < models.FIRST_HYPOTHESIS_DEPTH],
        hypotheses=[item for item in statements if item.depth >= models.FIRST_HYPOTHESIS_DEPTH],
        references=references,
    )


def _statement(memory: models.MemoryRecord, text: str) -> Statement:
    return Statement(
        id=memory.id,
        depth=memory.depth,
        type=memory.memory_type,
        text=text,
        evidence_refs=memory.evidence_refs,
        status=memory.lifecycle_status,
    )
