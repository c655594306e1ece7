"""Put a plan's inputs, and the results of earlier steps, into the arguments of a step.

A string `$name` or `$name.path` in `params` is a reference if `name` is an input that was given, or
a step's output. Any other string is sent as it is written. This module does no I/O of its own.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from cartex.agent.plan_run.journal import NO_RESULT
from cartex.core.artifacts.plan.plan import Plan, Step, referenced_name
from cartex.core.base.digraph import adjacency
from cartex.core.base.findings import Finding, UsageError, warning
from cartex.core.base.messages import quoted
from cartex.core.parsing import jsontext


class MissingValue(Exception):
    """A reference has no value, so its step can't be called. The message says why."""


class ArgumentResolver:
    """Resolves the references of one plan, given the values of its inputs."""

    def __init__(self, plan: Plan, inputs: Mapping[str, Any]) -> None:
        self._plan, self._inputs = plan, inputs
        self._producers = adjacency(
            (name, index) for index in plan.dag.order for name in plan.steps[index].outputs
        )
        self._names = {*self._producers, *inputs, *plan.inputs}
        self._used = {
            referenced_name(reference, self._names)
            for step in plan.steps
            for reference in _references(step)
        }

    def check_inputs(self) -> list[Finding]:
        """Return a warning for each string that looks like a reference and is not one.

        Raise `UsageError` if a step refers to an input of the plan that was not given.
        """
        if missing := (self._plan.inputs & self._used) - self._inputs.keys():
            name = min(missing)
            raise UsageError(f"The plan needs the input {name}. Give it as --input {name}=VALUE.")
        return [
            warning(
                "reference-not-replaced",
                f"{quoted('$' + reference)} names no input or output, and is sent as it is written.",
                f"step {step.id}",
            )
            for step in self._plan.steps
            for reference in _references(step)
            if reference[:1].isalpha() and not referenced_name(reference, self._names)
        ]

    def is_used(self, step: Step) -> bool:
        """Return whether some step refers to the result of this one."""
        return not self._used.isdisjoint(step.outputs)

    def arguments(self, step: Step, result_of: Callable[[str], Any]) -> dict[str, Any]:
        """Return the step's `params` with its references replaced. Raise `MissingValue` for a gap."""

        def replaced(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: replaced(item) for key, item in value.items()}
            if isinstance(value, list):
                return [replaced(item) for item in value]
            is_reference = isinstance(value, str) and value.startswith("$")
            if is_reference and (name := referenced_name(value[1:], self._names)):
                path = value[1 + len(name) :].split(".")[1:]
                return _follow(self._value(name, step, result_of), path, value)
            return value

        return {key: replaced(value) for key, value in (step.params or {}).items()}

    def _value(self, name: str, step: Step, result_of: Callable[[str], Any]) -> Any:
        producer = self._producer(name, step)
        if producer is None:
            return self._inputs[name]
        result = result_of(producer.id)
        if result is NO_RESULT:
            raise MissingValue(
                f"It needs the result of {producer.id}. "
                f"Reconcile {producer.id} again, with --committed and --result."
            )
        is_field = name != producer.id and isinstance(result, dict) and name in result
        return result[name] if is_field else result

    def _producer(self, name: str, step: Step) -> Step | None:
        """Return the last ancestor of `step` that outputs `name`, or None if it is only an input."""
        plan, producers = self._plan, self._producers.get(name, [])
        # The plan has passed its check, so the only source of a name must be an ancestor.
        if len(producers) + (name in plan.inputs) > 1:
            ancestors = set(plan.dag.ancestors([plan.index[step.id]]))
            producers = [index for index in producers if index in ancestors]
        return plan.steps[producers[-1]] if producers else None


def _references(step: Step) -> Iterator[str]:
    for _, _, value in jsontext.walk(step.params or {}):
        if isinstance(value, str) and value.startswith("$"):
            yield value[1:]


def _follow(value: Any, path: list[str], reference: str) -> Any:
    """Return the part of `value` that a path of keys and list indexes leads to."""
    # MCP servers wrap a result that is not an object as {"result": ...}.
    if isinstance(value, dict) and value.keys() == {"result"} and path[:1] != ["result"]:
        value = value["result"]
    for part in path:
        if isinstance(value, dict) and part in value:
            value = value[part]
        elif isinstance(value, list) and part in map(str, range(len(value))):
            value = value[int(part)]
        else:
            raise MissingValue(f"{reference} has no value: there is no {quoted(part)} in it.")
    return value
