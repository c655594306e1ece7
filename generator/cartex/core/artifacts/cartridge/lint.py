"""Is a cartridge fit to publish? ACX's package profile (3.2, 5, 7.7) and registry rules (17.1).

Real harness manifests and loop policies fail ACX's own schemas, so those are checked only for
being JSON of a known version.
"""

from collections.abc import Iterator

from cartex.core.artifacts.cartridge import package
from cartex.core.artifacts.cartridge.file import CartridgeFile
from cartex.core.artifacts.cartridge.frontmatter import SKILL_NAME, departures, read_skill_text
from cartex.core.artifacts.cartridge.manifest import CAPABILITY, MEMORY, META, json_meta
from cartex.core.artifacts.cartridge.skills import SKILLS, name_clashes
from cartex.core.base import names
from cartex.core.base.findings import Finding, Refused, error, warning
from cartex.core.base.messages import listing, quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.paths import PORTABLE_SEGMENT

_SIGNED_META = ("spec_version", "cartridge_id", "created_at", "embedding_engine", "agent_name")
_VERSIONS = {
    package.HARNESS: (package.HARNESS_VERSION,),
    package.LOOP_POLICY: (package.LOOP_POLICY_VERSION, "acx.loop-context-policy/1.1"),
    package.LANCE_SCHEMA: (package.LANCE_VERSION,),
}


def check_profile(cartridge: CartridgeFile) -> list[Finding]:
    findings: list[Finding] = []
    for rules in (_identity, _layout, _package_spec, _manifests, _skills, _records):
        try:
            findings.extend(rules(cartridge))
        except Refused as refusal:
            findings.extend(refusal.findings)
    return findings


def _identity(cartridge: CartridgeFile) -> Iterator[Finding]:
    meta, own = cartridge.rom.meta, cartridge.identity
    yield from names.check_name(names.PUBLISHER, own.publisher, META + "acx.publisher_id")
    yield from names.check_name(names.CARTRIDGE_ID, own.id, META + "acx.artifact_id")
    yield from names.check_name(names.VERSION, own.version, META + "acx.artifact_version")
    for key in _SIGNED_META:
        if not meta.get(f"acx.{key}"):
            yield error(
                "metadata-missing", "This key must be there, and signed.", f"{META}acx.{key}"
            )
    prefix = f"{own.publisher}/{own.id}@"
    if not meta.get("acx.cartridge_id", prefix).startswith(prefix):
        yield error(
            "name-invalid", f"It must start with {quoted(prefix)}.", META + "acx.cartridge_id"
        )
    if "acx.rom_manifest_hash" not in cartridge.rom.all_meta:
        yield error(
            "metadata-missing", "ACX indexes need this key.", META + "acx.rom_manifest_hash"
        )


def _layout(cartridge: CartridgeFile) -> Iterator[Finding]:
    for table in ("memory", "signatures", "attestations", "acx_skill", "capabilities"):
        if table not in cartridge.database.columns:
            yield error("table-missing", "ACX tools need this table, even if empty.", table)
    for name in cartridge.rom.files:
        if not all(map(PORTABLE_SEGMENT.fullmatch, name.split("/"))):
            message = "ACX 3.2 forbids this name. `cartex pack` stores it under a portable one."
            yield error("path-not-portable", message, name)
    if cartridge.save_rows:
        message = "It holds SAVE rows, which are private to a device. `cartex strip` removes them."
        yield error("save-zone-present", message)


def _document(cartridge: CartridgeFile, path: str) -> JsonObject:
    if path not in cartridge.rom.files:
        raise Refused(error("profile-invalid", "Every cartridge needs this file.", path))
    try:
        return jsontext.require_object(cartridge.rom.files[path].read_json())
    except Refused as refusal:
        raise refusal.within(path) from None


def _package_spec(cartridge: CartridgeFile) -> Iterator[Finding]:
    meta, spec = cartridge.rom.meta, dict(_document(cartridge, package.PACKAGE_SPEC))
    engine = json_meta(meta, "acx.embedding_engine")
    expected = package.package_spec(
        meta.get("acx.cartridge_id"), meta.get("acx.spec_version"), engine
    )
    entries = spec.pop("artifacts", None)
    faults = [
        f"Its {key} must be {quoted(value)}."
        for key, value in expected.items()
        if spec.get(key) != value
    ]
    faults += [f"The key {quoted(key)} is not allowed." for key in spec if key not in expected]
    # Real files declare counts that aren't true, so any count will do.
    found = [
        entry | {"count": 0} if type(entry.get("count")) is int and entry["count"] > 0 else entry
        for entry in (entries if isinstance(entries, list) else [])
        if isinstance(entry, dict)
    ]
    roles = package.roles()
    if wrong := [role["role"] for role in roles if found.count(role) != 1]:
        faults.append(f"The entry for {listing(wrong)} is missing or differs from ACX 7.7.")
    elif len(entries) != len(roles):
        faults.append("It must list ACX's eight roles and nothing else.")
    yield from (error("profile-invalid", fault, package.PACKAGE_SPEC) for fault in faults)


def _manifests(cartridge: CartridgeFile) -> Iterator[Finding]:
    documents = {path: _document(cartridge, path) for path in _VERSIONS}
    for path, versions in _VERSIONS.items():
        if documents[path].get("schemaVersion") not in versions:
            yield error("profile-invalid", f"Its schemaVersion must be {versions[0]}.", path)
    lance = documents[package.LANCE_SCHEMA]
    columns = lance.get("columns")
    if (
        lance.get("embeddingEngine") != json_meta(cartridge.rom.meta, "acx.embedding_engine")
        or not isinstance(columns, list)
        or len(columns) != len(package.LANCE_COLUMNS)
    ):
        message = "It must have ACX's fourteen columns and the cartridge's own embedding engine."
        yield error("profile-invalid", message, package.LANCE_SCHEMA)


def _skills(cartridge: CartridgeFile) -> Iterator[Finding]:
    yield from name_clashes(cartridge.skills)
    cached = cartridge.database.keyed("acx_skill", "sqlar_path")
    for skill in cartridge.skills:
        if skill.instructions is None or not SKILL_NAME.fullmatch(skill.name):
            message = "A skill needs a SKILL.md, and a name of lowercase words joined by hyphens."
            yield error("skill-invalid", message, SKILLS + skill.name)
            continue
        stored = skill.instructions.stored
        if stored.name not in cached:
            yield error("skill-invalid", "The acx_skill table has no row for it.", stored.name)
        try:
            found = departures(read_skill_text(stored.read()), skill.name)
        except Refused as refusal:
            found = [f"unreadable frontmatter ({refusal})"]
        if found:
            yield warning("skill-nonconforming", f"ACX 5.2 forbids {listing(found)}.", stored.name)


def _records(cartridge: CartridgeFile) -> Iterator[Finding]:
    for name, memory in cartridge.memories.items():
        if memory.id != name or not memory.portable:
            message = "A ROM memory must be portable, and carry its row's id."
            yield error("profile-invalid", message, MEMORY + name)
    targets = {
        "memory-artifact": {memory.artifact_fingerprint for memory in cartridge.memories.values()},
        "level-attestation": {name for claim in cartridge.attestations for name in claim.names},
    }
    for name, capability in cartridge.capabilities.items():
        if capability.id != name:
            yield error("profile-invalid", "It must carry its row's id.", CAPABILITY + name)
        for evidence in capability.evidence_refs:
            known = targets.get(evidence.kind)
            is_digest = names.is_valid(names.DIGEST, evidence.ref)
            if not (is_digest if known is None else evidence.ref in known):
                message = f"Its {evidence.kind} evidence {quoted(evidence.ref)} does not resolve."
                yield error("reference-unknown", message, CAPABILITY + name)
