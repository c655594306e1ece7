"""A cartridge's skills as `install` writes them, which is how every reader shows them.

ACX restricts file names and frontmatter, and signs no file modes. Cartex stores a conforming form,
and signs `rom/cartex/originals.json`, which says how to get the author's files back from it.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

from cartex.core.artifacts.cartridge.archive import StoredFile
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext
from cartex.core.parsing.paths import collisions, path_flaw

SKILLS = "rom/skills/"
SKILL_FILE = "SKILL.md"
ORIGINALS = "rom/cartex/originals.json"
ORIGINALS_VERSION = "cartex.originals/1"

ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252", "latin-1")
_STORED_HEAD = re.compile(rb"---\n(?:.*\n)*?---\n")
_FIELD_TYPES = {"path": str, "executable": bool, "frontmatter": str, "encoding": str}


class SkillFile(NamedTuple):
    path: str
    """Relative to the skill's folder, as the author named it."""
    stored: StoredFile
    executable: bool = False
    frontmatter: str | None = None
    """The author's own, which takes the place of the stored one."""
    encoding: str = "utf-8"

    def read(self) -> bytes:
        data = self.stored.read()
        if self.frontmatter is None:
            return data
        head = _STORED_HEAD.match(data)
        try:
            if head:
                return (self.frontmatter + data[head.end() :].decode()).encode(self.encoding)
        except UnicodeError:
            pass
        message = "The original can't be rebuilt from the stored file."
        raise Refused(error("originals-invalid", message, self.stored.name))

    @property
    def size(self) -> int:
        return self.stored.size if self.frontmatter is None else len(self.read())


class Skill(NamedTuple):
    name: str
    files: list[SkillFile]

    @property
    def instructions(self) -> SkillFile | None:
        stored = f"{SKILLS}{self.name}/{SKILL_FILE}"
        return next((file for file in self.files if file.stored.name == stored), None)


def read_skills(files: Mapping[str, StoredFile]) -> list[Skill]:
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
                file.read()
            by_skill.setdefault(skill, []).append(file)
    for name in originals:
        _refuse(f"It restores {quoted(name)}, which is no signed file of a skill.")
    return [Skill(name, sorted(found, key=lambda f: f.path)) for name, found in by_skill.items()]


def name_clashes(skills: list[Skill]) -> Iterator[Finding]:
    names = list(collisions(skill.name for skill in skills))
    paths = (f"{skill.name}/{file.path}" for skill in skills for file in skill.files)
    for first, second in names or collisions(paths):
        yield clash(first, second)


def clash(first: str, second: str) -> Finding:
    message = f"It collides with {quoted(first)}: some systems ignore letter case. Rename one."
    return error("name-collision", message, second)


def _read_originals(files: Mapping[str, StoredFile]) -> dict[str, dict[str, Any]]:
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
