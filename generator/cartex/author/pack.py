"""Pack a folder into a signed cartridge: one skill, a collection, or an ACX agent package."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from cartex.author import agent_package
from cartex.author.assemble import Recipe, assemble
from cartex.author.conform import ReadSkill, read_skill
from cartex.author.discover import SETTINGS_FILE, SkillFolder, find_skills, outside_skills
from cartex.author.settings import CartridgeSettings
from cartex.author.sign import Signed, settle
from cartex.author.tree import Tree, read_tree, refuse_no_content
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base import names
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Finding, Refused, error, refuse_errors, warning
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.messages import quoted
from cartex.core.base.names import id_from
from cartex.core.parsing.paths import collisions
from cartex.core.reports import Identity
from cartex.core.signing.keys import Signer
from cartex.system.settings import refuse_misnamed

_OF_ONE_CARTRIDGE = ("id", "name", "description", "knowledge", "memory", "capabilities")


@dataclass(frozen=True, slots=True)
class PackOptions:
    identity: Identity = field(default_factory=Identity)
    """Wins over the folder's settings."""
    default_publisher: str | None = None
    """Used where neither names a publisher."""
    waivers: Sequence[str] = ()
    rename_duplicates: bool = False
    output: Path | None = None
    """Left out, should it lie inside the folder."""


def pack(folder: Path, options: PackOptions, signer: Signer, when: datetime) -> Signed:
    tree = read_tree(folder, options.output)
    folders, findings = find_skills(tree)
    is_one_skill = any(not skill.prefix for skill in folders)
    package = None if is_one_skill else agent_package.read_agent_package(tree)
    settings = CartridgeSettings.load(tree.root / SETTINGS_FILE)
    knowledge = _knowledge(tree, "", settings)
    used = {SETTINGS_FILE, *knowledge.values()}
    if package:
        settings = settings.over(package.settings)
        knowledge |= {path: path for path in package.knowledge}
        used |= {agent_package.MANIFEST, agent_package.MEMORIES, *package.knowledge}
        findings += package.findings
    refuse_errors(findings)
    if not (folders or package or knowledge or settings.memory):
        refuse_misnamed(folder / SKILL_FILE)
        raise refuse_no_content(folder)

    skills = _distinctly_named(_read_all(folders), options.rename_duplicates, findings)
    fallback = id_from(tree.root.name) or (id_from(skills[0].name) if skills else None)
    at = settle(
        CARTRIDGE,
        options.identity,
        settings.identity,
        Identity(options.default_publisher, fallback),
    )
    findings += outside_skills(tree, folders, used)
    recipe = Recipe(
        at, tree, settings, skills, knowledge, package.memories if package else [], options.waivers
    )
    signed = assemble(recipe, signer, when, warn_of_unused_waivers=True)
    return replace(signed, findings=(*findings, *signed.findings))


def pack_each(
    folder: Path, options: PackOptions, signer: Signer, when: datetime
) -> tuple[list[Finding], Iterator[tuple[str, Signed | Refused]]]:
    """Findings on the whole folder, then (a skill's place, its cartridge or why there is none)."""
    tree = read_tree(folder, options.output)
    folders, findings = find_skills(tree)
    if not folders:
        raise Refused(*findings, *refuse_no_content(folder).findings)
    shared = CartridgeSettings.load(tree.root / SETTINGS_FILE)
    findings += outside_skills(tree, folders, {SETTINGS_FILE})
    ids = _qualified({skill.prefix: _own_id(skill) for skill in folders})

    def cartridges() -> Iterator[tuple[str, Signed | Refused]]:
        taken: dict[str, str] = {}
        for skill in folders:
            try:
                own = CartridgeSettings.load(tree.root / skill.prefix / SETTINGS_FILE)
                settings = own.over(shared, without=_OF_ONE_CARTRIDGE)
                fallback = Identity(options.default_publisher, ids[skill.prefix])
                at = settle(CARTRIDGE, options.identity, settings.identity, fallback)
                if (other := taken.setdefault(at.id, skill.prefix)) != skill.prefix:
                    message = f"{other} has the id {at.id} too. Change one in its {SETTINGS_FILE}."
                    raise Refused(error("name-collision", message, skill.prefix))
                knowledge = _knowledge(tree, skill.prefix, settings)
                recipe = Recipe(
                    at, tree, settings, [read_skill(skill)], knowledge, [], options.waivers
                )
                yield skill.prefix, assemble(recipe, signer, when, warn_of_unused_waivers=False)
            except Refused as refusal:
                yield skill.prefix, refusal

    return findings, cartridges()


def _own_id(folder: SkillFolder) -> str:
    """From the folder's name, or from the skill's if that has no Latin letter or digit."""
    with suppress(Refused):  # The same refusal comes again when it is packed.
        return id_from(folder.name) or id_from(read_skill(folder).name) or "skill"
    return "skill"


def _read_all(folders: list[SkillFolder]) -> list[ReadSkill]:
    skills: list[ReadSkill] = []
    faults: list[Finding] = []
    for folder in folders:
        try:
            skills.append(read_skill(folder))
        except Refused as refusal:
            faults += refusal.findings
    refuse_errors(faults)
    return skills


def _distinctly_named(
    skills: list[ReadSkill], rename: bool, findings: list[Finding]
) -> list[ReadSkill]:
    final = _qualified({skill.folder.prefix: skill.name for skill in skills})
    changed = [skill for skill in skills if final[skill.folder.prefix] != skill.name]
    if not rename:
        refuse_errors(
            error(
                "name-collision",
                f"The skills in {', '.join(s.folder.prefix for s in changed if s.name == name)} are all "
                f"called {quoted(name)}. Rename them, or pack with --each or --rename-duplicates.",
            )
            for name in dict.fromkeys(skill.name for skill in changed)
        )
    findings += [
        warning(
            "name-collision",
            f"Its name is taken, so it installs as {final[s.folder.prefix]}.",
            s.folder.prefix,
        )
        for s in changed
    ]
    return [replace(skill, name=final[skill.folder.prefix]) for skill in skills]


def _qualified(wanted: dict[str, str]) -> dict[str, str]:
    """Make names unique: a shared one gains its nearest parent folder, or failing that a hash."""

    def with_parent(prefix: str, name: str) -> str:
        parents = [
            p for p in PurePosixPath(prefix).parts[:-1] if names.slug(p) not in ("skills", name)
        ]
        return id_from(f"{parents[-1]}-{name}") or name if parents else name

    def with_hash(prefix: str, name: str) -> str:
        return f"{name[:55].rstrip('-')}-{sha256_hex(prefix.encode(errors='replace'))[:8]}"

    for qualify in (with_parent, with_hash):
        uses = Counter(wanted.values())
        wanted = {p: qualify(p, name) if uses[name] > 1 else name for p, name in wanted.items()}
    return wanted


def _knowledge(tree: Tree, prefix: str, settings: CartridgeSettings) -> dict[str, str]:
    """The knowledge files that the settings name: path below the settings -> path in the tree."""
    found: dict[str, str] = {}
    for pattern in settings.knowledge:
        wanted = prefix + pattern.removeprefix("./").rstrip("/")
        globs = (wanted, f"{wanted}/*", wanted.replace("**/", ""))
        matches = [
            path
            for path in (*tree.files, *tree.unusable)
            if path == wanted or any(fnmatchcase(path, glob) for glob in globs)
        ]
        refuse_errors(tree.unusable[path] for path in matches if path in tree.unusable)
        if not matches:
            message = f"No file in this folder matches the knowledge entry {quoted(pattern)}."
            raise Refused(error("reference-unknown", message, prefix + SETTINGS_FILE))
        found |= {path.removeprefix(prefix): path for path in matches if path in tree.files}
    refuse_errors(
        error("name-collision", f"It collides with {a}.", b) for a, b in collisions(found)
    )
    return found
