"""What a cartridge offers a team: all that staffing needs to know of it."""

from typing import TYPE_CHECKING

from cartex.core.parsing.models import CamelModel, Natural

if TYPE_CHECKING:
    from cartex.core.artifacts.cartridge.contents import CartridgeContents
    from cartex.core.level.check import Level


class ProvenLevel(CamelModel):
    level: Natural
    tier: str
    issuer: str


class Profile(CamelModel):
    role: str
    capabilities: list[list[str]]
    """Each is a task type, and then its stack."""
    skills: list[str]
    level: ProvenLevel | None = None

    @classmethod
    def of(cls, contents: "CartridgeContents", proven: "Level | None") -> "Profile":
        capabilities = [[c.task_type, *c.stack] for c in contents.capabilities]
        skills = [skill.name for skill in contents.skills]
        profile = cls.read({"role": contents.role, "capabilities": capabilities, "skills": skills})
        return profile.with_level(proven)

    def with_level(self, proven: "Level | None") -> "Profile":
        if proven is None:
            return self
        level = {"level": proven.level, "tier": proven.tier, "issuer": proven.issuer}
        return self.model_copy(update={"level": ProvenLevel.read(level)})
