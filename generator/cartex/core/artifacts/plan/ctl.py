"""Model-check a formula of computation tree logic (CTL) against the states of a plan.

This is the textbook labelling algorithm. The formula is rewritten to use three temporal operators:
`EX` (in some next state), `EU` (on some run, until) and `EG` (always, on some run). The set of
states that satisfy each subformula is then computed from the inside out. Every run counts, even one
in which a step that could start never does. Where one run can show the verdict, it is reported as
a counterexample or a witness.

States are identified by their number in the `StateGraph`. No step of the plan is executed.
"""

from collections import deque
from dataclasses import dataclass, field
from itertools import pairwise

from cartex.core.artifacts.plan.formula import Formula
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.artifacts.plan.reduction import no_reduction, reduction_for
from cartex.core.artifacts.plan.state_graph import StateGraph
from cartex.core.artifacts.properties import Outcome, Verdict

_TRUE = Formula("true")
_START = 0


def _negation(formula: Formula) -> Formula:
    return formula.operands[0] if formula.operator == "!" else Formula("!", (formula,))


def _existential_normal_form(formula: Formula) -> Formula:
    """Return an equivalent formula whose only temporal operators are EX, EU and EG."""
    operands = tuple(map(_existential_normal_form, formula.operands))
    match formula.operator:
        case "EF":  # EF p = E[true U p]
            return Formula("EU", (_TRUE, *operands))
        case "AG":  # AG p = !E[true U !p]
            return _negation(Formula("EU", (_TRUE, _negation(operands[0]))))
        case "AF":  # AF p = !EG !p
            return _negation(Formula("EG", (_negation(operands[0]),)))
        case "AX":  # AX p = !EX !p
            return _negation(Formula("EX", (_negation(operands[0]),)))
        case "AU":  # A[p U q] = !(E[!q U (!p && !q)] || EG !q)
            not_p, not_q = map(_negation, operands)
            p_ends_before_q = Formula("EU", (not_q, Formula("&&", (not_p, not_q))))
            return _negation(Formula("||", (p_ends_before_q, Formula("EG", (not_q,)))))
    return Formula(formula.operator, operands, formula.subject)


@dataclass
class _Run:
    """A path through the state graph from the start, which is built up to explain a verdict."""

    states: list[int] = field(default_factory=lambda: [_START])
    loop_from: int | None = None
    """If set, the states from this index on repeat for ever."""
    is_witness: bool = False
    """Whether it shows that "some run does" something. One run can't show that every run does."""


class _ModelChecker:
    """Evaluates formulas that are in existential normal form, over one fully explored graph."""

    def __init__(self, graph: StateGraph) -> None:
        self.graph, self.successors = graph, graph.successors
        self.all_states = set(range(len(graph.states)))
        self.predecessors: list[list[int]] = [[] for _ in graph.states]
        for source, targets in enumerate(self.successors):
            for target in targets:
                self.predecessors[target].append(source)
        # The key is a formula's `id`. The rewriting of AU uses one operand three times, so hashing
        # nested formulas by value would take exponential time.
        self._cache: dict[int, set[int]] = {}

    def satisfying(self, formula: Formula) -> set[int]:
        """Return the states in which `formula` is true."""
        if id(formula) not in self._cache:
            self._cache[id(formula)] = self._evaluate(formula)
        return self._cache[id(formula)]

    def _evaluate(self, formula: Formula) -> set[int]:
        operands = [self.satisfying(operand) for operand in formula.operands]
        match formula.operator:
            case "!":
                return self.all_states - operands[0]
            case "&&":
                return set.intersection(*operands)
            case "||":
                return set().union(*operands)
            case "EX":
                return {source for target in operands[0] for source in self.predecessors[target]}
            case "EU":
                return self._exists_until(*operands)
            case "EG":
                return self._exists_globally(operands[0])
        is_true = self.graph.predicate_for(formula)
        return {number for number, state in enumerate(self.graph.states) if is_true(state)}

    def _exists_until(self, allowed: set[int], goal: set[int]) -> set[int]:
        """Return the states that can reach `goal` through `allowed`, by searching backwards."""
        reached, stack = set(goal), list(goal)
        while stack:
            for source in self.predecessors[stack.pop()]:
                if source in allowed and source not in reached:
                    reached.add(source)
                    stack.append(source)
        return reached

    def _exists_globally(self, allowed: set[int]) -> set[int]:
        """Return the states that can stay in `allowed` for ever, by removing dead ends from it."""
        successors_left = {
            state: sum(target in allowed for target in self.successors[state]) for state in allowed
        }
        dead_ends = [state for state, count in successors_left.items() if not count]
        while dead_ends:
            for source in self.predecessors[dead_ends.pop()]:
                if source in successors_left:
                    successors_left[source] -= 1
                    if not successors_left[source]:
                        dead_ends.append(source)
        return {state for state, count in successors_left.items() if count}

    def explain(self, formula: Formula, value: bool, run: _Run) -> None:
        """Extend `run` to show that `formula` has this truth value in the run's last state."""
        current = run.states[-1]
        if formula.operator == "!":
            self.explain(formula.operands[0], not value, run)
        elif formula.operator in ("&&", "||"):
            for operand in formula.operands:
                has_value = (current in self.satisfying(operand)) == value
                # A run can't branch, so it follows only the first operand that moves it on.
                if has_value and run.states[-1] == current and run.loop_from is None:
                    self.explain(operand, value, run)
        elif value and formula.operands:  # It is an EX, EU or EG that holds.
            run.is_witness = True
            if formula.operator == "EG":
                self._extend_to_lasso(self.satisfying(formula), run)
                return
            goal = self.satisfying(formula.operands[-1])
            if formula.operator == "EX":
                run.states.append(
                    next(target for target in self.successors[current] if target in goal)
                )
            else:
                run.states += self._shortest_path(current, self.satisfying(formula), goal)
            self.explain(formula.operands[-1], True, run)

    def _shortest_path(self, start: int, allowed: set[int], goal: set[int]) -> list[int]:
        """Return the states after `start` on a shortest path through `allowed` to `goal`."""
        came_from, queue = {start: start}, deque([start])
        while (state := queue.popleft()) not in goal:
            unvisited = [t for t in self.successors[state] if t in allowed and t not in came_from]
            came_from.update(dict.fromkeys(unvisited, state))
            queue += unvisited
        path = []
        while state != start:
            path.append(state)
            state = came_from[state]
        return path[::-1]

    def _extend_to_lasso(self, allowed: set[int], run: _Run) -> None:
        """Extend `run` through `allowed` until a state repeats, so that it ends in a loop."""
        index_of: dict[int, int] = {}
        while (state := run.states[-1]) not in index_of:
            index_of[state] = len(run.states) - 1
            # A step's failure is listed after its other events, and tends to end a run soonest.
            run.states.append(next(t for t in reversed(self.successors[state]) if t in allowed))
        run.loop_from = index_of[state]


def check_formula(plan: Plan, formula: Formula, budget: int, *, reduce: bool = True) -> Outcome:
    """Decide whether `formula` holds when the plan starts.

    The verdict is unknown if that takes more than `budget` states. With `reduce`, states that can't
    affect the verdict are left out.
    """
    graph = StateGraph(plan, reduction_for(plan, formula) if reduce else no_reduction(plan))
    if not graph.explore(budget):
        message = f"The budget ran out after {len(graph.states):,} states."
        fix = "Raise --budget, or name fewer steps, and avoid AX, EX and plan.* atoms."
        return Outcome(Verdict.UNKNOWN, [], message, fix, states=len(graph.states))

    checker, normal_form, run = _ModelChecker(graph), _existential_normal_form(formula), _Run()
    holds = _START in checker.satisfying(normal_form)
    checker.explain(normal_form, holds, run)
    trace = [event for pair in pairwise(run.states) if (event := graph.event_between(*pair))]

    if run.loop_from is None:
        loop_from, ending = None, ""
    elif run.loop_from < len(trace):
        loop_from, ending = run.loop_from, " It can then repeat for ever."
    else:  # The loop is that of a final state, which has no event.
        loop_from, ending = None, " Nothing that the formula names changes after that."

    if holds:
        message = f"This run shows it.{ending}" if trace else ""
        fix = ""
    elif run.is_witness or not formula.is_temporal:
        when = f"once {trace[-1]}" if trace else "from the start"
        message = f"The formula is broken {when}.{ending}"
        fix = "Rule this run out with `after`, a lock or bounded retries; or allow for failed and skipped steps."
    else:
        message = "No run does what the formula asks."
        fix = "Check the steps' `after` and locks against it."

    named_steps = dict.fromkeys(
        part.subject for part in formula.subformulas() if isinstance(part.subject, int)
    )
    verdict = Verdict.PASS if holds else Verdict.FAIL
    return Outcome(
        verdict, trace, message, fix, plan.ids(named_steps), loop_from, len(graph.states)
    )
