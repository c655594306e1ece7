"""What a cartridge offers a team: all that staffing needs to know of it."""

from typing import TYPE_CHECKING

from cartex.core.models import CamelModel, Natural

if TYPE_CHECKING:
    from cartex.core.cartridge.contents import CartridgeContents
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
        level = proven and {"level": proven.level, "tier": proven.tier, "issuer": proven.issuer}
        capabilities = [[c.task_type, *c.stack] for c in contents.capabilities]
        skills = [skill.name for skill in contents.skills]
        return cls.read(
            {"role": contents.role, "capabilities": capabilities, "skills": skills, "level": level}
        )
