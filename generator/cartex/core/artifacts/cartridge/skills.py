"""Read a cartridge's skills in the form in which their author wrote them.

A cartridge is an SQLite file of skills, whose signed files have paths under `rom/`. Its format, ACX,
restricts file names and frontmatter, and does not sign file modes. So Cartex stores a form that ACX
allows, and signs `rom/cartex/originals.json`, which says how to get the author's files back.
Installing and every command that shows a skill use the restored form.

This module does no I/O: the cartridge is already in memory.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

from cartex.core.artifacts.cartridge.archive import StoredFile
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.paths import collisions, path_flaw
from cartex.core.parsing.reversible_text import ENCODINGS

SKILLS = "rom/skills/"
SKILL_FILE = "SKILL.md"
ORIGINALS = "rom/cartex/originals.json"
ORIGINALS_VERSION = "cartex.originals/1"

_STORED_FRONTMATTER = re.compile(rb"---\n(?:.*\n)*?---\n")
_FIELD_TYPES = {"path": str, "executable": bool, "frontmatter": str, "encoding": str}


class SkillFile(NamedTuple):
    """One file of a skill, with what is needed to restore its original form."""

    path: str
    """The path within the skill's folder, as the author named it."""
    stored: StoredFile
    executable: bool = False
    frontmatter: str | None = None
    """The author's frontmatter, if it must replace the stored one."""
    encoding: str = "utf-8"

    def read(self) -> bytes:
        """Return the author's original bytes. Raise `Refused` if they cannot be rebuilt."""
        data = self.stored.read()
        if self.frontmatter is None:
            return data
        head = _STORED_FRONTMATTER.match(data)
        try:
            if head:
                return (self.frontmatter + data[head.end() :].decode()).encode(self.encoding)
        except UnicodeError:
            pass
        message = "The original can't be rebuilt from the stored file."
        raise Refused(error("originals-invalid", message, self.stored.name))

    @property
    def size(self) -> int:
        """The size in bytes of the restored file."""
        return self.stored.size if self.frontmatter is None else len(self.read())


class Skill(NamedTuple):
    """A skill's name and its files, sorted by path."""

    name: str
    files: list[SkillFile]

    @property
    def instructions(self) -> SkillFile | None:
        """The skill's `SKILL.md`, or None if it has none."""
        stored = f"{SKILLS}{self.name}/{SKILL_FILE}"
        return next((file for file in self.files if file.stored.name == stored), None)


def read_skills(files: Mapping[str, StoredFile]) -> list[Skill]:
    """Group a cartridge's signed files into skills.

    Raise `Refused` if `originals.json` is invalid or would restore a file to an unsafe path.
    """
    originals = dict(_read_originals(files))
    by_skill: dict[str, list[SkillFile]] = {}
    for name, stored in files.items():
        skill, _, path = name.removeprefix(SKILLS).partition("/")
        if name.startswith(SKILLS) and path:
            file = SkillFile(**{"path": path, **originals.pop(name, {})}, stored=stored)
            if flaw := path_flaw(file.path):
                message = f"It would be restored as {quoted(file.path)}, which {flaw}."
                raise Refused(error("path-unsafe", message, name))
            if file.frontmatter is not None:
                file.read()  # Refuse at once if the original cannot be rebuilt.
            by_skill.setdefault(skill, []).append(file)
    for name in originals:
        _refuse(f"It restores {quoted(name)}, which is not a signed file of a skill.")
    return [
        Skill(name, sorted(members, key=lambda f: f.path)) for name, members in by_skill.items()
    ]


def name_clashes(skills: list[Skill]) -> Iterator[Finding]:
    """Yield an error for each two skills whose names collide. If none do, check their files."""
    names = list(collisions(skill.name for skill in skills))
    paths = (f"{skill.name}/{file.path}" for skill in skills for file in skill.files)
    for first, second in names or collisions(paths):
        yield clash(first, second)


def clash(first: str, second: str) -> Finding:
    """Return the error for two paths that some file systems treat as the same."""
    message = f"It collides with {quoted(first)}: some systems ignore letter case. Rename one."
    return error("name-collision", message, second)


def _read_originals(files: Mapping[str, StoredFile]) -> dict[str, dict[str, Any]]:
    """Return the validated entries of `originals.json`, by the stored file's path."""
    if ORIGINALS not in files:
        return {}
    try:
        document = jsontext.require_object(files[ORIGINALS].read_json())
    except Refused as refusal:
        raise refusal.within(ORIGINALS) from None
    if document.get("schemaVersion") != ORIGINALS_VERSION:
        _refuse(f"Its schemaVersion is not {ORIGINALS_VERSION}. A newer Cartex may read it.")
    entries = document.get("files")
    if not isinstance(entries, dict):
        _refuse("It needs `files`, an object.")
    for name, entry in entries.items():
        if (
            not isinstance(entry, dict)
            or any(type(value) is not _FIELD_TYPES.get(key) for key, value in entry.items())
            or entry.get("encoding", "utf-8") not in ENCODINGS
        ):
            _refuse(
                f"The entry for {quoted(name)} has an unknown key, or a value of the wrong type."
            )
    return entries


def _refuse(message: str) -> NoReturn:
    raise Refused(error("originals-invalid", message, ORIGINALS))
