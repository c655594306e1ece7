"""Decide the five soundness properties of a workflow, by building its reachability graph.

The states that the workflow's token game can reach are explored, within a budget. Tokens on the
edges mark where a run has got to, and a node fires by moving them. No task is really run.
"""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from cartex.core.artifacts.properties import (
    Event,
    Outcome,
    Verdict,
    failed,
    passed,
    passed_vacuously,
)
from cartex.core.artifacts.workflow import rules
from cartex.core.artifacts.workflow.model import Task, Workflow
from cartex.core.artifacts.workflow.reduction import MoveChooser
from cartex.core.artifacts.workflow.token_game import START, Firing, Move, State, TokenGame
from cartex.core.base.digraph import adjacency, reachable
from cartex.core.base.messages import listing

_FINAL_STATES = (State(tokens=0, approved=False), State(tokens=0, approved=True))
_QUICK_SEARCH_STATES = 2000
_MOST_NODES_FOR_FULL_SEARCH = 100
_MOST_TARGETS_IN_NOTE = 20


def check_soundness(workflow: Workflow, budget: int) -> dict[str, Outcome]:
    """Return the outcome of each property, by name. No search explores much over `budget` states.

    The workflow must already have passed `rules.structure`. A short search of every order comes
    first, because it gives the shortest traces. What it leaves unknown goes to the reduced search.
    The few cases which that leaves go to a search of every order, if the workflow is small.
    """
    searches = [(min(budget, _QUICK_SEARCH_STATES), False), (budget, True)]
    if len(workflow.nodes) <= _MOST_NODES_FOR_FULL_SEARCH:
        searches.append((budget, False))
    game = TokenGame(workflow, budget)
    outcomes: dict[str, Outcome] = {}
    decided: dict[str, Outcome] = {}
    for states, reduce in searches:
        outcomes = search(workflow, game, states, reduce=reduce) | decided
        decided = {name: o for name, o in outcomes.items() if o.verdict is not Verdict.UNKNOWN}
        if len(decided) == len(outcomes):
            break
    return outcomes


def search(workflow: Workflow, game: TokenGame, budget: int, *, reduce: bool) -> dict[str, Outcome]:
    """Return the outcomes of one search, which with `reduce` leaves out orders that don't matter.

    If it has to stop early, a property that has not failed is unknown.
    """
    graph = _ReachabilityGraph(workflow, game, budget, MoveChooser(game) if reduce else None)
    failures = {
        "no-deadlock": graph.dead_end or graph.find_deadlock(),
        "no-duplicate-tokens": graph.duplicate_token,
        "no-dead-tasks": graph.find_dead_tasks(),
        "approval-before-external": graph.unapproved_task,
        "bounded-loops": graph.find_unbounded_loop() or graph.find_step_limit_too_low(),
    }
    vacuous: dict[str, Outcome] = {}
    if graph.duplicate_token:
        message = "Runs with a duplicate token are not followed."
        otherwise = Outcome(Verdict.UNKNOWN, [], message, "Fix the duplicate token first.")
    elif graph.unexplored:
        fix = "Raise --budget, or split the workflow."
        otherwise = Outcome(Verdict.UNKNOWN, [], "The search budget ran out.", fix)
    else:
        otherwise, vacuous = passed(), _vacuous_passes(workflow)
    return {
        name: replace(failure or vacuous.get(name, otherwise), states=len(graph.reached_by))
        for name, failure in failures.items()
    }


def _vacuous_passes(workflow: Workflow) -> dict[str, Outcome]:
    """Return the outcomes of the properties that nothing in the workflow could break."""
    reasons = {}
    if all(task.side_effects != "external" for task in workflow.tasks):
        reasons["approval-before-external"] = "No task declares external side effects."
    if workflow.max_steps is None and not rules.unbounded_cycle(workflow):
        reasons["bounded-loops"] = "There is no loop, and no limit on steps."
    return {name: passed_vacuously(reason) for name, reason in reasons.items()}


class _Transition(NamedTuple):
    source: State
    firing: Firing


class _Successor(NamedTuple):
    state: State
    runs_a_task: bool


class _ShortestRun(NamedTuple):
    task_count: int
    final_state: State


class _ReachabilityGraph:
    """The states that a workflow can reach, found breadth first so that traces are short.

    With a `MoveChooser`, only the moves that it chooses are followed. That search goes depth first,
    to reach the end of a wide workflow early, and may stop at a failure.

    Three kinds of failure show in a single firing, and the first of each kind is recorded during the
    search. Each `find_` method looks for another kind, and returns None if it finds no failure.
    """

    def __init__(
        self, workflow: Workflow, game: TokenGame, budget: int, chooser: MoveChooser | None
    ) -> None:
        self.workflow, self.game, self.chooser = workflow, game, chooser
        self.reached_by: dict[State, _Transition | None] = {START: None}
        """Every state found, with the transition that first led to it."""
        self.successors: dict[State, list[_Successor]] = {}
        """Where each state leads, except through a dead end or a duplicate token."""
        self.unexplored: set[State] = set() if self.game.is_exact else {START}
        """The states from which some firing was not followed."""
        self.fired_nodes: set[str] = set()
        self.dead_end: Outcome | None = None
        self.duplicate_token: Outcome | None = None
        self.unapproved_task: Outcome | None = None
        self._is_ever_stuck = False
        queue = deque([START] if self.game.is_exact else [])
        while queue and len(self.reached_by) <= budget and not self._has_seen_enough():
            state = queue.pop() if chooser else queue.popleft()
            successors = self.successors[state] = []
            for firing in self.game.firings(state, self._moves(state)):
                self.fired_nodes.add(firing.node.id)
                self._record_failures(state, firing)
                if firing.duplicated:  # Stopping here keeps the number of states finite.
                    self.unexplored.add(state)
                    continue
                if not firing.is_dead_end:
                    successors.append(_Successor(firing.next_state, isinstance(firing.node, Task)))
                if firing.next_state not in self.reached_by:
                    self.reached_by[firing.next_state] = _Transition(state, firing)
                    queue.append(firing.next_state)
            self._is_ever_stuck |= bool(state.tokens) and not successors
        self.unexplored.update(queue)

    def _has_seen_enough(self) -> bool:
        """Return whether a reduced search has a failure, and is unlikely to decide the rest soon."""
        if self.chooser is None:
            return False
        has_failed = self._is_ever_stuck or bool(self.dead_end or self.unapproved_task)
        # Where the reduction works, there are no more than a few states for each edge.
        is_long = len(self.reached_by) > _QUICK_SEARCH_STATES + 2 * len(self.workflow.edges)
        return bool(self.duplicate_token) or (has_failed and is_long)

    def _moves(self, state: State) -> Iterable[Move]:
        if self.chooser is None:
            return self.game.moves(state.tokens)
        transition = self.reached_by[state]
        return self.chooser.moves(state, transition.firing.produced if transition else 0)

    def _trace(self, state: State, last: Firing | None = None) -> list[Event]:
        """Return the events of the first run found to `state`, followed by `last` if it is given."""
        firings = [last] if last else []
        while transition := self.reached_by[state]:
            state = transition.source
            firings.append(transition.firing)
        events = []
        for firing in reversed(firings):
            targets = self.game.targets(firing.produced)
            if (more := len(targets) - _MOST_TARGETS_IN_NOTE) > 0:
                targets[_MOST_TARGETS_IN_NOTE:] = [f"and {more:,} more"]
            note = f"on to {', '.join(targets)}" if targets else None
            events.append(Event(firing.node.id, "fire", note=note))
        return events

    def _record_failures(self, state: State, firing: Firing) -> None:
        node = firing.node
        if firing.is_dead_end and not self.dead_end:
            message = f"{node.id} can find all its conditions false."
            fix = "Add an edge for the remaining case, such as `not` of the others."
            self.dead_end = failed(self._trace(state, firing), message, fix, node.id)
        if firing.duplicated and not self.duplicate_token:
            target = self.game.targets(firing.duplicated)[0]
            message = f"The edge from {node.id} to {target} can get a second token, so {target} would run twice."
            fix = "Join parallel branches at a parallel gateway."
            self.duplicate_token = failed(self._trace(state, firing), message, fix, node.id, target)
        is_external = isinstance(node, Task) and node.side_effects == "external"
        if is_external and not firing.next_state.approved and not self.unapproved_task:
            message = f"{node.id} has external effects, and can run with no approval before it."
            fix = 'Give it, or a task that always comes before it, "approval": "always".'
            self.unapproved_task = failed(self._trace(state, firing), message, fix, node.id)

    def find_deadlock(self) -> Outcome | None:
        """Look for a state from which the run can never end: a deadlock or a livelock."""
        predecessors = adjacency(
            (successor.state, state)
            for state, successors in self.successors.items()
            for successor in successors
        )
        may_end = reachable([*self.unexplored, *_FINAL_STATES], predecessors)
        cannot_end = [state for state in self.reached_by if state not in may_end]
        if not cannot_end:
            return None
        # Report a state in which nothing can fire, if there is one.
        state = next((state for state in cannot_end if not self.successors[state]), cannot_end[-1])
        waiting = list(dict.fromkeys(self.game.targets(state.tokens)))
        trace = self._trace(state) + [Event(name, "stuck") for name in waiting]
        if self.successors[state]:
            message = f"From {listing(waiting)} the run can go on, but never end."
            fix = "Give the loop a way out."
        else:
            message = f"{listing(waiting)} can wait for a token that never comes."
            fix = "Join branches with the same kind of gateway that split them."
        return failed(trace, message, fix, *waiting)

    def find_dead_tasks(self) -> Outcome | None:
        """Look for tasks that no run reaches. That can be shown only if every state was explored."""
        dead = [task.id for task in self.workflow.tasks if task.id not in self.fired_nodes]
        if not dead or self.unexplored:
            return None
        trace = [Event(name, "stuck", note="no run reaches it") for name in dead]
        fix = "Check the conditions and joins on the way there."
        return failed(trace, f"{listing(dead)} can never run.", fix, *dead)

    def find_unbounded_loop(self) -> Outcome | None:
        """Look for a cycle in a workflow that doesn't set `limits.maxSteps`."""
        cycle = rules.unbounded_cycle(self.workflow)
        if not cycle:
            return None
        trace = []
        for transition in self.reached_by.values():
            if transition and transition.firing.node.id in cycle:
                trace = self._trace(transition.source, transition.firing)
                break
        message = f"The loop through {listing(cycle)} has no bound."
        return failed(trace, message, "Set limits.maxSteps.", *cycle)

    def find_step_limit_too_low(self) -> Outcome | None:
        """Look for a `limits.maxSteps` that even the run with the fewest tasks exceeds."""
        limit = self.workflow.max_steps
        if limit is None or self.unexplored:
            return None
        run = self._run_with_fewest_tasks()
        if run and run.task_count <= limit:
            return None
        if self.chooser and self.workflow.event_ids("stop"):
            message = "No run was found within limits.maxSteps, but a stop event may allow one."
            return Outcome(Verdict.UNKNOWN, [], message, "Raise limits.maxSteps.")
        if run is None:
            return None
        message = f"The shortest complete run takes {run.task_count} tasks, and limits.maxSteps is {limit}."
        fix = f"Raise it to at least {run.task_count}."
        return failed(self._trace(run.final_state), message, fix)

    def _run_with_fewest_tasks(self) -> _ShortestRun | None:
        """Search by 0-1 breadth-first search, in which a task costs 1 and any other node costs 0."""
        queue, visited = deque([(0, START)]), set()
        while queue:
            task_count, state = queue.popleft()
            if not state.tokens:
                return _ShortestRun(task_count, state)
            if state not in visited:
                visited.add(state)
                for next_state, runs_a_task in self.successors[state]:
                    if runs_a_task:
                        queue.append((task_count + 1, next_state))
                    else:
                        queue.appendleft((task_count, next_state))
        return None
