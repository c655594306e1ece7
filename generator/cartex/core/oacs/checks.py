"""Check one OACS record, such as a memory or a grant, against the rules of that standard.

OACS is a JSON format for the context that agents share. These checks look at the record alone, and
touch no file, network or clock. The checks that compare records are in `records_report`.
"""

from collections.abc import Iterator
from datetime import UTC, datetime

from cartex.core.base.findings import Finding, error, warning
from cartex.core.base.messages import listing, quoted
from cartex.core.oacs import models
from cartex.core.oacs.hashes import hash_findings
from cartex.core.oacs.leaks import leak_findings
from cartex.core.oacs.models import FIRST_HYPOTHESIS_DEPTH
from cartex.core.oacs.records import Record

_MIN_CONFIDENCE_BY_DEPTH = {3: 0.5, 4: 0.7, 5: 0.8}
"""The confidence that embedded evidence needs in order to support a hypothesis of each depth."""


def check_record(record: Record) -> list[Finding]:
    """Return the findings on a record's fields, its hash, secrets in it, and its type's rules."""
    return [
        *record.schema_faults,
        *hash_findings(record),
        *leak_findings(record, base_rules_only=True),
        *_type_specific_findings(record),
    ]


def has_expired(expires_at: str | None, now: datetime) -> bool:
    """Return whether the time `expires_at` has been reached. None and "" never expire.

    A time with no zone is taken as UTC. A time that can't be parsed counts as expired.
    """
    if not expires_at:
        return False
    try:
        expiry = datetime.fromisoformat(expires_at)
    except ValueError:
        return True
    return expiry.replace(tzinfo=expiry.tzinfo or UTC) <= now


def expiry_findings(record: Record, now: datetime) -> Iterator[Finding]:
    """Yield a warning if the record is a capsule or a grant that has expired."""
    capsule = record.as_model(models.ContextCapsule)
    if capsule and has_expired(capsule.expires_at, now):
        message = f"The capsule expired at {quoted(capsule.expires_at)}. Ask for a new one."
        yield warning("capsule-expired", message, record.where)
    grant = record.as_model(models.CapabilityGrant)
    if grant and has_expired(grant.expires_at, now):
        message = f"The grant expired at {quoted(grant.expires_at)}, and allows nothing."
        yield warning("grant-expired", message, record.where)


def _type_specific_findings(record: Record) -> Iterator[Finding]:
    """Apply the rules that OACS has for this type of record beyond its schema."""
    where = record.where
    if memory := record.as_model(models.MemoryRecord):
        yield from _hypothesis_findings(memory)
    elif grant := record.as_model(models.CapabilityGrant):
        yield from _wildcard_findings(grant, where)
    elif tool := record.as_model(models.ToolBinding):
        if tool.type == "http" and tool.permissions.get("allow_network") is not True:
            message = "An HTTP tool must opt in with permissions.allow_network = true."
            yield error("network-not-allowed", message, where)
    elif operation := record.as_model(models.Operation):
        if operation.status == "completed" and not operation.audit_event_id:
            yield error("audit-missing", "A completed operation needs an audit_event_id.", where)
    elif run := record.as_model(models.MemoryLoopRun):
        unproposed = [name for name in run.committed_memories if name not in run.proposed_memories]
        if unproposed:
            message = f"The run commits memories that it never proposed: {listing(unproposed)}."
            yield error("commit-not-proposed", message, where)
    elif result := record.as_model(models.RetrievalResult):
        for hit in result.hits:
            if hit.depth >= FIRST_HYPOTHESIS_DEPTH and hit.used_as_factual_evidence:
                message = f"This D{hit.depth} hit is a hypothesis, but is used as factual evidence."
                yield error("hypothesis-as-fact", message, hit.memory_id)


def _wildcard_findings(grant: models.CapabilityGrant, where: str) -> Iterator[Finding]:
    """Yield an error for each entry such as `team-*`, which looks like a pattern but isn't one."""
    for field in ("scope", "namespaces_allowed", "tools_allowed", "skills_allowed"):
        for entry in getattr(grant, field):
            if "*" in entry and entry != "*":
                message = (
                    f"A grant can't use a pattern such as {quoted(entry)}. "
                    "List exact names, or use '*' alone for all of them."
                )
                yield error("grant-wildcard", message, f"{where}.{field}")


def _hypothesis_findings(memory: models.MemoryRecord) -> Iterator[Finding]:
    """Check the evidence of a memory that is a hypothesis. Other memories need none."""
    if not memory.is_hypothesis:
        return
    evidence = memory.content.evidence
    if any(
        item.evidence_kind == "factual" and (item.depth or 0) >= FIRST_HYPOTHESIS_DEPTH
        for item in evidence
    ):
        message = (
            "The memory marks evidence of depth 3 or more as factual, "
            "but anything of that depth is a hypothesis."
        )
        yield error("hypothesis-as-fact", message, memory.id)
        return
    min_confidence = _MIN_CONFIDENCE_BY_DEPTH[memory.depth]
    needs_source = memory.depth == 5
    is_supported = memory.evidence_refs or any(
        item.confidence >= min_confidence and (item.source_ref or not needs_source)
        for item in evidence
    )
    # A memory that is only proposed may still be waiting for its evidence.
    if memory.is_active and not is_supported:
        message = (
            f"A committed D{memory.depth} memory needs evidence_refs, or embedded evidence with a "
            f"confidence of at least {min_confidence}{' and a source_ref' if needs_source else ''}."
        )
        yield error("hypothesis-unsupported", message, memory.id)
