"""Build the JSON documents and records of a cartridge in the form that the ACX format requires.

They state what the publisher's settings say, and ACX's minimum for the rest. This module only
builds values in memory.
"""

from typing import NamedTuple

from cartex.author.settings import CapabilitySetting, HarnessSettings, LoopSettings
from cartex.core.artifacts.cartridge import package
from cartex.core.artifacts.cartridge.records import artifact_fingerprint
from cartex.core.base.digests import sha256_hex
from cartex.core.parsing.jsontext import JsonObject

ENGINE = {"id": "local-hash-128", "dim": 128}
"""The embedding engine. ACX requires one to be named, though Cartex stores no vectors."""


class _Tool(NamedTuple):
    """A tool that the host must give the agent."""

    role: str
    scopes: list[str]
    argument: str
    description: str


# ACX 8.4 requires a tool for each of these four roles.
_TOOLS = (
    _Tool("execute", ["exec"], "command", "Runs a command."),
    _Tool("dispatch", ["dispatch"], "task", "Hands a task to another agent."),
    _Tool("memory.write", ["memory.write"], "summary", "Records something learned."),
    _Tool("search", ["search", "memory.read"], "query", "Finds memories and knowledge."),
)
_COLUMN_TYPES = {
    "portable": "bool",
    "tags": "list<utf8>",
    "xp_awarded": "int32",
    "vector": f"fixed_size_list<float32, {ENGINE['dim']}>",
}


def harness_manifest(needs: HarnessSettings) -> JsonObject:
    """Return the document that says what the agent needs from the program that runs it."""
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
            for role, scopes, argument, description in _TOOLS
        ],
    }
    if needs.reads or needs.writes:
        manifest["filesystem"] = {"read": needs.reads, "write": needs.writes}
    if needs.hosts:
        manifest["network"] = {"egress": "allowlist", "allowlist": needs.hosts}
    return manifest


def loop_policy(settings: LoopSettings) -> JsonObject:
    """Return the document that says how the agent's work loop gets context, verifies and stops."""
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
    """Return the document that lists the columns of the memory table in LanceDB's types.

    LanceDB is a vector database. ACX requires the document even in a cartridge without vectors.
    """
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
    """Return the record of a capability that the publisher declares without evidence (ACX 6.2).

    Its proficiency is the starting value of the TrueSkill rating system, with no samples.
    """
    stack = sorted(set(declared.stack))
    digest = sha256_hex(f"{declared.task_type}|{','.join(stack)}|{declared.domain}".encode())
    prior = {"mu": 25, "sigma": 8.333, "score": 0, "confidence": 0, "verified": False}
    return {
        "schemaVersion": "acx.capability/1",
        "id": f"cap-{digest[:16]}",
        "taskType": declared.task_type,
        "stack": stack,
        "domain": declared.domain,
        "proficiency": {"scale": "acx.proficiency/trueskill-1", **prior},
        "evidenceRefs": [],
        "sampleCount": 0,
        **dict.fromkeys(("lastDemonstratedAt", "createdAt", "updatedAt"), created_at),
    }


def portable_memory(fields: JsonObject, created_at: str) -> JsonObject:
    """Return a complete memory record for the ROM, the cartridge's signed part.

    Missing fields get defaults, and the fields that name a codebase are overwritten (ACX 7.4).
    """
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
