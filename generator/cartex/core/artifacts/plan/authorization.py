"""Find a step of a plan that can begin without the authorization that it needs.

A step is sure to be authorized only by an ancestor: a step that it depends on, directly or not. That
ancestor must authorize the whole plan, or name the step. Steps are identified by their index.
"""

from cartex.core.artifacts.plan.plan import Plan
from cartex.core.base.digraph import adjacency


def find_unauthorized_step(plan: Plan) -> int | None:
    """Return the first step, in topological order, that is not sure to be authorized."""
    steps, unproven = plan.steps, _without_general_authorization(plan)
    if not unproven:
        return None
    # The steps that authorize by name are the items of the sweeps, numbered by their place here.
    authorizers = [index for index in plan.dag.order if steps[index].authorizes_only]
    items_for = adjacency(
        (name, item)
        for item, index in enumerate(authorizers)
        for name in steps[index].authorizes_only or ()
    )
    proven = {
        index
        for sweep in plan.dag.sweeps(authorizers, 0)
        for index, ancestors in sweep
        if any(sweep.contains(ancestors, item) for item in items_for.get(steps[index].id, ()))
    }
    return next((index for index in unproven if index not in proven), None)


def _without_general_authorization(plan: Plan) -> list[int]:
    """Return the steps that need authorization, and follow none that authorizes the whole plan."""
    authorized_after: set[int] = set()  # Once one of these completes, the plan is authorized.
    unproven = []
    for index in plan.dag.order:
        step = plan.steps[index]
        is_authorized = not authorized_after.isdisjoint(step.after)
        if step.needs_auth and not is_authorized:
            unproven.append(index)
        if is_authorized or step.authorizes_all:
            authorized_after.add(index)
    return unproven
