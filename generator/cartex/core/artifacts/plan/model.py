"""The schema of a plan as it is written in YAML or JSON, as pydantic models.

A plan lists the tool calls (steps) that an agent means to make. These models check only its keys
and their types. The module `plan` checks the references between steps.
"""

from collections.abc import Iterator
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from cartex.core.artifacts.discovery import Discoverable
from cartex.core.parsing.models import Model, Natural, Positive

_DESTRUCTIVE_WORDS = ("delete", "remove", "drop", "setpower")
_YAML_BOOLEANS = {"yes": True, "on": True, "no": False, "off": False}


def _integer_as_name(value: object) -> object:
    return str(value) if type(value) is int else value


def _as_list(value: object) -> object:
    """Read `after: a` as `after: [a]`, and an empty `after:` as `after: []`."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _yaml_word_as_boolean(value: object) -> object:
    return _YAML_BOOLEANS.get(value.lower(), value) if isinstance(value, str) else value


def _check_retries(value: object, check: ValidatorFunctionWrapHandler) -> object:
    """Validate `retries`, with one error message in place of one for each of its two types."""
    try:
        return check(value)
    except ValueError:
        raise ValueError("it must be a whole number from 0, or 'unbounded'") from None


def _check_authorizes(value: object, check: ValidatorFunctionWrapHandler) -> object:
    """Validate `authorizes`, which is a flag, a list of step ids, or one id by itself."""
    value = _yaml_word_as_boolean(value)
    try:
        return check([value] if isinstance(value, str) else value)
    except ValueError:
        raise ValueError("it must be true, false, or the ids of the steps to authorize") from None


def _check_safe_integer(value: object) -> object:
    if isinstance(value, int) and value >= 2**53:
        raise ValueError("it must be below 2^53, past which JSON readers round numbers")
    return value


_SAFE_INTEGER = AfterValidator(_check_safe_integer)
Name = Annotated[str, Field(min_length=1), BeforeValidator(_integer_as_name)]
Names = Annotated[list[Name], BeforeValidator(_as_list)]
Flag = Annotated[bool, BeforeValidator(_yaml_word_as_boolean)]


class StepFields(Model):
    """One step of a plan, as it is written in YAML or JSON."""

    id: Name | None = None
    action: Name
    skill: str | None = None
    service: str | None = None
    params: dict[str, Any] | None = None
    after: Names = Field(default_factory=list)
    destructive: Flag | None = None
    requires_auth: Flag = False
    authorizes: Annotated[bool | list[Name], WrapValidator(_check_authorizes)] = False
    idempotent: Flag = False
    resources: Names = Field(default_factory=list)
    locks: Names = Field(default_factory=list)
    inputs: Names = Field(default_factory=list)
    outputs: Names = Field(default_factory=list)
    retries: Annotated[
        Natural | Literal["unbounded"], WrapValidator(_check_retries), _SAFE_INTEGER
    ] = 0
    timeout_ms: Annotated[Positive, _SAFE_INTEGER] | None = None

    @property
    def is_destructive(self) -> bool:
        """Return `destructive`, or if that is not given, guess it from the name of the action.

        A wrong guess of True only makes the checks stricter. Flags that would relax them, such as
        `idempotent`, are never guessed.
        """
        if self.destructive is not None:
            return self.destructive
        action = self.action.lower()
        return any(word in action for word in _DESTRUCTIVE_WORDS)

    def references(self) -> Iterator[str]:
        """Yield the text after the `$` of each string in `params` that starts with one."""
        stack: list[Any] = [self.params]
        while stack:
            value = stack.pop()
            if isinstance(value, str) and value.startswith("$"):
                yield value[1:]
            elif isinstance(value, dict | list):
                stack += value.values() if isinstance(value, dict) else value


class PlanFields(Model):
    """A plan, as it is written in YAML or JSON."""

    plan: Name | None = None
    name: Name | None = None
    nodes: list[StepFields] | None = None
    steps: list[StepFields] | None = None
    deadline_ms: Annotated[Natural, _SAFE_INTEGER] | None = None
    inputs: Names = []
    properties: dict[str, str | bool] | None = None
    # These affect no verdict. They are accepted so that plans for OAK, another verifier, can be read.
    description: Any = None
    trigger: Any = None
    priority: Any = None
    p0_authorization: Any = None
    p0_capabilities: Any = None
    verification: Any = None

    @model_validator(mode="after")
    def _check_name_and_steps(self) -> Self:
        if self.plan is None and self.name is None:
            raise ValueError("a plan needs a name, under 'plan' or 'name'")
        if (self.nodes is None) == (self.steps is None):
            raise ValueError("a plan needs one list of steps, under either 'nodes' or 'steps'")
        return self


class PlanFile(Discoverable):
    """A plan as it is signed, together with the name, version and other fields that describe it."""

    schema_version: Literal["cartex.plan/1"]
    plan: PlanFields
