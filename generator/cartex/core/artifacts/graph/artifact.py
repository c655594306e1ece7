"""An agent graph as a signed artifact."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

from cartex.core.artifacts.description import Section, table
from cartex.core.artifacts.discovery import lineage_sections
from cartex.core.artifacts.graph import rules
from cartex.core.artifacts.graph.model import Graph
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.base.findings import Finding
from cartex.core.base.kinds import GRAPH
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.review.diagrams import Arrow, Box, draw


@dataclass(frozen=True, slots=True)
class GraphContents:
    """The graph's own objects, as ACX 16 defines them."""

    actors: list[JsonObject]
    knowledge: list[JsonObject]
    routes: list[JsonObject]
    loops: list[JsonObject]
    convergence: list[JsonObject]
    lineage: list[JsonObject]

    def sections(self) -> list[Section]:
        def rows(title: str, items: list[JsonObject], *keys: str) -> list[Section]:
            columns = [key.capitalize() for key in keys]
            return table(title, columns, ([item.get(key) for key in keys] for item in items))

        return [
            *rows("Actors", self.actors, "id", "kind", "description"),
            *rows("Knowledge", self.knowledge, "id", "kind", "stewards", "description"),
            *rows("Routes", self.routes, "from", "to", "obligation", "intent", "carries"),
            *rows("Loops", self.loops, "id", "kind", "description"),
            *rows("Convergence", self.convergence, "id", "steward", "outputs", "description"),
            *lineage_sections(self.lineage),
        ]


class GraphDocument(JsonArtifact):
    kind = GRAPH
    signature_version = "acx.agent-graph-signature/1"
    predicate_type = "https://acx.dev/attestation/agent-graph/v1"
    subject_prefix = "urn:acx:agent-graph:"
    field_prefix = "agentGraph"
    counted: ClassVar = {
        "actors": "actors",
        "knowledgeModules": "knowledge",
        "routes": "routes",
        "loops": "loops",
        "convergencePoints": "convergence",
    }

    @cached_property
    def model(self) -> Graph:
        return Graph.read(self.body)

    def rules(self) -> list[Finding]:
        return rules.structure(self.model)

    def diagram(self) -> str | None:
        boxes = [
            Box(a.id, a.kind, "round" if a.kind == "human" else "plain") for a in self.model.actors
        ]
        arrows = [
            Arrow(r.source, target, r.intent) for r in self.model.routes for target in r.targets
        ]
        return draw("The graph's actors and the routes between them", boxes, arrows)

    def contents(self) -> GraphContents:
        parents = self.model.parents  # Reading the model checks the shape of everything below.
        keys = ("actors", "knowledge", "routes", "loops", "convergence")
        return GraphContents(**{key: self.body.get(key, []) for key in keys}, lineage=parents)


ARTIFACT = GraphDocument
