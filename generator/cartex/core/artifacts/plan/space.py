"""A plan's untimed state graph, as far as a reduction keeps it."""

from collections.abc import Callable, Iterator

from cartex.core.artifacts.plan.formula import Formula
from cartex.core.artifacts.plan.plan import Plan
from cartex.core.artifacts.plan.reduction import Reduction
from cartex.core.artifacts.properties import Event

# A step's state is one integer: its phase, plus `stride` for each failed attempt so far.
PENDING, COMPLETED, FAILED, ACTIVE = range(4)  # ACTIVE + k: it has begun and holds k locks.

State = tuple[int, ...]
Move = tuple[int, int, str, str | None]
"""(the step's place in the state, its new value, the event, the lock taken)."""

_CELLS_PER_STATE = 200  # A state of a large plan costs more of the budget.


class Space:
    def __init__(self, plan: Plan, reduction: Reduction) -> None:
        self.place = {index: place for place, index in enumerate(reduction.steps)}
        self.steps = [plan.steps[index] for index in reduction.steps]
        self.parents = [[self.place[parent] for parent in step.after] for step in self.steps]
        self.stride = ACTIVE + 1 + max((len(step.locks) for step in self.steps), default=0)
        self._lockers = [(place, step.locks) for place, step in enumerate(self.steps) if step.locks]
        self._begins_unseen = [index in reduction.begins_unseen for index in reduction.steps]
        self._finishes_unseen = [index in reduction.finishes_unseen for index in reduction.steps]
        self._plain = [index in reduction.plain for index in reduction.steps]
        self._sees_end = reduction.sees_end
        self._children: list[list[int]] = [[] for _ in self.steps]
        for child, parents in enumerate(self.parents):
            for parent in parents:
                self._children[parent].append(child)
        self.states: list[State] = [(PENDING,) * len(self.steps)]
        self.successors: list[list[int]] = []
        """A state with no event leads to itself."""

    def explore(self, budget: int) -> bool:
        """Whether the whole graph fitted in `budget` states."""
        most = budget * _CELLS_PER_STATE // max(_CELLS_PER_STATE, len(self.steps))
        numbers = {self.states[0]: 0}
        for number, state in enumerate(self.states):
            targets = []
            for place, value, _, _ in self._moves(state):
                target = (*state[:place], value, *state[place + 1 :])
                targets.append(numbers.setdefault(target, len(self.states)))
                if targets[-1] == len(self.states):
                    self.states.append(target)
            if len(self.states) > most:
                return False
            self.successors.append(targets or [number])
        return True

    def event(self, source: int, target: int) -> Event | None:
        """What leads from one state to the next; None for a final state's loop."""
        for move, reached in zip(
            self._moves(self.states[source]), self.successors[source], strict=False
        ):
            if reached == target:
                return Event(self.steps[move[0]].id, move[2], move[3])
        return None

    def _moves(self, state: State) -> list[Move]:
        moves = list(self._enabled(state))
        for move in moves:
            if move[2] == "begin" and self._begins_unseen[move[0]]:
                return [move]
        finishing = [move for move in moves if move[2] == "complete" and self._plain[move[0]]]
        if finishing and (FAILED in state or not self._sees_end):
            mattering = self._mattering(state)
            if moot := [move for move in finishing if move[0] not in mattering]:
                return moot[:1]
        for place, *_ in finishing:
            if self._finishes_unseen[place]:
                return [move for move in moves if move[0] == place]
        return moves

    def _enabled(self, state: State) -> Iterator[Move]:
        held = self._held(state)
        for place, value in enumerate(state):
            if value in (COMPLETED, FAILED):
                continue
            step, (failures, phase) = self.steps[place], divmod(value, self.stride)
            if phase == PENDING:
                if all(state[parent] == COMPLETED for parent in self.parents[place]):
                    yield place, value + ACTIVE, "begin", None
                continue
            is_executing = phase - ACTIVE == len(step.locks)
            if is_executing:
                yield place, COMPLETED, "complete", None
            elif (lock := step.locks[phase - ACTIVE]) not in held:
                yield place, value + 1, "acquire", lock
            if is_executing or step.timeout_ms:
                again = PENDING if step.retries is None else (failures + 1) * self.stride
                yield place, FAILED if failures == step.retries else again, "fail", None

    def _held(self, state: State) -> set[str]:
        return {
            lock
            for place, locks in self._lockers
            for lock in locks[: max(0, state[place] % self.stride - ACTIVE)]
        }

    def _skipped(self, state: State) -> set[int]:
        skipped: set[int] = set()
        pending = (
            [place for place, value in enumerate(state) if value == FAILED]
            if FAILED in state
            else []
        )
        while pending:
            fresh = [child for child in self._children[pending.pop()] if child not in skipped]
            skipped.update(fresh)
            pending += fresh
        return skipped

    def _mattering(self, state: State) -> set[int]:
        """The steps that are not plain and may yet run, with all that they wait for."""
        skipped = self._skipped(state)
        pending = [
            place for place, plain in enumerate(self._plain) if not plain and place not in skipped
        ]
        found = set(pending)
        while pending:
            fresh = [parent for parent in self.parents[pending.pop()] if parent not in found]
            found.update(fresh)
            pending += fresh
        return found

    def test_for(self, atom: Formula) -> Callable[[State], bool]:
        if atom.op in ("true", "false"):
            return lambda state: atom.op == "true"
        if atom.op == "plan.completed":
            return lambda state: all(value == COMPLETED for value in state)
        if atom.op == "plan.failed":
            return lambda state: (
                FAILED in state
                and (
                    state.count(COMPLETED) + state.count(FAILED) + len(self._skipped(state))
                    == len(state)
                )
            )
        if not isinstance(atom.subject, int):
            return lambda state: atom.subject in self._held(state)
        place = self.place[atom.subject]
        if atom.op == "skipped":
            return lambda state: place in self._skipped(state)
        executing = ACTIVE + len(self.steps[place].locks)
        phases = {
            "pending": [PENDING],
            "completed": [COMPLETED],
            "failed": [FAILED],
            "executing": [executing],
        }
        wanted = phases.get(atom.op, range(ACTIVE, executing))
        return lambda state: state[place] % self.stride in wanted
