"""The schema of a workflow, as pydantic models (section 14 of the ACX specification).

A workflow is a flowchart for a team of agents. Its nodes are tasks, gateways and events, and each
task is done by a participant, for which a cartridge (an artifact that holds skills) is chosen. These
models check each object by itself. The module `rules` checks the references between objects.
"""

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
    """The lowest independently proven level that a slot accepts, as a tier, a number or both."""

    career_tier: CareerTier | None = None
    acx_level: Natural | None = None


class NeededCapability(NoNullModel):
    """A type of task that a cartridge must be able to do, and the technologies it must cover."""

    task_type: Text
    stack: Distinct[Text] = []


class Slot(NotEmpty):
    """What a cartridge must offer to be chosen for a participant."""

    role: Text | None = None
    min_level: MinLevel | None = None
    capabilities: Some[NeededCapability] = []


class PinnedParticipant(NoNullModel):
    """A participant that must be one exact cartridge, named by the digest of its signed part."""

    alias: Id
    bind: Literal["hash"]
    rom_digest: Digest
    cartridge_id: Text | None = None
    required: bool = True


class SlotParticipant(NoNullModel):
    """A participant that may be any cartridge that meets the needs of its slot."""

    alias: Id
    bind: Literal["slot"]
    slot: Slot
    required: bool = True


class ContextCheck(NoNullModel):
    """A hint on how a host can tell whether an item of required context is available."""

    type: Literal["file-glob", "url", "mcp-resource", "manual"]
    hint: Annotated[str, Field(max_length=1000)] = ""


class RequiredContext(NoNullModel):
    """A description of knowledge that the workflow needs, such as a wiki. It never holds the content."""

    id: Id
    kind: Literal[
        "wiki", "code-map", "infra", "terraform", "api-spec", "dataset", "runbook", "custom"
    ]
    description: Text2000
    required: bool = True
    check: ContextCheck | None = None
    okf: dict[str, Any] | None = None


class Variable(NoNullModel):
    """A value that the conditions on edges can test."""

    name: Id
    type: Literal["string", "number", "integer", "boolean", "object", "array"]
    init: Any = None


class WorkflowLimits(NotEmpty):
    """The limits that a host must enforce on one run."""

    max_steps: Positive | None = None
    max_duration_ms: Positive | None = None
    max_parallel: Positive | None = None


class Requirements(NoNullModel):
    """The skills, capabilities and items of required context (`rac`) that a task needs."""

    skills: Distinct[Text] = []
    capabilities: Distinct[Text] = []
    rac: Distinct[Id] = []


class ScriptsCompletion(NoNullModel):
    """Says that a task is completed by these scripts of a skill."""

    type: Literal["skill-scripts"]
    scripts: SomeDistinct[Text]


class VerificationCompletion(NoNullModel):
    """Says that a task is complete when these commands pass, and what passing is meant to show."""

    type: Literal["verification"]
    commands: SomeDistinct[Text]
    pass_intent: Text


class GuardrailCompletion(NoNullModel):
    """Says that the named guardrail decides when a task is complete."""

    type: Literal["guardrail"]
    kind: Text


class ArtifactCompletion(NoNullModel):
    """Says that a task is complete when it has produced the named output."""

    type: Literal["artifact"]
    produces: Text


class Task(NoNullModel):
    """A node in which the participant named by `agent` does some work."""

    id: Id
    type: Literal["task"]
    agent: Id
    action: Annotated[str, Field(max_length=4000)] = ""
    requires: Requirements = Field(default_factory=Requirements)
    completion: (
        ScriptsCompletion | VerificationCompletion | GuardrailCompletion | ArtifactCompletion
    ) = Field(discriminator="type")
    side_effects: Literal["none", "workspace", "external"] = "workspace"
    approval: Literal["never", "on-request", "always"] = "on-request"
    budget: dict[str, Any] | None = None
    guardrails: Distinct[Text] = []


class Gateway(NoNullModel):
    """A node that splits or joins branches: one (exclusive), all (parallel) or some (inclusive)."""

    id: Id
    type: Literal["gateway"]
    gateway: Literal["exclusive", "parallel", "inclusive"]


class EventNode(NoNullModel):
    """A node that starts a run, ends a branch, stops the whole run, hands off or waits."""

    id: Id
    type: Literal["event"]
    event: Literal["start", "end", "stop", "handoff", "timer"]
    after_ms: Positive | None = None

    @model_validator(mode="after")
    def _check_timer_has_delay(self) -> Self:
        if self.event == "timer" and self.after_ms is None:
            raise ValueError("a timer needs afterMs")
        return self


Node = Annotated[Task | Gateway | EventNode, Field(discriminator="type")]
Participant = Annotated[PinnedParticipant | SlotParticipant, Field(discriminator="bind")]

# A condition has exactly one of these sets of fields.
_CONDITION_FORMS = (
    {"always"},
    {"var", "op", "value"},
    {"all"},
    {"any"},
    {"not_"},
    {"rac_available"},
)


class Condition(NoNullModel):
    """The test on an edge: a comparison, a check for context, `always`, or a combination of tests."""

    always: Literal[True] | None = None
    var: Annotated[str, Field(pattern=r"^[a-z][a-z0-9._-]{0,255}$")] | None = None
    op: Literal["eq", "ne", "lt", "gt", "le", "ge", "in"] | None = None
    value: Any = None
    all: Some["Condition"] = []
    any: Some["Condition"] = []
    not_: "Condition | None" = Field(None, alias="not")
    rac_available: Id | None = None

    @model_validator(mode="after")
    def _check_one_form(self) -> Self:
        if self.model_fields_set not in _CONDITION_FORMS:
            shapes = "{var, op, value}, {all}, {any}, {not}, {racAvailable} or {always}"
            raise ValueError(f"a condition is exactly one of {shapes}")
        return self

    def subconditions(self) -> Iterator["Condition"]:
        """Yield this condition and every condition inside it."""
        yield self
        for child in (*self.all, *self.any):
            yield from child.subconditions()
        if self.not_:
            yield from self.not_.subconditions()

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
    """A link from one node to the next. If it has no `when`, its condition is always true."""

    source: Id = Field(alias="from")
    target: Id = Field(alias="to")
    when: Condition | None = None


class Workflow(Discoverable):
    """A whole workflow document."""

    schema_version: Literal["acx.cal/1"]
    participants: Some[Participant]
    rac: list[RequiredContext] = []
    """ACX's abbreviation of "required available context"."""
    variables: list[Variable] = []
    limits: WorkflowLimits | None = None
    start: Id
    nodes: Some[Node]
    edges: list[Edge]

    @property
    def tasks(self) -> list[Task]:
        """Return the nodes that are tasks."""
        return [node for node in self.nodes if isinstance(node, Task)]

    def event_ids(self, *kinds: str) -> list[str]:
        """Return the ids of the event nodes of these kinds, such as "end"."""
        return [
            node.id for node in self.nodes if isinstance(node, EventNode) and node.event in kinds
        ]

    @property
    def max_steps(self) -> int | None:
        """Return `limits.maxSteps`, or None if the workflow doesn't set it."""
        return self.limits.max_steps if self.limits else None
