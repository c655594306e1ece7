"""OACS's rules for one record, judged by content alone."""

from collections.abc import Iterator
from datetime import UTC, datetime

from cartex.core.base.findings import Finding, error, warning
from cartex.core.base.messages import listing, quoted
from cartex.core.oacs import models
from cartex.core.oacs.hashes import hash_findings
from cartex.core.oacs.leaks import leak_findings
from cartex.core.oacs.models import FIRST_HYPOTHESIS_DEPTH
from cartex.core.oacs.records import Record

_LEAST_CONFIDENCE = {3: 0.5, 4: 0.7, 5: 0.8}


def check_record(record: Record) -> list[Finding]:
    return [
        *record.schema_faults,
        *hash_findings(record),
        *leak_findings(record),
        *_meaning(record),
    ]


def has_expired(expires_at: str | None, now: datetime) -> bool:
    """A time with no zone is UTC. One that can't be read counts as past."""
    if not expires_at:
        return False
    try:
        moment = datetime.fromisoformat(expires_at)
    except ValueError:
        return True
    return moment.replace(tzinfo=moment.tzinfo or UTC) <= now


def expiry_findings(record: Record, now: datetime) -> Iterator[Finding]:
    capsule, grant = record.view(models.ContextCapsule), record.view(models.CapabilityGrant)
    if capsule and has_expired(capsule.expires_at, now):
        message = f"The capsule expired at {quoted(capsule.expires_at)}. Ask for a new one."
        yield warning("capsule-expired", message, record.where)
    if grant and has_expired(grant.expires_at, now):
        message = f"The grant expired at {quoted(grant.expires_at)}, and allows nothing."
        yield warning("grant-expired", message, record.where)


def _meaning(record: Record) -> Iterator[Finding]:
    where = record.where
    if memory := record.view(models.MemoryRecord):
        yield from _memory(memory)
    elif grant := record.view(models.CapabilityGrant):
        for field in ("scope", "namespaces_allowed", "tools_allowed", "skills_allowed"):
            for entry in getattr(grant, field):
                if "*" in entry and entry != "*":
                    message = (
                        f"{quoted(entry)} is no pattern: only a lone '*' is. List exact names."
                    )
                    yield error("grant-wildcard", message, f"{where}.{field}")
    elif tool := record.view(models.ToolBinding):
        if tool.type == "http" and tool.permissions.get("allow_network") is not True:
            message = "An HTTP tool must opt in with permissions.allow_network = true."
            yield error("network-not-allowed", message, where)
    elif operation := record.view(models.Operation):
        if operation.status == "completed" and not operation.audit_event_id:
            yield error("audit-missing", "A completed operation needs an audit_event_id.", where)
    elif run := record.view(models.MemoryLoopRun):
        if extra := [name for name in run.committed_memories if name not in run.proposed_memories]:
            yield error(
                "commit-not-proposed", f"It commits {listing(extra)}, never proposed.", where
            )
    elif result := record.view(models.RetrievalResult):
        for hit in result.hits:
            if hit.depth >= FIRST_HYPOTHESIS_DEPTH and hit.used_as_factual_evidence:
                message = f"This D{hit.depth} hit is a hypothesis, but is used as factual evidence."
                yield error("hypothesis-as-fact", message, hit.memory_id)


def _memory(memory: models.MemoryRecord) -> Iterator[Finding]:
    if not memory.is_hypothesis:
        return
    items = memory.content.evidence
    if any(
        i.evidence_kind == "factual" and (i.depth or 0) >= FIRST_HYPOTHESIS_DEPTH for i in items
    ):
        message = "It embeds evidence of depth 3 or more as factual, though that is a hypothesis."
        yield error("hypothesis-as-fact", message, memory.id)
        return
    least = _LEAST_CONFIDENCE[memory.depth]
    supported = memory.evidence_refs or any(
        item.confidence >= least and (memory.depth < 5 or item.source_ref) for item in items
    )
    if memory.is_active and not supported:  # A candidate may still be waiting for its evidence.
        message = (
            f"A committed D{memory.depth} memory needs evidence_refs, or embedded evidence with a "
            f"confidence of at least {least}{' and a source_ref' if memory.depth == 5 else ''}."
        )
        yield error("hypothesis-unsupported", message, memory.id)
