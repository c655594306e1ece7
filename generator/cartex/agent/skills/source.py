"""Define what a source of skills offers: hits for a query, and cartridges that it has just checked.

A cartridge is a signed file of skills. Its PUBLISHER/ID is called its `owner`. This module does no
I/O itself.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

from cartex.client.sources.obtain import Obtainer
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.skills import Skill, SkillFile
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.messages import listing, quoted
from cartex.core.search.documents import Document
from cartex.core.verify import Verified


class SkillHit(NamedTuple):
    """A skill that matches a query, as a signed index or a verified cartridge describes it."""

    skill: str
    release: Coordinate
    keyid: str
    description: str
    score: float
    status: str = "active"

    @property
    def name(self) -> str:
        """The name by which to read the skill."""
        return full_name(self.release.owner, self.skill)


@dataclass(frozen=True, slots=True)
class AdmittedCartridge:
    """A cartridge whose signature, status and key were just checked, and that policy allows."""

    verified: Verified
    findings: list[Finding]
    """The warnings and notes from those checks."""
    vouched_by: str | None = None
    """The name of the Exchange that lists the key for the publisher, if one does."""

    @property
    def skills(self) -> list[Skill]:
        """The skills that have instructions. Those of a plugin are among them."""
        assert isinstance(self.verified.artifact, Cartridge)
        return [skill for skill in self.verified.artifact.skills if skill.instructions]

    @property
    def signer(self) -> str:
        """A sentence on who signed it, and on whose word the key is that publisher's."""
        report = self.verified.report
        signed = f"Signed by {report.publisher} with the key {report.keyid}"
        if self.vouched_by:
            return f"{signed}, which the Exchange {quoted(self.vouched_by)} lists for it."
        return f"{signed}. {report.trust_reason}"

    def skill(self, name: str | None) -> Skill:
        """Return the skill with this name. None means the only one, or that named as the cartridge."""
        coordinate, skills = self.verified.coordinate, {skill.name: skill for skill in self.skills}
        if name is None and len(skills) == 1:
            return self.skills[0]
        if skill := skills.get(name or coordinate.id):
            return skill
        names = listing(full_name(coordinate.owner, each) for each in skills) or "none"
        raise Refused(error("skill-unknown", f"Name one of its skills: {names}.", str(coordinate)))


class SkillSource(ABC):
    """A place that holds signed cartridges. Any method may raise `Refused` or `Unreachable`."""

    @abstractmethod
    def search(self, query: str, limit: int) -> list[SkillHit]:
        """Return the best skills, apart from those that this device knows a reason against."""

    @abstractmethod
    def owners_of(self, name: str) -> set[str]:
        """Return the cartridges that have this id, or a skill of this name, even if withdrawn."""

    @abstractmethod
    def owners(self) -> list[str]:
        """Return every cartridge's PUBLISHER/ID."""

    @abstractmethod
    def has(self, owner: str) -> bool:
        """Return whether the source has this cartridge, whether or not it may be read."""

    @abstractmethod
    def admit(self, owner: str, obtainer: Obtainer) -> AdmittedCartridge:
        """Read a cartridge afresh, verify it, and pass it through `obtainer`."""


def full_name(owner: str, skill: str) -> str:
    """Return PUBLISHER/ID/SKILL, or only PUBLISHER/ID if the skill is named as its cartridge is."""
    return owner if owner.partition("/")[2] == skill else f"{owner}/{skill}"


def owner_of(document: Document) -> str:
    """Return the PUBLISHER/ID of the cartridge that a skill's document came from."""
    return f"{document.about['publisher']}/{document.about['artifact']}"


def file_of(skill: Skill, path: str | None) -> SkillFile:
    """Return a skill's signed file, or its instructions if there is no `path`.

    The path is looked up among the signed files and never on a disk, so it can't leave the skill.
    """
    wanted = (path or "SKILL.md").removeprefix("./")
    file = next((file for file in skill.files if file.path == wanted), None)
    if file := file or (skill.instructions if wanted == "SKILL.md" else None):
        return file
    message = (
        f"The skill has no file {quoted(wanted)}. A path is relative to the skill's folder, and "
        f"can't leave it. Its files are: {listing(file.path for file in skill.files)}."
    )
    raise Refused(error("skill-unknown", message, skill.name))
