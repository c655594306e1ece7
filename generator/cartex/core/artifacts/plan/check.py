"""Check the properties of a plan or a workflow, given the bytes of its file.

This is the work of `cartex plan check`. The file may be a bare plan, which has no `schemaVersion`,
or an artifact. If it has a signature, that must match the content; who signed is not judged here.
Nothing is executed, and no file is read or written.
"""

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
from cartex.core.base.findings import Finding, Refused, UsageError, error, info, passes
from cartex.core.base.messages import quoted, suggestion
from cartex.core.reports import Reportable
from cartex.core.trust.context import Context


@dataclass(frozen=True, kw_only=True)
class PlanReport(Reportable):
    """The result of checking one plan or workflow."""

    ok: bool
    """True if the file could be checked, and every property passed or was skipped."""
    kind: str | None = None
    """Either "plan" or "workflow", or None if the file could not be checked."""
    name: str | None = None
    properties: dict[str, Outcome] = field(default_factory=dict)
    findings: tuple[Finding, ...] = ()


def check_plan(
    data: bytes,
    context: Context,
    *,
    formulas: Mapping[str, str] | None = None,
    only: Collection[str] = (),
    reduce: bool = True,
) -> PlanReport:
    """Decide the properties of a plan or a workflow. A faulty file gives a report with findings.

    `formulas` maps names to CTL formulas to check as well as the file's own. `only` picks
    properties by name. `reduce` leaves out the states that can't affect a formula's verdict.
    Raise `UsageError` for an unknown name in `only`, or for `formulas` with a workflow.
    """
    try:
        source = PlanSource(data, context.limits)
    except Refused as refusal:
        return PlanReport(ok=False, findings=refusal.findings)
    try:
        subject = _read_plan_or_workflow(source.value, context)
        if isinstance(subject, Plan):
            kind, name = "plan", subject.name
            properties = decide(subject, context.limits, formulas or {}, only, reduce=reduce)
        elif formulas:
            raise UsageError("A formula is about a plan's steps, and this is a workflow.")
        else:
            kind, name = subject.kind.name, subject.model.id
            properties = subject.properties(context.limits)
    except Refused as refusal:
        return PlanReport(ok=False, findings=source.locate_all(refusal))
    if unknown_names := set(only) - properties.keys():
        unknown = min(unknown_names)
        known = [*properties, *(subject.formulas if isinstance(subject, Plan) else ()), *BUILT_IN]
        raise UsageError(
            f"There is no property {quoted(unknown)} here.{suggestion(unknown, known)}"
        )
    properties = {key: outcome for key, outcome in properties.items() if not only or key in only}
    findings = []
    # Plans written for OAK, another plan verifier, may have a `verification` block.
    bare_plan = source.value.get("plan") if "schemaVersion" in source.value else source.value
    if kind == "plan" and "verification" in bare_plan:
        message = "This block is about the world's state, and is not checked."
        findings.append(info("not-checked", message, "verification"))
    ok = passes(findings) and all(outcome.ok for outcome in properties.values())
    return PlanReport(ok=ok, kind=kind, name=name, properties=properties, findings=tuple(findings))


def load_plan(data: bytes, context: Context) -> Plan:
    """Return the plan in a file, signed or not, without checking its properties.

    Raise `Refused`, with line numbers where possible, if the file doesn't hold a valid plan.
    """
    source = PlanSource(data, context.limits)
    try:
        subject = _read_plan_or_workflow(source.value, context)
    except Refused as refusal:
        raise Refused(*source.locate_all(refusal)) from None
    if not isinstance(subject, Plan):
        raise Refused(error("kind-unknown", "This is a workflow, not a plan."))
    return subject


def _read_plan_or_workflow(value: object, context: Context) -> Plan | WorkflowDocument:
    if not isinstance(value, dict) or "schemaVersion" not in value:
        return read_plan(value, context.limits)
    document = read_document(value, context.limits)
    assert isinstance(document, JsonArtifact)
    # Without this, a verdict on a tampered file could be taken for a verdict on what was signed.
    document.authenticate(context)
    if isinstance(document, PlanDocument):
        return read_plan(document.body.get("plan"), context.limits, "plan.")
    if isinstance(document, WorkflowDocument):
        return document
    raise Refused(
        error("kind-unknown", f"This is a {document.kind.name}, not a plan or a workflow.")
    )
