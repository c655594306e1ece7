"""Check and edit drafts of workflows, graphs and plans, for the Studio (ACX 17.3 and 17.7).

A draft is an artifact that is not signed yet, and the Studio is the editor for drafts on an
Exchange's site. These functions work on the text or bytes that they are given. They save nothing,
sign nothing and never see a private key. A bare plan is one without an artifact's metadata.
"""

import json
import re
import shlex
from dataclasses import dataclass, field, replace
from typing import Any

from cartex.core.artifacts.graph.model import Graph
from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.artifacts.lifecycle import Pin
from cartex.core.artifacts.plan.model import PlanFields, PlanFile
from cartex.core.artifacts.plan.source import PlanSource
from cartex.core.artifacts.properties import Outcome
from cartex.core.artifacts.reading import read_document
from cartex.core.artifacts.workflow.model import Workflow
from cartex.core.base import names
from cartex.core.base.findings import Finding, Refused, UsageError, error, passes, warning
from cartex.core.base.kinds import KINDS
from cartex.core.base.limits import LimitExceeded
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import Model
from cartex.core.reports import Reportable
from cartex.core.review.diagrams import Arrow, Box, draw
from cartex.core.review.draft_outline import OUTLINES, DraftEdge, DraftNode, DraftOutline, JsonPath
from cartex.core.review.draft_text import rewrite
from cartex.core.review.lint import fitness
from cartex.core.trust.context import Context
from cartex.core.verify import load

_OTHER_KIND = "The Studio edits workflows, graphs and plans."
_MODELS: dict[str, type[Model]] = {
    "workflow": Workflow,
    "graph": Graph,
    "plan": PlanFile,
    "bare plan": PlanFields,
}


@dataclass(frozen=True, slots=True)
class DraftPlace:
    """Where a finding is. Either part is None if it is unknown."""

    node: str | None
    line: int | None


@dataclass(frozen=True, kw_only=True)
class DiagramEdit(Reportable):
    """The result of an edit on the diagram."""

    text: str
    added: str | None
    """The id of the node that the edit added, if it added one."""


@dataclass(frozen=True, kw_only=True)
class DraftReport(Reportable):
    """Everything that the Studio shows about a draft."""

    ok: bool = False
    """True if there is no error, and every property passed or was skipped."""
    shape: str | None = None
    """The name to give to `schema`, to get the schema that the Studio's form should follow."""
    value: Any = None
    """The parsed draft."""
    findings: list[Finding] = field(default_factory=list)
    places: list[DraftPlace] = field(default_factory=list)
    """The place of each finding, in the same order. It is empty if the text can't be read."""
    nodes: list[DraftNode] = field(default_factory=list)
    edges: list[DraftEdge] = field(default_factory=list)
    """The edges, in the order in which the diagram draws them."""
    node_types: tuple[str, ...] = ()
    """The types of node that `edit_diagram` can add."""
    properties: dict[str, Outcome] = field(default_factory=dict)
    diagram: str | None = None
    """The diagram, as SVG."""
    file_name: str = "draft.txt"
    """The name under which to save the draft."""
    commands: str = ""
    """The shell commands that would sign the saved file and add it to a registry."""


def schema(shape: str) -> JsonObject:
    """Return the JSON Schema for "workflow", "graph", "plan" or "bare plan"."""
    return _MODELS[shape].model_json_schema()


def remix(data: bytes, context: Context) -> str:
    """Return a new draft, as JSON, that copies a signed artifact and names it as its parent.

    The draft has a new id and no signature. Raise `Refused` if the artifact doesn't verify, or is
    not a workflow, a graph or a plan.
    """
    verified = load(data, context)
    parent = verified.artifact
    if not isinstance(parent, JsonArtifact) or parent.kind.name not in _MODELS:
        raise Refused(error("kind-unknown", "Only a workflow, a graph or a plan can be remixed."))
    pin = Pin.of(verified.coordinate, parent.digest).to_json() | {"relation": "remix"}
    identity = {"id": f"{verified.coordinate.id[:120]}-remix", "version": names.DEFAULT_VERSION}
    return jsontext.pretty(parent.body | identity | {"lineage": {"parents": [pin]}}).decode()


def edit(text: str, path: list[str | int], change: JsonObject, context: Context) -> str:
    """Return the draft's text with the value at `path` set to `change["value"]`.

    If `change` has no "value", remove what is at `path`. An index just past a list's end appends.
    """
    original = PlanSource(text.encode(), context.limits).value
    container = document = _unshared_copy(original)
    *parent_keys, last = path
    for key in parent_keys:
        container = container[key]
    if "value" not in change:
        del container[last]
    elif last == len(container):
        container.append(change["value"])
    else:
        container[last] = change["value"]
    return rewrite(text, original, document)


def edit_diagram(text: str, change: JsonObject, context: Context) -> DiagramEdit:
    """Add or remove a node or an edge. Raise `UsageError` if that change can't be made.

    `change["action"]` is "add-node" (with `type`, and optionally a `name` and the node that it comes
    `after`), "remove-node" (with `id`), "add-edge" (with `source` and `target`) or "remove-edge"
    (with the fields of a `DraftEdge`).
    """
    original = PlanSource(text.encode(), context.limits).value
    kind = read_document(original).kind.name
    if kind not in OUTLINES:
        raise UsageError(_OTHER_KIND)
    document = _unshared_copy(original)
    outline, added = OUTLINES[kind](document), None
    match change["action"]:
        case "add-node":
            added = outline.add_node(change["type"], change.get("name", ""))
            if change.get("after"):
                outline.add_edge(change["after"], added)
        case "remove-node":
            outline.remove_node(change["id"])
        case "add-edge":
            outline.add_edge(change["source"], change["target"])
        case "remove-edge":
            outline.remove_edge(change["source"], change["target"], change["path"])
    return DiagramEdit(text=rewrite(text, original, document), added=added)


def _unshared_copy(value: Any) -> Any:
    """Copy a document. Unlike `deepcopy`, this separates the values that YAML aliases share."""
    return json.loads(json.dumps(value))


def _path_text(path: JsonPath) -> str:
    """Return a path as findings write it, such as `plan.steps[2]`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")


def _subjects(outline: DraftOutline) -> dict[str, tuple[str, str]]:
    """Map each name that findings have for a node or an edge to a node's id and a path.

    A finding about an edge points to the node that the edge leaves.
    """
    subjects = {}
    for edge in outline.edges():
        path = _path_text(edge.path)
        subjects[path] = (edge.source, path)
        if edge.path[0] == "routes":
            route = outline.body["routes"][edge.path[1]]
            subjects[f"route {route.get('id')}"] = (edge.source, path)
    for node in outline.nodes():
        path = _path_text(node.path)
        subjects[path] = subjects[f"node {node.id}"] = (node.id, path)
    return subjects


def _locate(
    finding: Finding, source: PlanSource, subjects: dict[str, tuple[str, str]]
) -> tuple[Finding, DraftPlace]:
    """Return the finding with its line number, and its place."""
    where = finding.where
    node: str | None
    if where in subjects:
        node, path = subjects[where]
    else:
        node, _ = subjects.get(where[: where.find("]") + 1], (None, None))
        path = where
    if line := source.line(path):
        finding = replace(finding, where=f"line {line}, {where}".removesuffix(", "))
    return finding, DraftPlace(node, line)


def _plain_diagram(outline: DraftOutline) -> str | None:
    """Draw only the ids and the edges, for a draft that has too many errors for its own diagram."""
    boxes = [Box(node.id) for node in outline.nodes()]
    arrows = [Arrow(edge.source, edge.target) for edge in outline.edges()]
    return draw("The draft's nodes and the edges between them", boxes, arrows)


def review(text: str, context: Context) -> DraftReport:
    """Lint a draft in YAML or JSON, decide its properties and draw it.

    Text that can't be read gives a report with findings, not an exception.
    """
    try:
        source = PlanSource(text.encode(errors="replace"), context.limits)
        draft = read_document(source.value)
    except Refused as refusal:
        return DraftReport(findings=list(refusal.findings))
    if draft.kind.name not in _MODELS:
        return DraftReport(findings=[error("kind-unknown", _OTHER_KIND)])
    is_bare = "schemaVersion" not in source.value
    findings, properties, diagram = fitness(draft), {}, None
    past_limit: tuple[Finding, ...] = ()
    try:
        diagram = draft.diagram()
        properties = draft.properties(context.limits)
    except LimitExceeded as refusal:
        past_limit = refusal.findings
    except Refused:
        pass  # The lint findings already give the reason.
    if "integrity" in source.value:
        findings.append(warning("draft", "An edit breaks this signature. Remove it.", "integrity"))
    outline = OUTLINES[draft.kind.name](source.value)
    subjects = _subjects(outline)
    located = []
    for finding in findings:
        # A bare plan is checked under the key `plan` of a wrapper, which the user's text lacks.
        where = re.sub(r"^plan\.?", "", finding.where) if is_bare else finding.where
        relative = replace(finding, where=where)
        # Looking up a line can mean parsing the text again, which is too slow past a limit.
        unplaced = (relative, DraftPlace(None, None))
        located.append(unplaced if finding in past_limit else _locate(relative, source, subjects))
    stem = draft.identity.id if names.is_valid(names.DOCUMENT_ID, draft.identity.id) else "draft"
    suffix = KINDS[draft.kind.name].suffix
    is_json = text.lstrip().startswith("{")
    file_name = f"{stem}{suffix}" if is_json else f"{stem}{suffix.removesuffix('json')}yaml"
    signed = shlex.quote(f"signed/{stem}{suffix}")
    return DraftReport(
        ok=passes(findings) and all(outcome.ok for outcome in properties.values()),
        shape="bare plan" if is_bare else draft.kind.name,
        value=source.value,
        findings=[finding for finding, _ in located],
        places=[place for _, place in located],
        nodes=outline.nodes(),
        edges=outline.edges(),
        node_types=outline.node_types,
        properties=properties,
        diagram=diagram or _plain_diagram(outline),
        file_name=file_name,
        commands=f"cartex sign {shlex.quote(file_name)} -o {signed} --publisher com.example\n"
        f"cartex add {signed} --registry registry",
    )
