"""Find destructive steps of a plan that can work on the same resource at the same time.

Two steps can overlap in time exactly when they share no lock and are unordered, which means that
neither depends on the other, directly or not. Steps are identified by their index in the plan.
"""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

from cartex.core.artifacts.plan.dag import bit_positions, difference
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.base.digraph import adjacency


class LockHolder(NamedTuple):
    """A step, with the locks that it holds at the moment in question."""

    step: int
    locks: list[str]


def obviously_exclusive(plan: Plan, holders: list[LockHolder]) -> bool:
    """Return whether a quick test proves that no two of these steps overlap.

    It does if they all hold one lock, or if each lists the one before in its `after`. They must be
    given in topological order. False proves nothing: the caller must then use an exact test.
    """
    common_locks = set(holders[0].locks).intersection(*(holder.locks for holder in holders))
    return bool(common_locks) or all(
        first.step == second.step or first.step in plan.steps[second.step].after
        for first, second in pairwise(holders)
    )


def find_conflicting_steps(plan: Plan) -> tuple[int, int] | None:
    """Return two destructive steps that share a resource and can overlap, or None."""
    steps = plan.steps
    destructive = [i for i in plan.dag.order if steps[i].destructive and steps[i].resources]
    contested = _contested_resources(plan, destructive)
    contested_by_step = {
        index: resources
        for index in destructive
        if (resources := [name for name in steps[index].resources if name in contested])
    }
    candidates = list(contested_by_step)
    item_of = {index: item for item, index in enumerate(candidates)}
    locks = {lock for index in candidates for lock in steps[index].locks}
    for sweep in plan.dag.sweeps(candidates, len(contested) + len(locks)):
        # These are bitsets of the candidates that the sweep has passed so far.
        by_resource: dict[str, int] = defaultdict(int)
        by_lock: dict[str, int] = defaultdict(int)
        for index, ancestors in sweep:
            if index not in contested_by_step:
                continue
            bit = sweep.bit(item_of[index])
            cannot_overlap = ancestors
            for lock in steps[index].locks:
                cannot_overlap |= by_lock[lock]
                by_lock[lock] |= bit
            share_a_resource = 0
            for resource in dict.fromkeys(contested_by_step[index]):
                share_a_resource |= by_resource[resource]
                by_resource[resource] |= bit
            if conflicting := difference(share_a_resource, cannot_overlap):
                return sweep.owners[next(bit_positions(conflicting))], index
    return None


def _contested_resources(plan: Plan, destructive: list[int]) -> set[str]:
    """Return the resources that the quick tests can't prove safe, which need the exact test."""
    users = adjacency(
        (resource, LockHolder(index, plan.steps[index].locks))
        for index in destructive
        if index not in plan.dag.ordered_with_all
        for resource in plan.steps[index].resources
    )
    return {name for name, holders in users.items() if not obviously_exclusive(plan, holders)}
