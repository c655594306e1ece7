"""Check that a cartridge is fit to publish. The signature and secrets are checked elsewhere.

The rules are those of the ACX specification: its package profile, which says what every cartridge
must hold (sections 3.2, 5 and 7.7), and its rules for registries (17.1). The harness manifests and
loop policies of real cartridges fail ACX's own schemas, so those two files are checked only for
being JSON of a known version.
"""

from collections.abc import Iterator
from functools import partial

from cartex.core.artifacts.cartridge import package
from cartex.core.artifacts.cartridge.file import CartridgeFile
from cartex.core.artifacts.cartridge.frontmatter import SKILL_NAME, departures, read_skill_text
from cartex.core.artifacts.cartridge.manifest import CAPABILITY, MEMORY, META, json_meta
from cartex.core.artifacts.cartridge.origin import read_provenance
from cartex.core.artifacts.cartridge.skills import SKILLS, name_clashes
from cartex.core.base import names
from cartex.core.base.findings import Finding, Refused, error, warning
from cartex.core.base.messages import listing, quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.paths import PORTABLE_SEGMENT

_SIGNED_META = ("spec_version", "cartridge_id", "created_at", "embedding_engine", "agent_name")
_SCHEMA_VERSIONS = {
    package.HARNESS: (package.HARNESS_VERSION,),
    package.LOOP_POLICY: (package.LOOP_POLICY_VERSION, "acx.loop-context-policy/1.1"),
    package.LANCE_SCHEMA: (package.LANCE_VERSION,),
}


def check_profile(cartridge: CartridgeFile, *, ignore_names: bool = False) -> list[Finding]:
    """Return a finding for each rule that the cartridge breaks.

    `ignore_names` skips the rules on the publisher, id and version, for a caller that is about to
    replace them.
    """
    findings: list[Finding] = []
    metadata = partial(_check_metadata, ignore_names=ignore_names)
    for check in (
        metadata,
        _check_layout,
        _check_package_spec,
        _check_required_documents,
        _check_skills,
        _check_records,
    ):
        try:
            findings.extend(check(cartridge))
        except Refused as refusal:
            findings.extend(refusal.findings)
    return findings


def _check_metadata(cartridge: CartridgeFile, *, ignore_names: bool = False) -> Iterator[Finding]:
    meta, identity = cartridge.rom.meta, cartridge.identity
    if not ignore_names:
        yield from names.check_name(names.PUBLISHER, identity.publisher, META + "acx.publisher_id")
        yield from names.check_name(names.CARTRIDGE_ID, identity.id, META + "acx.artifact_id")
        yield from names.check_name(names.VERSION, identity.version, META + "acx.artifact_version")
    for key in _SIGNED_META:
        if not meta.get(f"acx.{key}"):
            yield error(
                "metadata-missing", "This key must be there, and signed.", f"{META}acx.{key}"
            )
    prefix = f"{identity.publisher}/{identity.id}@"
    if not ignore_names and not meta.get("acx.cartridge_id", prefix).startswith(prefix):
        yield error(
            "name-invalid", f"It must start with {quoted(prefix)}.", META + "acx.cartridge_id"
        )
    if "acx.rom_manifest_hash" not in cartridge.rom.all_meta:
        yield error(
            "metadata-missing", "ACX indexes need this key.", META + "acx.rom_manifest_hash"
        )
    read_provenance(cartridge)  # This raises `Refused` if the record of an upstream is invalid.


def _check_layout(cartridge: CartridgeFile) -> Iterator[Finding]:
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


def _required_document(cartridge: CartridgeFile, path: str) -> JsonObject:
    if path not in cartridge.rom.files:
        raise Refused(error("profile-invalid", "Every cartridge needs this file.", path))
    try:
        return jsontext.require_object(cartridge.rom.files[path].read_json())
    except Refused as refusal:
        raise refusal.within(path) from None


def _check_package_spec(cartridge: CartridgeFile) -> Iterator[Finding]:
    meta, spec = cartridge.rom.meta, dict(_required_document(cartridge, package.PACKAGE_SPEC))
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
    # Real cartridges declare wrong counts, so any positive count is compared as if it were 0.
    without_counts = [
        entry | {"count": 0} if type(entry.get("count")) is int and entry["count"] > 0 else entry
        for entry in (entries if isinstance(entries, list) else [])
        if isinstance(entry, dict)
    ]
    roles = package.roles()
    if wrong := [role["role"] for role in roles if without_counts.count(role) != 1]:
        faults.append(f"The entry for {listing(wrong)} is missing or differs from ACX 7.7.")
    elif len(entries) != len(roles):
        faults.append("It must list ACX's eight roles and nothing else.")
    yield from (error("profile-invalid", fault, package.PACKAGE_SPEC) for fault in faults)


def _check_required_documents(cartridge: CartridgeFile) -> Iterator[Finding]:
    documents = {path: _required_document(cartridge, path) for path in _SCHEMA_VERSIONS}
    for path, versions in _SCHEMA_VERSIONS.items():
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


def _check_skills(cartridge: CartridgeFile) -> Iterator[Finding]:
    yield from name_clashes(cartridge.skills)
    indexed = cartridge.database.rows_by_key("acx_skill", "sqlar_path")
    for skill in cartridge.skills:
        if skill.instructions is None or not SKILL_NAME.fullmatch(skill.name):
            message = "A skill needs a SKILL.md, and a name of lowercase words joined by hyphens."
            yield error("skill-invalid", message, SKILLS + skill.name)
            continue
        stored = skill.instructions.stored
        if stored.name not in indexed:
            yield error("skill-invalid", "The acx_skill table has no row for it.", stored.name)
        try:
            violations = departures(read_skill_text(stored.read(), cartridge.limits), skill.name)
        except Refused as refusal:
            violations = [f"unreadable frontmatter ({refusal})"]
        if violations:
            yield warning(
                "skill-nonconforming", f"ACX 5.2 forbids {listing(violations)}.", stored.name
            )


def _check_records(cartridge: CartridgeFile) -> Iterator[Finding]:
    """Check the ids of memory and capability records, and that the evidence they cite exists."""
    for name, memory in cartridge.memories.items():
        if memory.id != name or not memory.portable:
            message = "A ROM memory must be portable, and carry its row's id."
            yield error("profile-invalid", message, MEMORY + name)
    known_refs_by_kind = {
        "memory-artifact": {memory.artifact_fingerprint for memory in cartridge.memories.values()},
        "level-attestation": {name for claim in cartridge.attestations for name in claim.names},
    }
    for name, capability in cartridge.capabilities.items():
        if capability.id != name:
            yield error("profile-invalid", "It must carry its row's id.", CAPABILITY + name)
        for evidence in capability.evidence_refs:
            known = known_refs_by_kind.get(evidence.kind)
            is_digest = names.is_valid(names.DIGEST, evidence.ref)
            if not (is_digest if known is None else evidence.ref in known):
                message = f"Its {evidence.kind} evidence {quoted(evidence.ref)} does not resolve."
                yield error("reference-unknown", message, CAPABILITY + name)
