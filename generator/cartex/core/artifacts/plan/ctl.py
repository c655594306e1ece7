"""Check a CTL formula by fixpoints over the state graph, and find the run that shows why."""

from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

from cartex.core.artifacts.plan.formula import Formula
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.artifacts.plan.reduction import reduce_for, whole
from cartex.core.artifacts.plan.space import Space
from cartex.core.artifacts.properties import Outcome, Verdict

_TRUE = Formula("true")


def _not(formula: Formula) -> Formula:
    return formula.args[0] if formula.op == "!" else Formula("!", (formula,))


def _existential(formula: Formula) -> Formula:
    """The same formula, with only EX, EU and EG as temporal operators."""
    args = tuple(map(_existential, formula.args))
    match formula.op:
        case "EF":
            return Formula("EU", (_TRUE, *args))
        case "AG":
            return _not(Formula("EU", (_TRUE, _not(args[0]))))
        case "AF":
            return _not(Formula("EG", (_not(args[0]),)))
        case "AX":
            return _not(Formula("EX", (_not(args[0]),)))
        case "AU":
            lapsed, not_yet = map(_not, args)
            gives_out = Formula("EU", (not_yet, Formula("&&", (lapsed, not_yet))))
            return _not(Formula("||", (gives_out, Formula("EG", (not_yet,)))))
    return Formula(formula.op, args, formula.subject)


@dataclass
class _Run:
    states: list[int] = field(default_factory=lambda: [0])
    loop_from: int | None = None
    is_shown: bool = False
    """Whether the run itself is the reason. "Every run does" has no such run."""


class _Checker:
    def __init__(self, space: Space) -> None:
        self.space, self.successors = space, space.successors
        self.everywhere = set(range(len(space.states)))
        self.predecessors: list[list[int]] = [[] for _ in space.states]
        for source, targets in enumerate(self.successors):
            for target in targets:
                self.predecessors[target].append(source)
        self._known: dict[int, set[int]] = {}  # By identity: AU shares its operands.

    def holds(self, formula: Formula) -> set[int]:
        if id(formula) not in self._known:
            self._known[id(formula)] = self._compute(formula.op, formula)
        return self._known[id(formula)]

    def _compute(self, op: str, formula: Formula) -> set[int]:
        sets = [self.holds(argument) for argument in formula.args]
        match op:
            case "!":
                return self.everywhere - sets[0]
            case "&&":
                return set.intersection(*sets)
            case "||":
                return set().union(*sets)
            case "EX":
                return {source for target in sets[0] for source in self.predecessors[target]}
            case "EU":
                return self._until(*sets)
            case "EG":
                return self._always(sets[0])
        test = self.space.test_for(formula)
        return {number for number, state in enumerate(self.space.states) if test(state)}

    def _until(self, along: set[int], goal: set[int]) -> set[int]:
        found, pending = set(goal), list(goal)
        while pending:
            for source in self.predecessors[pending.pop()]:
                if source in along and source not in found:
                    found.add(source)
                    pending.append(source)
        return found

    def _always(self, along: set[int]) -> set[int]:
        ways_on = {
            state: sum(target in along for target in self.successors[state]) for state in along
        }
        pending = [state for state, ways in ways_on.items() if not ways]
        while pending:
            for source in self.predecessors[pending.pop()]:
                if source in ways_on:
                    ways_on[source] -= 1
                    if not ways_on[source]:
                        pending.append(source)
        return {state for state, ways in ways_on.items() if ways}

    def show(self, formula: Formula, truth: bool, run: _Run) -> None:
        """Extend `run` to show that `formula` is `truth` where the run now ends."""
        here = run.states[-1]
        if formula.op == "!":
            self.show(formula.args[0], not truth, run)
        elif formula.op in ("&&", "||"):
            for argument in formula.args:
                if (
                    (here in self.holds(argument)) == truth
                    and run.states[-1] == here
                    and run.loop_from is None
                ):
                    self.show(argument, truth, run)
        elif truth and formula.args:
            run.is_shown = True
            if formula.op == "EG":
                self._lasso(self.holds(formula), run)
                return
            goal = self.holds(formula.args[-1])
            if formula.op == "EX":
                run.states.append(
                    next(target for target in self.successors[here] if target in goal)
                )
            else:
                run.states += self._shortest(here, self.holds(formula), goal)
            self.show(formula.args[-1], True, run)

    def _shortest(self, start: int, along: set[int], goal: set[int]) -> list[int]:
        came_from, queue = {start: start}, deque([start])
        while (state := queue.popleft()) not in goal:
            fresh = [t for t in self.successors[state] if t in along and t not in came_from]
            came_from.update(dict.fromkeys(fresh, state))
            queue += fresh
        path = []
        while state != start:
            path.append(state)
            state = came_from[state]
        return path[::-1]

    def _lasso(self, along: set[int], run: _Run) -> None:
        seen: dict[int, int] = {}
        while (state := run.states[-1]) not in seen:
            seen[state] = len(run.states) - 1
            # The last move of each state is a failure, which tends to end a run soonest.
            run.states.append(next(t for t in reversed(self.successors[state]) if t in along))
        run.loop_from = seen[state]


def check_formula(plan: Plan, formula: Formula, budget: int, *, reduce: bool = True) -> Outcome:
    space = Space(plan, reduce_for(plan, formula) if reduce else whole(plan))
    if not space.explore(budget):
        message = f"The budget ran out after {len(space.states):,} states."
        mend = "Raise --budget, or name fewer steps, and avoid AX, EX and plan.* atoms."
        return Outcome(Verdict.UNKNOWN, [], message, mend, states=len(space.states))
    checker, normal, run = _Checker(space), _existential(formula), _Run()
    holds = 0 in checker.holds(normal)
    checker.show(normal, holds, run)
    trace = [event for pair in pairwise(run.states) if (event := space.event(*pair))]
    loops = run.loop_from is not None and run.loop_from < len(trace)
    named = plan.ids(
        dict.fromkeys(p.subject for p in formula.parts() if isinstance(p.subject, int))
    )
    ending = (
        " It can then repeat for ever."
        if loops
        else " Nothing that it names changes after that." * (run.loop_from is not None)
    )
    if holds:
        message, mend = ("This run shows it." + ending) * bool(trace), ""
    elif run.is_shown or not formula.is_temporal:
        message = (
            f"The formula is broken {f'once {trace[-1]}' if trace else 'from the start'}.{ending}"
        )
        mend = "Rule this run out with `after`, a lock or bounded retries; or allow for failed and skipped steps."
    else:
        message, mend = (
            "No run does what the formula asks.",
            "Check the steps' `after` and locks against it.",
        )
    verdict = Verdict.PASS if holds else Verdict.FAIL
    return Outcome(
        verdict, trace, message, mend, named, run.loop_from if loops else None, len(space.states)
    )
