"""A capsule in plain words, with each of its references resolved or dangling."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from cartex.core.artifacts.description import Section, table
from cartex.core.base.tokens import estimate_tokens
from cartex.core.oacs import models
from cartex.core.oacs.leaks import leak_findings
from cartex.core.oacs.records import NAMED_BY_CAPSULE, Record

WITHHELD = "(not shown: it holds a secret)"


@dataclass(frozen=True, slots=True)
class Statement:
    """One memory."""

    id: str
    depth: int
    type: str
    text: str
    evidence_refs: list[str]
    status: str


@dataclass(frozen=True, slots=True)
class RecordReference:
    type: str
    id: str
    resolved: bool
    summary: str


@dataclass(frozen=True, slots=True)
class CapsuleContents:
    capsule_id: str
    purpose: str
    scope: list[str]
    token_budget: int
    tokens_used: int
    """An estimate, over the memories at hand."""
    permissions: dict[str, Any]
    expires_at: str | None
    forbidden_assumptions: list[str]
    facts: list[Statement]
    hypotheses: list[Statement]
    references: list[RecordReference]

    def sections(self) -> list[Section]:
        about = [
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
        shown = {statement.id for statement in (*self.facts, *self.hypotheses)}
        others = [
            (
                ref.type,
                ref.id,
                ref.summary if ref.resolved else "dangling: not among the records given",
            )
            for ref in self.references
            if ref.id not in shown
        ]
        columns = ("Depth", "Memory", "Text")
        return [
            *table("Capsule", ("Field", "Value"), (row for row in about if row[1])),
            *table("Facts (D0-D2)", columns, map(_row, self.facts)),
            *table(
                "Hypotheses (D3-D5)",
                columns,
                map(_row, self.hypotheses),
                "These may guide attention. They are not evidence.",
            ),
            *table("References", ("Type", "Id", "Content"), others),
        ]


def _row(statement: Statement) -> tuple[str, str, str]:
    status = "" if statement.status == "active" else f" ({statement.status})"
    return f"D{statement.depth} {statement.type}{status}", statement.id, statement.text


def summarise(record: Record) -> str:
    """One line on any record. A ProtectedRef stays a reference: nothing is looked up."""
    if any(leak_findings(record)):
        return WITHHELD
    if memory := record.view(models.MemoryRecord):
        return memory.content.text
    if evidence := record.view(models.EvidenceRef):
        payload = evidence.public_payload.get("output", evidence.public_payload)
        return f"{evidence.kind}: {json.dumps(payload, ensure_ascii=False)}"
    if rule := record.view(models.RuleManifest):
        return f"{rule.content} ({rule.enforcement_mode})"
    if grant := record.view(models.CapabilityGrant):
        denied = f", never {', '.join(grant.denied_operations)}" if grant.denied_operations else ""
        return (
            f"{grant.subject_actor_id} may {', '.join(grant.allowed_operations) or 'do nothing'}{denied}, "
            f"in scope {', '.join(grant.scope) or 'none'}, up to D{grant.memory_depth_allowed}"
        )
    if protected := record.view(models.ProtectedRef):
        return f"{protected.label}: a reference to {protected.uri or 'a protected value'}"
    keys = (
        "purpose",
        "description",
        "name",
        "operation",
        "op",
        "tool_name",
        "final_answer",
        "text",
    )
    return next((str(record.data[key]) for key in keys if record.data.get(key)), "")


def explain(capsule: models.ContextCapsule, records: Iterable[Record]) -> CapsuleContents:
    at_hand = {(record.type, record.id): record for record in records}
    references, statements = [], []
    for field, kind in NAMED_BY_CAPSULE.items():
        for name in dict.fromkeys(getattr(capsule, field)):
            record = at_hand.get((kind, name))
            references.append(
                RecordReference(kind, name, bool(record), summarise(record) if record else "")
            )
            if record and (memory := record.view(models.MemoryRecord)):
                statements.append(_statement(memory, references[-1].summary))
    return CapsuleContents(
        capsule_id=capsule.id,
        purpose=capsule.purpose,
        scope=capsule.scope,
        token_budget=capsule.token_budget,
        tokens_used=sum(estimate_tokens(statement.text) for statement in statements),
        permissions=capsule.permissions,
        expires_at=capsule.expires_at,
        forbidden_assumptions=capsule.forbidden_assumptions,
        facts=[s for s in statements if s.depth < models.FIRST_HYPOTHESIS_DEPTH],
        hypotheses=[s for s in statements if s.depth >= models.FIRST_HYPOTHESIS_DEPTH],
        references=references,
    )


def _statement(m: models.MemoryRecord, text: str) -> Statement:
    return Statement(m.id, m.depth, m.memory_type, text, m.evidence_refs, m.lifecycle_status)
