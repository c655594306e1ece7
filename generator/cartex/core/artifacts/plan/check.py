"""`plan check`: decide the properties of a plan or a workflow."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from cartex.core.artifacts.json_artifact import JsonArtifact
from cartex.core.artifacts.plan.artifact import PlanDocument, decide, read_plan
from cartex.core.artifacts.plan.builtin import BUILT_IN
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.artifacts.plan.source import PlanSource
from cartex.core.artifacts.properties import Outcome
from cartex.core.artifacts.reading import read_document
from cartex.core.artifacts.workflow.artifact import WorkflowDocument
from cartex.core.base.collector import collector_paused
from cartex.core.base.findings import Finding, Refused, UsageError, error, info, passes
from cartex.core.base.messages import quoted, suggestion
from cartex.core.reports import Reportable
from cartex.core.trust.context import Context


@dataclass(frozen=True, kw_only=True)
class PlanReport(Reportable):
    ok: bool
    kind: str | None = None
    name: str | None = None
    properties: dict[str, Outcome] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()


@collector_paused()
def check_plan(
    data: bytes,
    context: Context,
    *,
    formulas: Mapping[str, str] | None = None,
    only: Collection[str] = (),
    reduce: bool = True,
) -> PlanReport:
    """`formulas` are checked beside the file's own. `only` picks properties by name."""
    try:
        source = PlanSource(data, context.limits)
    except Refused as refusal:
        return PlanReport(ok=False, findings=refusal.findings)
    try:
        subject = _subject(source.value, context)
        if isinstance(subject, Plan):
            kind, name = "plan", subject.name
            properties = decide(subject, context.limits, formulas or {}, only, reduce=reduce)
        elif formulas:
            raise UsageError("A formula is about a plan's steps, and this is a workflow.")
        else:
            kind, name = subject.kind.name, subject.model.id
            properties = subject.properties(context.limits)
    except Refused as refusal:
        return PlanReport(ok=False, findings=tuple(map(source.locate, refusal.findings)))
    for unknown in sorted(set(only) - properties.keys()):
        known = [*properties, *(subject.formulas if isinstance(subject, Plan) else ()), *BUILT_IN]
        raise UsageError(
            f"There is no property {quoted(unknown)} here.{suggestion(unknown, known)}"
        )
    properties = {key: outcome for key, outcome in properties.items() if not only or key in only}
    findings = []
    written = source.value.get("plan") if "schemaVersion" in source.value else source.value
    if kind == "plan" and "verification" in written:
        message = "This block is about the world's state, and is not checked."
        findings.append(info("not-checked", message, "verification"))
    ok = passes(findings) and all(outcome.ok for outcome in properties.values())
    return PlanReport(ok=ok, kind=kind, name=name, properties=properties, findings=tuple(findings))


@collector_paused()
def load_plan(data: bytes, context: Context) -> Plan:
    """The plan in a file, signed or not. Raises `Refused`, with lines, if there is none."""
    source = PlanSource(data, context.limits)
    try:
        subject = _subject(source.value, context)
    except Refused as refusal:
        raise Refused(*map(source.locate, refusal.findings)) from None
    if not isinstance(subject, Plan):
        raise Refused(error("kind-unknown", "This is a workflow, not a plan."))
    return subject


def _subject(value: object, context: Context) -> Plan | WorkflowDocument:
    if not isinstance(value, dict) or "schemaVersion" not in value:
        return read_plan(value, context.limits)
    document = read_document(value)
    assert isinstance(document, JsonArtifact)
    document.authenticate(context)  # Or a verdict on a tampered file could pass for the signed.
    if isinstance(document, PlanDocument):
        return read_plan(document.body.get("plan"), context.limits, "plan.")
    if isinstance(document, WorkflowDocument):
        return document
    raise Refused(
        error("kind-unknown", f"This is a {document.kind.name}, not a plan or a workflow.")
    )
