"""Load a bundle into an OACS store, with new ids, so that the capsule's references resolve there.

`acs` mints an id for everything it takes in, and takes in only part of each record. Memories stay
candidates, which no query sees, until their evidence and depth are as the sender had them.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from cartex.agent.acs import Acs
from cartex.core.artifacts.capsule.artifact import CapsuleBundle
from cartex.core.artifacts.capsule.bundling import require_current
from cartex.core.base.digests import bare
from cartex.core.base.findings import Finding, Refused, info, refuse_errors, warning
from cartex.core.base.messages import count, listing
from cartex.core.oacs import models
from cartex.core.oacs.hashes import seal_capsule
from cartex.core.oacs.reading import valid_records
from cartex.core.oacs.records import CAPSULE_REFERENCE_FIELDS
from cartex.core.parsing.jsontext import JsonObject

_DEEPEST_FACT = models.FIRST_HYPOTHESIS_DEPTH - 1


@dataclass
class Imported:
    capsule_id: str
    ids: dict[str, str] = field(default_factory=dict)
    """The sender's id -> the receiver's."""
    findings: list[Finding] = field(default_factory=list)

    def lost(self, message: str, where: str = "") -> None:
        self.findings.append(warning("import-loss", message, where))


def import_bundle(bundle: CapsuleBundle, acs: Acs, now: datetime) -> Imported:
    capsule = require_current(bundle.records[0], now)
    refuse_errors(finding for finding in bundle.rules() if finding.severity == "error")
    # `acs` overwrites a capsule of the same id in silence, so the sender mustn't choose the id.
    result = Imported(f"ctx_{bare(bundle.digest)[:32]}")
    with suppress(Refused):
        acs.run("capsule inspect", result.capsule_id).text("id")
        result.findings.append(
            info("already-imported", "This store has the bundle already; nothing changed.")
        )
        return result

    memories = valid_records(bundle.records, models.MemoryRecord)
    try:
        _propose(memories, acs, result)  # First, because it is what a locked store refuses.
        for evidence in valid_records(bundle.records, models.EvidenceRef):
            _evidence(evidence, acs, result)
        _rules(valid_records(bundle.records, models.RuleManifest), acs, result)
        _bindings(capsule, acs, result)
        for memory in memories:
            _commit(memory, acs, result)
        fields: JsonObject = capsule.model_dump()
        fields |= {
            "id": result.capsule_id,
            "actor_id": acs.actor,
            "agent_id": None,
        }
        fields["permissions"] = {name: value is True for name, value in capsule.permissions.items()}
        for key in CAPSULE_REFERENCE_FIELDS:
            if dropped := [name for name in fields[key] if name not in result.ids]:
                result.lost(f"Not in your store, so dropped from {key}: {listing(dropped)}.")
            fields[key] = [result.ids[name] for name in fields[key] if name in result.ids]
        acs.load("capsule import", seal_capsule(fields))
    except Refused as refusal:
        made = [new for old, new in result.ids.items() if new != old]
        left = (
            [warning("import-loss", f"These records stay in your store: {', '.join(made)}.")]
            if made
            else []
        )
        raise Refused(*refusal.findings, *left) from None
    return result


def _propose(memories: list[models.MemoryRecord], acs: Acs, result: Imported) -> None:
    if not memories:
        return
    proposed = acs.load("memory import", [memory.model_dump() for memory in memories])
    result.ids |= {
        old.id: new.text("id")
        for old, new in zip(memories, proposed.items(len(memories)), strict=True)
    }
    result.lost(
        f"acs keeps the text, type, depth and scope of the {count(len(memories), 'memory', 'memories')}, "
        "but not their attribution, confidence, tags, embedded evidence, namespace or dates."
    )


def _evidence(evidence: models.EvidenceRef, acs: Acs, result: Imported) -> None:
    """There is no import for evidence, so it goes in as a tool's result."""
    payload = evidence.public_payload
    output = payload["output"] if isinstance(payload.get("output"), dict) else payload
    tool = {
        key: str(payload[key])
        for key in ("tool_id", "tool_name", "tool_type", "source_uri")
        if payload.get(key)
    }
    tool = {"tool_id": evidence.kind, "source_uri": evidence.uri} | tool
    try:
        made = acs.run(
            "tool ingest-result",
            acting=True,
            output=json.dumps(output),
            scope=evidence.scope,
            **tool,
        )
    except Refused as refusal:
        result.lost(str(refusal), evidence.id)
    else:
        result.ids[evidence.id] = made.text("evidence_ref")
        result.lost(
            "Recorded anew as a tool result, without its input hash and attribution.", evidence.id
        )


def _rules(rules: list[models.RuleManifest], acs: Acs, result: Imported) -> None:
    listed = acs.run("rule list", acting=False).items() if rules else []
    known = {(rule.text("name"), rule.text("content")): rule.text("id") for rule in listed}
    for rule in rules:
        if (rule.name, rule.content) in known:
            result.ids[rule.id] = known[rule.name, rule.content]
        elif rule.status == "active":
            result.ids[rule.id] = acs.run(
                "rule add", acting=False, name=rule.name, content=rule.content
            ).text("id")
            message = "Added as a rule for your whole store: acs keeps its name and text, not its scope or mode."
            result.lost(message, rule.id)


def _bindings(capsule: models.ContextCapsule, acs: Acs, result: Imported) -> None:
    """A skill or tool can run commands, so none is ever added. One that the store has resolves."""
    for command, names in (
        ("skill list", capsule.included_skills),
        ("tool list", capsule.included_tools),
    ):
        if names:
            held = (item.text("id") for item in acs.run(command, acting=False).items())
            result.ids |= {name: name for name in held if name in names}


def _commit(memory: models.MemoryRecord, acs: Acs, result: Imported) -> None:
    """`sharpen` is the only way to link evidence. It makes a hypothesis D2, and `blur` undoes that."""
    name = result.ids[memory.id]
    linked = [result.ids[ref] for ref in memory.evidence_refs if ref in result.ids]
    for evidence in linked:
        acs.run("memory sharpen", name, evidence=evidence)
    for _ in range(memory.depth - _DEEPEST_FACT if linked else 0):
        acs.run("memory blur", name)
    if len(linked) < len(memory.evidence_refs):
        result.lost(
            "Some of its evidence is not in your store, so those links are gone.", memory.id
        )
    if not memory.is_active:
        result.lost(f"It was {memory.lifecycle_status}, so it stays a candidate.", memory.id)
    elif memory.is_hypothesis and not linked:
        result.lost(
            "acs commits no hypothesis without evidence, so it stays a candidate.", memory.id
        )
    else:
        acs.run("memory commit", name)
