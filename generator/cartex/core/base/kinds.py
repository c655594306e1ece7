"""The five kinds of artifact, with the names, folders and media types of each (ACX 17.1)."""

from typing import Literal, NamedTuple

from cartex.core.base import names


class Kind(NamedTuple):
    name: str
    """Also the name of the package under `cartex.core.artifacts` that reads it."""
    folder: str
    suffix: str
    schema_version: str | None
    """What a JSON kind calls itself; this, never the file's name, decides the kind."""
    media_type: str
    acx_type: str | None = None
    """ACX's own word for the kind, if it is one of theirs."""

    @property
    def artifact_type(self) -> str:
        """In pins and lineage: ACX's word where it has one, and otherwise ours."""
        return self.acx_type or self.name

    @property
    def id_pattern(self) -> str:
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
    return next(kind for kind in KINDS.values() if kind.artifact_type == artifact_type)
