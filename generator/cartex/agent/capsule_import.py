"""Add a capsule bundle's records to the user's OACS store, by running the `acs` program.

OACS is a format and a store for agents' context. A capsule names the memories, evidence and rules
that one agent hands to another, and a bundle is a signed capsule together with those records.

`acs` gives a new id to each record that it imports, so the capsule is rewritten to name the new
ids. It also keeps only part of each record, and each such loss is reported as a warning. A memory
stays a candidate, which no query returns, until its evidence and its depth are restored. Depth is
OACS's scale from exact facts to hypotheses.
"""

import json
from dataclasses import dataclass, field
from datetime import datetime

from cartex.agent.acs import Acs
from cartex.core.artifacts.capsule.artifact import CapsuleBundle
from cartex.core.artifacts.capsule.bundling import require_current
from cartex.core.base.digests import bare
from cartex.core.base.findings import Finding, Refused, error, info, refuse_errors, warning
from cartex.core.base.messages import count, listing
from cartex.core.oacs import models
from cartex.core.oacs.hashes import seal_capsule
from cartex.core.oacs.reading import valid_records
from cartex.core.oacs.records import CAPSULE_REFERENCE_FIELDS
from cartex.core.parsing.jsontext import JsonObject

_MAX_FACT_DEPTH = models.FIRST_HYPOTHESIS_DEPTH - 1


@dataclass
class ImportResult:
    """What an import added to the store, and what it could not keep."""

    capsule_id: str
    """The capsule's id in the user's store."""
    ids: dict[str, str] = field(default_factory=dict)
    """Each record's id in the user's store, by the id that the sender gave it."""
    findings: list[Finding] = field(default_factory=list)

    def report_loss(self, message: str, where: str = "") -> None:
        """Add a warning that the store doesn't have something as the sender had it."""
        self.findings.append(warning("import-loss", message, where))


def import_bundle(bundle: CapsuleBundle, acs: Acs, now: datetime) -> ImportResult:
    """Import a bundle whose signature the caller has verified. Importing it again does nothing.

    Raise `Refused` if the bundle is invalid or has expired, or if `acs` fails. Records that were
    added before a failure are not removed, and the refusal lists them.
    """
    if bundle.encrypted:
        message = (
            "This capsule is encrypted, and `acs` imports only from files, which would hold it in "
            "plain text. Read it with `cartex capsule render --key`, or decrypt it with age first."
        )
        raise Refused(error("capsule-encrypted", message))
    capsule = require_current(bundle.records[0], now)
    refuse_errors(finding for finding in bundle.rules() if finding.severity == "error")
    # `acs` silently overwrites a capsule that has the same id, so the sender mustn't choose the id.
    result = ImportResult(f"ctx_{bare(bundle.digest)[:32]}")
    if _store_has_capsule(result.capsule_id, acs):
        result.findings.append(
            info("already-imported", "This store has the bundle already; nothing changed.")
        )
        return result

    memories = valid_records(bundle.records, models.MemoryRecord)
    try:
        # Memories go first. A locked store refuses them, and then nothing else has been added yet.
        _add_candidate_memories(memories, acs, result)
        for evidence in valid_records(bundle.records, models.EvidenceRef):
            _add_evidence(evidence, acs, result)
        _add_rules(valid_records(bundle.records, models.RuleManifest), acs, result)
        _match_skills_and_tools(capsule, acs, result)
        for memory in memories:
            _link_and_commit_memory(memory, acs, result)
        _add_capsule(capsule, acs, result)
    except Refused as refusal:
        findings = list(refusal.findings)
        if added := [new for old, new in result.ids.items() if new != old]:
            message = f"These records stay in your store: {', '.join(added)}."
            findings.append(warning("import-loss", message))
        raise Refused(*findings) from None
    return result


def _store_has_capsule(capsule_id: str, acs: Acs) -> bool:
    try:
        acs.run("capsule inspect", capsule_id).text("id")
    except Refused:
        return False
    return True


def _add_candidate_memories(
    memories: list[models.MemoryRecord], acs: Acs, result: ImportResult
) -> None:
    if not memories:
        return
    reply = acs.run_with_file("memory import", [memory.model_dump() for memory in memories])
    result.ids |= {
        old.id: new.text("id")
        for old, new in zip(memories, reply.items(len(memories)), strict=True)
    }
    result.report_loss(
        f"acs keeps the text, type, depth and scope of the {count(len(memories), 'memory', 'memories')}, "
        "but not their attribution, confidence, tags, embedded evidence, namespace or dates."
    )


def _add_evidence(evidence: models.EvidenceRef, acs: Acs, result: ImportResult) -> None:
    """Record `evidence` as the result of a tool, because `acs` has no command to import it."""
    payload = evidence.public_payload
    output = payload["output"] if isinstance(payload.get("output"), dict) else payload
    tool = {"tool_id": evidence.kind, "source_uri": evidence.uri}
    for key in ("tool_id", "tool_name", "tool_type", "source_uri"):
        if payload.get(key):
            tool[key] = str(payload[key])
    try:
        reply = acs.run(
            "tool ingest-result",
            as_actor=True,
            output=json.dumps(output),
            scope=evidence.scope,
            **tool,
        )
    except Refused as refusal:
        result.report_loss(str(refusal), evidence.id)
    else:
        result.ids[evidence.id] = reply.text("evidence_ref")
        result.report_loss(
            "This evidence was recorded as a new tool result, without its input hash and attribution.",
            evidence.id,
        )


def _add_rules(rules: list[models.RuleManifest], acs: Acs, result: ImportResult) -> None:
    """Add each active rule, unless the store has one with the same name and text."""
    if not rules:
        return
    existing_ids = {
        (rule.text("name"), rule.text("content")): rule.text("id")
        for rule in acs.run("rule list", as_actor=False).items()
    }
    for rule in rules:
        if (rule.name, rule.content) in existing_ids:
            result.ids[rule.id] = existing_ids[rule.name, rule.content]
        elif rule.status == "active":
            reply = acs.run("rule add", as_actor=False, name=rule.name, content=rule.content)
            result.ids[rule.id] = reply.text("id")
            result.report_loss(
                "This rule now applies to your whole store, because acs keeps its name and text, "
                "but not its scope or mode.",
                rule.id,
            )


def _match_skills_and_tools(capsule: models.ContextCapsule, acs: Acs, result: ImportResult) -> None:
    """Note which of the capsule's skills and tools the store has.

    None is ever added, because a skill or a tool can run commands.
    """
    for command, wanted in (
        ("skill list", capsule.included_skills),
        ("tool list", capsule.included_tools),
    ):
        if wanted:
            existing = (item.text("id") for item in acs.run(command, as_actor=False).items())
            result.ids |= {name: name for name in existing if name in wanted}


def _link_and_commit_memory(memory: models.MemoryRecord, acs: Acs, result: ImportResult) -> None:
    """Link a candidate memory to its evidence, and make it active if the sender's was.

    `acs memory sharpen` is the only way to link evidence, but it also lowers a hypothesis to the
    depth of a fact. Each `acs memory blur` raises the depth by one again.
    """
    new_id = result.ids[memory.id]
    evidence_ids = [result.ids[ref] for ref in memory.evidence_refs if ref in result.ids]
    for evidence_id in evidence_ids:
        acs.run("memory sharpen", new_id, evidence=evidence_id)
    if evidence_ids:
        for _ in range(memory.depth - _MAX_FACT_DEPTH):
            acs.run("memory blur", new_id)
    if len(evidence_ids) < len(memory.evidence_refs):
        result.report_loss(
            "Some of this memory's evidence is not in your store, so those links are gone.",
            memory.id,
        )
    if not memory.is_active:
        result.report_loss(
            f"This memory was {memory.lifecycle_status}, so it stays a candidate, "
            "which queries don't return.",
            memory.id,
        )
    elif memory.is_hypothesis and not evidence_ids:
        result.report_loss(
            "acs commits no hypothesis without evidence, so this one stays a candidate, "
            "which queries don't return.",
            memory.id,
        )
    else:
        acs.run("memory commit", new_id)


def _add_capsule(capsule: models.ContextCapsule, acs: Acs, result: ImportResult) -> None:
    """Import the capsule as the user's own, naming only the records that their store has."""
    fields: JsonObject = capsule.model_dump()
    fields |= {"id": result.capsule_id, "actor_id": acs.actor, "agent_id": None}
    fields["permissions"] = {name: value is True for name, value in capsule.permissions.items()}
    for key in CAPSULE_REFERENCE_FIELDS:
        if dropped := [name for name in fields[key] if name not in result.ids]:
            result.report_loss(
                f"These are not in your store, so they were dropped from {key}: {listing(dropped)}."
            )
        fields[key] = [result.ids[name] for name in fields[key] if name in result.ids]
    acs.run_with_file("capsule import", seal_capsule(fields))
