"""Treat the plugins of a folder, such as a marketplace repository, as sources of a registry.

A source is named by a path. That is a plugin's own folder if the folder by itself gives the plugin.
A plugin that depends on its marketplace's entry is named `MARKETPLACE-FILE/NAME`, as if the file
were a folder. This module reads the folders, and writes nothing.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cartex.author.collection import Collection, CollectionMember, find_collection
from cartex.author.plugins.find import PluginFolder, find_plugins, may_declare_plugins
from cartex.author.plugins.marketplace import MARKETPLACES, read_marketplaces
from cartex.author.tree import read_tree
from cartex.core.base.findings import Finding, Refused, error, errors_in
from cartex.core.base.names import id_from


def is_marketplace(folder: Path) -> bool:
    """Return whether the folder has a file that lists plugins."""
    return any((folder / name).is_file() for name in MARKETPLACES)


def plugins_in(folder: Path, paths: Iterable[str]) -> list[PluginFolder]:
    """Return the plugins at any depth of `folder`, which holds the files `paths`."""
    if any(map(may_declare_plugins, paths)):
        with suppress(Refused):  # Packing the folder reports the same error.
            return find_plugins(read_tree(folder))[0]
    return []


def marketplace_sources(folder: Path) -> list[Path]:
    """Return a source for each plugin of a marketplace, and for each skill that is in none of them.

    If the marketplace's file has an error, that file is a source too, which is refused.
    """
    try:
        collection = find_collection(folder)
    except Refused:
        return [folder]  # Packing the folder reports the same error.
    sources = [_source_of(folder, member) for member in collection.plugins]
    sources += [
        folder / member.folder.prefix
        for member in collection.skills
        if not member.is_in_plugin and not _is_alias(collection, member)
    ]
    if errors_in(read_marketplaces(collection.tree)[1]):
        sources.append(next(folder / name for name in MARKETPLACES if (folder / name).is_file()))
    return sources


def _is_alias(collection: Collection, skill: CollectionMember) -> bool:
    """Return whether all its files are links, as when a command is offered to a host as a skill."""
    own = collection.tree.under(skill.folder.prefix)
    return all(map(own.is_linked, own.files))


def _source_of(folder: Path, member: CollectionMember) -> Path:
    plugin = member.folder
    if isinstance(plugin, PluginFolder) and plugin.entry:
        return folder / plugin.entry.listed_in / plugin.name
    return folder / plugin.prefix


def marketplace_warnings(folder: Path) -> list[Finding]:
    """Return a warning for each plugin that a marketplace lists in another repository."""
    findings = read_marketplaces(read_tree(folder))[1] if is_marketplace(folder) else []
    return [finding for finding in findings if finding.severity != "error"]


def listed_plugin(source: Path) -> tuple[Collection, CollectionMember] | None:
    """Return the plugin that a source of the form `MARKETPLACE-FILE/NAME` names, or else None.

    Raise `Refused` if the source is the marketplace's file itself, or the name is not listed there.
    """
    for file in (source, source.parent):
        for name in MARKETPLACES:
            if file.match(name) and file.is_file():
                folder = file.parents[name.count("/")]
                collection = find_collection(folder)
                for member in collection.plugins:
                    if _source_of(folder, member) == source:
                        return collection, _with_plain_id(collection, member)
                message = "This is no plugin. Give the marketplace's whole folder."
                raise Refused(
                    *errors_in(collection.findings) or [error("nothing-to-pack", message)]
                )
    return None


def _with_plain_id(collection: Collection, member: CollectionMember) -> CollectionMember:
    """Give a plugin the id made from its name, if only a skill that is no source had taken that."""
    plain = id_from(member.folder.name)
    sources = [*collection.plugins, *(m for m in collection.skills if not m.is_in_plugin)]
    rivals = (m for m in sources if m is not member and plain in (m.id, id_from(m.folder.name)))
    return replace(member, id=plain) if plain and not any(rivals) else member
