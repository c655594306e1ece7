"""Follow a run event by event, and stop at the first one that the plan forbids."""

from dataclasses import dataclass
from enum import StrEnum

from cartex.core.artifacts.plan.plan import Plan, Step
from cartex.core.base.digraph import reachable
from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import listing, quoted, suggestion
from cartex.core.reports import Reportable

EVENTS = ("begin", "acquire", "complete", "fail")


class Status(StrEnum):
    PENDING = "PENDING"
    SKIPPED = "SKIPPED"
    COMMITTED = "COMMITTED"
    FAILED = "FAILED"
    UNKNOWN = "UNKNOWN"
    """It began and has not reported. It may or may not have had its effect."""


@dataclass(frozen=True, slots=True)
class RunState(Reportable):
    steps: dict[str, Status]
    reconcile: list[str]
    """Unknown and not idempotent: find out what happened. Running one again could do it twice."""
    safe_to_retry: list[str]
    """Unknown and idempotent."""


class ForbiddenEvent(Refused):
    """The event is well formed, but the plan does not allow it at this point of the run."""


class Monitor:
    """`observe` raises `Refused` for a forbidden event and records nothing, so a host can ask first."""

    def __init__(self, plan: Plan, *, implicit_locks: bool = False) -> None:
        """With `implicit_locks`, `begin` also takes all of a step's locks."""
        self._plan, self._implicit_locks = plan, implicit_locks
        self._active: dict[str, int] = {}  # How many of its locks each holds.
        self._settled: dict[str, Status] = {}
        self._failures: dict[str, int] = {}
        self._holder: dict[str, str] = {}
        self._destroyer: dict[str, str] = {}  # By resource.
        self._produced = set(plan.inputs)
        self._authorized = False

    def observe(self, step: str, event: str, lock: str | None = None) -> None:
        if step not in self._plan.index:
            fault: str | None = (
                f"the plan has no such step.{suggestion(step, list(self._plan.index)[:2000])}"
            )
        elif event not in EVENTS:
            fault = f"an event is one of {', '.join(EVENTS)}."
        else:
            known = self._plan.steps[self._plan.index[step]]
            if step in self._settled:
                fault = f"it is already {self._settled[step].lower()}."
            elif event == "begin":
                fault = self._begin(known)
            elif step not in self._active:
                fault = "it has not begun."
            else:
                fault = (
                    self._acquire(known, lock) if event == "acquire" else self._finish(known, event)
                )
        if fault:
            raise ForbiddenEvent(
                error("event-forbidden", f"{quoted(step)} may not {event}: {fault}")
            )

    def state(self) -> RunState:
        plan = self._plan
        failed = [
            plan.index[name] for name, status in self._settled.items() if status is Status.FAILED
        ]
        skipped = set(plan.ids(reachable(failed, dict(enumerate(plan.dag.children)))))
        steps = {
            step.id: Status.SKIPPED if step.id in skipped else Status.PENDING for step in plan.steps
        }
        steps |= dict.fromkeys(self._active, Status.UNKNOWN) | self._settled
        unknown = [plan.steps[plan.index[name]] for name in self._active]
        return RunState(
            steps,
            [s.id for s in unknown if not s.idempotent],
            [s.id for s in unknown if s.idempotent],
        )

    def _begin(self, step: Step) -> str | None:
        if step.id in self._active:
            return "its last attempt has not reported. Find out what became of it, and report that first."
        if waiting := [
            n for n in self._plan.ids(step.after) if self._settled.get(n) is not Status.COMMITTED
        ]:
            return f"{listing(waiting)} must complete first."
        if step.needs_auth and not self._authorized:
            return "no step has authorized it."
        if missing := [name for name in step.inputs if name not in self._produced]:
            return f"its input {listing(missing)} has not been produced."
        if step.id in self._failures and not step.idempotent:
            return "it is not idempotent, and has begun once already."
        return self._advance(step, len(step.locks) if self._implicit_locks else 0)

    def _acquire(self, step: Step, lock: str | None) -> str | None:
        held = self._active[step.id]
        if held == len(step.locks):
            return "it has no lock left to take."
        if lock not in (None, step.locks[held]):
            return f"its next lock is {step.locks[held]}."
        return self._advance(step, held + 1)

    def _advance(self, step: Step, count: int) -> str | None:
        """Have `step` hold its first `count` locks."""
        for lock in step.locks[:count]:
            if self._holder.get(lock, step.id) != step.id:
                return f"{self._holder[lock]} holds the lock {lock}."
        touched = step.resources if step.destructive and count == len(step.locks) else []
        for resource in touched:
            if rival := self._destroyer.get(resource):
                return f"{rival} is destructive too, and is working on {resource}."
        if ring := self._ring(step, count):
            return f"it would deadlock with {listing(ring)}."
        self._active[step.id] = count
        self._holder.update(dict.fromkeys(step.locks[:count], step.id))
        self._destroyer.update(dict.fromkeys(touched, step.id))
        return None

    def _ring(self, step: Step, count: int) -> list[str]:
        """The steps that would wait on one another and on `step`. No ring exists before it."""
        ring: list[str] = []
        wanted = step.locks[count : count + 1]
        while wanted and wanted[0] not in step.locks[:count] and wanted[0] in self._holder:
            ring.append(name := self._holder[wanted[0]])
            wanted = self._plan.steps[self._plan.index[name]].locks[self._active[name] :][:1]
        return ring if wanted and wanted[0] in step.locks[:count] else []

    def _finish(self, step: Step, event: str) -> str | None:
        held = self._active[step.id]
        if held < len(step.locks) and (event == "complete" or step.timeout_ms is None):
            return f"it is still waiting for the lock {step.locks[held]}."
        del self._active[step.id]
        for lock in step.locks[:held]:
            del self._holder[lock]
        for resource in step.resources:
            if self._destroyer.get(resource) == step.id:
                del self._destroyer[resource]
        if event == "complete":
            self._settled[step.id] = Status.COMMITTED
            self._produced.update(step.outputs)
            self._authorized |= step.authorizes
        else:
            self._failures[step.id] = self._failures.get(step.id, 0) + 1
            if step.retries is not None and self._failures[step.id] > step.retries:
                self._settled[step.id] = Status.FAILED
        return None
