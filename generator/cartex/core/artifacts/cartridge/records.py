"""Define the memory and capability records of a cartridge (ACX specification, 6.2 and 7.1).

A memory is something that an agent knows. A capability is a kind of task that it claims to do.
"""

import hashlib
from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import CamelModel, Natural, Text, Time

Domain = Literal[
    "frontend", "backend", "infrastructure", "testing", "architecture", "leadership", "product"
]
Impact = Literal["positive", "neutral", "negative"]
TaskType = Annotated[str, Field(pattern=r"^([a-z0-9.-]+:)?[a-z0-9]+(-[a-z0-9]+)*$")]
PackageUrl = Annotated[str, Field(pattern=r"^pkg:[a-z0-9.+-]+/.+")]
Fraction = Annotated[float, Field(ge=0, le=1)]


class Memory(CamelModel):
    """A memory record.

    A portable memory is in the signed ROM. Any other belongs to one codebase, and is an unsigned
    SAVE row.
    """

    model_config = ConfigDict(extra="allow")

    id: Text
    title: str
    summary: str
    source_type: str
    portable: bool
    codebase_fingerprint: str | None
    timestamp: str
    impact: Impact
    xp_awarded: float
    tags: list[str]
    artifact_fingerprint: str
    zone: Literal["rom", "save"]

    @model_validator(mode="after")
    def _zone_matches_portability(self) -> Self:
        if not self.portable == (self.codebase_fingerprint is None) == (self.zone == "rom"):
            raise ValueError(
                "a portable memory must be in ROM with no codebaseFingerprint, "
                "and any other must be in SAVE with one"
            )
        return self


def artifact_fingerprint(record: JsonObject) -> str:
    """Return the short hash by which ACX 7.3 recognises two memories with the same content.

    It is computed as in real cartridges, over an object in canonical JSON.
    """
    texts = ("title", "summary", "sourceType", "projectLabel")
    key = {
        **{name: str(record.get(name) or "").strip().lower() for name in texts},
        **{name: record.get(name) for name in ("repoId", "timestamp", "impact", "xpAwarded")},
        "tags": sorted(
            (tag.lower() for tag in record["tags"]), key=lambda t: t.encode("utf-16-be")
        ),
    }
    return hashlib.sha1(jsontext.canonical(key), usedforsecurity=False).hexdigest()[:10]


class Proficiency(CamelModel):
    """The claimed skill at a task, as a TrueSkill rating with mean `mu` and deviation `sigma`."""

    scale: Literal["acx.proficiency/trueskill-1"]
    mu: float
    sigma: Annotated[float, Field(ge=0)]
    score: Fraction
    confidence: Fraction
    verified: bool


class CapabilityEvidence(CamelModel):
    """A reference to an attestation, a memory or a recorded run that supports a capability."""

    kind: Literal["level-attestation", "memory-artifact", "trajectory"]
    ref: Text


class Capability(CamelModel):
    """A claim that the agent can do one type of task, in one domain, with certain packages."""

    schema_version: Literal["acx.capability/1"]
    id: Annotated[str, Field(pattern=r"^cap-[0-9a-f]{16}$")]
    task_type: TaskType
    stack: list[PackageUrl]
    domain: Domain
    proficiency: Proficiency
    evidence_refs: list[CapabilityEvidence]
    sample_count: Natural
    last_demonstrated_at: Time
    license: Text | None = None
    created_at: Time
    updated_at: Time

    @model_validator(mode="after")
    def _verified_has_evidence(self) -> Self:
        kinds = {evidence.kind for evidence in self.evidence_refs}
        if self.proficiency.verified and "level-attestation" not in kinds:
            raise ValueError("verified proficiency needs a level-attestation among evidenceRefs")
        return self
