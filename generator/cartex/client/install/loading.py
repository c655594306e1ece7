"""Say what an agent host needs in order to load a skill. This module does no I/O.

Cartex installs a skill's files as they were signed, so it warns about a fault and doesn't mend it.
The rules are those of Codex and Gemini CLI, which the tests run. Other hosts may accept more.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from cartex.core.artifacts.cartridge.frontmatter import SkillText, read_skill_text
from cartex.core.artifacts.cartridge.skills import SKILL_FILE, Skill
from cartex.core.base.findings import Finding, Refused, warning
from cartex.core.parsing.paths import PORTABLE_SEGMENT, fold
from cartex.core.parsing.text import BOM

if TYPE_CHECKING:
    from cartex.core.review.folder import PlainFolder

_LONGEST_NAME = 64
_LONGEST_FOLDER_BYTES = 255
_HARD_TO_REPAIR = re.compile(r"""^[\w-]+: +(["'].*[^"'\s]\s*$|[^\s|>"'].*\n +\S)""", re.MULTILINE)
"""Codex repairs invalid YAML as Cartex does, but not a value that is half quoted or has more lines."""


def is_folder_name(name: str) -> bool:
    """Return whether a skill's folder may have this name: ACX's form, or words in any script."""
    if name.isascii():
        return bool(PORTABLE_SEGMENT.fullmatch(name))
    return (
        name[0].isalnum()
        and all(char in "-_" or unicodedata.category(char)[0] in "LMN" for char in name)
        and len(name.encode()) <= _LONGEST_FOLDER_BYTES
    )


def _instructions(skill: Skill) -> SkillText | None:
    with suppress(Refused):
        return skill.instructions and read_skill_text(skill.instructions.read())
    return None


def folder_names(skills: list[Skill]) -> list[str]:
    """Return the name of each skill's folder.

    ACX stores a skill under an ASCII name. One that calls itself by a name in another script gets
    that name back, unless another of the skills would have the same.
    """
    wanted = []
    for skill in skills:
        text = _instructions(skill)
        own = "-".join(unicodedata.normalize("NFC", text.text("name") if text else "").split())
        wanted.append(own if not own.isascii() and is_folder_name(own) else skill.name)
    uses = Counter(map(fold, wanted))
    return [
        name if uses[fold(name)] == 1 else skill.name
        for name, skill in zip(wanted, skills, strict=True)
    ]


def loading_warnings(skill: Skill, folder_name: str) -> list[Finding]:
    """Return a warning that gives the reasons, if a host may skip this skill."""
    file_name = skill.instructions.path if skill.instructions else SKILL_FILE
    return _warnings(file_name, _instructions(skill), folder_name)


def folder_loading_warnings(folder: "PlainFolder") -> list[Finding]:
    """Do as `loading_warnings` does, for a plain folder whose SKILL.md is known to be readable."""
    file_name = min(path for path in folder.files if path.lower() == SKILL_FILE.lower())
    return _warnings(file_name, read_skill_text(folder.files[file_name].data), folder.name)


def _warnings(file_name: str, text: SkillText | None, folder_name: str) -> list[Finding]:
    if not (faults := list(_faults(file_name, text))):
        return []
    message = f"A host may not load it: {'; '.join(faults)}. Ask its publisher for a new version."
    return [warning("skill-not-loadable", message, folder_name)]


def _faults(file_name: str, text: SkillText | None) -> Iterator[str]:
    if file_name != SKILL_FILE:
        yield f"it has {file_name}, and hosts look for {SKILL_FILE}"
    if text is None or not text.fields:
        yield f"it has no {SKILL_FILE} with readable frontmatter, which hosts need"
        return
    if text.encoding != "utf-8":
        yield f"its {SKILL_FILE} is in {text.encoding}, and hosts read UTF-8"
    elif text.head.startswith(BOM):
        yield f"its {SKILL_FILE} starts with a byte order mark"
    elif not text.head.startswith("---") or not text.head.rstrip().endswith("---"):
        yield "its frontmatter must start on line 1, between two lines that hold only ---"
    if text.repaired and _HARD_TO_REPAIR.search(text.head):
        yield "its frontmatter is not valid YAML until a value is put in quotes"
    for key in ("name", "description"):
        if not isinstance(value := text.fields.get(key), str) or not value.strip():
            yield f"its frontmatter has no `{key}:` with text"
    if len(text.text("name")) > _LONGEST_NAME:
        yield f"its name is longer than {_LONGEST_NAME} characters"
