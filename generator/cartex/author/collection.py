"""Find the skills and the plugins in a folder, such as a repository, and give each an id.

Pass a member to `cartex.author.pack.pack_member` for its cartridge. This module reads the folder,
and writes nothing.
"""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cartex.author.conform import read_skill
from cartex.author.discover import SETTINGS_FILE, SkillFolder, find_skills, outside_skills
from cartex.author.naming import unique_names
from cartex.author.plugins.find import PluginFolder, find_plugins
from cartex.author.tree import SourceTree, read_tree
from cartex.core.base.findings import Finding, Refused
from cartex.core.base.names import id_from


@dataclass(frozen=True, slots=True)
class CollectionMember:
    """A skill or a plugin that can be packed by itself."""

    folder: SkillFolder | PluginFolder
    """Its `prefix` is its path in the collection. Several plugins can have the same one."""
    id: str
    """The id of its cartridge, unless settings give another. No other member has it."""
    is_in_plugin: bool = False
    """Whether it is a skill that one of the collection's plugins holds too."""


@dataclass(frozen=True, slots=True)
class Collection:
    """The skills and plugins of one folder."""

    tree: SourceTree
    skills: list[CollectionMember]
    plugins: list[CollectionMember]
    findings: list[Finding]
    """What belongs to no member, such as a marketplace's entry for another repository."""


def find_collection(folder: Path, ignore: Path | None = None) -> Collection:
    """Return every skill and every plugin under `folder`, each list sorted by path.

    `ignore` is an output folder to skip. Raise `Unreachable` if `folder` is not a folder, and
    `LimitExceeded` if it is too large. A faulty member is refused only when it is packed.
    """
    tree = read_tree(folder, ignore)
    skills, findings = find_skills(tree)
    plugins, marketplace_findings = find_plugins(tree)
    in_plugins = (plugin.prefix + path for plugin in plugins for path in plugin.tree.files)
    findings += marketplace_findings + outside_skills(tree, skills, {SETTINGS_FILE, *in_plugins})
    return collection_of(tree, skills, plugins, findings)


def collection_of(
    tree: SourceTree,
    skills: list[SkillFolder],
    plugins: list[PluginFolder],
    findings: list[Finding],
) -> Collection:
    """Return the collection of some skills and plugins that were found in `tree`."""
    in_plugins = {plugin.prefix + path for plugin in plugins for path in plugin.tree.files}
    skill_ids = unique_names({skill.prefix: _skill_id(skill) for skill in skills})
    taken = set(skill_ids.values())
    wanted = {p.prefix + p.name: plugin_id(p) for p in plugins}
    wanted = {key: f"{name[:57]}-plugin" if name in taken else name for key, name in wanted.items()}
    plugin_ids = unique_names(wanted)
    return Collection(
        tree,
        [
            CollectionMember(s, skill_ids[s.prefix], s.prefix + s.instructions in in_plugins)
            for s in skills
        ],
        [CollectionMember(plugin, plugin_ids[plugin.prefix + plugin.name]) for plugin in plugins],
        findings,
    )


def plugin_id(plugin: PluginFolder) -> str:
    """Make an id from the plugin's name, or from its folder's if that has no Latin letter or digit."""
    return id_from(plugin.name) or id_from(plugin.tree.root.name) or "plugin"


def _skill_id(folder: SkillFolder) -> str:
    """Make an id from the folder's name, or from the skill's if that has no Latin letter or digit."""
    with suppress(Refused):  # The same error is reported later, when the skill is packed.
        return id_from(folder.name) or id_from(read_skill(folder).name) or "skill"
    return "skill"
