"""Rings of steps that each wait for a lock which the next one holds.

A ring is reachable exactly when its steps are pairwise unordered and the locks that they hold are
disjoint. Finding one is exponential at worst, so the cheap eliminations come first:

1. Only a wait inside a cycle of the lock order can be in a ring, and not if its step runs alone,
   or if the steps of that cycle plainly take turns.
2. One sweep finds any ring of two, and drops each wait that fits beside no other.
3. What is left is searched, short rings first, within a budget.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from cartex.core.artifacts.plan.dag import Dag, Sweep, bits, without
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.base.digraph import adjacency, components

_LENGTHS, _SIFTINGS = (3, 4, 6, None), 8
_MOST_SEARCHED = 20_000  # Waits. Their table of ordered pairs is quadratic.


@dataclass(frozen=True, slots=True)
class Wait:
    step: int
    held: list[str]
    wanted: str


class OutOfBudget(Exception):
    def __init__(self, locks: Iterable[str]) -> None:
        self.locks = sorted(set(locks))
        """Those that lie on a cycle of the lock order."""


def find_ring(plan: Plan, members: list[int], budget: int) -> list[Wait] | None:
    """A ring among `members`, which are in topological order. Each waits for the next one."""
    waits = _waits(plan, members, budget)
    pair, waits = _sift(plan.dag, waits)
    if pair or not waits:
        return pair
    search = _Search(plan.dag, waits[:_MOST_SEARCHED])
    for length in _LENGTHS:
        ring, is_complete = search.run(length, budget // len(_LENGTHS))
        if ring or (is_complete and len(waits) <= _MOST_SEARCHED):
            return ring
    raise OutOfBudget(wait.wanted for wait in waits)


def _waits(plan: Plan, members: list[int], budget: int) -> list[Wait]:
    orders = [
        (index, locks)
        for index in members
        if len(locks := plan.steps[index].locks) > 1 and index not in plan.dag.solitary
    ]
    group = components(adjacency({pair for _, locks in orders for pair in pairwise(locks)}))
    places = [
        (index, locks, k)
        for index, locks in orders
        for k in range(1, len(locks))
        if group[locks[k - 1]] == group[locks[k]]
    ]
    if sum(k for _, _, k in places) > 10 * max(budget, len(members)):
        raise OutOfBudget(locks[k] for _, locks, k in places)
    cycles = adjacency((group[locks[k]], (index, locks[:k])) for index, locks, k in places)
    harmless = {cycle for cycle, users in cycles.items() if take_turns(plan, users)}
    return [
        Wait(index, locks[:k], locks[k])
        for index, locks, k in places
        if group[locks[k]] not in harmless
    ]


def take_turns(plan: Plan, users: list[tuple[int, list[str]]]) -> bool:
    """Whether steps plainly never overlap: all hold one lock, or each is `after` the one before.

    `users` are (step, the locks it holds), in topological order. False means only "look closer".
    """
    common = set(users[0][1]).intersection(*(locks for _, locks in users))
    return bool(common) or all(
        first == second or first in plan.steps[second].after
        for (first, _), (second, _) in pairwise(users)
    )


def _union(sets: dict[str, int], locks: list[str]) -> int:
    total = sets[locks[0]]
    for lock in locks[1:]:
        total |= sets[lock]
    return total


def _sift(dag: Dag, waits: list[Wait]) -> tuple[list[Wait] | None, list[Wait]]:
    """(a ring of two, the waits that can stand next to some other in a ring)."""
    by_step = adjacency((wait.step, number) for number, wait in enumerate(waits))
    locks = {lock for wait in waits for lock in wait.held}
    kept: set[int] = set()
    for sweep in dag.sweeps([wait.step for wait in waits], 2 * len(locks)):
        holders: dict[str, int] = defaultdict(int)
        wanters: dict[str, int] = defaultdict(int)
        partners = 0
        for step, above in sweep:
            for number in by_step.get(step, ()):
                wait = waits[number]
                ahead = without(holders[wait.wanted], above)
                behind = without(_union(wanters, wait.held), above)
                if ahead or behind:
                    clashing = _union(holders, wait.held)
                    ahead, behind = without(ahead, clashing), without(behind, clashing)
                if ahead & behind:
                    return [waits[sweep.first + next(bits(ahead & behind))], wait], []
                if ahead or behind:
                    kept.add(number)
                    partners |= ahead | behind
                bit = sweep.bit(number)
                wanters[wait.wanted] |= bit
                for lock in wait.held:
                    holders[lock] |= bit
        kept.update(sweep.first + position for position in bits(partners))
    return None, [waits[number] for number in sorted(kept)]


class _Search:
    def __init__(self, dag: Dag, waits: list[Wait]) -> None:
        self.waits = waits
        self.holders: dict[str, int] = defaultdict(int)
        for number, wait in enumerate(waits):
            for lock in wait.held:
                self.holders[lock] |= 1 << number
        owners = [wait.step for wait in waits]
        ordered = dict.fromkeys(owners, 0)
        for direction in (dag, dag.upside_down()):
            for step, beyond in Sweep(direction, 0, owners):
                if step in ordered:
                    ordered[step] |= beyond
        self.excludes = [ordered[wait.step] | _union(self.holders, wait.held) for wait in waits]
        """For each wait, those that can't be in one ring with it. It is among them itself."""
        self.candidates = (1 << len(waits)) - 1
        # A wait that no other can answer is in no ring; nor then, perhaps, are others.
        for _ in range(_SIFTINGS):
            for number in bits(self.candidates):
                if not self._answers(number, without(self.candidates, self.excludes[number])):
                    self.candidates ^= 1 << number

    def _answers(self, number: int, allowed: int) -> int:
        return self.holders[self.waits[number].wanted] & allowed

    def run(self, most: int | None, budget: int) -> tuple[list[Wait] | None, bool]:
        """(a ring of at most `most` waits, whether every possibility was tried)."""
        is_complete, remaining = True, self.candidates
        for start in bits(self.candidates):  # Each ring is looked for from its lowest wait.
            path: list[int] = []
            stack = [(iter([start]), remaining)]
            while stack:
                choices, allowed = stack[-1]
                del path[len(stack) - 1 :]
                if (number := next(choices, None)) is None:
                    stack.pop()
                    continue
                if (budget := budget - 1) < 0:
                    return None, False
                path.append(number)
                if self._answers(number, 1 << start):
                    return [self.waits[member] for member in path], True
                allowed = without(allowed, self.excludes[number])
                if answers := self._answers(number, allowed):
                    if len(path) == most:
                        is_complete = False
                    else:
                        stack.append((bits(answers), allowed))
            remaining ^= 1 << start
        return None, is_complete
