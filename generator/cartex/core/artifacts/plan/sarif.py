"""Describe the reports of `cartex plan check` as SARIF rules and results, for annotations in CI.

`cartex.core.review.sarif` writes the log. No file is read or written.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cartex.core.artifacts.plan.check import PlanReport
from cartex.core.artifacts.plan.source import PlanSource
from cartex.core.base.findings import Finding, Refused
from cartex.core.base.limits import LIMITS
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.review.sarif import SarifLocation, SarifResult, SarifRule, sarif_log

_MAX_TRACE_EVENTS = 200  # A longer counterexample keeps only its last events.
_LINE_PREFIX = re.compile(r"line (\d+)(?:, column \d+)?")

# Each property's summary, description and help, by its name.
_PROPERTY_TEXTS = {
    "auth-before-destructive": (
        "Authorization must come before a destructive step.",
        "Each step that is destructive or requires authorization must depend on one that authorizes.",
        "Put a step with `authorizes: true` in the step's `after`.",
    ),
    "no-conflicting-destructive": (
        "Destructive steps must not overlap on a resource.",
        "Two destructive steps that share a resource must never be able to run at the same time.",
        "Order the steps with `after`, or give both the same lock.",
    ),
    "no-resource-deadlock": (
        "Steps must not deadlock on their locks.",
        "Steps must never wait for each other's locks in a cycle, even if a timeout would end it.",
        "Take the locks in the same order in every step.",
    ),
    "all-nodes-terminate": (
        "Every run of the plan must end.",
        "The plan must have no dependency cycle, no unbounded retries and no permanent deadlock.",
        "Break the cycle, limit the retries, or take the locks in the same order in every step.",
    ),
    "data-flow-integrity": (
        "A step's inputs must exist when it begins.",
        "Each input must come from the plan's `inputs`, or from a step that this one depends on.",
        "Put the step that produces the input in `after`, or list it in the plan's `inputs`.",
    ),
    "retry-is-safe": (
        "Only idempotent steps may be retried.",
        "A step with retries can begin twice, so running it twice must do no more than running it once.",
        "Remove the retries, or set `idempotent: true` if that is true of the step.",
    ),
    "deadline-safety": (
        "The plan must end by its deadline.",
        "The longest chain of steps, with all their timeouts and retries, must fit in `deadline_ms`.",
        "Give every step a timeout. Cut timeouts or retries, or move the deadline.",
    ),
    "no-deadlock": (
        "Every run of the workflow must be able to end.",
        "No node may wait for a branch that never comes, or find all of its conditions false.",
        "Give each split a join of the same kind, and make a node's conditions cover every case.",
    ),
    "no-duplicate-tokens": (
        "An edge must never hold two tokens.",
        "Parallel branches that meet without a parallel join make everything after them run twice.",
        "Join parallel branches with a parallel gateway.",
    ),
    "no-dead-tasks": (
        "Every task must be able to run.",
        "Each task of the workflow must run in at least one of its runs.",
        "Correct the edges and conditions that lead to the task, or remove it.",
    ),
    "approval-before-external": (
        "Approval must come before an external side effect.",
        "A task with `sideEffects: external` must need approval, or always follow a task that does.",
        "Set `approval: always` on the task, or on one that comes before it in every run.",
    ),
    "bounded-loops": (
        "A workflow's loops must be bounded.",
        "A workflow with a cycle must set `limits.maxSteps`, and the limit must allow its shortest run.",
        "Set `limits.maxSteps`, or raise it.",
    ),
}
_FORMULA_TEXTS = (
    "A formula about the plan must hold.",
    "This is a CTL formula from the plan's `properties`, or from the option --formula.",
    "Change the plan or the formula. If the search budget ran out, raise --budget.",
)


def sarif(checked: Iterable[tuple[str, bytes, PlanReport]], version: str) -> JsonObject:
    """Return one SARIF log, given the URI, the content and the report of each file.

    `version` is the version of Cartex.
    """
    results = (
        result for uri, data, report in checked for result in plan_results(uri, data, report)
    )
    return sarif_log(results, version)


def plan_results(uri: str, data: bytes, report: PlanReport) -> Iterator[SarifResult]:
    """Yield a result for each finding, and for each property that failed or is unknown."""
    for finding in report.findings:
        line = _LINE_PREFIX.match(finding.where)
        yield SarifResult(
            _finding_rule(finding),
            finding.severity,
            finding.message,
            SarifLocation(uri, int(line[1]) if line else None),
            subject=[finding.where[line.end() :] if line else finding.where],
        )
    failing = {name: outcome for name, outcome in report.properties.items() if not outcome.ok}
    line_of_step = _step_lines(data) if failing else {}
    for name, outcome in failing.items():
        yield SarifResult(
            SarifRule(name, *_PROPERTY_TEXTS.get(name, _FORMULA_TEXTS)),
            "error",
            f"{outcome.message} {outcome.mend}",
            SarifLocation(uri, line_of_step.get(outcome.steps[0]) if outcome.steps else None),
            subject=sorted(outcome.steps),
            trace=[
                (SarifLocation(uri, line_of_step.get(event.step)), str(event))
                for event in outcome.trace[-_MAX_TRACE_EVENTS:]
            ],
        )


def _finding_rule(finding: Finding) -> SarifRule:
    """Return the rule for a finding's code. Here an error always means that nothing was checked."""
    if finding.severity == "error":
        summary = f"The file can't be checked ({finding.code})."
        description = "It is not a valid plan or workflow, so none of its properties was decided."
    else:
        summary = f"Part of the file needs attention ({finding.code})."
        description = "This doesn't make the check fail."
    advice = f"Follow the message. The page Findings in Cartex's manual explains `{finding.code}`."
    return SarifRule(finding.code, summary, description, advice)


def _step_lines(data: bytes) -> dict[str, int | None]:
    """Return the line on which each step or workflow node starts, by its id."""
    lines = {}
    with suppress(Refused):
        source = PlanSource(data, LIMITS)
        for path, _, value in jsontext.walk(source.value):
            if match := re.fullmatch(r"(?:plan\.)?(?:nodes|steps)\[(\d+)\]", path):
                written_id, default_id = value.get("id"), f"step_{int(match[1]) + 1}"
                lines[default_id if written_id is None else str(written_id)] = source.line(path)
    return lines
