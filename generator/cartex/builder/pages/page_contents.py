"""Render the parts of a release's HTML page that depend only on the release's own file.

They are rendered when the build first reads the file, so that it needn't be opened again for its
page. This module reads only the templates in the package's assets, and writes nothing.
"""

from functools import lru_cache
from typing import Any, NamedTuple

from markupsafe import Markup

from cartex.builder.pages.origins import web_address
from cartex.builder.pages.templates import environment
from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.origin import LICENSES
from cartex.core.artifacts.description import Section, fact_sections
from cartex.core.parsing.text import decode_any, is_binary
from cartex.core.search import corpus

# These limits keep a page small. The site's workbench page shows a cartridge in full.
_MAX_SKILL_CHARACTERS = 90_000  # For all the skills' instructions together.
_MAX_FILE_CHARACTERS = 150_000  # For all the files together.
_MAX_FILE_BYTES = 40_000  # For one file.
_MAX_FILES = 300
_MAX_LICENSES = 5
_SHOWN_ELSEWHERE = ("Skills", "Files", "Lineage")


class PageContents(NamedTuple):
    """The fragments of HTML that the template `artifact.html` puts in a release's page."""

    diagram: str | None
    """An SVG drawing of a workflow, a graph or a plan."""
    facts: Markup
    """What a reviewer should see, such as scripts and network hosts."""
    skills: Markup
    """A cartridge's instructions and files."""
    details: Markup
    """The remaining tables that `cartex inspect` shows."""
    source_bytes: int
    """The size of the release's content. A cartridge's files count uncompressed, with their paths."""
    origin: Markup = Markup()
    """The notice that the operator republished it from a git repository, if that is so."""


class ShownSkill(NamedTuple):
    """A skill as the page lists it."""

    name: str
    description: str
    instructions: str | None
    """None if they are too long for the page."""


class ShownFile(NamedTuple):
    """A file of a skill, as the page lists it."""

    path: str
    size: int
    executable: bool
    text: str | None
    """None if the file is binary, or too large for the page."""


def render(artifact: Artifact, file_bytes: int) -> PageContents:
    """Return the artifact's diagram, facts, skills and details as HTML, given its file's size."""
    macros: Any = environment().get_template("contents.html").module
    is_cartridge = isinstance(artifact, Cartridge)
    facts = macros.facts(fact_sections("What's inside", artifact.facts()), is_cartridge)
    skills, source_bytes = Markup(), file_bytes
    if isinstance(artifact, Cartridge):
        source_bytes = sum(len(item.source_ref) + item.size for item in artifact.rom.objects)
        files = _shown_files(artifact)
        unlisted = len(artifact.authored_files) - len(files)
        skills = macros.skills(_shown_skills(artifact), files, unlisted)
        skills += macros.licenses(_shown_licenses(artifact))
    details = Markup().join(
        _render_table(section)
        for section in artifact.contents().sections()
        if section.title not in _SHOWN_ELSEWHERE
    )
    origin = Markup()
    if provenance := artifact.provenance:
        origin = macros.origin(provenance, web_address(provenance.origin))
    return PageContents(artifact.diagram(), facts, skills, details, source_bytes, origin)


@lru_cache(16)
def _render_table(section: Section) -> Markup:
    """The result is cached, because many cartridges have the same requirements and policy."""
    macros: Any = environment().get_template("parts.html").module
    return Markup(macros.section(section))


def _shown_skills(cartridge: Cartridge) -> list[ShownSkill]:
    skills, remaining = [], _MAX_SKILL_CHARACTERS
    for skill in cartridge.skills:
        if skill.instructions:
            description, text = corpus.skill_text(skill)
            shown = text if len(text) <= remaining else None
            skills.append(ShownSkill(skill.name, description, shown))
            remaining -= len(shown or "")
    return skills


def _shown_licenses(cartridge: Cartridge) -> list[ShownFile]:
    stored = [
        (name, file) for name, file in cartridge.rom.files.items() if name.startswith(LICENSES)
    ]
    return [
        ShownFile(
            name.removeprefix(LICENSES),
            file.size,
            False,
            decode_any(file.read()) if file.size <= _MAX_FILE_BYTES else None,
        )
        for name, file in stored[:_MAX_LICENSES]
    ]


def _shown_files(cartridge: Cartridge) -> list[ShownFile]:
    all_files = list(cartridge.authored_files.items())
    files, remaining = [], _MAX_FILE_CHARACTERS
    for path, file in all_files[:_MAX_FILES]:
        text = None
        if file.size <= min(remaining, _MAX_FILE_BYTES):
            data = file.read()
            if not is_binary(data):
                text = decode_any(data)
                remaining -= len(text)
        files.append(ShownFile(path, file.size, file.executable, text))
    return files
