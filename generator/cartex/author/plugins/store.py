"""Add a plugin to a cartridge, so that its whole folder can be restored byte for byte.

Only `cartridge.toml` is left out, since it is Cartex's settings and no part of the plugin.
This module reads the plugin's files, and writes nothing to disk.
"""

from dataclasses import replace

from cartex.author.cartridge_file import Draft
from cartex.author.conform import ParsedSkill, name_errors, portable_path, read_skill
from cartex.author.discover import SETTINGS_FILE, find_skills
from cartex.author.naming import unique_names
from cartex.author.plugins.find import PluginFolder
from cartex.author.tree import lfs_pointer_warning
from cartex.core.artifacts.cartridge.plugin import (
    PLUGIN_FILES,
    PLUGIN_LAYOUT,
    PLUGIN_LAYOUT_VERSION,
)
from cartex.core.base.findings import Finding, Refused, refuse_errors
from cartex.core.parsing import jsontext


def read_plugin_skills(plugin: PluginFolder) -> tuple[list[ParsedSkill], list[Finding]]:
    """Return the plugin's skills under unique names, and the findings about all its files.

    A skill that can't be read gets a warning, and is packed as plain files. An exact copy of
    another skill is packed as plain files too. Raise `Refused` if the plugin has an error.
    """
    tree = plugin.tree
    findings = refuse_errors(
        [*plugin.findings, *tree.findings_under(""), *name_errors("", tree.files)]
    )
    skills = []
    skill_folders, _ = find_skills(tree)
    for folder in skill_folders:
        try:
            skills.append(read_skill(replace(folder, findings=[])))
        except Refused as refusal:
            findings += [replace(finding, severity="warning") for finding in refusal.findings]
    unique = unique_names({skill.folder.prefix: skill.name for skill in skills})
    return [replace(skill, name=unique[skill.folder.prefix]) for skill in skills], findings


def add_plugin(draft: Draft, plugin: PluginFolder, skills: list[ParsedSkill]) -> list[Finding]:
    """Add the files that belong to none of `skills`, and the record of where each part belongs."""
    stored = {skill.folder.prefix + path for skill in skills for path in skill.folder.files}
    files = {p: f for p, f in plugin.tree.files.items() if p not in stored and p != SETTINGS_FILE}
    findings, entries = [], {}
    for path, data in ({p: file.read() for p, file in files.items()} | plugin.generated).items():
        name, executable = (
            PLUGIN_FILES + portable_path(path),
            path in files and files[path].executable,
        )
        draft.files[name] = data
        entries[name] = {"path": path, "executable": executable}
        if executable:
            draft.executable.add(name)
        findings += lfs_pointer_warning(data, path)
    draft.files[PLUGIN_LAYOUT] = jsontext.pretty(
        {
            "schemaVersion": PLUGIN_LAYOUT_VERSION,
            "name": plugin.name,
            "skills": {skill.name: skill.folder.prefix for skill in skills},
            "files": entries,
        }
    )
    return findings
