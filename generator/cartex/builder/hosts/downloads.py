"""Convert a cartridge into what other installers download: zip archives, and a git repository.

Each is named by its content, so releases that have the same skill share one archive. Claude Code
reads a plugin from a zip archive and Codex reads it from git, and neither accepts the other's form
from a static host. This module returns bytes, and does no I/O.
"""

import re
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from cartex.builder.hosts.git_repository import ArchivedFile, bare_repository
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.artifacts.cartridge.plugin import Plugin
from cartex.core.artifacts.cartridge.skills import SKILL_FILE, Skill, SkillFile
from cartex.core.base import names
from cartex.core.base.digests import bare
from cartex.core.base.findings import Refused
from cartex.core.exchange.merkle import Entry

SKILLS_FOLDER = ".well-known/agent-skills/"
_PLUGINS_FOLDER = "data/plugins/"
_MAX_SKILL_FILES, _MAX_SKILL_BYTES = 1000, 50 << 20
"""The limits of `npx skills add`. A larger skill gets no archive."""
_PLUGIN_PARTS = re.compile(
    r"(\.claude-plugin|bin|commands|hooks|monitors|output-styles|skills|themes|workflows)/.*"
    r"|agents/.*\.md|(\.lsp|\.mcp|package|plugin|settings)\.json",
    re.IGNORECASE,
)
"""The paths that mean something to Claude Code in a plugin, but not in a skill."""


class SkillArchive(NamedTuple):
    """A skill's name and description, and the digest and size of its zip archive."""

    name: str
    description: str
    file: Entry
    has_plugin_parts: bool
    """Whether a host that took it for a plugin would load more than a skill, such as hooks."""

    @property
    def path(self) -> str:
        """Return the archive's path in the Exchange."""
        return f"{SKILLS_FOLDER}{bare(self.file.digest)}.zip"


class PluginDownloads(NamedTuple):
    """A whole plugin, as a zip archive and as a git repository."""

    name: str
    archive: Entry
    commit: str
    repository_files: dict[str, Entry]
    """The repository's files, by their paths in the Exchange."""

    @property
    def archive_path(self) -> str:
        """Return the archive's path in the Exchange."""
        return f"{_PLUGINS_FOLDER}{bare(self.archive.digest)}.zip"

    @property
    def repository_path(self) -> str:
        """Return the repository's folder in the Exchange."""
        return _repository_path(self.commit)


class Downloads(NamedTuple):
    """What other installers can download of one release."""

    skills: tuple[SkillArchive, ...] = ()
    plugin: PluginDownloads | None = None
    own_index: tuple[str, Entry] | None = None
    """The path of the release's own discovery index, with its digest and size."""


def make_downloads(cartridge: Cartridge, with_plugin: bool) -> tuple[Downloads, dict[str, bytes]]:
    """Return a cartridge's downloads, and the content of their files by path in the Exchange."""
    skills, plugin, contents = [], None, {}
    for skill in cartridge.skills:
        if skill.instructions and _is_installable(skill):
            archive, data = _skill_archive(skill, skill.instructions)
            contents[archive.path] = data
            skills.append(archive)
    if with_plugin and cartridge.plugin:
        plugin, plugin_contents = _plugin_downloads(cartridge.plugin)
        contents |= plugin_contents
    return Downloads(tuple(skills), plugin), contents


def _is_installable(skill: Skill) -> bool:
    return (
        bool(names.slug(skill.name))
        and len(skill.files) <= _MAX_SKILL_FILES
        and sum(file.size for file in skill.files) <= _MAX_SKILL_BYTES
    )


def _skill_archive(skill: Skill, instructions: SkillFile) -> tuple[SkillArchive, bytes]:
    data = _zipped(
        ArchivedFile(SKILL_FILE, _installable_instructions(file), file.executable)
        if file is instructions
        else ArchivedFile(file.path, file.read(), file.executable)
        for file in skill.files
    )
    description = read_skill_text(instructions.stored.read()).text("description")[:1024]
    has_plugin_parts = any(_PLUGIN_PARTS.fullmatch(file.path) for file in skill.files)
    return SkillArchive(names.slug(skill.name), description, Entry.of(data), has_plugin_parts), data


def _installable_instructions(instructions: SkillFile) -> bytes:
    """Return the author's own `SKILL.md`, unless `npx skills add` would reject its frontmatter.

    In that case return the copy that the cartridge stores, whose frontmatter is valid.
    """
    original = instructions.read()
    if instructions.frontmatter is None:
        return original
    with suppress(Refused):
        text = read_skill_text(original)
        if re.match(rb"---\r?\n", original) and text.text("name") and text.text("description"):
            return original
    return instructions.stored.read()


def _plugin_downloads(plugin: Plugin) -> tuple[PluginDownloads, dict[str, bytes]]:
    files = [ArchivedFile(file.path, file.read(), file.executable) for file in plugin.files]
    archive, (commit, repository) = _zipped(files), bare_repository(files)
    contents = {f"{_repository_path(commit)}/{path}": data for path, data in repository.items()}
    entries = {path: Entry.of(data) for path, data in contents.items()}
    downloads = PluginDownloads(plugin.name, Entry.of(archive), commit, entries)
    return downloads, contents | {downloads.archive_path: archive}


def _repository_path(commit: str) -> str:
    return f"{_PLUGINS_FOLDER}{commit}.git"


def _zipped(files: Iterable[ArchivedFile]) -> bytes:
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in files:
            member = zipfile.ZipInfo(file.path)
            member.create_system = 3  # Always say Unix, so that the file modes are honoured.
            member.external_attr = (0o100755 if file.executable else 0o100644) << 16
            archive.writestr(member, file.data, zipfile.ZIP_DEFLATED, compresslevel=4)
    return buffer.getvalue()
