"""Which steps and interleavings a formula can't tell apart. With AX or EX, it can tell them all.

- **Cone of influence.** Only steps that the formula names matter, with their ancestors and whoever
  shares their locks. A step with unbounded retries stays too: with no fairness, it can starve the rest.
- **Beginning** is a step's own affair, so if the formula can't see it, it happens at once.
- A **moot** step, whose outcome can reach nothing that matters any more, just completes.
- If the formula speaks of single runs, unseen lock-free steps finish in one order and not in all.

`plan.completed` and `plan.failed` see whichever event comes last. A formula that mixes them with
other atoms therefore gets only the first two.
"""

from dataclasses import dataclass

from cartex.core.artifacts.plan.formula import Formula
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.base.digraph import adjacency, reachable

_SEES_BEGINNING = ("pending", "waiting", "executing")


@dataclass(frozen=True, slots=True)
class Reduction:
    steps: list[int]
    """The cone: those that can begin in topological order, and then those that can't."""
    begins_unseen: frozenset[int] = frozenset()
    finishes_unseen: frozenset[int] = frozenset()
    plain: frozenset[int] = frozenset()
    """Unnamed, lock-free and finite: moot as soon as no other kind of step depends on them."""
    sees_end: bool = False


def whole(plan: Plan) -> Reduction:
    order = plan.dag.order
    return Reduction([*order, *sorted(set(range(len(plan.steps))) - set(order))])


def reduce_for(plan: Plan, formula: Formula) -> Reduction:
    parts, everything = list(formula.parts()), whole(plan)
    if any(part.op in ("AX", "EX") for part in parts):
        return everything
    named = [part for part in parts if part.subject is not None]
    sees_end = any(part.op.startswith("plan.") for part in parts)
    cone = everything.steps
    if not sees_end:
        inside = _cone(plan, named)
        cone = [index for index in cone if index in inside]
    begins_unseen = frozenset(cone) - {part.subject for part in named if part.op in _SEES_BEGINNING}
    if sees_end and named:
        return Reduction(cone, begins_unseen)

    finite = {
        i for i in plan.dag.order if not plan.steps[i].locks and plan.steps[i].retries is not None
    }
    plain = frozenset(finite - {part.subject for part in named})
    # A failure is seen at once in the `skipped` of every descendant.
    watched = [
        part.subject for part in named if part.op == "skipped" and isinstance(part.subject, int)
    ]
    finishes_unseen = (
        plain.difference(plan.dag.ancestors(watched)) if _speaks_of_runs(formula) else frozenset()
    )
    return Reduction(cone, begins_unseen, finishes_unseen, plain, sees_end)


def _cone(plan: Plan, named: list[Formula]) -> set[int | str]:
    """Steps are numbers and locks are names, so one graph holds both."""
    edges: list[tuple[int | str, int | str]] = []
    for index, step in enumerate(plan.steps):
        edges += [(index, parent) for parent in step.after]
        edges += [(index, lock) for lock in step.locks]
        edges += [(lock, index) for lock in step.locks]
    seeds = [part.subject for part in named if part.subject is not None]
    seeds += [index for index, step in enumerate(plan.steps) if step.retries is None]
    return reachable(seeds, adjacency(edges))


def _speaks_of_runs(formula: Formula) -> bool:
    """Whether it only combines claims of the form "every run does..." or "some run does..."."""
    if formula.op in ("!", "&&", "||"):
        return all(map(_speaks_of_runs, formula.args))
    return _is_linear(formula, "A") or _is_linear(formula, "E")


def _is_linear(formula: Formula, quantifier: str) -> bool:
    nesting, free, guarded = ("AG", "&&", "||") if quantifier == "A" else ("EF", "||", "&&")
    temporal = [argument for argument in formula.args if argument.is_temporal]
    if formula.op in (nesting, free) or (formula.op == guarded and len(temporal) == 1):
        return all(_is_linear(argument, quantifier) for argument in temporal)
    return not temporal and (formula.op.startswith(quantifier) or not formula.is_temporal)
