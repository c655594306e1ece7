"""Decide the seven properties that every plan is checked against, and explain each failure.

They are decided from the dependency graph, without listing runs. Two steps are unordered if neither
depends on the other. Any steps that are pairwise unordered can be ready at the same time: run
their ancestors one by one. That makes the graph tests exact, and is how each counterexample starts.

Steps are identified by their index in the plan. No step is executed.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from cartex.core.artifacts.plan.authorization import find_unauthorized_step
from cartex.core.artifacts.plan.data_flow import find_missing_input
from cartex.core.artifacts.plan.deadlock import OutOfBudget, Wait, find_deadlock
from cartex.core.artifacts.plan.overlap import find_conflicting_steps
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.artifacts.properties import Event, Outcome, Verdict, failed, passed
from cartex.core.base.messages import listing


class BuiltInChecker:
    """Checks one plan, with a method for each property. Work that two of them share is done once."""

    def __init__(self, plan: Plan, budget: int) -> None:
        """`budget` limits the search for a deadlock, which is the only one that needs a limit."""
        self.plan, self.budget = plan, budget
        self.steps, self.order = plan.steps, plan.dag.order

    def auth_before_destructive(self) -> Outcome:
        """Check that each step that needs authorization depends on a step that authorizes it."""
        index = find_unauthorized_step(self.plan)
        return passed() if index is None else self._unauthorized(index)

    def _unauthorized(self, index: int) -> Outcome:
        step = self.steps[index]
        reason = "is destructive" if step.destructive else "requires authorization"
        message = f"{step.id} {reason}, and can begin before any step has authorized it."
        authorizers = [
            other.id
            for other in self.steps
            if other is not step
            and (other.authorizes_all or step.id in (other.authorizes_only or ()))
        ]
        ancestors = (self.steps[other] for other in self.plan.dag.ancestors([index]))
        if authorizers:
            fix = f"Add {authorizers[0]} to its `after`."
        elif earlier := next((other for other in ancestors if other.authorizes_only), None):
            message += f" {earlier.id} authorizes only {listing(earlier.authorizes_only or ())}."
            fix = f"Add {step.id} to the `authorizes` of {earlier.id}, or give it an authorizing step of its own."
        else:
            fix = "Put a step with `authorizes: true` in its `after`."
        trace = self.plan.events_before(index) + self.plan.start_events(index, lock_count=0)
        return failed(trace, message, fix, step.id)

    def no_conflicting_destructive(self) -> Outcome:
        """Check that two destructive steps never work on one resource at the same time."""
        pair = find_conflicting_steps(self.plan)
        if pair is None:
            return passed()
        first, second = (self.steps[index] for index in pair)
        resource = next(name for name in first.resources if name in second.resources)
        trace = self.plan.events_before(*pair)
        for index in pair:
            trace += self.plan.start_events(index)
        message = f"{first.id} and {second.id} are both destructive, and can work on {resource} at the same time."
        fix = f"Add {first.id} to the `after` of {second.id}, or give both the lock {resource}."
        return failed(trace, message, fix, first.id, second.id)

    def no_resource_deadlock(self) -> Outcome:
        """Check that steps never wait for each other's locks, even if a timeout would free them."""
        return self._deadlock_among_all_steps

    @cached_property
    def _deadlock_among_all_steps(self) -> Outcome:
        return self._check_deadlock(self.order)

    def _check_deadlock(self, steps: list[int]) -> Outcome:
        try:
            cycle = find_deadlock(self.plan, steps, self.budget)
        except OutOfBudget as stopped:
            message = f"The locks {listing(stopped.locks)} are taken in a cycle, and the search budget ran out."
            fix = "Take locks in one order everywhere, or raise --budget."
            return Outcome(Verdict.UNKNOWN, [], message, fix)
        return self._deadlocked(cycle) if cycle else passed()

    def _deadlocked(self, cycle: list[Wait]) -> Outcome:
        indexes = [wait.step for wait in cycle]
        ids = self.plan.ids(indexes)
        trace = self.plan.events_before(*indexes)
        for wait in cycle:
            trace += self.plan.start_events(wait.step, lock_count=len(wait.held))
        clauses = []
        for position, (name, wait) in enumerate(zip(ids, cycle, strict=True)):
            trace.append(Event(name, "stuck", wait.wanted, f"waiting for {wait.wanted}"))
            held = cycle[position - 1].wanted  # Each step holds what the one before it wants.
            clauses.append(f"{name} holds {held} and waits for {wait.wanted}")
        locks = sorted(wait.wanted for wait in cycle)
        fix = f"Take {listing(locks)} in the same order in every step."
        return failed(trace, f"Deadlock: {listing(clauses)}.", fix, *ids)

    def all_nodes_terminate(self) -> Outcome:
        """Check that there is no dependency cycle, no endless retry and no permanent deadlock.

        A deadlock is permanent if none of its steps has a timeout.
        """
        if failure := self._cycle_or_unbounded_retries:
            return failure
        if self._deadlock_among_all_steps.ok:
            return passed()
        without_timeout = [index for index in self.order if self.steps[index].timeout_ms is None]
        return self._check_deadlock(without_timeout)

    @cached_property
    def _cycle_or_unbounded_retries(self) -> Outcome | None:
        """Return the failure for a dependency cycle or for unbounded retries, if there is one."""
        if self.plan.dag.cycle:
            return self._dependency_cycle(self.plan.ids(self.plan.dag.cycle))
        for index in self.order:
            if (step := self.steps[index]).retries is None:
                prefix = self.plan.events_before(index)
                trace = [*prefix, *self.plan.start_events(index), Event(step.id, "fail")]
                message = f"{step.id} can fail and be retried for ever."
                fix = "Give `retries` a number."
                return failed(trace, message, fix, step.id, loop_from=len(prefix))
        return None

    def _dependency_cycle(self, cycle: list[str]) -> Outcome:
        trace = self.plan.run_events(self.order)
        for name, awaited in zip(cycle, [*cycle[1:], cycle[0]], strict=True):
            trace.append(Event(name, "stuck", note=f"waiting for {awaited}"))
        if len(cycle) > 1:
            message = f"{listing(cycle)} wait for each other, and can never begin."
        else:
            message = f"{cycle[0]} waits for itself, and can never begin."
        return failed(trace, message, f"Remove {cycle[0]} from the `after` of {cycle[-1]}.", *cycle)

    def data_flow_integrity(self) -> Outcome:
        """Check that each step's inputs exist when it begins."""
        missing = find_missing_input(self.plan)
        if missing is None:
            return passed()
        index, name = missing
        step = self.steps[index]
        producers = (other for other in self.steps if name in other.outputs and other is not step)
        if producer := next(producers, None):
            when = f"before {producer.id} has produced it"
            fix = f"Add {producer.id} to its `after`."
        else:
            when = "though no other step produces it"
            fix = f"Produce {name} earlier, or list it in the plan's `inputs`."
        trace = self.plan.events_before(index) + self.plan.start_events(index, lock_count=0)
        return failed(trace, f"{step.id} reads {name}, and can begin {when}.", fix, step.id)

    def retry_is_safe(self) -> Outcome:
        """Check that only idempotent steps have retries."""
        for index in self.order:
            if (step := self.steps[index]).retries != 0 and not step.idempotent:
                trace = self.plan.events_before(index) + self.plan.start_events(index)
                trace += [Event(step.id, "fail"), Event(step.id, "begin")]
                message = f"{step.id} is not idempotent, and can begin a second time."
                fix = (
                    "Set `retries: 0`, or make the tool safe to repeat and say `idempotent: true`."
                )
                return failed(trace, message, fix, step.id)
        return passed()

    def deadline_safety(self) -> Outcome:
        """Check that the critical path meets the deadline if every attempt takes its full timeout.

        A step is assumed to begin as soon as it is ready.
        """
        deadline = self.plan.deadline_ms
        if deadline is None or all(step.timeout_ms is None for step in self.steps):
            message = "It needs a deadline_ms and at least one timeout_ms."
            return Outcome(Verdict.SKIPPED, message=message)
        if failure := self._cycle_or_unbounded_retries:
            return failure
        finish_ms = [0] * len(self.steps)  # The latest time at which each step can finish.
        for index in self.order:
            step = self.steps[index]
            if step.timeout_ms is None:
                trace = self.plan.events_before(index) + self.plan.start_events(index)
                message = f"{step.id} has no timeout, so it can outlast any deadline."
                return failed(trace, message, "Give it a timeout_ms.", step.id)
            start_ms = max(map(finish_ms.__getitem__, step.after), default=0)
            attempts = (step.retries or 0) + 1
            finish_ms[index] = start_ms + step.timeout_ms * attempts
        last = max(self.order, key=finish_ms.__getitem__)
        if finish_ms[last] > deadline:
            return self._deadline_missed(last, finish_ms, deadline)
        return passed()

    def _deadline_missed(self, last: int, finish_ms: list[int], deadline: int) -> Outcome:
        """Return the failure that shows the critical path, which ends at the step `last`."""
        critical_path = [last]
        while parents := self.steps[critical_path[-1]].after:
            critical_path.append(max(parents, key=finish_ms.__getitem__))
        trace = []
        for index in sorted([*self.plan.dag.ancestors([last]), last], key=finish_ms.__getitem__):
            *start, completion = self.plan.run_events([index])
            note = f"as late as {finish_ms[index]:,} ms"
            if retries := self.steps[index].retries:
                note += f", on attempt {retries + 1}"
            trace += [*start, replace(completion, note=note)]
        ids, total_ms = self.plan.ids(reversed(critical_path)), finish_ms[last]
        message = f"The path through {listing(ids)} can take {total_ms:,} ms, past the deadline of {deadline:,} ms."
        fix = f"Cut its timeouts or retries by {total_ms - deadline:,} ms, or move the deadline."
        return failed(trace, message, fix, *ids)


BUILT_IN: dict[str, Callable[[BuiltInChecker], Outcome]] = {
    "auth-before-destructive": BuiltInChecker.auth_before_destructive,
    "no-conflicting-destructive": BuiltInChecker.no_conflicting_destructive,
    "no-resource-deadlock": BuiltInChecker.no_resource_deadlock,
    "all-nodes-terminate": BuiltInChecker.all_nodes_terminate,
    "data-flow-integrity": BuiltInChecker.data_flow_integrity,
    "retry-is-safe": BuiltInChecker.retry_is_safe,
    "deadline-safety": BuiltInChecker.deadline_safety,
}
"""The name of each property and the method that decides it, in the order of a report."""
