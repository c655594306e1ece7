"""The shape of a plan."""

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
_YAML_FLAGS = {"yes": True, "on": True, "no": False, "off": False}


def _name(value: object) -> object:
    return str(value) if type(value) is int else value


def _names(value: object) -> object:
    """`after: a` means `after: [a]`, and `after:` means none."""
    return [] if value is None else value if isinstance(value, list) else [value]


def _flag(value: object) -> object:
    return _YAML_FLAGS.get(value.lower(), value) if isinstance(value, str) else value


def _retries(value: object, check: ValidatorFunctionWrapHandler) -> object:
    try:
        return check(value)
    except ValueError:
        raise ValueError("it must be a whole number from 0, or 'unbounded'") from None


def _exact(value: object) -> object:
    if isinstance(value, int) and value >= 2**53:
        raise ValueError("it must be below 2^53, past which JSON readers round numbers")
    return value


_EXACT = AfterValidator(_exact)
Name = Annotated[str, Field(min_length=1), BeforeValidator(_name)]
Names = Annotated[list[Name], BeforeValidator(_names)]
Flag = Annotated[bool, BeforeValidator(_flag)]


class StepFields(Model):
    id: Name | None = None
    action: Name
    skill: str | None = None
    service: str | None = None
    params: dict[str, Any] | None = None
    after: Names = Field(default_factory=list)
    destructive: Flag | None = None
    requires_auth: Flag = False
    authorizes: Flag = False
    idempotent: Flag = False
    resources: Names = Field(default_factory=list)
    locks: Names = Field(default_factory=list)
    inputs: Names = Field(default_factory=list)
    outputs: Names = Field(default_factory=list)
    retries: Annotated[Natural | Literal["unbounded"], WrapValidator(_retries), _EXACT] = 0
    timeout_ms: Annotated[Positive, _EXACT] | None = None

    @property
    def is_destructive(self) -> bool:
        """A flag that accuses a step may be guessed. One that excuses it never is."""
        if self.destructive is not None:
            return self.destructive
        action = self.action.lower()
        return any(word in action for word in _DESTRUCTIVE_WORDS)

    def references(self) -> Iterator[str]:
        """What follows the `$` of each string in `params` that starts with one."""
        pending: list[Any] = [self.params]
        while pending:
            value = pending.pop()
            if isinstance(value, str) and value.startswith("$"):
                yield value[1:]
            elif isinstance(value, dict | list):
                pending += value.values() if isinstance(value, dict) else value


class PlanFields(Model):
    """A plan, as it is written in YAML or JSON."""

    plan: Name | None = None
    name: Name | None = None
    nodes: list[StepFields] | None = None
    steps: list[StepFields] | None = None
    deadline_ms: Annotated[Natural, _EXACT] | None = None
    inputs: Names = []
    properties: dict[str, str | bool] | None = None
    # Accepted without effect, so that OAK's plans can be read.
    description: Any = None
    trigger: Any = None
    priority: Any = None
    p0_authorization: Any = None
    p0_capabilities: Any = None
    verification: Any = None

    @model_validator(mode="after")
    def _named_and_listed(self) -> Self:
        if self.plan is None and self.name is None:
            raise ValueError("a plan needs a name, under 'plan' or 'name'")
        if (self.nodes is None) == (self.steps is None):
            raise ValueError("a plan needs one list of steps, under either 'nodes' or 'steps'")
        return self


class PlanFile(Discoverable):
    """A plan with the discovery fields, as it is signed."""

    schema_version: Literal["cartex.plan/1"]
    plan: PlanFields
