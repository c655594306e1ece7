"""Pack a folder into a signed cartridge, which is a SQLite file of skills in the ACX format.

The folder holds one skill, many skills, a plugin, or an agent package as ACX's own tools export it.
This module reads the folder and its optional cartridge.toml, and returns bytes for the caller to
write.
"""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from cartex.author import agent_package
from cartex.author.assemble import CartridgeInputs, assemble
from cartex.author.collection import Collection, CollectionMember, find_collection, plugin_id
from cartex.author.conform import ParsedSkill, read_skill
from cartex.author.discover import SETTINGS_FILE, SkillFolder, find_skills, outside_skills
from cartex.author.naming import unique_names
from cartex.author.plugins.card import settings_of
from cartex.author.plugins.find import PluginFolder, find_plugins, root_plugin
from cartex.author.plugins.store import read_plugin_skills
from cartex.author.settings import CartridgeSettings
from cartex.author.sign import SignedArtifact, choose_coordinate
from cartex.author.tree import SourceTree, nothing_to_pack, read_tree
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base.findings import Finding, Refused, error, refuse_errors, warning
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.messages import count, listing, quoted
from cartex.core.base.names import id_from
from cartex.core.parsing.paths import collisions
from cartex.core.reports import Identity
from cartex.core.signing.keys import Signer
from cartex.system.files import located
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
    """The result of packing one skill or plugin by itself."""

    prefix: str
    """Its path in the packed folder."""
    cartridge: SignedArtifact | Refused
    """Its cartridge, or the reason why it has none."""


def pack(folder: Path, options: PackOptions, signer: Signer, when: datetime) -> SignedArtifact:
    """Return one cartridge that holds everything in `folder`, signed as of `when`.

    Raise `Refused` if there is nothing to pack, or if any part of it has an error.
    """
    return assemble(read_inputs(folder, options), signer, when, warn_of_unused_waivers=True)


def read_inputs(folder: Path, options: PackOptions) -> CartridgeInputs:
    """Return what `pack` would put in the cartridge, or raise `Refused`."""
    tree = read_tree(folder, options.output)
    plugins, _ = find_plugins(tree)
    if plugin := root_plugin(plugins):
        settings = CartridgeSettings.load(tree.root / SETTINGS_FILE)
        return _plugin_inputs(plugin, plugin_id(plugin), settings, options)
    folders, findings = find_skills(tree)
    is_one_skill = any(not skill.prefix for skill in folders)
    if plugins and not is_one_skill:
        message = (
            f"This folder holds {count(len(plugins), 'plugin')} ({listing(p.name for p in plugins)}). "
            "To pack them with their commands, agents, hooks and servers, use --each."
        )
        findings.append(warning("left-out", message))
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
        raise Refused(*findings, *nothing_to_pack(folder).findings)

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
    return CartridgeInputs(
        coordinate,
        tree,
        settings,
        skills,
        knowledge,
        package.memories if package else [],
        options.waivers,
        findings=findings,
    )


def pack_each(
    folder: Path, options: PackOptions, signer: Signer, when: datetime
) -> tuple[list[Finding], Iterator[SkillResult]]:
    """Pack each skill and each plugin in `folder` into a cartridge of its own.

    Return the findings about the whole folder, and an iterator that packs one of them at each step.
    One that is refused doesn't stop the others.
    """
    collection = find_collection(folder, options.output)
    members = [*collection.skills, *collection.plugins]
    if not members:
        raise Refused(*collection.findings, *nothing_to_pack(folder).findings)
    CartridgeSettings.load(folder / SETTINGS_FILE)  # An error in it is reported only once.

    def cartridges() -> Iterator[SkillResult]:
        member_by_id: dict[str, CollectionMember] = {}
        for member in members:
            prefix = member.folder.prefix
            try:
                signed = pack_member(collection, member, options, signer, when)
                other = member_by_id.setdefault(signed.coordinate.id, member)
                if other is not member:
                    message = (
                        f"{other.folder.prefix or other.folder.name} has the id "
                        f"{signed.coordinate.id} too. Change one in its {SETTINGS_FILE}."
                    )
                    raise Refused(error("name-collision", message, prefix))
                yield SkillResult(prefix, signed)
            except Refused as refusal:
                yield SkillResult(prefix, refusal)

    return collection.findings, cartridges()


def pack_member(
    collection: Collection,
    member: CollectionMember,
    options: PackOptions,
    signer: Signer,
    when: datetime,
) -> SignedArtifact:
    """Return the cartridge of one skill or plugin of a collection, or raise `Refused`."""
    inputs = member_inputs(collection, member, options)
    with located_in_plugin(inputs, member):
        return assemble(inputs, signer, when, warn_of_unused_waivers=False)


def located_in_plugin(
    inputs: CartridgeInputs, member: CollectionMember
) -> AbstractContextManager[None]:
    """Return a context that adds a plugin's folder to its errors. A skill's errors have theirs."""
    return located(member.folder.prefix or member.folder.name) if inputs.plugin else nullcontext()


def member_inputs(
    collection: Collection, member: CollectionMember, options: PackOptions
) -> CartridgeInputs:
    """Return what `pack_member` would put in the cartridge, or raise `Refused`.

    The member's cartridge.toml overrides the collection's, and both override a plugin's manifest.
    """
    tree, folder = collection.tree, member.folder
    shared = CartridgeSettings.load(tree.root / SETTINGS_FILE)
    own = CartridgeSettings.load(tree.root / folder.prefix / SETTINGS_FILE)
    if isinstance(folder, PluginFolder) and folder.generated and not folder.prefix:
        own = CartridgeSettings()  # Several plugins may share the root, and so its settings file.
    settings = own.with_defaults(shared, without=_NOT_INHERITED)
    if isinstance(folder, PluginFolder):
        with located(folder.prefix or folder.name):
            return _plugin_inputs(folder, member.id, settings, options)
    fallback = Identity(options.default_publisher, member.id)
    coordinate = choose_coordinate(CARTRIDGE, options.identity, settings.identity, fallback)
    knowledge = _knowledge_files(tree, folder.prefix, settings)
    return CartridgeInputs(
        coordinate, tree, settings, [read_skill(folder)], knowledge, [], options.waivers
    )


def _plugin_inputs(
    plugin: PluginFolder, default_id: str, settings: CartridgeSettings, options: PackOptions
) -> CartridgeInputs:
    """Return what goes into a plugin's cartridge. Its manifest gives what `settings` doesn't."""
    skills, findings = read_plugin_skills(plugin)
    from_manifest, warnings = settings_of(plugin)
    settings = settings.with_defaults(from_manifest)
    fallback = Identity(options.default_publisher, default_id)
    return CartridgeInputs(
        choose_coordinate(CARTRIDGE, options.identity, settings.identity, fallback),
        plugin.tree,
        settings,
        skills,
        _knowledge_files(plugin.tree, "", settings),
        [],
        options.waivers,
        plugin,
        [*findings, *warnings],
    )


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
    unique = unique_names({skill.folder.prefix: skill.name for skill in skills})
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
