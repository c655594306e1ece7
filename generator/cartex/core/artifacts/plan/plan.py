"""The form of a plan that the checker and the monitor work on.

`resolve` makes it from the plan as written. It fills in the defaults, and replaces each reference
to a step by that step's index in `Plan.steps`.
"""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from cartex.core.artifacts.plan.dag import Dag
from cartex.core.artifacts.plan.model import PlanFields, StepFields
from cartex.core.artifacts.properties import Event
from cartex.core.base.findings import Finding, error, refuse_errors
from cartex.core.base.messages import quoted, suggestion

MAX_SUGGESTION_CANDIDATES = 2000
"""How many names a misspelt one is compared with. Comparing it with all of a large plan is slow."""

_MAX_ERRORS = 50
_MAX_DOTS_IN_OUTPUT_NAME = 8


@dataclass(slots=True)
class Step:
    """One tool call of a plan."""

    id: str
    action: str
    """The tool to call."""
    after: list[int]
    """The indexes of the steps that must complete first."""
    destructive: bool
    needs_auth: bool
    """True if the step is destructive or says `requires_auth`."""
    authorizes: bool
    """Whether completing this step authorizes others. `authorizes_only` says which."""
    idempotent: bool
    resources: list[str]
    """What the step works on. Unlike a lock, a resource keeps no other step out."""
    locks: list[str]
    """The mutexes that the step takes, one by one in this order."""
    inputs: list[str]
    """The names of the data that the step declares as inputs, or refers to in `params`."""
    outputs: list[str]
    """The names of the data that the step produces. Its own id is always one."""
    retries: int | None
    """The number of attempts after the first, or None if it is unbounded."""
    timeout_ms: int | None
    authorizes_only: list[str] | None = None
    """The ids of the steps that it authorizes, or None if it doesn't name any."""
    service: str | None = None
    """The server to call, where several have the tool."""
    params: dict[str, Any] | None = None
    """The arguments of the call, as they are written."""

    @property
    def authorizes_all(self) -> bool:
        """Return whether completing this step authorizes the whole plan."""
        return self.authorizes and self.authorizes_only is None


@dataclass(frozen=True)
class Plan:
    """A plan whose step ids are unique and whose dependencies all exist. It may have a cycle."""

    name: str
    steps: list[Step]
    index: dict[str, int]
    """The index in `steps` of each step id."""
    inputs: frozenset[str]
    """The names of the data that exist before the plan starts."""
    deadline_ms: int | None
    formulas: dict[str, str]
    """The text of each of the plan's own CTL formulas, by name."""
    steps_path: str
    """The path of the list of steps in the document, such as `plan.nodes`."""

    @cached_property
    def dag(self) -> Dag:
        """Return the graph of the steps' dependencies."""
        return Dag([step.after for step in self.steps])

    def ids(self, indexes: Iterable[int]) -> list[str]:
        """Return the ids of the steps at these indexes."""
        return [self.steps[index].id for index in indexes]

    def start_events(self, index: int, lock_count: int | None = None) -> list[Event]:
        """Return the events in which a step begins and takes its locks, or the first `lock_count`."""
        step = self.steps[index]
        return [
            Event(step.id, "begin"),
            *(Event(step.id, "acquire", lock) for lock in step.locks[:lock_count]),
        ]

    def run_events(self, indexes: Iterable[int]) -> list[Event]:
        """Return the events in which these steps run to completion, one after another."""
        events = []
        for index in indexes:
            events += [*self.start_events(index), Event(self.steps[index].id, "complete")]
        return events

    def events_before(self, *indexes: int) -> list[Event]:
        """Return the fewest events after which all these steps are ready to begin."""
        return self.run_events(self.dag.ancestors(indexes))


def resolve(fields: PlanFields, prefix: str = "") -> Plan:
    """Return the `Plan` for a plan as written.

    Raise `Refused` for a repeated id, an unknown dependency or a lock that a step lists twice.
    `prefix` is the plan's path in its document, such as `plan.`, and is used to locate those errors.
    """
    written_steps = fields.steps if fields.nodes is None else fields.nodes
    assert written_steps is not None
    steps_path = prefix + ("steps" if fields.nodes is None else "nodes")
    ids = [step.id or f"step_{number}" for number, step in enumerate(written_steps, 1)]
    index = {name: position for position, name in enumerate(ids)}
    refuse_errors(islice(_naming_errors(written_steps, ids, index, steps_path), _MAX_ERRORS))
    all_outputs = {*ids, *(name for step in written_steps for name in step.outputs)}
    steps = [
        _resolve_step(name, step, index, all_outputs)
        for name, step in zip(ids, written_steps, strict=True)
    ]
    formulas = {
        # YAML reads the formulas `true` and `false` as booleans.
        name: formula if isinstance(formula, str) else str(formula).lower()
        for name, formula in (fields.properties or {}).items()
    }
    return Plan(
        name=str(fields.plan or fields.name),
        steps=steps,
        index=index,
        inputs=frozenset(fields.inputs),
        deadline_ms=fields.deadline_ms,
        formulas=formulas,
        steps_path=steps_path,
    )


def _resolve_step(
    name: str, step: StepFields, index: dict[str, int], all_outputs: set[str]
) -> Step:
    destructive = step.is_destructive
    inputs = [*step.inputs, *_inputs_in_params(step, all_outputs)] if step.params else step.inputs
    return Step(
        id=name,
        action=step.action,
        after=[index[other] for other in dict.fromkeys(step.after)],
        destructive=destructive,
        needs_auth=destructive or step.requires_auth,
        authorizes=bool(step.authorizes),
        idempotent=step.idempotent,
        resources=step.resources,
        locks=step.locks,
        inputs=inputs,
        outputs=[name, *step.outputs],
        retries=None if step.retries == "unbounded" else step.retries,
        timeout_ms=step.timeout_ms,
        authorizes_only=step.authorizes if isinstance(step.authorizes, list) else None,
        service=step.service,
        params=step.params,
    )


def _naming_errors(
    steps: list[StepFields], ids: list[str], index: dict[str, int], steps_path: str
) -> Iterator[Finding]:
    for position, step in enumerate(steps):
        last_with_id = index[ids[position]]
        if last_with_id != position:
            message = f"Two steps are called {quoted(ids[position])}. Rename one."
            yield error("id-duplicate", message, f"{steps_path}[{last_with_id}].id")
        authorized = step.authorizes if isinstance(step.authorizes, list) else []
        for key, others in (("after", step.after), ("authorizes", authorized)):
            for other in others:
                if other not in index:
                    hint = suggestion(other, ids[:MAX_SUGGESTION_CANDIDATES])
                    message = f"There is no step {quoted(other)}.{hint}"
                    yield error("reference-unknown", message, f"{steps_path}[{position}].{key}")
        if len(step.locks) > 1 and len(set(step.locks)) != len(step.locks):
            message = "A lock is listed twice. Keep one."
            yield error("id-duplicate", message, f"{steps_path}[{position}].locks")


def _inputs_in_params(step: StepFields, all_outputs: set[str]) -> Iterator[str]:
    """Yield `name` for each `$name` or `$name.path` in `params`, if some step outputs `name`.

    Any other reference is taken to come from outside the plan.
    """
    for reference in step.references():
        if name := referenced_name(reference, all_outputs):
            yield name


def referenced_name(reference: str, names: Container[str]) -> str | None:
    """Return the one of `names` that a reference such as `order.total` starts with, if any.

    A name may itself contain dots, so the shortest prefix that is a name is used.
    """
    parts = reference.split(".", _MAX_DOTS_IN_OUTPUT_NAME)
    prefixes = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
    return next((prefix for prefix in prefixes if prefix in names), None)
