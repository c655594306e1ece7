"""Read the plugin that a cartridge holds, with its files as their author laid them out.

A plugin is a folder of skills, commands, agents, hooks and MCP servers, which a host loads as one.
Its skills are stored as any cartridge's are, so ACX tools find them. Its other files are stored
under `rom/plugin/`, and the signed `rom/cartex/plugin.json` says where each part belongs.

This module does no I/O, and checks no signature.
"""

from collections.abc import Mapping
from typing import NamedTuple, NoReturn

from cartex.core.artifacts.cartridge.archive import StoredFile
from cartex.core.artifacts.cartridge.skills import Skill, SkillFile, clash
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.paths import collisions, path_flaw

PLUGIN_FILES = "rom/plugin/"
PLUGIN_LAYOUT = "rom/cartex/plugin.json"
PLUGIN_LAYOUT_VERSION = "cartex.plugin/1"

MANIFESTS = (
    ".claude-plugin/plugin.json",
    "plugin.json",
    ".codex-plugin/plugin.json",
    ".cursor-plugin/plugin.json",
    ".github/plugin/plugin.json",
    "gemini-extension.json",
)
"""Where hosts look for a plugin's manifest. If several set a field, the first one counts."""


class Plugin(NamedTuple):
    """A plugin's name, and all its files, sorted by their paths within its folder."""

    name: str
    """The name of its folder when it is installed. It can differ from the cartridge's id."""
    files: list[SkillFile]


def is_plugin_name(name: object) -> bool:
    """Return whether `name` is text that is safe as the name of one visible folder."""
    return isinstance(name, str) and not (path_flaw(name) or "/" in name or name.startswith("."))


def read_plugin(files: Mapping[str, StoredFile], skills: list[Skill]) -> Plugin | None:
    """Put a cartridge's signed files and skills together as a plugin. Return None if it has none.

    Raise `Refused` unless the layout gives each of them exactly one safe path.
    """
    if PLUGIN_LAYOUT not in files:
        return None
    try:
        layout = jsontext.require_object(files[PLUGIN_LAYOUT].read_json())
    except Refused as refusal:
        raise refusal.within(PLUGIN_LAYOUT) from None
    if layout.get("schemaVersion") != PLUGIN_LAYOUT_VERSION:
        _refuse(f"Its schemaVersion is not {PLUGIN_LAYOUT_VERSION}. A newer Cartex may read it.")
    if not is_plugin_name(layout.get("name")):
        _refuse("Its `name` must be usable as the name of a folder.")
    members = [*_skill_files(layout.get("skills"), skills), *_own_files(layout.get("files"), files)]
    members.sort(key=lambda file: file.path)
    for file in members:
        if flaw := path_flaw(file.path):
            message = f"It would be restored as {quoted(file.path)}, which {flaw}."
            raise Refused(error("path-unsafe", message, file.stored.name))
    refuse_errors(clash(*pair) for pair in collisions(file.path for file in members))
    return Plugin(layout["name"], members)


def _skill_files(folders: object, skills: list[Skill]) -> list[SkillFile]:
    if (
        not isinstance(folders, dict)
        or folders.keys() != {skill.name for skill in skills}
        or not all(isinstance(path, str) and path[-1:] in ("", "/") for path in folders.values())
    ):
        _refuse("Its `skills` must give the folder of each skill in the cartridge.")
    return [
        file._replace(path=folders[skill.name] + file.path)
        for skill in skills
        for file in skill.files
    ]


def _own_files(entries: object, files: Mapping[str, StoredFile]) -> list[SkillFile]:
    stored_names = {name for name in files if name.startswith(PLUGIN_FILES)}
    if not isinstance(entries, dict) or entries.keys() != stored_names:
        _refuse(f"Its `files` must list exactly the files under {PLUGIN_FILES}.")
    for name, entry in entries.items():
        types = {k: type(value) for k, value in entry.items()} if isinstance(entry, dict) else None
        if types != {"path": str, "executable": bool}:
            _refuse(f"The entry for {quoted(name)} must have only a `path` and `executable`.")
    return [SkillFile(**entry, stored=files[name]) for name, entry in entries.items()]


def _refuse(message: str) -> NoReturn:
    raise Refused(error("plugin-invalid", message, PLUGIN_LAYOUT))
