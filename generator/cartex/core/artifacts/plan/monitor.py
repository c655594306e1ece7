"""Check the events of a real run against its plan, one at a time.

The program that runs the plan reports each event to a `Monitor`, which refuses any that the plan
forbids. The monitor keeps its state in memory, and runs no step itself. It doesn't check timeouts,
the deadline or the plan's formulas.
"""

from dataclasses import dataclass
from enum import StrEnum

from cartex.core.artifacts.plan.plan import MAX_SUGGESTION_CANDIDATES, Plan, Step
from cartex.core.base.digraph import reachable
from cartex.core.base.findings import Refused, error
from cartex.core.base.messages import listing, quoted, suggestion
from cartex.core.reports import Reportable

EVENTS = ("begin", "acquire", "complete", "fail")


class Status(StrEnum):
    """What is known about one step of a run."""

    PENDING = "PENDING"
    """It has not begun, or it is waiting for a retry."""
    SKIPPED = "SKIPPED"
    """It depends on a step that failed."""
    COMMITTED = "COMMITTED"
    """It completed."""
    FAILED = "FAILED"
    """It failed, and has no retry left."""
    UNKNOWN = "UNKNOWN"
    """It began and has not reported. It may or may not have had its effect."""


@dataclass(frozen=True, slots=True)
class RunState(Reportable):
    """The status of every step, and what to do about the unknown ones if the run stops here."""

    steps: dict[str, Status]
    reconcile: list[str]
    """The unknown steps that aren't idempotent. Find out what they did: a retry could do it twice."""
    safe_to_retry: list[str]
    """The unknown steps that are idempotent."""


class ForbiddenEvent(Refused):
    """The event is well formed, but the plan does not allow it at this point of the run."""


class Monitor:
    """Follows one run of a plan.

    A refused event changes nothing, so a host can report an event first, and act only if it is
    allowed.
    """

    def __init__(self, plan: Plan, *, implicit_locks: bool = False) -> None:
        """With `implicit_locks`, a `begin` event also takes all of the step's locks."""
        self._plan, self._implicit_locks = plan, implicit_locks
        self._active: dict[str, int] = {}  # How many locks each step in progress holds.
        self._final_status: dict[str, Status] = {}
        self._failed_attempts: dict[str, int] = {}
        self._lock_holder: dict[str, str] = {}
        self._resource_user: dict[str, str] = {}  # The destructive step at work on each resource.
        self._produced = set(plan.inputs)
        self._all_authorized = False
        self._authorized_steps: set[str] = set()

    def observe(self, step: str, event: str, lock: str | None = None) -> None:
        """Record an event of the step with this id, or raise `Refused` if the plan forbids it.

        `event` is begin, acquire, complete or fail. For acquire, `lock` may name the lock.
        """
        if reason := self._try_event(step, event, lock):
            message = f"{quoted(step)} may not {event}: {reason}"
            raise ForbiddenEvent(error("event-forbidden", message))

    def state(self) -> RunState:
        """Return the status of every step after the events so far."""
        plan = self._plan
        failed = [
            plan.index[name]
            for name, status in self._final_status.items()
            if status is Status.FAILED
        ]
        downstream = set(plan.ids(reachable(failed, dict(enumerate(plan.dag.children)))))
        statuses = {
            step.id: Status.SKIPPED if step.id in downstream else Status.PENDING
            for step in plan.steps
        }
        statuses |= dict.fromkeys(self._active, Status.UNKNOWN) | self._final_status
        unknown = [self._step(name) for name in self._active]
        return RunState(
            statuses,
            reconcile=[step.id for step in unknown if not step.idempotent],
            safe_to_retry=[step.id for step in unknown if step.idempotent],
        )

    def lock_holder(self, lock: str) -> str | None:
        """Return the id of the step that holds `lock`, or None if it is free."""
        return self._lock_holder.get(lock)

    def _step(self, name: str) -> Step:
        return self._plan.steps[self._plan.index[name]]

    # Each `_try_` method either records its event and returns None, or changes nothing and returns
    # the reason why the event is forbidden.

    def _try_event(self, name: str, event: str, lock: str | None) -> str | None:
        if name not in self._plan.index:
            known = list(self._plan.index)[:MAX_SUGGESTION_CANDIDATES]
            return f"the plan has no such step.{suggestion(name, known)}"
        if event not in EVENTS:
            return f"an event is one of {', '.join(EVENTS)}."
        if name in self._final_status:
            return f"it is already {self._final_status[name].lower()}."
        step = self._step(name)
        if event == "begin":
            return self._try_begin(step)
        if name not in self._active:
            return "it has not begun."
        if event == "acquire":
            return self._try_acquire(step, lock)
        return self._try_finish(step, event)

    def _try_begin(self, step: Step) -> str | None:
        if step.id in self._active:
            return "its last attempt has not reported. Find out what became of it, and report that first."
        incomplete = [
            name
            for name in self._plan.ids(step.after)
            if self._final_status.get(name) is not Status.COMMITTED
        ]
        if incomplete:
            return f"{listing(incomplete)} must complete first."
        if step.needs_auth and not (self._all_authorized or step.id in self._authorized_steps):
            return "no step has authorized it."
        if missing := [name for name in step.inputs if name not in self._produced]:
            return f"its input {listing(missing)} has not been produced."
        if step.id in self._failed_attempts and not step.idempotent:
            return "it is not idempotent, and has begun once already."
        return self._try_hold_locks(step, len(step.locks) if self._implicit_locks else 0)

    def _try_acquire(self, step: Step, lock: str | None) -> str | None:
        held = self._active[step.id]
        if held == len(step.locks):
            return "it has no lock left to take."
        if lock not in (None, step.locks[held]):
            return f"its next lock is {step.locks[held]}."
        return self._try_hold_locks(step, held + 1)

    def _try_hold_locks(self, step: Step, count: int) -> str | None:
        """Make `step` active with its first `count` locks. Once it has them all, it is executing."""
        for lock in step.locks[:count]:
            if self._lock_holder.get(lock, step.id) != step.id:
                return f"{self._lock_holder[lock]} holds the lock {lock}."
        resources = step.resources if step.destructive and count == len(step.locks) else []
        for resource in resources:
            if other := self._resource_user.get(resource):
                return f"{other} is destructive too, and is working on {resource}."
        if deadlocked := self._would_deadlock_with(step, count):
            return f"it would deadlock with {listing(deadlocked)}."
        self._active[step.id] = count
        self._lock_holder.update(dict.fromkeys(step.locks[:count], step.id))
        self._resource_user.update(dict.fromkeys(resources, step.id))
        return None

    def _would_deadlock_with(self, step: Step, count: int) -> list[str]:
        """Return the steps that would be in a circular wait with `step`, if it held `count` locks.

        This follows the wait-for graph from `step`. It ends, because that graph has no cycle yet.
        """
        held = step.locks[:count]
        blockers: list[str] = []
        while count < len(step.locks):
            wanted = step.locks[count]
            if wanted in held:
                return blockers
            if wanted not in self._lock_holder:
                break
            step = self._step(self._lock_holder[wanted])
            count = self._active[step.id]
            blockers.append(step.id)
        return []

    def _try_finish(self, step: Step, event: str) -> str | None:
        held = self._active[step.id]
        # A step that still waits for a lock can only fail, and only by timing out.
        if held < len(step.locks) and (event == "complete" or step.timeout_ms is None):
            return f"it is still waiting for the lock {step.locks[held]}."
        del self._active[step.id]
        for lock in step.locks[:held]:
            del self._lock_holder[lock]
        for resource in step.resources:
            if self._resource_user.get(resource) == step.id:
                del self._resource_user[resource]
        if event == "complete":
            self._final_status[step.id] = Status.COMMITTED
            self._produced.update(step.outputs)
            self._all_authorized |= step.authorizes_all
            self._authorized_steps.update(step.authorizes_only or ())
        else:
            self._failed_attempts[step.id] = self._failed_attempts.get(step.id, 0) + 1
            if step.retries is not None and self._failed_attempts[step.id] > step.retries:
                self._final_status[step.id] = Status.FAILED
        return None
