"""Drafts of workflows, graphs and plans, for the Studio (ACX 17.3, 17.7). No key comes near them."""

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
from cartex.core.base.findings import Finding, Refused, error, passes, warning
from cartex.core.base.kinds import KINDS
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import Model
from cartex.core.reports import Reportable
from cartex.core.review.lint import fitness
from cartex.core.trust.context import Context
from cartex.core.verify import load

_MODELS: dict[str, type[Model]] = {
    "workflow": Workflow,
    "graph": Graph,
    "plan": PlanFile,
    "bare plan": PlanFields,
}


@dataclass(frozen=True, kw_only=True)
class DraftReport(Reportable):
    ok: bool = False
    shape: str | None = None
    """Which schema the form should follow."""
    value: Any = None
    findings: list[Finding] = field(default_factory=list)
    properties: dict[str, Outcome] = field(default_factory=dict)
    diagram: str | None = None
    file_name: str = "draft.txt"
    commands: str = ""


def schema(shape: str) -> JsonObject:
    return _MODELS[shape].model_json_schema()


def remix(data: bytes, context: Context) -> str:
    """The parent's content under a new id, without its signature, and pinned in the lineage."""
    verified = load(data, context)
    parent = verified.artifact
    if not isinstance(parent, JsonArtifact) or parent.kind.name not in _MODELS:
        raise Refused(error("kind-unknown", "Only a workflow, a graph or a plan can be remixed."))
    pin = Pin.of(verified.coordinate, parent.digest).to_json() | {"relation": "remix"}
    own = {"id": f"{verified.coordinate.id[:120]}-remix", "version": names.DEFAULT_VERSION}
    return jsontext.pretty(parent.body | own | {"lineage": {"parents": [pin]}}).decode()


def edit(text: str, path: list[str | int], change: JsonObject, context: Context) -> str:
    """The draft, as JSON, with `change["value"]` at `path`; or without `path` if there is none."""
    holder = document = PlanSource(text.encode(), context.limits).value
    *steps, last = path
    for step in steps:
        holder = holder[step]
    if "value" not in change:
        del holder[last]
    elif last == len(holder):
        holder.append(change["value"])
    else:
        holder[last] = change["value"]
    return jsontext.pretty(document).decode()


def review(text: str, context: Context) -> DraftReport:
    try:
        source = PlanSource(text.encode(errors="replace"), context.limits)
        draft = read_document(source.value)
    except Refused as refusal:
        return DraftReport(findings=list(refusal.findings))
    if draft.kind.name not in _MODELS:
        return DraftReport(
            findings=[error("kind-unknown", "The Studio edits workflows, graphs and plans.")]
        )
    is_bare = "schemaVersion" not in source.value
    findings, properties, diagram = fitness(draft), {}, None
    try:
        diagram = draft.diagram()
        properties = draft.properties(context.limits)
    except Refused:
        pass  # Lint has said why.
    if "integrity" in source.value:
        findings.append(warning("draft", "An edit breaks this signature. Remove it.", "integrity"))
    if is_bare:
        findings = [replace(f, where=re.sub(r"^plan\.?", "", f.where)) for f in findings]
    stem = draft.identity.id if names.is_valid(names.DOCUMENT_ID, draft.identity.id) else "draft"
    suffix = KINDS[draft.kind.name].suffix
    name = (
        f"{stem}{suffix}"
        if text.lstrip().startswith("{")
        else f"{stem}{suffix.removesuffix('json')}yaml"
    )
    signed = shlex.quote(f"signed/{stem}{suffix}")
    return DraftReport(
        ok=passes(findings) and all(outcome.ok for outcome in properties.values()),
        shape="bare plan" if is_bare else draft.kind.name,
        value=source.value,
        findings=[source.locate(finding) for finding in findings],
        properties=properties,
        diagram=diagram,
        file_name=name,
        commands=f"cartex sign {shlex.quote(name)} -o {signed} --publisher com.example\n"
        f"cartex add {signed} --registry registry",
    )
