"""The Agent Skills discovery index, from which the stock `npx skills add` installs."""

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
_MOST_FILES, _MOST_BYTES = 1000, 50 << 20
"""What that installer takes."""


class Offer(NamedTuple):
    name: str
    description: str
    file: Entry
    """Its archive."""

    @property
    def path(self) -> str:
        return f"{FOLDER}{bare(self.file.digest)}.zip"


def offers(cartridge: Cartridge) -> Iterator[tuple[Offer, bytes]]:
    for skill in cartridge.skills:
        is_small = (
            len(skill.files) <= _MOST_FILES and sum(f.size for f in skill.files) <= _MOST_BYTES
        )
        if skill.instructions and is_small and (name := names.slug(skill.name)):
            description = read_skill_text(skill.instructions.stored.read()).text("description")
            data = _archive(skill, skill.instructions)
            yield Offer(name, description[:1024], Entry.of(data)), data


def _archive(skill: Skill, instructions: SkillFile) -> bytes:
    buffer = BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in skill.files:
            member = zipfile.ZipInfo(SKILL_FILE if file is instructions else file.path)
            member.create_system = 3  # Unix, so that the modes count, wherever this is built.
            member.external_attr = (0o100755 if file.executable else 0o100644) << 16
            data = _readable(file) if file is instructions else file.read()
            archive.writestr(member, data, zipfile.ZIP_DEFLATED, 1)
    return buffer.getvalue()


def _readable(instructions: SkillFile) -> bytes:
    """The author's own text, unless the installer would drop the skill for its frontmatter."""
    own = instructions.read()
    if instructions.frontmatter is None:
        return own
    with suppress(Refused):
        text = read_skill_text(own)
        if re.match(rb"---\r?\n", own) and text.text("name") and text.text("description"):
            return own
    return instructions.stored.read()


def index(found: list[tuple[Coordinate, Offer]], own_publisher: str | None) -> JsonObject:
    """A contested name goes to the operator's own skill, or to nobody. So no stranger can take one."""
    entries = []
    for name, rivals in adjacency((offer.name, (at, offer)) for at, offer in found).items():
        own = [at for at, _ in rivals if at.publisher == own_publisher] or [at for at, _ in rivals]
        entries += [(name if own == [at] else _qualified(name, at), offer) for at, offer in rivals]
    by_name = adjacency(entries)
    skills = [
        {
            "name": name,
            "description": offer.description,
            "type": "archive",
            "url": offer.path.removeprefix(FOLDER),
            "digest": offer.file.digest,
        }
        for name, (offer, *others) in sorted(by_name.items())
        if not others
    ]
    return {"$schema": _SCHEMA, "skills": skills}


def _qualified(name: str, at: Coordinate) -> str:
    mark = sha256_hex(at.owner.encode())[:6]
    return f"{names.slug(f'{name}-{at.publisher}')[:57].rstrip('-')}-{mark}"
