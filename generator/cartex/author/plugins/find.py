"""Find the plugins among the files of a publisher's folder. This reads manifests and writes nothing.

A plugin is a folder that has a manifest, or that a marketplace lists. A faulty one is still found,
with its errors, so that it doesn't hide the others.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath

from cartex.author.plugins.marketplace import (
    MARKETPLACES,
    MarketplaceEntry,
    folder_prefix,
    read_marketplaces,
    read_object,
)
from cartex.author.tree import SourceTree, left_out
from cartex.core.artifacts.cartridge.plugin import MANIFESTS, is_plugin_name
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base.findings import Finding, Refused, error, info, warning
from cartex.core.base.messages import listing, quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject

_COMPONENT_KEYS = ("skills", "commands", "agents", "hooks", "mcpServers", "lspServers")
_PLUGIN_ONLY_PARTS = ("hooks/hooks.json", "hooks.json", ".mcp.json", "mcp.json", "commands/")
"""Hosts load these from a plugin, but not from a skill."""


@dataclass(frozen=True, slots=True)
class PluginFolder:
    """The files of one plugin."""

    prefix: str
    """The folder's path in the tree with a final slash, or "" for the tree's root."""
    name: str
    tree: SourceTree
    """Its files, by their paths relative to the folder."""
    manifest: JsonObject
    """The keys of all its manifests."""
    findings: list[Finding]
    """What to report when it is packed. An error among them stops that."""
    entry: MarketplaceEntry | None = None
    """The marketplace's entry, if the folder by itself would not give this same plugin."""
    generated: dict[str, bytes] = field(default_factory=dict)
    """The manifest that was made from the entry, by its path, if the plugin has none of its own."""


def may_declare_plugins(path: str) -> bool:
    """Return whether a file at this path could be a plugin's manifest or a marketplace's list."""
    return path.rpartition("/")[2] in ("plugin.json", "gemini-extension.json", "marketplace.json")


def find_plugins(tree: SourceTree) -> tuple[list[PluginFolder], list[Finding]]:
    """Return the plugins, sorted by path, and the findings about the marketplace's other entries.

    A plugin inside another is part of the outer one, unless the marketplace lists it too. The root
    of a marketplace is a plugin only if it is listed, and so is a link to a plugin.
    """
    entries, findings = read_marketplaces(tree)
    uses = Counter(entry.prefix for entry in entries)
    plugins = [_listed_plugin(tree, entry, uses[entry.prefix] > 1) for entry in entries]
    taken = {plugin.prefix for plugin in plugins}
    for prefix in sorted(set(map(_plugin_prefix, filter(may_declare_plugins, tree.files)))):
        if prefix.startswith(tuple(taken)) or (entries and not prefix):
            continue
        own = tree.under(prefix)
        is_only_a_link = all(map(own.is_linked, own.files))
        if _is_plugin(own) and not is_only_a_link and not _is_inside_skill(tree, prefix):
            plugins.append(_plugin(prefix, own))
            taken.add(prefix)
    return sorted(plugins, key=lambda plugin: (plugin.prefix, plugin.name)), findings


def root_plugin(plugins: list[PluginFolder]) -> PluginFolder | None:
    """Return the plugin that the whole folder is, or None if it is a skill or holds several."""
    at_root = [plugin for plugin in plugins if not plugin.prefix]
    return at_root[0] if len(at_root) == 1 and not _is_only_a_skill(at_root[0].tree) else None


def _plugin_prefix(path: str) -> str:
    """Return the folder that `path` would be the manifest of."""
    own_folders = (name for name in MANIFESTS if "/" in name and f"/{path}".endswith(f"/{name}"))
    return path.removesuffix(next(own_folders, PurePosixPath(path).name))


def _is_inside_skill(tree: SourceTree, prefix: str) -> bool:
    parents = PurePosixPath(prefix).parents
    return any(folder_prefix(str(parent)) + SKILL_FILE in tree.files for parent in parents)


def _has_any(tree: SourceTree, parts: tuple[str, ...]) -> bool:
    return any(path.startswith(parts) for path in tree.files)


def _is_only_a_skill(tree: SourceTree) -> bool:
    """Return whether the folder is a skill, and loses nothing by being installed as one."""
    return SKILL_FILE in tree.files and not _has_any(tree, _PLUGIN_ONLY_PARTS)


def _manifests(tree: SourceTree) -> list[str]:
    """Return the folder's manifests. Other programs use the name plugin.json too."""
    paths = [path for path in MANIFESTS if path in tree.files]
    if "plugin.json" in paths and not (
        _has_any(tree, ("skills/", "agents/", *_PLUGIN_ONLY_PARTS))
        or b"agent-plugins.org" in tree.files["plugin.json"].read()
    ):
        paths.remove("plugin.json")
    return paths


def _is_plugin(tree: SourceTree) -> bool:
    return bool(_manifests(tree)) and not _is_only_a_skill(tree)


def _plugin(prefix: str, tree: SourceTree) -> PluginFolder:
    """Return the plugin as its own manifests describe it."""
    manifest: JsonObject = {}
    findings: list[Finding] = []
    for path in _manifests(tree):
        try:
            manifest = read_object(tree, path) | manifest
        except Refused as refusal:
            findings += refusal.findings
    name = manifest.get("name", tree.root.name)
    if not is_plugin_name(name):
        message = f"The plugin's name {quoted(name)} can't be a folder's name. Change it."
        findings.append(error("plugin-invalid", message, "name"))
        name = tree.root.name
    return PluginFolder(prefix, name, tree, manifest, findings)


def _listed_plugin(tree: SourceTree, entry: MarketplaceEntry, is_shared: bool) -> PluginFolder:
    """Return a marketplace's plugin. `is_shared` says that other entries have the same folder."""
    own = tree.under(entry.prefix)
    if is_shared or not _manifests(own):
        return _plugin_from_entry(own, entry, is_shared or not entry.prefix)
    plugin = _plugin(entry.prefix, own)
    if ignored := [k for k in _COMPONENT_KEYS if k in entry.manifest and k not in plugin.manifest]:
        message = (
            f"The entry for {quoted(entry.name)} sets {listing(ignored)}, which is not packed, "
            "because the plugin has a manifest of its own. Set it there."
        )
        plugin.findings.append(warning("left-out", message, entry.listed_in))
    has_links_out = any(not file.real.is_relative_to(own.root) for file in own.files.values())
    return replace(plugin, entry=entry) if has_links_out or not _is_plugin(own) else plugin


def _plugin_from_entry(tree: SourceTree, entry: MarketplaceEntry, is_shared: bool) -> PluginFolder:
    """Return a plugin that only its entry defines. Of a shared folder's skills, it has those listed."""
    listed = entry.manifest.get("skills")
    others: list[str] = []
    if is_shared and listed:
        paths = listed if isinstance(listed, list) else [listed]
        wanted = tuple(folder_prefix(str(path)) for path in paths)
        skills = [p.removesuffix(SKILL_FILE) for p in tree.files if p.endswith(f"/{SKILL_FILE}")]
        others = [
            skill
            for skill in skills
            if not skill.startswith(wanted) and not any(path.startswith(skill) for path in wanted)
        ]
    message = f"The plugin gets {MANIFESTS[0]}, made from its entry in {entry.listed_in}."
    return PluginFolder(
        entry.prefix,
        entry.name,
        tree.under("", without=(*others, *MANIFESTS, *MARKETPLACES)),
        entry.manifest,
        [info("manifest-generated", message), *left_out(others, "not in its entry", "skill")],
        entry,
        {MANIFESTS[0]: jsontext.pretty(entry.manifest)},
    )
