"""A workflow as an artifact (`acx.cal/1`): how it is checked, summarised and drawn.

A workflow is a flowchart of tasks for a team of agents, who are its participants. The base class
handles the signature. Nothing here runs a task or does any I/O.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from cartex.core.artifacts.description import Section, table
from cartex.core.artifacts.discovery import lineage_sections
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.artifacts.properties import Outcome
from cartex.core.artifacts.workflow import rules
from cartex.core.artifacts.workflow.model import (
    Gateway,
    Node,
    Participant,
    PinnedParticipant,
    Task,
    Workflow,
)
from cartex.core.artifacts.workflow.soundness import check_soundness
from cartex.core.base.findings import Finding, refuse_errors
from cartex.core.base.kinds import WORKFLOW
from cartex.core.base.limits import Limits
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.review.diagrams import Arrow, Box, draw


@dataclass(frozen=True, slots=True)
class ParticipantSummary:
    """One member of the team, as `cartex inspect` and the workflow's page show it."""

    alias: str
    bind: str
    """Either "hash", if it pins the cartridge with `rom_digest`, or "slot", if it states needs."""
    role: str | None
    rom_digest: str | None
    needs: list[str]
    required: bool


@dataclass(frozen=True, slots=True)
class TaskSummary:
    """One task, as `cartex inspect` and the workflow's page show it."""

    id: str
    agent: str
    action: str
    side_effects: str
    approval: str
    capabilities: list[str]


class EdgeSummary(NamedTuple):
    """One edge, with its condition in words. In JSON it is a list of the three values."""

    source: str
    target: str
    condition: str


class ContextSummary(NamedTuple):
    """Knowledge that the workflow needs, such as a wiki. In JSON it is a list of the three values."""

    id: str
    kind: str
    description: str


@dataclass(frozen=True, slots=True)
class WorkflowContents:
    """What a workflow holds, as `cartex inspect` and the workflow's page show it."""

    participants: list[ParticipantSummary]
    tasks: list[TaskSummary]
    node_count: int
    edges: list[EdgeSummary]
    required_context: list[ContextSummary]
    lineage: list[JsonObject]
    """The artifacts that this one was derived from."""

    def sections(self) -> list[Section]:
        """Return a table for each of the lists, leaving out any that is empty."""
        team = [(p.alias, p.role or p.rom_digest, p.needs) for p in self.participants]
        tasks = [(t.id, t.agent, t.side_effects, t.approval, t.action) for t in self.tasks]
        return [
            *table("Team", ("Participant", "Role or pinned cartridge", "Needs"), team),
            *table("Tasks", ("Task", "By", "Side effects", "Approval", "Action"), tasks),
            *table("Edges", ("From", "To", "When"), self.edges),
            *table("Required context", ("Id", "Kind", "Description"), self.required_context),
            *lineage_sections(self.lineage),
        ]


class WorkflowDocument(JsonArtifact):
    """A workflow artifact, signed or a draft."""

    kind = WORKFLOW
    signature_version = "acx.workflow-signature/1"
    predicate_type = "https://acx.dev/attestation/workflow/v1"
    subject_prefix = "urn:acx:workflow:"
    field_prefix = "workflow"
    counted: ClassVar = {"participants": "participants", "nodes": "nodes"}

    @cached_property
    def model(self) -> Workflow:
        """Return the validated workflow. Raise `Refused` if it doesn't fit the schema."""
        return Workflow.read(self.body)

    def rules(self) -> list[Finding]:
        """Return the errors in the workflow's names, paths and loops."""
        return rules.structure(self.model) + rules.loop_bound(self.model)

    def properties(self, limits: Limits) -> dict[str, Outcome]:
        """Decide the five soundness properties. Raise `Refused` if a name or a path is wrong."""
        refuse_errors(rules.structure(self.model))
        return check_soundness(self.model, limits.search_budget)

    def diagram(self) -> str | None:
        """Draw the flowchart as SVG."""
        workflow = self.model
        start_first = sorted(workflow.nodes, key=lambda node: node.id != workflow.start)
        boxes = [_box(node) for node in start_first]
        arrows = [Arrow(edge.source, edge.target, str(edge.when or "")) for edge in workflow.edges]
        return draw("The workflow's nodes and the edges between them", boxes, arrows)

    def contents(self) -> WorkflowContents:
        """Summarise the team, the tasks, the edges, the required context and the lineage."""
        workflow = self.model
        return WorkflowContents(
            participants=[
                _summarise_participant(participant) for participant in workflow.participants
            ],
            tasks=[
                TaskSummary(
                    t.id, t.agent, t.action, t.side_effects, t.approval, t.requires.capabilities
                )
                for t in workflow.tasks
            ],
            node_count=len(workflow.nodes),
            edges=[
                EdgeSummary(edge.source, edge.target, str(edge.when or ""))
                for edge in workflow.edges
            ],
            required_context=[
                ContextSummary(item.id, item.kind, item.description) for item in workflow.rac
            ],
            lineage=workflow.parents,
        )


def _box(node: Node) -> Box:
    if isinstance(node, Gateway):
        return Box(node.id, node.gateway, "branch")
    if not isinstance(node, Task):
        return Box(node.id, node.event, "round")
    needs_approval = node.approval == "always"
    approval_note = ", asks" if needs_approval else ""
    if node.side_effects == "external":
        return Box(node.id, f"{node.agent}, external{approval_note}", "danger")
    return Box(node.id, f"{node.agent}{approval_note}", "guard" if needs_approval else "plain")


def _summarise_participant(participant: Participant) -> ParticipantSummary:
    if isinstance(participant, PinnedParticipant):
        return ParticipantSummary(
            participant.alias, "hash", None, participant.rom_digest, [], participant.required
        )
    slot = participant.slot
    needs = [capability.task_type for capability in slot.capabilities]
    if slot.min_level:
        needs += [f"proven level {level} or higher" for level in slot.min_level.to_json().values()]
    return ParticipantSummary(
        participant.alias, "slot", slot.role, None, needs, participant.required
    )


ARTIFACT = WorkflowDocument
"""The class that `cartex.core.artifacts.reading` looks up by this name."""
