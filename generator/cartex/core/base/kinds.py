"""The table of the five kinds of artifact, with the names that each is stored and served under.

Cartridges, workflows and graphs are defined by the ACX specification (17.1). Capsules and plans are
Cartex's own. A cartridge is an SQLite file, and the other four are JSON.
"""

from typing import Literal, NamedTuple

from cartex.core.base import names


class Kind(NamedTuple):
    """One kind of artifact, with its folder in a registry, its file suffix and its media type."""

    name: str
    """This is also the name of the package under `cartex.core.artifacts` that reads it."""
    folder: str
    suffix: str
    schema_version: str | None
    """The `schemaVersion` of a JSON kind. It decides a file's kind; the file's name never does."""
    media_type: str
    acx_type: str | None = None
    """ACX's name for the kind, or None if ACX doesn't define it."""

    @property
    def artifact_type(self) -> str:
        """Return the kind's `artifactType` in JSON: ACX's name if it has one, or else ours."""
        return self.acx_type or self.name

    @property
    def id_pattern(self) -> str:
        """Return the regular expression that an id of this kind must match."""
        return names.DOCUMENT_ID if self.schema_version else names.CARTRIDGE_ID


CARTRIDGE = Kind(
    "cartridge", "cartridges", ".acx", None, "application/vnd.acx.cartridge.v1", "agent"
)
WORKFLOW = Kind(
    "workflow", "cals", ".cal.json", "acx.cal/1", "application/vnd.acx.workflow.v1+json", "workflow"
)
GRAPH = Kind(
    "graph",
    "graphs",
    ".agent-graph.json",
    "acx.agent-graph/1",
    "application/vnd.acx.agent-graph.v1+json",
    "agent-graph",
)
CAPSULE = Kind(
    "capsule",
    "capsules",
    ".capsule.json",
    "cartex.capsule/1",
    "application/vnd.cartex.capsule.v1+json",
)

PLAN = Kind("plan", "plans", ".plan.json", "cartex.plan/1", "application/vnd.cartex.plan.v1+json")

KINDS = {kind.name: kind for kind in (CARTRIDGE, WORKFLOW, GRAPH, CAPSULE, PLAN)}


ArtifactType = Literal["agent", "workflow", "agent-graph", "capsule", "plan"]


def kind_of_type(artifact_type: str) -> Kind:
    """Return the kind that a valid `artifactType` value stands for."""
    return next(kind for kind in KINDS.values() if kind.artifact_type == artifact_type)
