"""Build the graph of the states that a plan can reach (its Kripke structure), for model checking.

A state says how far each step has got, and an edge is one event: a step begins, acquires a lock,
completes or fails. Time is not modelled, and no step is executed. A `Reduction` says which steps
and which orders of events can be left out.

The graph may hold only some of the plan's steps. A step's `position` is its place in a state, which
is not the same as its index in the plan.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cartex.core.artifacts.plan.formula import Formula
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.artifacts.plan.reduction import Reduction
from cartex.core.artifacts.properties import Event

# These are the phases of a step. ACTIVE + k means that it has begun and holds k locks.
PENDING, COMPLETED, FAILED, ACTIVE = range(4)

State = tuple[int, ...]
"""One integer for each step: `failed_attempts * phase_count + phase`.

Failed attempts are not counted for a step that has ended, or whose retries are unbounded.
"""

# A state with more steps than this takes more memory, so it uses up more of the budget.
_STEPS_PER_BUDGET_UNIT = 200


@dataclass(slots=True)
class _Transition:
    """An event that changes the integer at `position` of a state to `value`."""

    position: int
    value: int
    event: str
    lock: str | None = None


class StateGraph:
    """The reachable states of a plan, numbered from 0, the start. Call `explore` to fill it in."""

    def __init__(self, plan: Plan, reduction: Reduction) -> None:
        kept = reduction.steps
        self._position_of = {index: position for position, index in enumerate(kept)}
        self._steps = [plan.steps[index] for index in kept]
        self._parents = [[self._position_of[i] for i in step.after] for step in self._steps]
        self._children: list[list[int]] = [[] for _ in kept]
        for child, parents in enumerate(self._parents):
            for parent in parents:
                self._children[parent].append(child)
        self._locks = {
            position: step.locks for position, step in enumerate(self._steps) if step.locks
        }
        self._phase_count = ACTIVE + 1 + max(map(len, self._locks.values()), default=0)
        self._invisible_begin = [index in reduction.invisible_begin for index in kept]
        self._invisible_finish = [index in reduction.invisible_finish for index in kept]
        self._independent = [index in reduction.independent for index in kept]
        self._has_plan_atom = reduction.has_plan_atom
        self.states: list[State] = [(PENDING,) * len(kept)]
        self.successors: list[list[int]] = []
        """For each state, the numbers of the next ones. A final state is its own successor."""

    def explore(self, budget: int) -> bool:
        """Find the states breadth first. Return False if there are more than `budget` allows."""
        state_size = max(_STEPS_PER_BUDGET_UNIT, len(self._steps))
        max_states = budget * _STEPS_PER_BUDGET_UNIT // state_size
        number_of = {self.states[0]: 0}
        for number, state in enumerate(self.states):  # The list grows, so it is also the queue.
            targets = []
            for transition in self._transitions(state):
                position = transition.position
                next_state = (*state[:position], transition.value, *state[position + 1 :])
                target = number_of.setdefault(next_state, len(self.states))
                if target == len(self.states):
                    self.states.append(next_state)
                targets.append(target)
            if len(self.states) > max_states:
                return False
            self.successors.append(targets or [number])
        return True

    def event_between(self, source: int, target: int) -> Event | None:
        """Return the event that leads from one state to the next, or None if `source` is final."""
        transitions = self._transitions(self.states[source])
        for transition, successor in zip(transitions, self.successors[source], strict=False):
            if successor == target:
                return Event(self._steps[transition.position].id, transition.event, transition.lock)
        return None

    def _transitions(self, state: State) -> list[_Transition]:
        """Return the enabled transitions that the reductions keep (the ample set)."""
        enabled, completions = [], []
        for transition in self._enabled(state):
            # An invisible beginning happens at once.
            if transition.event == "begin" and self._invisible_begin[transition.position]:
                return [transition]
            enabled.append(transition)
            if transition.event == "complete" and self._independent[transition.position]:
                completions.append(transition)
        # A step whose outcome no longer matters just completes.
        if completions and (FAILED in state or not self._has_plan_atom):
            relevant = self._relevant_steps(state)
            for completion in completions:
                if completion.position not in relevant:
                    return [completion]
        # The first step whose ending is invisible completes or fails before any other moves.
        for completion in completions:
            if self._invisible_finish[completion.position]:
                return [other for other in enabled if other.position == completion.position]
        return enabled

    def _enabled(self, state: State) -> Iterator[_Transition]:
        """Yield every event that the plan allows in `state`."""
        held = self._held_locks(state)
        for position, value in enumerate(state):
            if value in (COMPLETED, FAILED):
                continue
            step = self._steps[position]
            failed_attempts, phase = divmod(value, self._phase_count)
            if phase == PENDING:
                if all(state[parent] == COMPLETED for parent in self._parents[position]):
                    yield _Transition(position, value + ACTIVE, "begin")
                continue
            is_executing = phase - ACTIVE == len(step.locks)
            if is_executing:
                yield _Transition(position, COMPLETED, "complete")
            elif (lock := step.locks[phase - ACTIVE]) not in held:
                yield _Transition(position, value + 1, "acquire", lock)
            if is_executing or step.timeout_ms:  # Only a timeout can end a wait for a lock.
                if step.retries is None:
                    after_failure = PENDING
                elif failed_attempts == step.retries:
                    after_failure = FAILED
                else:
                    after_failure = (failed_attempts + 1) * self._phase_count + PENDING
                yield _Transition(position, after_failure, "fail")

    def _held_locks(self, state: State) -> set[str]:
        held: set[str] = set()
        for position, locks in self._locks.items():
            if (count := state[position] % self._phase_count - ACTIVE) > 0:
                held.update(locks[:count])
        return held

    def _skipped_steps(self, state: State) -> set[int]:
        """Return the positions of the steps that depend on a failed step, directly or not."""
        skipped: set[int] = set()
        if FAILED not in state:
            return skipped
        stack = [position for position, value in enumerate(state) if value == FAILED]
        while stack:
            unvisited = [child for child in self._children[stack.pop()] if child not in skipped]
            skipped.update(unvisited)
            stack += unvisited
        return skipped

    def _relevant_steps(self, state: State) -> set[int]:
        """Return the steps that are neither independent nor skipped, with all their ancestors."""
        skipped = self._skipped_steps(state)
        stack = [
            position
            for position, is_independent in enumerate(self._independent)
            if not is_independent and position not in skipped
        ]
        relevant = set(stack)
        while stack:
            unvisited = [parent for parent in self._parents[stack.pop()] if parent not in relevant]
            relevant.update(unvisited)
            stack += unvisited
        return relevant

    def _has_ended_in_failure(self, state: State) -> bool:
        """Return whether some step has failed, and every other has ended or is skipped."""
        if FAILED not in state:
            return False
        ended = state.count(COMPLETED) + state.count(FAILED)
        return ended + len(self._skipped_steps(state)) == len(state)

    def predicate_for(self, atom: Formula) -> Callable[[State], bool]:
        """Return a function that says whether `atom` is true in a state."""
        if atom.operator in ("true", "false"):
            return lambda state: atom.operator == "true"
        if atom.operator == "plan.completed":
            return lambda state: all(value == COMPLETED for value in state)
        if atom.operator == "plan.failed":
            return self._has_ended_in_failure
        if not isinstance(atom.subject, int):  # It is the name of a lock.
            return lambda state: atom.subject in self._held_locks(state)
        position = self._position_of[atom.subject]
        if atom.operator == "skipped":
            return lambda state: position in self._skipped_steps(state)
        executing = ACTIVE + len(self._steps[position].locks)
        phases = {
            "pending": [PENDING],
            "waiting": range(ACTIVE, executing),
            "executing": [executing],
            "completed": [COMPLETED],
            "failed": [FAILED],
        }[atom.operator]
        return lambda state: state[position] % self._phase_count in phases
