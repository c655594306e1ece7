"""Find a deadlock in a plan: a circular wait, in which each step wants a lock that the next holds.

A step takes its locks one by one, so it can hold the first few while it waits for the next. That
situation is a `Wait`. A cycle of waits can happen exactly when the locks that they hold are
disjoint, and their steps are pairwise unordered (neither depends on the other, directly or not).
Finding such a cycle takes exponential time at worst, so the cheap tests come first:

1. The lock-order graph has an edge from each lock to the next one that a step takes. A wait can be
   in a deadlock only if its edge is inside a strongly connected component. It is ruled out if its
   step always runs alone, or if a common lock or a chain of `after` keeps the component's steps
   from overlapping.
2. One pass over the plan finds any deadlock of two steps, and drops each wait that can't be next to
   any other in a cycle.
3. The rest are searched depth first with iterative deepening, so short cycles are tried first. The
   search has a budget.

Steps are identified by their index in the plan, and a set of waits is an integer bitset. A
sweep is one pass over the steps that gives each the waits of its ancestors. To limit memory, one
sweep may cover only a range of the waits. This module does no I/O.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from cartex.core.artifacts.plan.dag import Dag, Sweep, bit_positions, difference
from cartex.core.artifacts.plan.overlap import LockHolder, obviously_exclusive
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.base.digraph import adjacency, components

_DEPTH_LIMITS = (3, 4, 6, None)  # The longest cycle that each round of the search looks for.
_PRUNING_ROUNDS = 8
_MAX_SEARCHED_WAITS = 20_000  # The search keeps a bit for each pair of waits.


@dataclass(frozen=True, slots=True)
class Wait:
    """A step that holds the first few of its locks, and wants the next one."""

    step: int
    held: list[str]
    wanted: str


class OutOfBudget(Exception):
    """The search stopped before it had found a deadlock or ruled one out."""

    def __init__(self, locks: Iterable[str]) -> None:
        self.locks = sorted(set(locks))
        """The locks that are still in doubt. Each is on a cycle of the lock-order graph."""


def find_deadlock(plan: Plan, steps: list[int], budget: int) -> list[Wait] | None:
    """Return a cycle of waits among `steps`, each blocked by the next, or None if there is none.

    `steps` must be in topological order. Raise `OutOfBudget` if the search can't finish.
    """
    pair, waits = _scan_pairs(plan.dag, _waits_on_lock_order_cycles(plan, steps, budget))
    if pair or not waits:
        return pair
    search = _CycleSearch(plan.dag, waits[:_MAX_SEARCHED_WAITS])
    for max_length in _DEPTH_LIMITS:
        cycle, is_exhaustive = search.run(max_length, budget // len(_DEPTH_LIMITS))
        if cycle or (is_exhaustive and len(waits) <= _MAX_SEARCHED_WAITS):
            return cycle
    raise OutOfBudget(wait.wanted for wait in waits)


def _waits_on_lock_order_cycles(plan: Plan, steps: list[int], budget: int) -> list[Wait]:
    """Return the waits that the lock-order graph doesn't rule out (test 1)."""
    locks_of = {
        index: locks
        for index in steps
        if len(locks := plan.steps[index].locks) > 1 and index not in plan.dag.ordered_with_all
    }
    lock_order = adjacency({edge for locks in locks_of.values() for edge in pairwise(locks)})
    component_of = components(lock_order)
    # A step that holds `held` locks has just taken `locks[held - 1]`, and wants `locks[held]`.
    candidates = [
        (index, locks, held)
        for index, locks in locks_of.items()
        for held in range(1, len(locks))
        if component_of[locks[held - 1]] == component_of[locks[held]]
    ]
    # Each wait gets a copy of its held locks, which is quadratic in the length of a step's list.
    if sum(held for _, _, held in candidates) > 10 * max(budget, len(steps)):
        raise OutOfBudget(locks[held] for _, locks, held in candidates)
    holders_by_component = adjacency(
        (component_of[locks[held]], LockHolder(index, locks[:held]))
        for index, locks, held in candidates
    )
    safe_components = {
        component
        for component, holders in holders_by_component.items()
        if obviously_exclusive(plan, holders)
    }
    return [
        Wait(index, locks[:held], locks[held])
        for index, locks, held in candidates
        if component_of[locks[held]] not in safe_components
    ]


def _union(bitsets: dict[str, int], locks: list[str]) -> int:
    """Return the union of the bitsets of `locks`, of which there must be at least one."""
    total = bitsets[locks[0]]
    for lock in locks[1:]:
        total |= bitsets[lock]
    return total


class _PairScan(NamedTuple):
    deadlock: list[Wait] | None
    """Two waits that block each other, if there are any."""
    remaining: list[Wait]
    """Otherwise, the waits that can block some other wait or be blocked by one."""


def _scan_pairs(dag: Dag, waits: list[Wait]) -> _PairScan:
    """Compare each wait with all those before it in topological order (test 2)."""
    waits_of_step = adjacency((wait.step, number) for number, wait in enumerate(waits))
    locks = {lock for wait in waits for lock in wait.held}
    remaining: set[int] = set()
    for sweep in dag.sweeps([wait.step for wait in waits], 2 * len(locks)):
        # For each lock, these are bitsets of the waits that the sweep has passed so far.
        holding: dict[str, int] = defaultdict(int)
        wanting: dict[str, int] = defaultdict(int)
        paired = 0
        for step, ancestors in sweep:
            for number in waits_of_step.get(step, ()):
                wait = waits[number]
                blockers = difference(holding[wait.wanted], ancestors)
                blocked = difference(_union(wanting, wait.held), ancestors)
                if blockers or blocked:
                    hold_same_lock = _union(holding, wait.held)
                    blockers = difference(blockers, hold_same_lock)
                    blocked = difference(blocked, hold_same_lock)
                if mutual := blockers & blocked:
                    other = waits[sweep.offset + next(bit_positions(mutual))]
                    return _PairScan([other, wait], [])
                if blockers or blocked:
                    remaining.add(number)
                    paired |= blockers | blocked
                bit = sweep.bit(number)
                wanting[wait.wanted] |= bit
                for lock in wait.held:
                    holding[lock] |= bit
        remaining.update(sweep.offset + position for position in bit_positions(paired))
    return _PairScan(None, [waits[number] for number in sorted(remaining)])


class _SearchResult(NamedTuple):
    cycle: list[Wait] | None
    is_exhaustive: bool
    """False if the depth limit or the budget cut the search short."""


class _CycleSearch:
    """A backtracking search for a cycle of waits that can all happen at once (test 3)."""

    def __init__(self, dag: Dag, waits: list[Wait]) -> None:
        self.waits = waits
        self.holding: dict[str, int] = defaultdict(int)
        """For each lock, the waits that hold it."""
        for number, wait in enumerate(waits):
            for lock in wait.held:
                self.holding[lock] |= 1 << number
        owners = [wait.step for wait in waits]
        ordered_with = dict.fromkeys(owners, 0)  # The waits of a step's ancestors and descendants.
        for graph in (dag, dag.transposed()):
            for step, ancestors in Sweep(graph, 0, owners):
                if step in ordered_with:
                    ordered_with[step] |= ancestors
        self.incompatible = [
            ordered_with[wait.step] | _union(self.holding, wait.held) for wait in waits
        ]
        """For each wait, those that can't be in the same cycle. That includes the wait itself."""
        self.candidates = (1 << len(waits)) - 1
        # A wait that no other can block is in no cycle. Removing it can leave others unblocked.
        for _ in range(_PRUNING_ROUNDS):
            for number in bit_positions(self.candidates):
                compatible = difference(self.candidates, self.incompatible[number])
                if not self._blockers(number, compatible):
                    self.candidates ^= 1 << number

    def _blockers(self, number: int, among: int) -> int:
        """Return the waits in `among` that hold the lock which wait `number` wants."""
        return self.holding[self.waits[number].wanted] & among

    def run(self, max_length: int | None, budget: int) -> _SearchResult:
        """Look for a cycle of at most `max_length` waits, extending a path at most `budget` times."""
        is_exhaustive, remaining = True, self.candidates
        # Each cycle is looked for only from its lowest-numbered wait.
        for start in bit_positions(self.candidates):
            path: list[int] = []
            # Each entry has the waits left to try at that depth, and those that fit the path to it.
            stack = [(iter([start]), remaining)]
            while stack:
                choices, compatible = stack[-1]
                del path[len(stack) - 1 :]
                if (number := next(choices, None)) is None:
                    stack.pop()
                    continue
                budget -= 1
                if budget < 0:
                    return _SearchResult(None, is_exhaustive=False)
                path.append(number)
                if self._blockers(number, 1 << start):
                    cycle = [self.waits[member] for member in path]
                    return _SearchResult(cycle, is_exhaustive=True)
                compatible = difference(compatible, self.incompatible[number])
                if blockers := self._blockers(number, compatible):
                    if len(path) == max_length:
                        is_exhaustive = False
                    else:
                        stack.append((bit_positions(blockers), compatible))
            remaining ^= 1 << start
        return _SearchResult(None, is_exhaustive)
