"""The shape of a workflow."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from cartex.core.artifacts.discovery import Discoverable
from cartex.core.level.rating import CareerTier
from cartex.core.parsing.models import (
    Digest,
    Distinct,
    Id,
    Natural,
    NoNullModel,
    NotEmpty,
    Positive,
    Some,
    SomeDistinct,
    Text,
    Text2000,
)


class MinLevel(NotEmpty):
    career_tier: CareerTier | None = None
    acx_level: Natural | None = None


class NeededCapability(NoNullModel):
    task_type: Text
    stack: Distinct[Text] = []


class Slot(NotEmpty):
    role: Text | None = None
    min_level: MinLevel | None = None
    capabilities: Some[NeededCapability] = []


class PinnedParticipant(NoNullModel):
    alias: Id
    bind: Literal["hash"]
    rom_digest: Digest
    cartridge_id: Text | None = None
    required: bool = True


class SlotParticipant(NoNullModel):
    alias: Id
    bind: Literal["slot"]
    slot: Slot
    required: bool = True


class ContextCheck(NoNullModel):
    type: Literal["file-glob", "url", "mcp-resource", "manual"]
    hint: Annotated[str, Field(max_length=1000)] = ""


class RequiredContext(NoNullModel):
    id: Id
    kind: Literal[
        "wiki", "code-map", "infra", "terraform", "api-spec", "dataset", "runbook", "custom"
    ]
    description: Text2000
    required: bool = True
    check: ContextCheck | None = None
    okf: dict[str, Any] | None = None


class Variable(NoNullModel):
    name: Id
    type: Literal["string", "number", "integer", "boolean", "object", "array"]
    init: Any = None


class Bounds(NotEmpty):
    max_steps: Positive | None = None
    max_duration_ms: Positive | None = None
    max_parallel: Positive | None = None


class Requirements(NoNullModel):
    skills: Distinct[Text] = []
    capabilities: Distinct[Text] = []
    rac: Distinct[Id] = []


class ByScripts(NoNullModel):
    type: Literal["skill-scripts"]
    scripts: SomeDistinct[Text]


class ByVerification(NoNullModel):
    type: Literal["verification"]
    commands: SomeDistinct[Text]
    pass_intent: Text


class ByGuardrail(NoNullModel):
    type: Literal["guardrail"]
    kind: Text


class ByArtifact(NoNullModel):
    type: Literal["artifact"]
    produces: Text


class Task(NoNullModel):
    id: Id
    type: Literal["task"]
    agent: Id
    action: Annotated[str, Field(max_length=4000)] = ""
    requires: Requirements = Field(default_factory=Requirements)
    completion: ByScripts | ByVerification | ByGuardrail | ByArtifact = Field(discriminator="type")
    side_effects: Literal["none", "workspace", "external"] = "workspace"
    approval: Literal["never", "on-request", "always"] = "on-request"
    budget: dict[str, Any] | None = None
    guardrails: Distinct[Text] = []


class Gateway(NoNullModel):
    id: Id
    type: Literal["gateway"]
    gateway: Literal["exclusive", "parallel", "inclusive"]


class EventNode(NoNullModel):
    id: Id
    type: Literal["event"]
    event: Literal["start", "end", "stop", "handoff", "timer"]
    after_ms: Positive | None = None

    @model_validator(mode="after")
    def _timer_has_delay(self) -> Self:
        if self.event == "timer" and self.after_ms is None:
            raise ValueError("a timer needs afterMs")
        return self


Node = Annotated[Task | Gateway | EventNode, Field(discriminator="type")]
Participant = Annotated[PinnedParticipant | SlotParticipant, Field(discriminator="bind")]

_SHAPES = ({"always"}, {"var", "op", "value"}, {"all"}, {"any"}, {"not_"}, {"rac_available"})


class Condition(NoNullModel):
    always: Literal[True] | None = None
    var: Annotated[str, Field(pattern=r"^[a-z][a-z0-9._-]{0,255}$")] | None = None
    op: Literal["eq", "ne", "lt", "gt", "le", "ge", "in"] | None = None
    value: Any = None
    all: Some["Condition"] = []
    any: Some["Condition"] = []
    not_: "Condition | None" = Field(None, alias="not")
    rac_available: Id | None = None

    @model_validator(mode="after")
    def _one_shape(self) -> Self:
        if self.model_fields_set not in _SHAPES:
            shapes = "{var, op, value}, {all}, {any}, {not}, {racAvailable} or {always}"
            raise ValueError(f"a condition is exactly one of {shapes}")
        return self

    def parts(self) -> Iterator["Condition"]:
        """This condition and every one inside it."""
        yield self
        for child in (*self.all, *self.any, *([self.not_] if self.not_ else [])):
            yield from child.parts()

    def __str__(self) -> str:
        if self.var:
            return f"{self.var} {self.op} {json.dumps(self.value, ensure_ascii=False)}"
        if self.not_:
            return f"not ({self.not_})"
        if self.all or self.any:
            word = " and " if self.all else " or "
            return word.join(f"({child})" for child in self.all or self.any)
        return f"{self.rac_available} is available" if self.rac_available else "always"


class Edge(NoNullModel):
    source: Id = Field(alias="from")
    target: Id = Field(alias="to")
    when: Condition | None = None


class Workflow(Discoverable):
    schema_version: Literal["acx.cal/1"]
    participants: Some[Participant]
    rac: list[RequiredContext] = []
    variables: list[Variable] = []
    limits: Bounds | None = None
    start: Id
    nodes: Some[Node]
    edges: list[Edge]

    @property
    def tasks(self) -> list[Task]:
        return [node for node in self.nodes if isinstance(node, Task)]

    def events(self, *kinds: str) -> list[str]:
        return [
            node.id for node in self.nodes if isinstance(node, EventNode) and node.event in kinds
        ]

    @property
    def max_steps(self) -> int | None:
        return self.limits.max_steps if self.limits else None
