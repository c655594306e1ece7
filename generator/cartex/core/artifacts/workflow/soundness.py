"""The five soundness properties of a workflow, decided by playing its token game to the end."""

from collections import deque
from dataclasses import replace

from cartex.core.artifacts.properties import Event, Outcome, Verdict, failed, passed
from cartex.core.artifacts.workflow import rules
from cartex.core.artifacts.workflow.game import START, Firing, Game, State
from cartex.core.artifacts.workflow.model import Task, Workflow
from cartex.core.base.digraph import adjacency, reachable
from cartex.core.base.messages import listing


def check_soundness(workflow: Workflow, budget: int) -> dict[str, Outcome]:
    """The workflow must keep ACX's structural rules, the bound on loops aside."""
    play = _Play(workflow, budget)
    found = {
        "no-deadlock": play.dead_end or play.deadlock(),
        "no-duplicate-tokens": play.duplicate,
        "no-dead-tasks": play.dead_tasks(),
        "approval-before-external": play.unapproved,
        "bounded-loops": play.unbounded(),
    }
    if play.duplicate:
        otherwise = Outcome(
            Verdict.UNKNOWN, [], "Runs with a duplicate token are not followed.", "Mend that first."
        )
    elif play.cut:
        otherwise = Outcome(
            Verdict.UNKNOWN,
            [],
            "The search budget ran out.",
            "Raise --budget, or split the workflow.",
        )
    else:
        otherwise = passed()
    return {
        name: replace(outcome or otherwise, states=len(play.came_from))
        for name, outcome in found.items()
    }


class _Play:
    """Breadth first, so each counterexample is as short as any."""

    def __init__(self, workflow: Workflow, budget: int) -> None:
        self.workflow, self.game = workflow, Game(workflow, budget)
        self.came_from: dict[State, tuple[State, Firing] | None] = {START: None}
        self.moves: dict[State, list[tuple[State, bool]]] = {}
        """(the next state, whether a task fired), dead ends aside."""
        self.cut: set[State] = set() if self.game.is_exact else {START}
        """States whose future was not followed."""
        self.fired: set[str] = set()
        self.dead_end: Outcome | None = None
        self.duplicate: Outcome | None = None
        self.unapproved: Outcome | None = None
        queue = deque([START] if self.game.is_exact else [])
        while queue and len(self.came_from) <= budget:
            state = queue.popleft()
            self.moves[state] = []
            for firing in self.game.firings(state):
                self._judge(state, firing)
                if firing.doubled:
                    self.cut.add(state)
                    continue
                if not firing.is_dead_end:
                    self.moves[state].append((firing.state, isinstance(firing.node, Task)))
                if firing.state not in self.came_from:
                    self.came_from[firing.state] = (state, firing)
                    queue.append(firing.state)
        self.cut.update(queue)

    def _trace(self, state: State, *last: Firing) -> list[Event]:
        firings = list(last)
        while step := self.came_from[state]:
            state, firing = step
            firings.append(firing)
        return [Event(f.node.id, "fire", note=self._targets(f.given)) for f in reversed(firings)]

    def _targets(self, edges: int) -> str | None:
        return (
            f"on to {', '.join(self.game.ends[n][1] for n in self.game.marked(edges))}"
            if edges
            else None
        )

    def _judge(self, state: State, firing: Firing) -> None:
        node = firing.node
        self.fired.add(node.id)
        if firing.is_dead_end and not self.dead_end:
            mend = "Add an edge for the remaining case, such as `not` of the others."
            self.dead_end = failed(
                self._trace(state, firing),
                f"{node.id} can find all its conditions false.",
                mend,
                node.id,
            )
        if firing.doubled and not self.duplicate:
            target = self.game.ends[self.game.marked(firing.doubled)[0]][1]
            message = f"The edge from {node.id} to {target} can get a second token, so {target} would run twice."
            self.duplicate = failed(
                self._trace(state, firing),
                message,
                "Join parallel branches at a parallel gateway.",
                node.id,
                target,
            )
        if (
            isinstance(node, Task)
            and node.side_effects == "external"
            and not firing.state[1]
            and not self.unapproved
        ):
            message = f"{node.id} has external effects, and can run with no approval before it."
            mend = 'Give it, or a task that always comes before it, "approval": "always".'
            self.unapproved = failed(self._trace(state, firing), message, mend, node.id)

    def deadlock(self) -> Outcome | None:
        backwards = adjacency(
            (target, source) for source, moves in self.moves.items() for target, _ in moves
        )
        hopeful = reachable([*self.cut, (0, False), (0, True)], backwards)
        doomed = [state for state in self.came_from if state not in hopeful]
        if not doomed:
            return None
        state = next((state for state in doomed if not self.moves[state]), doomed[-1])
        waiting = list(
            dict.fromkeys(self.game.ends[number][1] for number in self.game.marked(state[0]))
        )
        trace = self._trace(state) + [Event(name, "stuck") for name in waiting]
        if self.moves[state]:
            return failed(
                trace,
                f"From {listing(waiting)} the run can go on, but never end.",
                "Give the loop a way out.",
                *waiting,
            )
        mend = "Join branches with the same kind of gateway that split them."
        return failed(
            trace, f"{listing(waiting)} can wait for a token that never comes.", mend, *waiting
        )

    def dead_tasks(self) -> Outcome | None:
        dead = [task.id for task in self.workflow.tasks if task.id not in self.fired]
        if not dead or self.cut:
            return None
        trace = [Event(name, "stuck", note="no run reaches it") for name in dead]
        return failed(
            trace,
            f"{listing(dead)} can never run.",
            "Check the conditions and joins on the way there.",
            *dead,
        )

    def unbounded(self) -> Outcome | None:
        limit = self.workflow.max_steps
        if cycle := rules.unbounded_cycle(self.workflow):
            entered = (
                step for step in self.came_from.values() if step and step[1].node.id in cycle
            )
            trace = self._trace(*first) if (first := next(entered, None)) else []
            return failed(
                trace,
                f"The loop through {listing(cycle)} has no bound.",
                "Set limits.maxSteps.",
                *cycle,
            )
        if (
            limit is None
            or self.cut
            or (shortest := self._fewest_tasks()) is None
            or shortest[0] <= limit
        ):
            return None
        message = (
            f"The shortest complete run takes {shortest[0]} tasks, and limits.maxSteps is {limit}."
        )
        return failed(self._trace(shortest[1]), message, f"Raise it to at least {shortest[0]}.")

    def _fewest_tasks(self) -> tuple[int, State] | None:
        queue, done = deque([(0, START)]), set()
        while queue:
            tasks, state = queue.popleft()
            if not state[0]:
                return tasks, state
            if state not in done:
                done.add(state)
                for target, is_task in self.moves[state]:
                    (queue.append if is_task else queue.appendleft)((tasks + is_task, target))
        return None
