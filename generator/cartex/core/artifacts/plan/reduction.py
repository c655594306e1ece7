"""Work out which of a plan's states can be left out when a CTL formula is model-checked.

An event is invisible if it changes no atom of the formula. These reductions never change a verdict:

1. Cone of influence. Only the steps that the formula names are kept, with their ancestors and the
   steps that share their locks. A step with unbounded retries is kept too, because no fairness is
   assumed, so it can starve the others.
2. Partial-order reduction of beginnings. Beginning disables no other step's event, so an invisible
   beginning happens at once.
3. A step whose outcome can no longer affect anything visible just completes, and never fails.
4. Partial-order reduction of endings. If the formula makes claims only about single runs (it is
   linear-time), invisible steps without locks finish in one order instead of in every order.

`plan.completed` and `plan.failed` can be changed by whichever event comes last, so a formula that
mixes them with other atoms gets neither 3 nor 4. `AX` and `EX` count single events, so a formula
that has them gets no reduction.

This module only classifies the steps. `state_graph` applies the result.
"""

from dataclasses import dataclass

from cartex.core.artifacts.plan.formula import Formula
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.base.digraph import adjacency, reachable

_CHANGED_BY_BEGINNING = ("pending", "waiting", "executing")


@dataclass(frozen=True, slots=True)
class Reduction:
    """The steps to model, and those to which each reduction applies, by their index in the plan."""

    steps: list[int]
    """The steps to model: those that can begin, in topological order, and then those that can't."""
    invisible_begin: frozenset[int] = frozenset()
    """The steps that begin as soon as they can (reduction 2)."""
    invisible_finish: frozenset[int] = frozenset()
    """The steps that finish in one order only (reduction 4)."""
    independent: frozenset[int] = frozenset()
    """The steps that the formula doesn't name, and that have no locks and bounded retries.

    Reduction 3 applies to one when every step that may yet run after it is independent too.
    """
    has_plan_atom: bool = False
    """Whether the formula uses `plan.*`. If so, every outcome matters until one step has failed."""


def no_reduction(plan: Plan) -> Reduction:
    """Return the `Reduction` that keeps every step and every order of events."""
    order = plan.dag.order
    never_begin = sorted(set(range(len(plan.steps))) - set(order))
    return Reduction([*order, *never_begin])


def reduction_for(plan: Plan, formula: Formula) -> Reduction:
    """Return all the reductions that are sound for this formula."""
    subformulas, unreduced = list(formula.subformulas()), no_reduction(plan)
    if any(part.operator in ("AX", "EX") for part in subformulas):
        return unreduced
    atoms = [part for part in subformulas if part.subject is not None]  # About a step or a lock.
    has_plan_atom = any(part.operator.startswith("plan.") for part in subformulas)
    steps = unreduced.steps
    if not has_plan_atom:
        cone = _cone_of_influence(plan, atoms)
        steps = [index for index in steps if index in cone]
    visible_begin = {atom.subject for atom in atoms if atom.operator in _CHANGED_BY_BEGINNING}
    invisible_begin = frozenset(steps) - visible_begin
    if has_plan_atom and atoms:
        return Reduction(steps, invisible_begin)

    named = {atom.subject for atom in atoms}
    independent = frozenset(
        index
        for index in plan.dag.order
        if index not in named
        and not plan.steps[index].locks
        and plan.steps[index].retries is not None
    )
    invisible_finish: frozenset[int] = frozenset()
    if _is_linear_time(formula):
        # A failure is visible at once in the `skipped` atom of any descendant.
        tested_for_skipped = [
            atom.subject
            for atom in atoms
            if atom.operator == "skipped" and isinstance(atom.subject, int)
        ]
        invisible_finish = independent.difference(plan.dag.ancestors(tested_for_skipped))
    return Reduction(steps, invisible_begin, invisible_finish, independent, has_plan_atom)


def _cone_of_influence(plan: Plan, atoms: list[Formula]) -> set[int | str]:
    """Return the steps (as indexes) and the locks (as names) that can affect these atoms."""
    affected_by: list[tuple[int | str, int | str]] = []
    for index, step in enumerate(plan.steps):
        affected_by += [(index, parent) for parent in step.after]
        affected_by += [(index, lock) for lock in step.locks]
        affected_by += [(lock, index) for lock in step.locks]
    roots = [atom.subject for atom in atoms if atom.subject is not None]
    roots += [index for index, step in enumerate(plan.steps) if step.retries is None]
    return reachable(roots, adjacency(affected_by))


def _is_linear_time(formula: Formula) -> bool:
    """Return whether it only combines claims of the form "every run does" or "some run does"."""
    if formula.operator in ("!", "&&", "||"):
        return all(map(_is_linear_time, formula.operands))
    return _needs_one_quantifier(formula, "A") or _needs_one_quantifier(formula, "E")


def _needs_one_quantifier(formula: Formula, quantifier: str) -> bool:
    """Return whether its syntax shows that it equals `quantifier` applied to one LTL formula.

    For example, `AG (p -> AF q)` equals `A G (p -> F q)`.
    """
    # `A` can be moved out of `AG` and `&&`, and out of an `||` that has one temporal operand.
    # The rules for `E` are the duals.
    always_allowed, allowed_once = (
        (("AG", "&&"), "||") if quantifier == "A" else (("EF", "||"), "&&")
    )
    operator = formula.operator
    temporal = [operand for operand in formula.operands if operand.is_temporal]
    if operator in always_allowed or (operator == allowed_once and len(temporal) == 1):
        return all(_needs_one_quantifier(operand, quantifier) for operand in temporal)
    return not temporal and (operator.startswith(quantifier) or not formula.is_temporal)
