"""The parts of a release's page that depend on its file alone."""

from functools import lru_cache
from typing import Any, NamedTuple

from markupsafe import Markup

from cartex.builder.pages.templates import environment
from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.description import Section, fact_sections
from cartex.core.parsing.text import decode_any, is_binary
from cartex.core.search import corpus

_SKILL_TEXT, _FILE_TEXT, _LARGEST_FILE, _MOST_FILES = 90_000, 150_000, 40_000, 300
"""What one page shows, to stay small. The workbench shows the rest."""
_SHOWN_ELSEWHERE = ("Skills", "Files", "Lineage")


class PageContents(NamedTuple):
    diagram: str | None
    facts: Markup
    skills: Markup
    details: Markup


class ShownFile(NamedTuple):
    path: str
    size: int
    executable: bool
    text: str | None


def render(artifact: Artifact) -> PageContents:
    macros: Any = environment().get_template("contents.html").module
    cartridge = artifact if isinstance(artifact, Cartridge) else None
    return PageContents(
        artifact.diagram(),
        macros.facts(fact_sections("What's inside", artifact.facts()), cartridge is not None),
        macros.skills(_skills(cartridge), *_files(cartridge)) if cartridge else Markup(),
        Markup().join(
            _table(x) for x in artifact.contents().sections() if x.title not in _SHOWN_ELSEWHERE
        ),
    )


@lru_cache(16)
def _table(section: Section) -> Markup:
    """Many releases share their harness needs and their policy."""
    macros: Any = environment().get_template("parts.html").module
    return Markup(macros.section(section))


def _skills(cartridge: Cartridge) -> list[tuple[str, str, str | None]]:
    """(name, description, the instructions if they fit)."""
    skills, room = [], _SKILL_TEXT
    for skill in cartridge.skills:
        if skill.instructions:
            description, text = corpus.skill_text(skill)
            skills.append((skill.name, description, text if len(text) <= room else None))
            room -= len(skills[-1][2] or "")
    return skills


def _files(cartridge: Cartridge) -> tuple[list[ShownFile], int]:
    """Those that are listed, and how many more there are."""
    members = [
        (f"{skill.name}/{file.path}", file) for skill in cartridge.skills for file in skill.files
    ]
    files, room = [], _FILE_TEXT
    for path, file in members[:_MOST_FILES]:
        data = file.read() if file.size <= min(room, _LARGEST_FILE) else b"\0"
        shown = None if is_binary(data) else decode_any(data)
        files.append(ShownFile(path, file.size, file.executable, shown))
        room -= len(shown or "")
    return files, len(members) - len(files)
