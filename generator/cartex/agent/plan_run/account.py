"""Say what became of each step of a run, and why, or what a run would do. This does no I/O."""

from collections.abc import Mapping
from dataclasses import dataclass

from cartex.agent.plan_run.journal import RunJournal, StepHistory
from cartex.core.artifacts.plan.monitor import Status
from cartex.core.artifacts.plan.plan import Plan, Step
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Finding
from cartex.core.base.messages import listing
from cartex.core.reports import Reportable


@dataclass(frozen=True, kw_only=True)
class RunAccount(Reportable):
    """Where a run stands."""

    ok: bool
    """True if every step has committed."""
    name: str
    steps: dict[str, Status]
    """The status of every step, each after those that it depends on."""
    reasons: dict[str, str]
    """Why each step that has not committed has the status that it has."""
    called: list[str]
    """The steps that were called this time, in order, once for each call."""
    reconcile: list[str]
    """The unknown steps that will not be called again. A person must find out what they did."""
    safe_to_retry: list[str]
    """The unknown steps that are idempotent, which the next run calls again."""
    order: list[list[str]]
    """The steps that are left to call, in stages. Each waits only for steps of earlier stages."""
    findings: tuple[Finding, ...] = ()


def is_due(step: Step, journal: RunJournal | None) -> bool:
    """Return whether the step is to be called, once all that it depends on has committed.

    This is the one place that allows a second call, and it does so only for an idempotent step.
    """
    if journal is None or step.id not in journal.steps:
        return True
    status = journal.history(step.id).status
    if not step.idempotent or status is Status.COMMITTED:
        return False
    return status is Status.UNKNOWN or has_retry_left(step, journal)


def has_retry_left(step: Step, journal: RunJournal) -> bool:
    """Return whether the step's `retries` allow another call."""
    return step.retries is None or journal.calls[step.id] <= step.retries


def account_of(
    plan: Plan,
    journal: RunJournal | None,
    *,
    called: list[str],
    held_back: Mapping[str, str],
    findings: list[Finding],
) -> RunAccount:
    """Return the account. `held_back` says why steps that were ready have not been called."""
    statuses: dict[str, Status] = {}
    reasons: dict[str, str] = {}
    stages: dict[str, int] = {}
    for step in (plan.steps[index] for index in plan.dag.order):
        history = journal.history(step.id) if journal else StepHistory()
        status, reason = history.status, history.reason
        awaited = [name for name in plan.ids(step.after) if statuses[name] is not Status.COMMITTED]
        can_still_commit = all(name in stages for name in awaited)
        if is_due(step, journal) and can_still_commit:
            stages[step.id] = 1 + max((stages[name] for name in awaited), default=0)
        if failed := [
            name
            for name in awaited
            if statuses[name] in (Status.FAILED, Status.SKIPPED) and name not in stages
        ]:
            status, reason = (
                Status.SKIPPED,
                f"It depends on {listing(failed)}, which didn't commit.",
            )
        elif awaited:
            reason = f"It waits for {listing(awaited)}."
        elif status is Status.PENDING:
            reason = held_back.get(step.id, "It has not been called yet.")
        elif history.is_reconciled:
            reason = "A person recorded that it had no effect."
        statuses[step.id] = status
        if status is not Status.COMMITTED:
            reasons[step.id] = reason
    unknown = [step for step in plan.steps if statuses[step.id] is Status.UNKNOWN]
    by_stage = adjacency((stage, name) for name, stage in stages.items())
    return RunAccount(
        ok=not reasons,
        name=plan.name,
        steps=statuses,
        reasons=reasons,
        called=called,
        reconcile=[step.id for step in unknown if not step.idempotent],
        safe_to_retry=[step.id for step in unknown if step.idempotent],
        order=[by_stage[stage] for stage in sorted(by_stage)],
        findings=tuple(findings),
    )
