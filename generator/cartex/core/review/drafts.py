"""Check and edit drafts of workflows, graphs and plans, for the Studio (ACX 17.3 and 17.7).

A draft is an artifact that is not signed yet, and the Studio is the editor for drafts on an
Exchange's site. These functions work on the text or bytes that they are given. They save nothing,
sign nothing and never see a private key. A bare plan is one without an artifact's metadata.
"""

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
from cartex.core.base.limits import LimitExceeded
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
    """Everything that the Studio shows about a draft."""

    ok: bool = False
    """True if there is no error, and every property passed or was skipped."""
    shape: str | None = None
    """The name to give to `schema`, to get the schema that the Studio's form should follow."""
    value: Any = None
    """The parsed draft."""
    findings: list[Finding] = field(default_factory=list)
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
    """Return the draft, as JSON, with the value at `path` set to `change["value"]`.

    If `change` has no "value", remove what is at `path`. An index just past a list's end appends.
    """
    container = document = PlanSource(text.encode(), context.limits).value
    *parent_keys, last = path
    for key in parent_keys:
        container = container[key]
    if "value" not in change:
        del container[last]
    elif last == len(container):
        container.append(change["value"])
    else:
        container[last] = change["value"]
    return jsontext.pretty(document).decode()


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
        return DraftReport(
            findings=[error("kind-unknown", "The Studio edits workflows, graphs and plans.")]
        )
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
    located = []
    for finding in findings:
        # A bare plan is checked under the key `plan` of a wrapper, which the user's text lacks.
        where = re.sub(r"^plan\.?", "", finding.where) if is_bare else finding.where
        relative = replace(finding, where=where)
        # Looking up a line can mean parsing the text again, which is too slow past a limit.
        located.append(relative if finding in past_limit else source.locate(relative))
    stem = draft.identity.id if names.is_valid(names.DOCUMENT_ID, draft.identity.id) else "draft"
    suffix = KINDS[draft.kind.name].suffix
    is_json = text.lstrip().startswith("{")
    file_name = f"{stem}{suffix}" if is_json else f"{stem}{suffix.removesuffix('json')}yaml"
    signed = shlex.quote(f"signed/{stem}{suffix}")
    return DraftReport(
        ok=passes(findings) and all(outcome.ok for outcome in properties.values()),
        shape="bare plan" if is_bare else draft.kind.name,
        value=source.value,
        findings=located,
        properties=properties,
        diagram=diagram,
        file_name=file_name,
        commands=f"cartex sign {shlex.quote(file_name)} -o {signed} --publisher com.example\n"
        f"cartex add {signed} --registry registry",
    )
