"""Turn what `pack` found into a ROM, scan it, and sign it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from cartex.author import standard_parts
from cartex.author.cartridge_file import Draft, with_signature
from cartex.author.conform import ReadSkill, portable_path, store_skill
from cartex.author.settings import CartridgeSettings
from cartex.author.sign import Signed, identity_meta
from cartex.author.tree import Tree, pointer_warning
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
class Recipe:
    at: Coordinate
    tree: Tree
    settings: CartridgeSettings
    skills: list[ReadSkill]
    knowledge: dict[str, str]
    """Name in the cartridge -> path in the tree."""
    memories: list[JsonObject]
    waivers: Sequence[str]


def assemble(
    recipe: Recipe, signer: Signer, when: datetime, *, warn_of_unused_waivers: bool
) -> Signed:
    sources = [file for skill in recipe.skills for file in skill.folder.files.values()]
    sources += [recipe.tree.files[path] for path in recipe.knowledge.values()]
    LIMITS.enforce("cartridge_bytes", sum(file.size for file in sources), "The size of the files")
    LIMITS.enforce("cartridge_objects", len(sources), "The number of files")

    created_at = format_time(when)
    draft = Draft(meta=_meta(recipe, created_at))
    findings = _add_skills(draft, recipe.skills)
    _add_records(draft, recipe, created_at)
    findings += _add_knowledge(draft, recipe)
    _add_documents(draft, recipe)

    data = draft.to_bytes()
    cartridge = Cartridge(data)
    reasons = dict.fromkeys(recipe.waivers, "") | {w.id: w.reason for w in recipe.settings.waivers}
    hits = scan.find_secrets(cartridge)
    places = _source_paths(recipe)
    findings += refuse_errors(
        scan.secret_finding(hit, places.get(hit.path, hit.path), reasons.get(hit.waiver))
        for hit in hits
    )
    if warn_of_unused_waivers:
        for unused in sorted(reasons.keys() - {hit.waiver for hit in hits}):
            findings.append(
                warning("waiver-unused", f"No finding matches the waiver {unused}. Remove it.")
            )
    if hits:
        waived = [
            scan.Waiver(
                id=h.waiver, path=h.path, line=h.line, rule=h.rule, reason=reasons[h.waiver]
            )
            for h in hits
        ]
        draft.files[scan.WAIVERS] = jsontext.pretty(scan.Waivers(waivers=waived).to_json())
        data = draft.to_bytes()
        cartridge = Cartridge(data)
        refuse_errors(cartridge.scan())  # A waiver's reason is text too.
    findings += refuse_errors(cartridge.lint())
    signed = with_signature(data, cartridge, signer, when)
    return Signed(signed, recipe.at, cartridge.digest, signer.public.keyid, tuple(findings))


def _meta(recipe: Recipe, created_at: str) -> dict[str, str]:
    settings = recipe.settings
    card = _card_from_skills(recipe.skills, recipe.at.id) | settings.card()
    meta = {
        "spec_version": SPEC_VERSION,
        "created_at": created_at,
        "embedding_engine": standard_parts.ENGINE,
        "agent_name": card.pop("name"),
        # ACX's index needs these three, so one that nobody gave is there, and empty.
        **{key: getattr(settings, key) for key in ("role", "provider", "model")},
        **card,
    }
    return identity_meta(recipe.at) | {
        f"acx.{key}": value if isinstance(value, str) else jsontext.compact(value).decode()
        for key, value in meta.items()
    }


def _card_from_skills(skills: list[ReadSkill], fallback_name: str) -> JsonObject:
    """Only what the skills themselves say, and for several, only what they all say."""

    def agreed(values: Iterable[str]) -> str:
        distinct = set(values)
        return distinct.pop() if len(distinct) == 1 else ""

    card: JsonObject = {"name": fallback_name, "description": "", "authors": [], "tags": []}
    if licence := agreed(skill.text.text("license") for skill in skills):
        card["license"] = licence
    if author := agreed(as_text(skill.declared("author")).strip() for skill in skills):
        card["authors"] = [{"name": author}]
    if len(skills) == 1:
        tags = map(names.slug, as_text(skills[0].declared("tags")).split(","))
        card["tags"] = list(dict.fromkeys(filter(None, tags)))[:20]
        card |= {"name": skills[0].name, "description": " ".join(skills[0].description.split())}
    elif skills:
        card["description"] = (
            f"{count(len(skills), 'skill')}: {listing((s.name for s in skills), 12)}."
        )
    return card


def _add_skills(draft: Draft, skills: list[ReadSkill]) -> list[Finding]:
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


def _add_records(draft: Draft, recipe: Recipe, created_at: str) -> None:
    declared = [*recipe.memories, *(memory.to_json() for memory in recipe.settings.memory)]
    memories = [standard_parts.portable_memory(fields, created_at) for fields in declared]
    capabilities = [
        standard_parts.capability_record(c, created_at) for c in recipe.settings.capabilities
    ]
    refuse_errors(repeated("memory", (record["id"] for record in memories)))
    draft.memories = {record["id"]: jsontext.canonical(record).decode() for record in memories}
    draft.capabilities = {
        record["id"]: jsontext.canonical(record).decode() for record in capabilities
    }


def _add_knowledge(draft: Draft, recipe: Recipe) -> list[Finding]:
    findings = []
    for name, path in recipe.knowledge.items():
        draft.files[_knowledge_name(name)] = data = recipe.tree.files[path].read()
        findings += pointer_warning(data, path)
    return findings


def _add_documents(draft: Draft, recipe: Recipe) -> None:
    spec = package.package_spec(draft.meta["acx.cartridge_id"], SPEC_VERSION, standard_parts.ENGINE)
    spec["artifacts"] = package.roles(
        len(draft.memories), len(recipe.skills), len(draft.capabilities)
    )
    documents = {
        package.PACKAGE_SPEC: spec,
        package.LANCE_SCHEMA: standard_parts.lance_descriptor(),
        package.HARNESS: standard_parts.harness_manifest(recipe.settings.harness),
        package.LOOP_POLICY: standard_parts.loop_policy(recipe.settings.loop),
    }
    draft.files |= {name: jsontext.compact(document) for name, document in documents.items()}


def _knowledge_name(name: str) -> str:
    return package.KNOWLEDGE + portable_path(name.removeprefix("knowledge/"))


def _source_paths(recipe: Recipe) -> dict[str, str]:
    """Where each scanned file lies in the publisher's own folder."""
    places = {FILE + _knowledge_name(name): path for name, path in recipe.knowledge.items()}
    for skill in recipe.skills:
        places |= {
            f"{skill.name}/{path}": skill.folder.prefix + path for path in skill.folder.files
        }
    return places
