"""Make the Agent Skills discovery index, and the zip archives of skills that it points to.

With these, the third-party installer `npx skills add` can install from an Exchange. That installer
checks no signature. This module returns bytes and JSON, and does no I/O.
"""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from io import BytesIO
from typing import NamedTuple

from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.frontmatter import read_skill_text
from cartex.core.artifacts.cartridge.skills import SKILL_FILE, Skill, SkillFile
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import bare, sha256_hex
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Refused
from cartex.core.exchange.merkle import Entry
from cartex.core.parsing.jsontext import JsonObject

FOLDER = ".well-known/agent-skills/"
_SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_MAX_FILES, _MAX_BYTES = 1000, 50 << 20
"""The limits of that installer. A larger skill is left out of the index."""


class SkillArchive(NamedTuple):
    """A skill's name and description, and the digest and size of its zip archive."""

    name: str
    description: str
    file: Entry

    @property
    def path(self) -> str:
        """Return the archive's path in the Exchange."""
        return f"{FOLDER}{bare(self.file.digest)}.zip"


def make_archives(cartridge: Cartridge) -> Iterator[tuple[SkillArchive, bytes]]:
    """Zip each skill that the installer can use, and yield its description with the zip's bytes."""
    for skill in cartridge.skills:
        name, size = names.slug(skill.name), sum(file.size for file in skill.files)
        if skill.instructions and name and len(skill.files) <= _MAX_FILES and size <= _MAX_BYTES:
            description = read_skill_text(skill.instructions.stored.read()).text("description")
            data = _zip_skill(skill, skill.instructions)
            yield SkillArchive(name, description[:1024], Entry.of(data)), data


def _zip_skill(skill: Skill, instructions: SkillFile) -> bytes:
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in skill.files:
            member = zipfile.ZipInfo(SKILL_FILE if file is instructions else file.path)
            member.create_system = 3  # Always say Unix, so that the file modes are honoured.
            member.external_attr = (0o100755 if file.executable else 0o100644) << 16
            data = _installable_instructions(file) if file is instructions else file.read()
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()


def _installable_instructions(instructions: SkillFile) -> bytes:
    """Return the author's own `SKILL.md`, unless the installer would reject its frontmatter.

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


def make_index(archives: list[tuple[Coordinate, SkillArchive]], operator: str | None) -> JsonObject:
    """Return the index of these archives, each of which comes with the release that it is from.

    If several skills have one name, only a skill that `operator` published keeps it, and the others
    get a qualified name. So no publisher can take over the name of another's skill.
    """
    by_skill_name = adjacency((archive.name, (release, archive)) for release, archive in archives)
    named_archives = []
    for name, sharing in by_skill_name.items():
        releases = [release for release, _ in sharing]
        preferred = [release for release in releases if release.publisher == operator] or releases
        for release, archive in sharing:
            listed_name = name if preferred == [release] else _qualified_name(name, release)
            named_archives.append((listed_name, archive))
    skills = [
        {
            "name": name,
            "description": archive.description,
            "type": "archive",
            "url": archive.path.removeprefix(FOLDER),
            "digest": archive.file.digest,
        }
        for name, (archive, *others) in sorted(adjacency(named_archives).items())
        if not others  # A name that is still ambiguous is left out.
    ]
    return {"$schema": _SCHEMA, "skills": skills}


def _qualified_name(name: str, coordinate: Coordinate) -> str:
    """Return NAME-PUBLISHER-HASH, in at most 64 characters."""
    owner_hash = sha256_hex(coordinate.owner.encode())[:6]
    return f"{names.slug(f'{name}-{coordinate.publisher}')[:57].rstrip('-')}-{owner_hash}"
