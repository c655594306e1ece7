"""Render the parts of a release's HTML page that depend only on the release's own file.

They are rendered when the build first reads the file, so that it needn't be opened again for its
page. The page lists the files but doesn't hold their text: its script reads that from the artifact.
This module reads only the templates in the package's assets, and writes nothing.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from markupsafe import Markup

from cartex.builder.pages.origins import web_address
from cartex.builder.pages.templates import environment
from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.file import FILE
from cartex.core.artifacts.cartridge.origin import LICENSES
from cartex.core.artifacts.cartridge.plugin import PLUGIN_LAYOUT, Plugin
from cartex.core.artifacts.cartridge.skills import ORIGINALS
from cartex.core.artifacts.description import Section, grouped_facts
from cartex.core.base.digraph import adjacency
from cartex.core.review.file_view import DOCUMENT, fact_places
from cartex.core.search import corpus

_MAX_SKILL_CHARACTERS = 90_000  # For all the skills' instructions together.
_SHOWN_ELSEWHERE = ("Skills", "Files", "Lineage")
_PLUGIN_PART = re.compile(r"(command|agent)s/(.+)\.md")


class PageContents(NamedTuple):
    """The fragments of HTML that the template `artifact.html` puts in a release's page."""

    diagram: str | None
    """An SVG drawing of a workflow, a graph or a plan."""
    facts: Markup
    """What a reviewer should see, such as scripts and network hosts."""
    skills: Markup
    """A cartridge's instructions, and a plugin's commands and agents."""
    details: Markup
    """The remaining tables that `cartex inspect` shows."""
    source_bytes: int
    """The size of the release's content. A cartridge's files count uncompressed, with their paths."""
    origin: Markup = Markup()
    """The notice that the operator republished it from a git repository, if that is so."""
    files: Markup = Markup()
    """A link to each file."""
    is_installable: bool = False
    """Whether it has a skill or a plugin for `cartex install` to write."""
    has_instructions: bool = False
    """Whether `skills` shows any skill."""


class ShownSkill(NamedTuple):
    """A skill as the page lists it."""

    name: str
    description: str
    instructions: str | None
    """None if they are too long for the page."""
    path: str
    """The path of its `SKILL.md`."""


class ShownFile(NamedTuple):
    """A file as the page lists it."""

    path: str
    """The name by which the file viewer asks for it."""
    name: str
    size: int
    executable: bool = False


def render(artifact: Artifact, file_bytes: int) -> PageContents:
    """Return the artifact's diagram, facts, skills and details as HTML, given its file's size."""
    macros: Any = environment().get_template("contents.html").module
    is_cartridge, all_facts = isinstance(artifact, Cartridge), artifact.facts()
    facts = macros.facts(grouped_facts(all_facts), fact_places(artifact, all_facts), is_cartridge)
    skills, shown_skills, source_bytes = Markup(), [], file_bytes
    if isinstance(artifact, Cartridge):
        source_bytes = sum(len(item.source_ref) + item.size for item in artifact.rom.objects)
        if plugin := artifact.plugin:
            skills = macros.plugin(plugin.name, _plugin_parts(plugin))
        shown_skills = _shown_skills(artifact)
        skills += macros.skills(shown_skills)
        files = macros.files(_files_by_folder(artifact), *_licenses_and_other_files(artifact))
    else:
        files = macros.document(DOCUMENT)
    details = Markup().join(
        _render_table(section)
        for section in artifact.contents().sections()
        if section.title not in _SHOWN_ELSEWHERE
    )
    origin = Markup()
    if provenance := artifact.provenance:
        origin = macros.origin(provenance, web_address(provenance.origin))
    return PageContents(
        artifact.diagram(),
        Markup(facts.strip()),
        skills,
        details,
        source_bytes,
        origin,
        files,
        is_installable=isinstance(artifact, Cartridge) and bool(artifact.authored_files),
        has_instructions=bool(shown_skills),
    )


@lru_cache(16)
def _render_table(section: Section) -> Markup:
    """The result is cached, because many cartridges have the same requirements and policy."""
    macros: Any = environment().get_template("parts.html").module
    return Markup(macros.section(section))


def _shown_skills(cartridge: Cartridge) -> list[ShownSkill]:
    paths = {file.stored.name: path for path, file in cartridge.authored_files.items()}
    skills, remaining = [], _MAX_SKILL_CHARACTERS
    for skill in cartridge.skills:
        if skill.instructions:
            description, text = corpus.skill_text(skill)
            shown = text if len(text) <= remaining else None
            path = paths[skill.instructions.stored.name]
            skills.append(ShownSkill(skill.name, description, shown, path))
            remaining -= len(shown or "")
    return skills


def _plugin_parts(plugin: Plugin) -> dict[str, list[ShownFile]]:
    """Return the files in a plugin's usual folders for them, under "command" and "agent"."""
    return adjacency(
        (match[1], ShownFile(f"{plugin.name}/{file.path}", match[2], file.size))
        for file in plugin.files
        if (match := _PLUGIN_PART.fullmatch(file.path))
    )


def _files_by_folder(cartridge: Cartridge) -> dict[str, list[ShownFile]]:
    """Return the files that are installed. A folder comes before the folders inside it."""
    folders = adjacency(
        (
            path.rpartition("/")[0],
            ShownFile(path, path.rpartition("/")[2], file.size, file.executable),
        )
        for path, file in cartridge.authored_files.items()
    )
    return {folder: folders[folder] for folder in sorted(folders, key=lambda name: name.split("/"))}


def _licenses_and_other_files(cartridge: Cartridge) -> tuple[list[ShownFile], list[ShownFile]]:
    """Return the licences from an upstream's repository, and the remaining signed files."""
    listed = {file.stored.name for file in cartridge.authored_files.values()}
    licenses, others = [], []
    for name, file in cartridge.rom.files.items():
        if name in listed or name in (ORIGINALS, PLUGIN_LAYOUT):
            continue
        if name.startswith(LICENSES):
            licenses.append(ShownFile(FILE + name, name.removeprefix(LICENSES), file.size))
        else:
            others.append(ShownFile(FILE + name, name.removeprefix("rom/"), file.size))
    return licenses, others
