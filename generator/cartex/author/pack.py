"""Pack a folder into a signed cartridge, which is a SQLite file of skills in the ACX format.

The folder holds one skill, many skills, or an agent package as ACX's own tools export it. This
module reads the folder and its optional cartridge.toml, and returns bytes. The caller writes them.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from cartex.author import agent_package
from cartex.author.assemble import CartridgeInputs, assemble
from cartex.author.conform import ParsedSkill, read_skill
from cartex.author.discover import SETTINGS_FILE, SkillFolder, find_skills, outside_skills
from cartex.author.settings import CartridgeSettings
from cartex.author.sign import SignedArtifact, choose_coordinate
from cartex.author.tree import SourceTree, nothing_to_pack, read_tree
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

# These settings describe a single cartridge, so `pack_each` doesn't pass them on to each skill.
_NOT_INHERITED = ("id", "name", "description", "knowledge", "memory", "capabilities")


@dataclass(frozen=True, slots=True)
class PackOptions:
    """The caller's choices for `pack` and `pack_each`."""

    identity: Identity = field(default_factory=Identity)
    """A publisher, id or version given here overrides the folder's settings."""
    default_publisher: str | None = None
    """The publisher to use if neither `identity` nor the settings name one."""
    waivers: Sequence[str] = ()
    """The ids of suspected secrets to accept as harmless."""
    rename_duplicates: bool = False
    """Whether skills that have the same name are renamed. Otherwise they are refused."""
    output: Path | None = None
    """Where the caller will write the result. It is not packed if it lies inside the folder."""


class SkillResult(NamedTuple):
    """The result of packing one skill by itself."""

    prefix: str
    """The skill's path in the packed folder."""
    cartridge: SignedArtifact | Refused
    """Its cartridge, or the reason why it has none."""


def pack(folder: Path, options: PackOptions, signer: Signer, when: datetime) -> SignedArtifact:
    """Return one cartridge that holds everything in `folder`, signed as of `when`.

    Raise `Refused` if there is nothing to pack, or if any part of it has an error.
    """
    tree = read_tree(folder, options.output)
    folders, findings = find_skills(tree)
    is_one_skill = any(not skill.prefix for skill in folders)
    package = None if is_one_skill else agent_package.read_agent_package(tree)
    settings = CartridgeSettings.load(tree.root / SETTINGS_FILE)
    knowledge = _knowledge_files(tree, "", settings)
    used = {SETTINGS_FILE, *knowledge.values()}
    if package:
        settings = settings.with_defaults(package.settings)
        knowledge |= {path: path for path in package.knowledge}
        used |= {agent_package.MANIFEST, agent_package.MEMORIES, *package.knowledge}
        findings += package.findings
    refuse_errors(findings)
    if not (folders or package or knowledge or settings.memory):
        refuse_misnamed(folder / SKILL_FILE)
        raise nothing_to_pack(folder)

    skills, renames = _distinctly_named(_read_all(folders), options.rename_duplicates)
    findings += renames
    fallback = id_from(tree.root.name) or (id_from(skills[0].name) if skills else None)
    coordinate = choose_coordinate(
        CARTRIDGE,
        options.identity,
        settings.identity,
        Identity(options.default_publisher, fallback),
    )
    findings += outside_skills(tree, folders, used)
    inputs = CartridgeInputs(
        coordinate,
        tree,
        settings,
        skills,
        knowledge,
        package.memories if package else [],
        options.waivers,
    )
    signed = assemble(inputs, signer, when, warn_of_unused_waivers=True)
    return replace(signed, findings=(*findings, *signed.findings))


def pack_each(
    folder: Path, options: PackOptions, signer: Signer, when: datetime
) -> tuple[list[Finding], Iterator[SkillResult]]:
    """Pack each skill in `folder` into a cartridge of its own.

    Return the findings about the whole folder, and an iterator that packs one skill at each step. A
    skill that is refused doesn't stop the others. Each skill's cartridge.toml overrides the
    folder's.
    """
    tree = read_tree(folder, options.output)
    folders, findings = find_skills(tree)
    if not folders:
        raise Refused(*findings, *nothing_to_pack(folder).findings)
    shared = CartridgeSettings.load(tree.root / SETTINGS_FILE)
    findings += outside_skills(tree, folders, {SETTINGS_FILE})
    ids = _unique_names({skill.prefix: _default_id(skill) for skill in folders})

    def cartridges() -> Iterator[SkillResult]:
        prefix_by_id: dict[str, str] = {}
        for skill in folders:
            try:
                own = CartridgeSettings.load(tree.root / skill.prefix / SETTINGS_FILE)
                settings = own.with_defaults(shared, without=_NOT_INHERITED)
                fallback = Identity(options.default_publisher, ids[skill.prefix])
                coordinate = choose_coordinate(
                    CARTRIDGE, options.identity, settings.identity, fallback
                )
                other = prefix_by_id.setdefault(coordinate.id, skill.prefix)
                if other != skill.prefix:
                    message = f"{other} has the id {coordinate.id} too. Change one in its {SETTINGS_FILE}."
                    raise Refused(error("name-collision", message, skill.prefix))
                knowledge = _knowledge_files(tree, skill.prefix, settings)
                inputs = CartridgeInputs(
                    coordinate, tree, settings, [read_skill(skill)], knowledge, [], options.waivers
                )
                signed = assemble(inputs, signer, when, warn_of_unused_waivers=False)
                yield SkillResult(skill.prefix, signed)
            except Refused as refusal:
                yield SkillResult(skill.prefix, refusal)

    return findings, cartridges()


def _default_id(folder: SkillFolder) -> str:
    """Make an id from the folder's name, or from the skill's if that has no Latin letter or digit."""
    with suppress(Refused):  # The same error is reported later, when the skill is packed.
        return id_from(folder.name) or id_from(read_skill(folder).name) or "skill"
    return "skill"


def _read_all(folders: list[SkillFolder]) -> list[ParsedSkill]:
    """Parse every skill. Raise `Refused` with the errors of all of them, not only the first."""
    skills: list[ParsedSkill] = []
    faults: list[Finding] = []
    for folder in folders:
        try:
            skills.append(read_skill(folder))
        except Refused as refusal:
            faults += refusal.findings
    refuse_errors(faults)
    return skills


def _distinctly_named(
    skills: list[ParsedSkill], rename: bool
) -> tuple[list[ParsedSkill], list[Finding]]:
    """Return the skills with unique names, and a warning for each one that was renamed.

    Raise `Refused` if skills share a name and `rename` is false.
    """
    unique = _unique_names({skill.folder.prefix: skill.name for skill in skills})
    prefixes_by_name: dict[str, list[str]] = {}
    warnings = []
    for skill in skills:
        prefix = skill.folder.prefix
        if unique[prefix] != skill.name:
            prefixes_by_name.setdefault(skill.name, []).append(prefix)
            message = f"Another skill has the same name, so this one installs as {unique[prefix]}."
            warnings.append(warning("name-collision", message, prefix))
    if not rename:
        refuse_errors(
            error(
                "name-collision",
                f"The skills in {', '.join(prefixes)} are all called {quoted(name)}. "
                "Rename them, or pack with --each or --rename-duplicates.",
            )
            for name, prefixes in prefixes_by_name.items()
        )
    return [replace(skill, name=unique[skill.folder.prefix]) for skill in skills], warnings


def _unique_names(wanted: dict[str, str]) -> dict[str, str]:
    """Return the map from folders to names with every name made unique.

    A shared name gains the name of a parent folder. If it is still shared, it gains a hash of its
    path.
    """

    def with_parent(prefix: str, name: str) -> str:
        parents = [
            p for p in PurePosixPath(prefix).parts[:-1] if names.slug(p) not in ("skills", name)
        ]
        if not parents:
            return name
        return id_from(f"{parents[-1]}-{name}") or name

    def with_hash(prefix: str, name: str) -> str:
        return f"{name[:55].rstrip('-')}-{sha256_hex(prefix.encode(errors='replace'))[:8]}"

    for qualify in (with_parent, with_hash):
        uses = Counter(wanted.values())
        wanted = {p: qualify(p, name) if uses[name] > 1 else name for p, name in wanted.items()}
    return wanted


def _knowledge_files(tree: SourceTree, prefix: str, settings: CartridgeSettings) -> dict[str, str]:
    """Find the files that the `knowledge` setting names, for the settings in the folder `prefix`.

    The result maps each file's path relative to that folder to its path in the tree.
    """
    files: dict[str, str] = {}
    for pattern in settings.knowledge:
        wanted = prefix + pattern.removeprefix("./").rstrip("/")
        globs = (wanted, f"{wanted}/*", wanted.replace("**/", ""))
        matches = [
            path
            for path in (*tree.files, *tree.unusable)
            if path == wanted or any(fnmatchcase(path, glob) for glob in globs)
        ]
        refuse_errors(tree.unusable[path].finding for path in matches if path in tree.unusable)
        if not matches:
            message = f"No file in this folder matches the knowledge entry {quoted(pattern)}."
            raise Refused(error("reference-unknown", message, prefix + SETTINGS_FILE))
        files |= {path.removeprefix(prefix): path for path in matches if path in tree.files}
    refuse_errors(
        error(
            "name-collision", f"Its name collides with {first} on some systems. Rename one.", second
        )
        for first, second in collisions(files)
    )
    return files
