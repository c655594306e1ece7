"""A workflow as a signed artifact."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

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
class Seat:
    alias: str
    bind: str
    role: str | None
    rom_digest: str | None
    needs: list[str]
    required: bool


@dataclass(frozen=True, slots=True)
class TaskSummary:
    id: str
    agent: str
    action: str
    side_effects: str
    approval: str
    capabilities: list[str]


@dataclass(frozen=True, slots=True)
class WorkflowContents:
    participants: list[Seat]
    tasks: list[TaskSummary]
    node_count: int
    edges: list[tuple[str, str, str]]
    """(from, to, the condition in words)."""
    required_context: list[tuple[str, str, str]]
    """(id, kind, description)."""
    lineage: list[JsonObject]

    def sections(self) -> list[Section]:
        team = [(s.alias, s.role or s.rom_digest, s.needs) for s in self.participants]
        tasks = [(t.id, t.agent, t.side_effects, t.approval, t.action) for t in self.tasks]
        return [
            *table("Team", ("Participant", "Role or pinned cartridge", "Needs"), team),
            *table("Tasks", ("Task", "By", "Side effects", "Approval", "Action"), tasks),
            *table("Edges", ("From", "To", "When"), self.edges),
            *table("Required context", ("Id", "Kind", "Description"), self.required_context),
            *lineage_sections(self.lineage),
        ]


class WorkflowDocument(JsonArtifact):
    kind = WORKFLOW
    signature_version = "acx.workflow-signature/1"
    predicate_type = "https://acx.dev/attestation/workflow/v1"
    subject_prefix = "urn:acx:workflow:"
    field_prefix = "workflow"
    counted: ClassVar = {"participants": "participants", "nodes": "nodes"}

    @cached_property
    def model(self) -> Workflow:
        return Workflow.read(self.body)

    def rules(self) -> list[Finding]:
        return rules.structure(self.model) + rules.loop_bound(self.model)

    def properties(self, limits: Limits) -> dict[str, Outcome]:
        refuse_errors(rules.structure(self.model))
        return check_soundness(self.model, limits.search_budget)

    def diagram(self) -> str | None:
        workflow = self.model
        boxes = [
            _box(node)
            for node in sorted(workflow.nodes, key=lambda node: node.id != workflow.start)
        ]
        arrows = [Arrow(edge.source, edge.target, str(edge.when or "")) for edge in workflow.edges]
        return draw("The workflow's nodes and the edges between them", boxes, arrows)

    def contents(self) -> WorkflowContents:
        workflow = self.model
        return WorkflowContents(
            participants=[_seat(participant) for participant in workflow.participants],
            tasks=[
                TaskSummary(
                    t.id, t.agent, t.action, t.side_effects, t.approval, t.requires.capabilities
                )
                for t in workflow.tasks
            ],
            node_count=len(workflow.nodes),
            edges=[(edge.source, edge.target, str(edge.when or "")) for edge in workflow.edges],
            required_context=[(item.id, item.kind, item.description) for item in workflow.rac],
            lineage=workflow.parents,
        )


def _box(node: Node) -> Box:
    if not isinstance(node, Task):
        return (
            Box(node.id, node.gateway, "branch")
            if isinstance(node, Gateway)
            else Box(node.id, node.event, "round")
        )
    is_external, is_approved = node.side_effects == "external", node.approval == "always"
    caption = node.agent + ", external" * is_external + ", asks" * is_approved
    return Box(node.id, caption, "danger" if is_external else "guard" if is_approved else "plain")


def _seat(participant: Participant) -> Seat:
    if isinstance(participant, PinnedParticipant):
        return Seat(
            participant.alias, "hash", None, participant.rom_digest, [], participant.required
        )
    slot = participant.slot
    needs = [capability.task_type for capability in slot.capabilities]
    if slot.min_level:
        needs += [f"proven level {level} or higher" for level in slot.min_level.to_json().values()]
    return Seat(participant.alias, "slot", slot.role, None, needs, participant.required)


ARTIFACT = WorkflowDocument
