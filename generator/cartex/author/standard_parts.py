"""The documents that ACX demands of every cartridge, claiming no more than the publisher said."""

from cartex.author.settings import CapabilitySetting, HarnessSettings, LoopSettings
from cartex.core.artifacts.cartridge import package
from cartex.core.artifacts.cartridge.records import artifact_fingerprint
from cartex.core.base.digests import sha256_hex
from cartex.core.parsing.jsontext import JsonObject

ENGINE = {"id": "local-hash-128", "dim": 128}
"""ACX demands an engine's name even where, as here, no vectors are shipped."""

# ACX 8.4's four roles: (role, scopes, its one argument, what it does).
_ROLES = (
    ("execute", ["exec"], "command", "Runs a command."),
    ("dispatch", ["dispatch"], "task", "Hands a task to another agent."),
    ("memory.write", ["memory.write"], "summary", "Records something learned."),
    ("search", ["search", "memory.read"], "query", "Finds memories and knowledge."),
)
_COLUMN_TYPES = {
    "portable": "bool",
    "tags": "list<utf8>",
    "xp_awarded": "int32",
    "vector": f"fixed_size_list<float32, {ENGINE['dim']}>",
}


def harness_manifest(needs: HarnessSettings) -> JsonObject:
    manifest: JsonObject = {
        "schemaVersion": package.HARNESS_VERSION,
        "mcp": {"minProtocolRevision": "2024-11-05"},
        "model": {
            "toolUse": True,
            "minContextWindowTokens": needs.min_context_tokens,
            "structuredOutput": needs.structured_output,
        },
        "requiredTools": [
            {
                "role": f"acx:{role}",
                "tier": "required",
                "capabilityScopes": scopes,
                "name": role.replace(".", "_"),
                "description": description,
                "inputSchema": {
                    "type": "object",
                    "required": [argument],
                    "properties": {argument: {"type": "string"}},
                },
            }
            for role, scopes, argument, description in _ROLES
        ],
    }
    if needs.reads or needs.writes:
        manifest["filesystem"] = {"read": needs.reads, "write": needs.writes}
    if needs.hosts:
        manifest["network"] = {"egress": "allowlist", "allowlist": needs.hosts}
    return manifest


def loop_policy(settings: LoopSettings) -> JsonObject:
    loop: JsonObject = {
        "maxTurns": settings.max_turns,
        "cycle": ["gather_context", "act", "verify"],
        "stopConditions": [{"when": when, "action": "stop"} for when in ("completed", "max_turns")],
    }
    if settings.verify or settings.pass_intent:
        intent = settings.pass_intent or "Every command exits 0."
        loop["verification"] = {"commands": settings.verify, "passIntent": intent}
    context = {"retrieval": settings.retrieval, "embeddingEngineId": ENGINE["id"]}
    return {"schemaVersion": package.LOOP_POLICY_VERSION, "loop": loop, "context": context}


def lance_descriptor() -> JsonObject:
    return {
        "schemaVersion": package.LANCE_VERSION,
        "format": "lancedb",
        "table": "memories",
        "partitionBy": "zone",
        "distanceMetric": "cosine",
        "embeddingEngine": ENGINE,
        "columns": [
            {
                "name": name,
                "type": _COLUMN_TYPES.get(name, "utf8"),
                "nullable": name == "codebase_fingerprint",
            }
            for name in package.LANCE_COLUMNS
        ],
    }


def capability_record(declared: CapabilitySetting, created_at: str) -> JsonObject:
    """A self-declared capability: TrueSkill's prior, no samples and no evidence (ACX 6.2)."""
    stack = sorted(set(declared.stack))
    address = sha256_hex(f"{declared.task_type}|{','.join(stack)}|{declared.domain}".encode())
    prior = {"mu": 25, "sigma": 8.333, "score": 0, "confidence": 0, "verified": False}
    return {
        "schemaVersion": "acx.capability/1",
        "id": f"cap-{address[:16]}",
        "taskType": declared.task_type,
        "stack": stack,
        "domain": declared.domain,
        "proficiency": {"scale": "acx.proficiency/trueskill-1", **prior},
        "evidenceRefs": [],
        "sampleCount": 0,
        **dict.fromkeys(("lastDemonstratedAt", "createdAt", "updatedAt"), created_at),
    }


def portable_memory(fields: JsonObject, created_at: str) -> JsonObject:
    """A ROM memory, stripped of whatever names a codebase (ACX 7.4)."""
    record = {
        "sourceType": "knowledge",
        "timestamp": created_at,
        "impact": "neutral",
        "xpAwarded": 0,
        "tags": [],
        **fields,
        "portable": True,
        "zone": "rom",
        **dict.fromkeys(("codebaseFingerprint", "repoId")),
        **dict.fromkeys(("repoLabel", "projectLabel"), "portable-core"),
    }
    record.setdefault(
        "id", "mem-" + sha256_hex(f"{record['title']}\n{record['summary']}".encode())[:16]
    )
    return record | {"artifactFingerprint": artifact_fingerprint(record)}
