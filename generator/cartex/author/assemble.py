"""Build a signed cartridge from the skills, settings and knowledge files that `pack` found.

A cartridge is a SQLite file in the ACX format, and its ROM is the part that is signed. This module
reads the publisher's files and returns the cartridge as bytes. It writes nothing to disk.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from cartex.author import required_parts
from cartex.author.cartridge_file import Draft, with_signature
from cartex.author.conform import ParsedSkill, portable_path, store_skill
from cartex.author.plugins.find import PluginFolder
from cartex.author.plugins.store import add_plugin
from cartex.author.settings import CartridgeSettings
from cartex.author.sign import SignedArtifact, identity_meta
from cartex.author.tree import SourceTree, lfs_pointer_warning
from cartex.core.artifacts.cartridge import package, scan
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.file import FILE
from cartex.core.artifacts.cartridge.frontmatter import as_text
from cartex.core.artifacts.cartridge.manifest import SPEC_VERSION
from cartex.core.artifacts.cartridge.skills import ORIGINALS, ORIGINALS_VERSION
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, refuse_errors, warning
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import count, listing
from cartex.core.base.timestamps import format_time
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import repeated
from cartex.core.signing.keys import Signer


@dataclass(frozen=True, slots=True)
class CartridgeInputs:
    """Everything that goes into one cartridge."""

    coordinate: Coordinate
    tree: SourceTree
    settings: CartridgeSettings
    skills: list[ParsedSkill]
    knowledge: dict[str, str]
    """Maps the name of each knowledge file in the cartridge to its path in the tree."""
    memories: list[JsonObject]
    """The records of an agent package. Those of cartridge.toml are in `settings`."""
    waivers: Sequence[str]
    """The ids of suspected secrets that were accepted on the command line."""
    plugin: PluginFolder | None = None
    """The plugin that `skills` belong to. Its files are those of `tree`."""
    findings: Sequence[Finding] = ()
    """The warnings and notes from reading all this."""

    @property
    def waiver_reasons(self) -> dict[str, str]:
        """Return the reason for each waiver, by its id. One from the command line has none."""
        return dict.fromkeys(self.waivers, "") | {w.id: w.reason for w in self.settings.waivers}


class UnsignedCartridge(NamedTuple):
    """A cartridge that is fit to be signed, as bytes and parsed, with its warnings and notes."""

    data: bytes
    cartridge: Cartridge
    findings: list[Finding]


def assemble(
    inputs: CartridgeInputs, signer: Signer, when: datetime, *, warn_of_unused_waivers: bool
) -> SignedArtifact:
    """Build the cartridge, scan it for secrets, lint it, and sign it as of `when`.

    Raise `Refused` on any error, which includes a suspected secret that the publisher has not
    waived (accepted as harmless). The waivers that were needed are recorded in the ROM. The
    result's findings are the warnings and notes.
    """
    draft, findings = draft_of(inputs, when)
    checked = check_draft(draft, inputs, warn_of_unused_waivers=warn_of_unused_waivers)
    return SignedArtifact(
        with_signature(checked.data, checked.cartridge, signer, when),
        inputs.coordinate,
        checked.cartridge.digest,
        signer.public.keyid,
        (*findings, *checked.findings),
    )


def check_draft(
    draft: Draft, inputs: CartridgeInputs, *, warn_of_unused_waivers: bool
) -> UnsignedCartridge:
    """Do all that `assemble` does with a draft of `inputs`, except for signing it."""
    data = draft.to_bytes()
    cartridge = Cartridge(data)
    reasons = inputs.waiver_reasons
    hits = scan.find_secrets(cartridge)
    source_paths = _source_paths(inputs)
    findings = refuse_errors(
        scan.secret_finding(hit, source_paths.get(hit.path, hit.path), reasons.get(hit.waiver))
        for hit in hits
    )
    if warn_of_unused_waivers:
        for unused in sorted(reasons.keys() - {hit.waiver for hit in hits}):
            findings.append(
                warning("waiver-unused", f"No finding matches the waiver {unused}. Remove it.")
            )
    if hits:  # Every hit is waived, or it would have been refused above.
        waived = [
            scan.Waiver(
                id=h.waiver, path=h.path, line=h.line, rule=h.rule, reason=reasons[h.waiver]
            )
            for h in hits
        ]
        draft.files[scan.WAIVERS] = jsontext.pretty(scan.Waivers(waivers=waived).to_json())
        data = draft.to_bytes()
        cartridge = Cartridge(data)
        refuse_errors(cartridge.scan())  # A waiver's reason could itself hold a secret.
    findings += refuse_errors(cartridge.lint())
    return UnsignedCartridge(data, cartridge, findings)


def draft_of(inputs: CartridgeInputs, when: datetime) -> tuple[Draft, list[Finding]]:
    """Return the cartridge's content, not yet scanned or linted, with the warnings and notes."""
    sources = [file for skill in inputs.skills for file in skill.folder.files.values()]
    if inputs.plugin:
        sources = list(inputs.tree.files.values())
    sources += [inputs.tree.files[path] for path in inputs.knowledge.values()]
    LIMITS.enforce("cartridge_bytes", sum(file.size for file in sources), "The size of the files")
    LIMITS.enforce("cartridge_objects", len(sources), "The number of files")

    created_at = format_time(when)
    draft = Draft(meta=_metadata(inputs, created_at))
    findings = [*inputs.findings, *_add_skills(draft, inputs.skills)]
    if inputs.plugin:
        findings += add_plugin(draft, inputs.plugin, inputs.skills)
    _add_records(draft, inputs, created_at)
    findings += _add_knowledge(draft, inputs)
    _add_required_documents(draft, inputs)
    return draft, findings


def _metadata(inputs: CartridgeInputs, created_at: str) -> dict[str, str]:
    """Return the cartridge's signed `acx.*` keys. Settings win over what the skills say."""
    settings = inputs.settings
    card = _card_from_skills(inputs.skills, inputs.coordinate.id) | settings.card()
    if inputs.plugin and not card["description"]:
        card["description"] = f"The plugin {inputs.plugin.name}."
    meta = {
        "spec_version": SPEC_VERSION,
        "created_at": created_at,
        "embedding_engine": required_parts.ENGINE,
        "agent_name": card.pop("name"),
        # ACX's index needs these three keys, so they are written even when they are empty.
        **{key: getattr(settings, key) for key in ("role", "provider", "model")},
        **card,
    }
    return identity_meta(inputs.coordinate) | {
        f"acx.{key}": value if isinstance(value, str) else jsontext.compact(value).decode()
        for key, value in meta.items()
    }


def _card_from_skills(skills: list[ParsedSkill], fallback_name: str) -> JsonObject:
    """Return the name, description, license, authors and tags that the skills give.

    Nothing is invented. With several skills, a license or author is used only if all of them agree.
    """

    def common_value(values: Iterable[str]) -> str:
        distinct = set(values)
        return distinct.pop() if len(distinct) == 1 else ""

    card: JsonObject = {"name": fallback_name, "description": "", "authors": [], "tags": []}
    if license_id := common_value(skill.text.text("license") for skill in skills):
        card["license"] = license_id
    if author := common_value(as_text(skill.declared("author")).strip() for skill in skills):
        card["authors"] = [{"name": author}]
    if len(skills) == 1:
        tags = map(names.slug, as_text(skills[0].declared("tags")).split(","))
        card["tags"] = list(dict.fromkeys(filter(None, tags)))[:20]
        description = " ".join(skills[0].description.split())
        card |= {"name": skills[0].display_name, "description": description}
    elif skills:
        card["description"] = (
            f"{count(len(skills), 'skill')}: {listing((s.name for s in skills), 12)}."
        )
    return card


def _add_skills(draft: Draft, skills: list[ParsedSkill]) -> list[Finding]:
    """Add the skills' files, and the record from which `install` restores their original form."""
    findings: list[Finding] = []
    originals: dict[str, dict[str, object]] = {}
    for skill in skills:
        try:
            stored = store_skill(skill)
        except Refused as refusal:
            findings += refusal.findings
            continue
        draft.files |= stored.files
        originals |= stored.originals
        findings += stored.findings
    if originals:
        draft.files[ORIGINALS] = jsontext.pretty(
            {"schemaVersion": ORIGINALS_VERSION, "files": originals}
        )
        draft.executable = {
            name for name, original in originals.items() if "executable" in original
        }
    return refuse_errors(findings)


def _add_records(draft: Draft, inputs: CartridgeInputs, created_at: str) -> None:
    """Add the memory and capability records."""
    declared = [*inputs.memories, *(memory.to_json() for memory in inputs.settings.memory)]
    memories = [required_parts.portable_memory(fields, created_at) for fields in declared]
    capabilities = [
        required_parts.capability_record(c, created_at) for c in inputs.settings.capabilities
    ]
    refuse_errors(repeated("memory", (record["id"] for record in memories)))
    draft.memories = {record["id"]: jsontext.canonical(record).decode() for record in memories}
    draft.capabilities = {
        record["id"]: jsontext.canonical(record).decode() for record in capabilities
    }


def _add_knowledge(draft: Draft, inputs: CartridgeInputs) -> list[Finding]:
    findings = inputs.tree.checkout_findings(set(inputs.knowledge.values()).__contains__)
    for name, path in inputs.knowledge.items():
        draft.files[_knowledge_name(name)] = data = inputs.tree.files[path].read()
        findings += lfs_pointer_warning(data, path)
    return findings


def _add_required_documents(draft: Draft, inputs: CartridgeInputs) -> None:
    """Add the four JSON documents that ACX requires in every cartridge."""
    spec = package.package_spec(draft.meta["acx.cartridge_id"], SPEC_VERSION, required_parts.ENGINE)
    spec["artifacts"] = package.roles(
        len(draft.memories), len(inputs.skills), len(draft.capabilities)
    )
    documents = {
        package.PACKAGE_SPEC: spec,
        package.LANCE_SCHEMA: required_parts.lance_descriptor(),
        package.HARNESS: required_parts.harness_manifest(inputs.settings.harness),
        package.LOOP_POLICY: required_parts.loop_policy(inputs.settings.loop),
    }
    draft.files |= {name: jsontext.compact(document) for name, document in documents.items()}


def _knowledge_name(name: str) -> str:
    return package.KNOWLEDGE + portable_path(name.removeprefix("knowledge/"))


def _source_paths(inputs: CartridgeInputs) -> dict[str, str]:
    """Map each path that the secret scan reports to the file's path in the publisher's folder."""
    source_paths = {FILE + _knowledge_name(name): path for name, path in inputs.knowledge.items()}
    if inputs.plugin:
        return source_paths | {f"{inputs.plugin.name}/{path}": path for path in inputs.tree.files}
    for skill in inputs.skills:
        source_paths |= {
            f"{skill.name}/{path}": skill.folder.prefix + path for path in skill.folder.files
        }
    return source_paths
