"""A plan with its names resolved, ready to reason about. Steps are known by their index."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from cartex.core.artifacts.plan.dag import Dag
from cartex.core.artifacts.plan.model import PlanFields, StepFields
from cartex.core.artifacts.properties import Event
from cartex.core.base.findings import Finding, error, refuse_errors
from cartex.core.base.messages import quoted, suggestion


@dataclass(slots=True)
class Step:
    id: str
    action: str
    after: list[int]
    destructive: bool
    needs_auth: bool
    authorizes: bool
    idempotent: bool
    resources: list[str]
    locks: list[str]
    inputs: list[str]
    """Declared, or referred to in `params`."""
    outputs: list[str]
    """Its own id among them."""
    retries: int | None
    """None if unbounded."""
    timeout_ms: int | None


@dataclass(frozen=True)
class Plan:
    name: str
    steps: list[Step]
    index: dict[str, int]
    inputs: frozenset[str]
    deadline_ms: int | None
    formulas: dict[str, str]
    steps_path: str
    """Where the list of steps stands in the document."""

    @cached_property
    def dag(self) -> Dag:
        return Dag([step.after for step in self.steps])

    def ids(self, indexes: Iterable[int]) -> list[str]:
        return [self.steps[index].id for index in indexes]

    def starting(self, index: int, locks: int | None = None) -> list[Event]:
        """A step begins, and takes its first `locks` locks, or all of them."""
        step = self.steps[index]
        return [
            Event(step.id, "begin"),
            *(Event(step.id, "acquire", lock) for lock in step.locks[:locks]),
        ]

    def running(self, indexes: Iterable[int]) -> list[Event]:
        """These steps, each from beginning to end before the next."""
        return [
            e for i in indexes for e in (*self.starting(i), Event(self.steps[i].id, "complete"))
        ]

    def leading_to(self, *indexes: int) -> list[Event]:
        """The least that must happen before these steps are all ready."""
        return self.running(self.dag.ancestors(indexes))


def resolve(fields: PlanFields, prefix: str = "") -> Plan:
    """`prefix` is the plan's own place in its document."""
    written = fields.steps if fields.nodes is None else fields.nodes
    assert written is not None
    path = prefix + ("steps" if fields.nodes is None else "nodes")
    ids = [step.id or f"step_{number}" for number, step in enumerate(written, 1)]
    index = {name: position for position, name in enumerate(ids)}
    refuse_errors(
        fault for fault, _ in zip(_faults(written, ids, index, path), range(50), strict=False)
    )
    produced = {*ids, *(name for step in written for name in step.outputs)}
    steps = [
        Step(
            name,
            step.action,
            [index[other] for other in dict.fromkeys(step.after)],
            destructive := step.is_destructive,
            destructive or step.requires_auth,
            step.authorizes,
            step.idempotent,
            step.resources,
            step.locks,
            [*step.inputs, *_referenced(step, produced)] if step.params else step.inputs,
            [name, *step.outputs],
            None if step.retries == "unbounded" else step.retries,
            step.timeout_ms,
        )
        for name, step in zip(ids, written, strict=True)
    ]
    formulas = {
        k: v if isinstance(v, str) else str(v).lower() for k, v in (fields.properties or {}).items()
    }
    return Plan(
        str(fields.plan or fields.name),
        steps,
        index,
        frozenset(fields.inputs),
        fields.deadline_ms,
        formulas,
        path,
    )


def _faults(
    written: list[StepFields], ids: list[str], index: dict[str, int], path: str
) -> Iterator[Finding]:
    for position, step in enumerate(written):
        if index[ids[position]] != position:
            message = f"Two steps are called {quoted(ids[position])}. Rename one."
            yield error("id-duplicate", message, f"{path}[{index[ids[position]]}].id")
        for other in step.after:
            if other not in index:
                message = f"There is no step {quoted(other)}.{suggestion(other, ids[:2000])}"
                yield error("reference-unknown", message, f"{path}[{position}].after")
        if len(step.locks) > 1 and len(set(step.locks)) != len(step.locks):
            yield error(
                "id-duplicate", "A lock is listed twice. Keep one.", f"{path}[{position}].locks"
            )


def _referenced(step: StepFields, produced: set[str]) -> Iterator[str]:
    """`$name.path` is an input if some step outputs `name`. Otherwise it is outside context."""
    for reference in step.references():
        parts = reference.split(".", 8)
        names = (".".join(parts[:length]) for length in range(1, len(parts) + 1))
        if name := next((name for name in names if name in produced), None):
            yield name
