"""Define the paths, versions and fixed content that ACX requires of every cartridge.

Section 7.7 of the ACX specification calls this the package profile. `cartex pack` writes these
values, and the linter checks for them.
"""

from cartex.core.parsing.jsontext import JsonObject

PACKAGE_SPEC = "rom/package-spec.json"
LANCE_SCHEMA = "rom/schema/lance-memory.json"
HARNESS = "rom/manifest/harness-requirements.json"
LOOP_POLICY = "rom/policy/loop-context-policy.json"
KNOWLEDGE = "rom/knowledge/"

HARNESS_VERSION = "acx.harness.v1"
LOOP_POLICY_VERSION = "acx.loop-context-policy/1"
LANCE_VERSION = "acx.lance-memory/1"

UNSIGNED_META = frozenset(
    "acx." + key
    for key in (
        *("rom_manifest_hash", "vec0_format", "package_spec", "lance_schema"),
        *("cal_skillset", "save_codebase_fingerprint"),
    )
)
"""The metadata keys that ACX itself leaves outside the signature."""

LANCE_COLUMNS = (
    *("id", "zone", "portable", "artifact_fingerprint", "codebase_fingerprint", "title", "summary"),
    *("source_type", "tags", "impact", "xp_awarded", "timestamp", "text", "vector"),
)
"""The columns of the LanceDB table in which a host may index a cartridge's memories."""


def roles(memories: int = 0, skills: int = 0, capabilities: int = 0) -> list[JsonObject]:
    """Return the eight entries of `artifacts` in `package-spec.json`. Only their counts vary."""

    def role(name: str, kind: str, schema: str, required: bool, **more: object) -> JsonObject:
        return {"role": name, "kind": kind, "schema": schema, "required": required, **more}

    baseline = {"table": "memory", "mediaType": "application/json", "count": memories}
    vectors = {"path": "vectors/memories.lance", "descriptor": LANCE_SCHEMA}
    return [
        role("identity", "meta", "acx.cartridge-meta/1", True),
        role("memory-baseline", "table", "acx.memory-record.v1", True, **baseline),
        role(
            "memory-vectors",
            "lance",
            LANCE_VERSION,
            False,
            signed=False,
            reindexOnImport=True,
            **vectors,
        ),
        role("skills", "sqlar", "acx.skill/1", False, path="rom/skills/", count=skills),
        role(
            "capabilities",
            "table",
            "acx.capability/1",
            False,
            table="capabilities",
            count=capabilities,
        ),
        role("harness", "sqlar", HARNESS_VERSION, True, path=HARNESS),
        role("loop-context", "sqlar", "acx.loop-context-policy/1.1", True, path=LOOP_POLICY),
        role("level", "attestation", "acx.level-credential.v1", False, count=0),
    ]


def package_spec(cartridge_id: object, spec_version: object, engine: object) -> JsonObject:
    """Return the content of `package-spec.json`, without its `artifacts` list."""
    return {
        "schemaVersion": "acx.package-spec/1",
        "cartridgeId": cartridge_id,
        "specVersion": spec_version,
        "embeddingEngine": engine,
    }
