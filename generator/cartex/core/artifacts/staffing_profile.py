"""A summary of what the agent in a cartridge can do, for matching it to a role in a workflow.

That matching is called staffing. An Exchange's catalog stores the summary, so that a team can be
chosen without downloading each cartridge. This module only defines the models.
"""

from typing import TYPE_CHECKING

from cartex.core.parsing.models import CamelModel, Natural

if TYPE_CHECKING:
    from cartex.core.artifacts.cartridge.contents import CartridgeContents
    from cartex.core.level.check import Level


class ProvenLevel(CamelModel):
    """A verifier's rating of a cartridge, taken from a credential that was checked."""

    level: Natural
    tier: str
    issuer: str


class Profile(CamelModel):
    """A cartridge's role, capabilities and skill names, with its level if one is proven."""

    role: str
    capabilities: list[list[str]]
    """Each inner list is a type of task, followed by the technologies that it is done with."""
    skills: list[str]
    level: ProvenLevel | None = None

    @classmethod
    def of(cls, contents: "CartridgeContents", proven: "Level | None") -> "Profile":
        """Summarise a cartridge's contents. The caller must have verified `proven`."""
        capabilities = [[each.task_type, *each.stack] for each in contents.capabilities]
        skills = [skill.name for skill in contents.skills]
        profile = cls.read({"role": contents.role, "capabilities": capabilities, "skills": skills})
        return profile.with_level(proven)

    def with_level(self, proven: "Level | None") -> "Profile":
        """Return a copy with this verified level, or the same profile if there is none."""
        if proven is None:
            return self
        level = {"level": proven.level, "tier": proven.tier, "issuer": proven.issuer}
        return self.model_copy(update={"level": ProvenLevel.read(level)})
