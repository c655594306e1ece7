"""The seven built-in properties, decided on the dependency graph and never by trying runs.

That is exact because any pairwise unordered steps can be ready together: run their ancestors one
by one, which is also how each counterexample starts.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

from cartex.core.artifacts.plan.dag import bits, without
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.artifacts.plan.rings import OutOfBudget, Wait, find_ring, take_turns
from cartex.core.artifacts.properties import Event, Outcome, Verdict, failed, passed
from cartex.core.base.digraph import adjacency
from cartex.core.base.messages import listing


class Checker:
    def __init__(self, plan: Plan, budget: int) -> None:
        self.plan, self.budget = plan, budget
        self.steps, self.order = plan.steps, plan.dag.order

    def auth_before_destructive(self) -> Outcome:
        authorized: set[int] = set()  # Once the step has completed.
        for index in self.order:
            step = self.steps[index]
            is_covered = not authorized.isdisjoint(step.after)
            if step.needs_auth and not is_covered:
                why = "is destructive" if step.destructive else "requires authorization"
                candidates = [
                    other.id for other in self.steps if other.authorizes and other is not step
                ]
                mend = (
                    f"Add {candidates[0]} to its `after`."
                    if candidates
                    else "Put a step with `authorizes: true` in its `after`."
                )
                trace = self.plan.leading_to(index) + self.plan.starting(index, 0)
                return failed(
                    trace,
                    f"{step.id} {why}, and can begin before any step has authorized it.",
                    mend,
                    step.id,
                )
            if is_covered or step.authorizes:
                authorized.add(index)
        return passed()

    def no_conflicting_destructive(self) -> Outcome:
        destructive = [
            i for i in self.order if self.steps[i].destructive and self.steps[i].resources
        ]
        contested = self._contested(destructive)
        shared = {
            index: names
            for index in destructive
            if (names := [r for r in self.steps[index].resources if r in contested])
        }
        rivals, number = list(shared), {index: n for n, index in enumerate(shared)}
        locks = {lock for index in rivals for lock in self.steps[index].locks}
        for sweep in self.plan.dag.sweeps(rivals, len(contested) + len(locks)):
            touching: dict[str, int] = defaultdict(int)
            locking: dict[str, int] = defaultdict(int)
            for index, safe in sweep:
                if index not in shared:
                    continue
                bit, earlier = sweep.bit(number[index]), 0
                for lock in self.steps[index].locks:
                    safe |= locking[lock]
                    locking[lock] |= bit
                for resource in dict.fromkeys(shared[index]):
                    earlier |= touching[resource]
                    touching[resource] |= bit
                if unsafe := without(earlier, safe):
                    return self._conflict(sweep.owners[next(bits(unsafe))], index)
        return passed()

    def _contested(self, destructive: list[int]) -> set[str]:
        """The resources left in doubt by two quick excuses: running alone, and taking turns."""
        users = adjacency(
            (name, (index, self.steps[index].locks))
            for index in destructive
            if index not in self.plan.dag.solitary
            for name in self.steps[index].resources
        )
        return {name for name, found in users.items() if not take_turns(self.plan, found)}

    def _conflict(self, first: int, second: int) -> Outcome:
        one, other = self.steps[first], self.steps[second]
        resource = next(name for name in one.resources if name in other.resources)
        trace = (
            self.plan.leading_to(first, second)
            + self.plan.starting(first)
            + self.plan.starting(second)
        )
        message = f"{one.id} and {other.id} are both destructive, and can work on {resource} at the same time."
        mend = f"Add {one.id} to the `after` of {other.id}, or give both the lock {resource}."
        return failed(trace, message, mend, one.id, other.id)

    def no_resource_deadlock(self) -> Outcome:
        return self._any_deadlock

    @cached_property
    def _any_deadlock(self) -> Outcome:
        return self._deadlock(self.order)

    def _deadlock(self, members: list[int]) -> Outcome:
        try:
            ring = find_ring(self.plan, members, self.budget)
        except OutOfBudget as spent:
            message = f"The locks {listing(spent.locks)} are taken in a cycle, and the search budget ran out."
            return Outcome(
                Verdict.UNKNOWN,
                [],
                message,
                "Take locks in one order everywhere, or raise --budget.",
            )
        return self._ring(ring) if ring else passed()

    def _ring(self, ring: list[Wait]) -> Outcome:
        ids = self.plan.ids(wait.step for wait in ring)
        trace = self.plan.leading_to(*(wait.step for wait in ring))
        trace += [event for wait in ring for event in self.plan.starting(wait.step, len(wait.held))]
        trace += [
            Event(name, "stuck", w.wanted, f"waiting for {w.wanted}")
            for name, w in zip(ids, ring, strict=True)
        ]
        parts = (
            f"{name} holds {before.wanted} and waits for {wait.wanted}"
            for name, wait, before in zip(ids, ring, [ring[-1], *ring[:-1]], strict=True)
        )
        mend = (
            f"Take {listing(sorted(wait.wanted for wait in ring))} in the same order in every step."
        )
        return failed(trace, f"Deadlock: {listing(parts)}.", mend, *ids)

    def all_nodes_terminate(self) -> Outcome:
        if endless := self._endless:
            return endless
        if self._any_deadlock.ok:
            return passed()
        return self._deadlock(
            [index for index in self.order if self.steps[index].timeout_ms is None]
        )

    @cached_property
    def _endless(self) -> Outcome | None:
        """A dependency cycle, or unbounded retries."""
        if cycle := self.plan.ids(self.plan.dag.cycle):
            awaited = zip(cycle, [*cycle[1:], cycle[0]], strict=True)
            stuck = [Event(name, "stuck", note=f"waiting for {other}") for name, other in awaited]
            who = (
                f"{listing(cycle)} wait for each other"
                if len(cycle) > 1
                else f"{cycle[0]} waits for itself"
            )
            mend = f"Remove {cycle[0]} from the `after` of {cycle[-1]}."
            return failed(
                self.plan.running(self.order) + stuck, f"{who}, and can never begin.", mend, *cycle
            )
        for index in self.order:
            if (step := self.steps[index]).retries is None:
                lead = self.plan.leading_to(index)
                trace = [*lead, *self.plan.starting(index), Event(step.id, "fail")]
                message = f"{step.id} can fail and be retried for ever."
                return failed(
                    trace, message, "Give `retries` a number.", step.id, loop_from=len(lead)
                )
        return None

    def data_flow_integrity(self) -> Outcome:
        needs = {index: names for index in self.order if (names := self._not_from_parents(index))}
        wanted = {name for names in needs.values() for name in names}
        producers = (
            [i for i in self.order if not wanted.isdisjoint(self.steps[i].outputs)]
            if wanted
            else []
        )
        numbers = adjacency(
            (name, n)
            for n, i in enumerate(producers)
            for name in self.steps[i].outputs
            if name in wanted
        )
        several = {name: found for name, found in numbers.items() if len(found) > 1}
        for sweep in self.plan.dag.sweeps(producers, len(several)):
            masks = {name: sum(map(sweep.bit, set(found))) for name, found in several.items()}
            for index, above in sweep:
                if above and index in needs:
                    needs[index] = [
                        name
                        for name in needs[index]
                        if name not in numbers
                        or not (
                            above & masks[name]
                            if name in masks
                            else sweep.holds(above, numbers[name][0])
                        )
                    ]
        return next(
            (self._missing_input(index, names[0]) for index, names in needs.items() if names),
            passed(),
        )

    def _not_from_parents(self, index: int) -> list[str]:
        step = self.steps[index]
        if not step.inputs:
            return []
        near = {name for parent in step.after for name in self.steps[parent].outputs}
        return [name for name in step.inputs if name not in near and name not in self.plan.inputs]

    def _missing_input(self, index: int, name: str) -> Outcome:
        step = self.steps[index]
        producer = next(
            (other.id for other in self.steps if name in other.outputs and other is not step), None
        )
        when = (
            f"before {producer} has produced it" if producer else "though no other step produces it"
        )
        mend = (
            f"Add {producer} to its `after`."
            if producer
            else f"Produce {name} earlier, or list it in the plan's `inputs`."
        )
        trace = self.plan.leading_to(index) + self.plan.starting(index, 0)
        return failed(trace, f"{step.id} reads {name}, and can begin {when}.", mend, step.id)

    def retry_is_safe(self) -> Outcome:
        for index in self.order:
            if (step := self.steps[index]).retries != 0 and not step.idempotent:
                trace = [
                    *self.plan.leading_to(index),
                    *self.plan.starting(index),
                    Event(step.id, "fail"),
                    Event(step.id, "begin"),
                ]
                mend = (
                    "Set `retries: 0`, or make the tool safe to repeat and say `idempotent: true`."
                )
                return failed(
                    trace,
                    f"{step.id} is not idempotent, and can begin a second time.",
                    mend,
                    step.id,
                )
        return passed()

    def deadline_safety(self) -> Outcome:
        deadline = self.plan.deadline_ms
        if deadline is None or all(step.timeout_ms is None for step in self.steps):
            return Outcome(
                Verdict.SKIPPED, message="It needs a deadline_ms and at least one timeout_ms."
            )
        if endless := self._endless:
            return endless
        finish = [0] * len(self.steps)
        for index in self.order:
            step = self.steps[index]
            if step.timeout_ms is None:
                trace = self.plan.leading_to(index) + self.plan.starting(index)
                return failed(
                    trace,
                    f"{step.id} has no timeout, so it can outlast any deadline.",
                    "Give it a timeout_ms.",
                    step.id,
                )
            start = max(map(finish.__getitem__, step.after), default=0)
            finish[index] = start + step.timeout_ms * ((step.retries or 0) + 1)
        last = max(self.order, key=finish.__getitem__)
        return self._late(last, finish, deadline) if finish[last] > deadline else passed()

    def _late(self, last: int, finish: list[int], deadline: int) -> Outcome:
        path = [last]
        while self.steps[path[-1]].after:
            path.append(max(self.steps[path[-1]].after, key=finish.__getitem__))
        trace = []
        for index in sorted([*self.plan.dag.ancestors([last]), last], key=finish.__getitem__):
            *start, end = self.plan.running([index])
            attempts = (
                f", on attempt {retries + 1}" if (retries := self.steps[index].retries) else ""
            )
            trace += [*start, replace(end, note=f"as late as {finish[index]:,} ms{attempts}")]
        ids = self.plan.ids(reversed(path))
        message = f"The path through {listing(ids)} can take {finish[last]:,} ms, past the deadline of {deadline:,} ms."
        return failed(
            trace,
            message,
            f"Cut its timeouts or retries by {finish[last] - deadline:,} ms, or move the deadline.",
            *ids,
        )


BUILT_IN: dict[str, Callable[[Checker], Outcome]] = {
    "auth-before-destructive": Checker.auth_before_destructive,
    "no-conflicting-destructive": Checker.no_conflicting_destructive,
    "no-resource-deadlock": Checker.no_resource_deadlock,
    "all-nodes-terminate": Checker.all_nodes_terminate,
    "data-flow-integrity": Checker.data_flow_integrity,
    "retry-is-safe": Checker.retry_is_safe,
    "deadline-safety": Checker.deadline_safety,
}
