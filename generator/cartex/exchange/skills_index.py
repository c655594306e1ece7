"""The Agent Skills discovery index, from which the stock `npx skills add` installs."""

import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO

from cartex.core import jsontext, names, verification
from cartex.core.cartridge.artifact import Cartridge
from cartex.core.cartridge.frontmatter import read_skill_text
from cartex.core.cartridge.skills import SKILL_FILE, Skill, SkillFile
from cartex.core.digests import bare, digest_of, sha256_hex
from cartex.core.digraph import adjacency
from cartex.core.findings import Refused
from cartex.core.jsontext import JsonObject
from cartex.core.kinds import CARTRIDGE, Coordinate
from cartex.exchange.output import Output
from cartex.registry.layout import Registry
from cartex.registry.survey import Survey
from cartex.system.files import read_input

FOLDER = ".well-known/agent-skills/"
_SCHEMA = "https://schemas.agentskills.io/discovery/0.2.0/schema.json"
_MOST_FILES, _MOST_BYTES = 1000, 50 << 20
"""What that installer takes."""


@dataclass(frozen=True, slots=True)
class Offer:
    at: Coordinate
    name: str
    description: str
    digest: str


def archive_path(digest: str) -> str:
    return f"{FOLDER}{bare(digest)}.zip"


def offers(at: Coordinate, cartridge: Cartridge) -> Iterator[tuple[Offer, bytes]]:
    for skill in cartridge.skills:
        is_small = (
            len(skill.files) <= _MOST_FILES and sum(f.size for f in skill.files) <= _MOST_BYTES
        )
        if skill.instructions and is_small and (name := names.slug(skill.name)):
            description = read_skill_text(skill.instructions.stored.read()).text("description")
            data = _archive(skill, skill.instructions)
            yield Offer(at, name, description[:1024], digest_of(data)), data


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


def index(found: list[Offer], own_publisher: str | None) -> JsonObject:
    """A contested name goes to the operator's own skill, or to nobody. So no stranger can take one."""
    entries = []
    for name, rivals in adjacency((offer.name, offer) for offer in found).items():
        own = [offer for offer in rivals if offer.at.publisher == own_publisher] or rivals
        entries += [(name if own == [offer] else _qualified(offer), offer) for offer in rivals]
    by_name = adjacency(entries)
    skills = [
        {
            "name": name,
            "description": offer.description,
            "type": "archive",
            "url": archive_path(offer.digest).removeprefix(FOLDER),
            "digest": offer.digest,
        }
        for name, (offer, *others) in sorted(by_name.items())
        if not others
    ]
    return {"$schema": _SCHEMA, "skills": skills}


def _qualified(offer: Offer) -> str:
    mark = sha256_hex(f"{offer.at.publisher}/{offer.at.id}".encode())[:6]
    return f"{names.slug(f'{offer.name}-{offer.at.publisher}')[:57].rstrip('-')}-{mark}"


def write_skills_index(found: Survey, registry: Registry, output: Output) -> None:
    listed = []
    for at in map(found.current, sorted(found.versions)):
        if at.kind == CARTRIDGE.name and found.ledger.lifecycle(at).status != "withdrawn":
            cartridge = verification.read_artifact(
                read_input(output.folder / "data/artifacts" / at.registry_path)
            )
            assert isinstance(cartridge, Cartridge)
            for offer, data in offers(at, cartridge):
                listed.append(offer)
                if archive_path(offer.digest) not in output.entries:
                    output.write(archive_path(offer.digest), data)
    output.write(f"{FOLDER}index.json", jsontext.compact(index(listed, registry.config.publisher)))
