"""The schema of an agent graph, as pydantic models (section 16 of the ACX specification).

An agent graph describes a team: its actors, the knowledge that each is responsible for, and the
routes along which they pass it on. It is only a description, and grants no permission. These models
check each object by itself. The module `rules` checks the references between objects.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from cartex.core.artifacts.discovery import Discoverable
from cartex.core.parsing.models import (
    Digest,
    Distinct,
    Id,
    Natural,
    NoNullModel,
    NotEmpty,
    Positive,
    Publisher,
    Some,
    SomeDistinct,
    Tag,
    Text120,
    Text1000,
    Text2000,
    Version,
)

TimingMode = Literal["event", "continuous", "periodic", "on-demand", "custom"]
EventName = Annotated[str, Field(pattern=r"^[a-z][a-z0-9-]*(\.[a-z0-9][a-z0-9-]*)+$")]


class Selector(NotEmpty):
    """Hints on which agents or people could take an actor's place."""

    roles: SomeDistinct[Text120] = []
    capabilities: SomeDistinct[Annotated[str, Field(min_length=1, max_length=160)]] = []
    tags: SomeDistinct[Tag] = []
    description: Text1000 | None = None


class Cardinality(NotEmpty):
    """How many agents or people an actor may stand for."""

    min: Natural = 0
    max: Positive | None = None

    @model_validator(mode="after")
    def _check_min_and_max(self) -> Self:
        if self.max is not None and self.min > self.max:
            raise ValueError("min is greater than max")
        return self


class GraphActor(NoNullModel):
    """A position in the team, which an agent, a person, a group or a service can take."""

    id: Id
    kind: Literal["agent", "human", "group", "service", "mixed"]
    name: Text120 | None = None
    description: Text2000
    selector: Selector | None = None
    cardinality: Cardinality | None = None
    responsibilities: Distinct[Annotated[str, Field(min_length=1, max_length=500)]] = []


class Freshness(NoNullModel):
    """How often a piece of knowledge must be brought up to date."""

    mode: TimingMode
    description: Text1000
    max_age_ms: Positive | None = None

    @model_validator(mode="after")
    def _check_periodic_has_age(self) -> Self:
        if self.mode == "periodic" and self.max_age_ms is None:
            raise ValueError("periodic freshness needs maxAgeMs")
        return self


class Locator(NoNullModel):
    """A hint on where a host can find a piece of knowledge."""

    type: Literal["rac", "okf", "mcp-resource", "artifact", "manual", "custom"]
    description: Text1000


class Knowledge(NoNullModel):
    """A description of some knowledge, never its content. Its stewards keep it up to date."""

    id: Id
    kind: Literal[
        "intent", "requirement", "decision", "status", "evidence", "feedback",
        "risk", "context", "artifact", "tacit", "custom",
    ]  # fmt: skip
    name: Text120 | None = None
    description: Text2000
    stewards: SomeDistinct[Id]
    audience: Distinct[Id] = []
    durability: (
        Literal["turn", "session", "workflow", "project", "organization", "public"] | None
    ) = None
    sensitivity: Literal["public", "internal", "restricted"] | None = None
    freshness: Freshness | None = None
    locator: Locator | None = None


class Cadence(NoNullModel):
    """How often a route is used."""

    mode: TimingMode
    description: Text1000
    interval_ms: Positive | None = None

    @model_validator(mode="after")
    def _check_periodic_has_interval(self) -> Self:
        if self.mode == "periodic" and self.interval_ms is None:
            raise ValueError("a periodic cadence needs intervalMs")
        return self


class Trigger(NoNullModel):
    """What causes a route to be used: an event, a time interval or a manual request."""

    type: Literal["event", "interval", "manual"]
    events: SomeDistinct[EventName] | None = None
    every_ms: Positive | None = None
    description: Text1000 | None = None

    @model_validator(mode="after")
    def _check_fields_match_type(self) -> Self:
        if bool(self.events) != (self.type == "event"):
            raise ValueError("an event trigger needs events, and no other trigger takes them")
        if bool(self.every_ms) != (self.type == "interval"):
            raise ValueError("an interval trigger needs everyMs, and no other trigger takes it")
        return self


class Expectation(NoNullModel):
    """The reply that a route expects. `via` names the route on which it comes back."""

    via: Id
    within_ms: Positive | None = None
    description: Text1000 | None = None


class GraphRoute(NoNullModel):
    """A line of communication, on which one actor passes knowledge to others."""

    id: Id
    source: Id = Field(alias="from")
    targets: SomeDistinct[Id] = Field(alias="to")
    intent: Literal[
        "inform", "direct", "request", "report", "advise", "review",
        "approve", "escalate", "coordinate", "observe", "custom",
    ]  # fmt: skip
    relationship: Annotated[str, Field(pattern=r"^[a-z][a-z0-9._-]{0,63}$")] | None = None
    obligation: Literal["must", "should", "may"]
    authority: (
        Literal["informational", "advisory", "delegated", "approval", "escalation"] | None
    ) = None
    purpose: Annotated[str, Field(min_length=10, max_length=2000)]
    success: Text1000 | None = None
    carries: SomeDistinct[Id]
    returns: SomeDistinct[Id] = []
    triggers: SomeDistinct[Trigger]
    cadence: Cadence | None = None
    delivery: Literal["broadcast", "one", "owner", "custom"] | None = None
    acknowledgement: Literal["required", "optional", "none"] | None = None
    medium: Annotated[str, Field(min_length=1, max_length=200)] | None = None
    weight: Annotated[float, Field(ge=0, le=1)] | None = None
    expects: Expectation | None = None


class WorkflowRef(NoNullModel):
    """A reference to a workflow. A draft may give only the id; a release needs every field."""

    id: Id
    publisher_id: Publisher | None = None
    version: Version | None = None
    digest: Digest | None = None


class ActorBinding(NoNullModel):
    """The participants of a workflow that act as one of the graph's actors."""

    actor: Id
    participants: SomeDistinct[Id]


class Loop(NoNullModel):
    """A process, such as a workflow, that takes knowledge from the team or gives knowledge to it."""

    id: Id
    kind: Literal["acx-workflow", "external", "informal"]
    description: Text2000
    workflow_ref: WorkflowRef | None = None
    actor_bindings: list[ActorBinding] = []
    imports: SomeDistinct[Id] = []
    exports: SomeDistinct[Id] = []

    @model_validator(mode="after")
    def _check_knowledge_and_workflow(self) -> Self:
        if not self.imports and not self.exports:
            raise ValueError("a loop needs imports or exports")
        if bool(self.workflow_ref) != (self.kind == "acx-workflow"):
            raise ValueError("an acx-workflow loop needs workflowRef, and no other loop takes it")
        return self


class ConvergenceInput(NoNullModel):
    """The knowledge that one loop contributes to a convergence point."""

    loop: Id
    knowledge: SomeDistinct[Id]


class MergePolicy(NoNullModel):
    """How a convergence point combines its inputs."""

    mode: Literal["steward-synthesis", "consensus", "vote", "priority", "latest", "custom"]
    description: Text2000


class ConvergenceLimits(NoNullModel):
    """How long a convergence point may wait, and how many rounds it may take."""

    max_wait_ms: Positive
    max_rounds: Positive


class Convergence(NoNullModel):
    """A point where one actor, its steward, combines knowledge from several loops into new knowledge."""

    id: Id
    description: Text2000
    inputs: Annotated[list[ConvergenceInput], Field(min_length=2)]
    steward: Id
    contributors: Distinct[Id] = []
    policy: MergePolicy
    outputs: SomeDistinct[Id]
    trigger: Text1000
    failure_mode: Text1000 | None = None
    limits: ConvergenceLimits


class GraphLimits(NoNullModel):
    """How many routes a message may travel along, and how many targets one route may have."""

    max_propagation_hops: Positive
    max_fanout: Positive


class Graph(Discoverable):
    """A whole agent graph document."""

    schema_version: Literal["acx.agent-graph/1"]
    actors: Some[GraphActor]
    knowledge: Some[Knowledge]
    routes: Some[GraphRoute]
    loops: list[Loop] = []
    convergence: list[Convergence] = []
    limits: GraphLimits
