"""Find a step of a plan that can begin before one of its inputs exists.

An input is sure to exist only if it is one of the plan's own inputs, or an output of an ancestor:
a step that this one depends on, directly or not. Steps are identified by their index in the plan.
"""

from typing import NamedTuple

from cartex.core.artifacts.plan.plan import Plan
from cartex.core.base.digraph import adjacency


class MissingInput(NamedTuple):
    """A step, and the name of an input that it may lack when it begins."""

    step: int
    name: str


def find_missing_input(plan: Plan) -> MissingInput | None:
    """Return the first input, in the steps' topological order, that is not sure to exist."""
    steps, order = plan.steps, plan.dag.order
    unproven = {index: names for index in order if (names := _inputs_not_from_parents(plan, index))}
    wanted = {name for names in unproven.values() for name in names}
    if not wanted:
        return None
    # The producers are the items of the sweeps, numbered by their position in this list.
    producers = [index for index in order if not wanted.isdisjoint(steps[index].outputs)]
    producers_of = adjacency(
        (name, item)
        for item, index in enumerate(producers)
        for name in steps[index].outputs
        if name in wanted
    )
    # To save memory, a name gets a bitset of its producers only if it has more than one.
    with_several = {name: items for name, items in producers_of.items() if len(items) > 1}
    for sweep in plan.dag.sweeps(producers, len(with_several)):
        bitsets = {name: sum(map(sweep.bit, set(items))) for name, items in with_several.items()}
        for index, ancestors in sweep:
            if not ancestors or index not in unproven:
                continue
            still_unproven = []
            for name in unproven[index]:
                if name in bitsets:
                    is_produced = bool(ancestors & bitsets[name])
                elif name in producers_of:
                    is_produced = sweep.contains(ancestors, producers_of[name][0])
                else:
                    is_produced = False
                if not is_produced:
                    still_unproven.append(name)
            unproven[index] = still_unproven
    return next((MissingInput(index, names[0]) for index, names in unproven.items() if names), None)


def _inputs_not_from_parents(plan: Plan, index: int) -> list[str]:
    """Return a step's inputs, except those from the plan or from a step in its own `after`."""
    step = plan.steps[index]
    if not step.inputs:
        return []
    from_parents = {name for parent in step.after for name in plan.steps[parent].outputs}
    return [name for name in step.inputs if name not in from_parents and name not in plan.inputs]
