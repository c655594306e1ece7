"""Recognise the properties that a plan passes only because nothing in it could break them.

Such a pass is called vacuous. It is correct, but it says nothing about the real tools if the plan
has simply not declared what they do.
"""

from collections import Counter
from collections.abc import Callable, Iterable

from cartex.core.artifacts.plan.ctl import check_formula
from cartex.core.artifacts.plan.formula import Formula
from cartex.core.artifacts.plan.plan import Plan, Step
from cartex.core.artifacts.properties import Verdict


def _any_shared(lists: Iterable[list[str]]) -> bool:
    """Return whether some name is in two of the lists."""
    uses = Counter(name for names in lists for name in set(names))
    return any(number > 1 for number in uses.values())


_APPLIES: dict[str, tuple[Callable[[list[Step]], bool], str]] = {
    "auth-before-destructive": (
        lambda steps: any(step.needs_auth for step in steps),
        "No step is destructive or requires authorization.",
    ),
    "no-conflicting-destructive": (
        lambda steps: _any_shared(step.resources for step in steps if step.destructive),
        "No two destructive steps list the same resource.",
    ),
    "no-resource-deadlock": (
        lambda steps: _any_shared(step.locks for step in steps),
        "No two steps take the same lock.",
    ),
    "all-nodes-terminate": (bool, "The plan has no steps."),
    "data-flow-integrity": (
        lambda steps: any(step.inputs for step in steps),
        "No step has an input.",
    ),
    "retry-is-safe": (
        lambda steps: any(step.retries != 0 for step in steps),
        "No step has retries.",
    ),
}
"""For each property, a test for something that it applies to, and what to say if there is nothing."""


def why_vacuous(name: str, steps: list[Step]) -> str | None:
    """Return why the steps can't break the built-in property `name`, or None if they could."""
    if name not in _APPLIES:
        return None
    applies, reason = _APPLIES[name]
    return None if applies(steps) else reason


def why_formula_is_vacuous(plan: Plan, formula: Formula, budget: int) -> str | None:
    """Return the reason if `formula` is `AG (p -> q)` and no run makes p true, or else None."""
    match formula:
        case Formula("AG", (Formula("||", (Formula("!") as not_p, _)),)):
            if check_formula(plan, Formula("AG", (not_p,)), budget).verdict is Verdict.PASS:
                return "No run makes its condition true."
    return None
