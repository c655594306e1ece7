"""An agent graph as an artifact (`acx.agent-graph/1`): how it is checked, summarised and drawn.

An agent graph describes a team: its actors, the knowledge that each is responsible for, and the
routes along which they pass it on. The base class handles the signature. Nothing here does any I/O.
"""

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
    """The lists of a graph, as they are written in it, for `cartex inspect` and the graph's page."""

    actors: list[JsonObject]
    knowledge: list[JsonObject]
    routes: list[JsonObject]
    loops: list[JsonObject]
    convergence: list[JsonObject]
    lineage: list[JsonObject]
    """The artifacts that this one was derived from."""

    def sections(self) -> list[Section]:
        """Return a table for each of the lists, leaving out any that is empty."""

        def table_of(title: str, items: list[JsonObject], *keys: str) -> list[Section]:
            columns = [key.capitalize() for key in keys]
            return table(title, columns, ([item.get(key) for key in keys] for item in items))

        return [
            *table_of("Actors", self.actors, "id", "kind", "description"),
            *table_of("Knowledge", self.knowledge, "id", "kind", "stewards", "description"),
            *table_of("Routes", self.routes, "from", "to", "obligation", "intent", "carries"),
            *table_of("Loops", self.loops, "id", "kind", "description"),
            *table_of("Convergence", self.convergence, "id", "steward", "outputs", "description"),
            *lineage_sections(self.lineage),
        ]


class GraphDocument(JsonArtifact):
    """An agent graph artifact, signed or a draft."""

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
        """Return the validated graph. Raise `Refused` if it doesn't fit the schema."""
        return Graph.read(self.body)

    def rules(self) -> list[Finding]:
        """Return the errors in the graph's references, routes, loops and convergence points."""
        return rules.structure(self.model)

    def diagram(self) -> str | None:
        """Draw the actors and the routes between them as SVG."""
        boxes = [
            Box(actor.id, actor.kind, "round" if actor.kind == "human" else "plain")
            for actor in self.model.actors
        ]
        arrows = [
            Arrow(route.source, target, route.intent)
            for route in self.model.routes
            for target in route.targets
        ]
        return draw("The graph's actors and the routes between them", boxes, arrows)

    def contents(self) -> GraphContents:
        """Return the graph's lists. Raise `Refused` if it doesn't fit the schema."""
        parents = self.model.parents  # Reading the model also validates the lists that follow.
        keys = ("actors", "knowledge", "routes", "loops", "convergence")
        return GraphContents(**{key: self.body.get(key, []) for key in keys}, lineage=parents)


ARTIFACT = GraphDocument
"""The class that `cartex.core.artifacts.reading` looks up by this name."""
