"""Which of a node's outgoing edges can be true together.

Conditions compare with constants, so a few values stand for all: each constant, one between each
two and beyond the last, and for a dotted path, no value at all.
"""

import math
import operator
from collections.abc import Iterable
from itertools import pairwise, product
from typing import Any

from cartex.core.artifacts.workflow.model import Condition

_ABSENT = object()
_ORDERS = {"lt": operator.lt, "gt": operator.gt, "le": operator.le, "ge": operator.ge}


def truth_sets(
    conditions: list[Condition | None], types: dict[str, str], budget: int
) -> list[tuple[bool, ...]] | None:
    """Every way that the conditions can come out under one choice of values; None if too many."""
    constants: dict[str, list[Any]] = {}
    domains: dict[tuple[str, str], list[Any]] = {}
    for part in (part for condition in conditions if condition for part in condition.parts()):
        if part.var:
            many = part.op == "in" and isinstance(part.value, list)
            constants.setdefault(part.var, []).extend(part.value if many else [part.value])
        elif part.rac_available:
            domains["rac", part.rac_available] = [True, False]
    domains |= {
        ("var", path): _values(found, types.get(path) if "." not in path else None)
        for path, found in constants.items()
    }
    if math.prod(map(len, domains.values())) > budget:
        return None
    worlds = (dict(zip(domains, values, strict=True)) for values in product(*domains.values()))
    return sorted(
        {tuple(c is None or _holds(c, world) for c in conditions) for world in worlds}, reverse=True
    )


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _values(constants: list[Any], declared: str | None) -> list[Any]:
    """`declared` is the variable's type, or None for a dotted path, which may hold anything."""
    if declared == "boolean":
        return [True, False]
    numbers = sorted({value for value in constants if _is_number(value)})
    if declared == "integer":
        return sorted(
            {math.floor(number) + step for number in numbers for step in (-1, 0, 1)} or {0}
        )
    values = [*constants, *_around(numbers)]
    if texts := [value for value in constants if isinstance(value, str)]:
        # The least string, and the next after each.
        values += ["", *(text + "\0" for text in texts)]
    if any(isinstance(value, bool) for value in constants):
        values += [True, False]
    is_open = declared is None or not (numbers or texts)
    return list({repr(value): value for value in [*values, *[_ABSENT] * is_open]}.values())


def _around(numbers: list[float]) -> Iterable[float]:
    if numbers:
        yield from (numbers[0] - 1 - abs(numbers[0]), numbers[-1] + 1 + abs(numbers[-1]))
        yield from (low / 2 + high / 2 for low, high in pairwise(numbers))


def _equal(left: Any, right: Any) -> bool:
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _holds(condition: Condition, world: dict[tuple[str, str], Any]) -> bool:
    if condition.all:
        return all(_holds(child, world) for child in condition.all)
    if condition.any:
        return any(_holds(child, world) for child in condition.any)
    if condition.not_:
        return not _holds(condition.not_, world)
    if condition.rac_available:
        return bool(world["rac", condition.rac_available])
    if condition.var is None:
        return True
    actual, constant = world["var", condition.var], condition.value
    if condition.op in _ORDERS:
        are_texts = isinstance(actual, str) and isinstance(constant, str)
        comparable = are_texts or (_is_number(actual) and _is_number(constant))
        return comparable and bool(_ORDERS[condition.op](actual, constant))
    if condition.op == "in":
        return isinstance(constant, list) and any(_equal(actual, item) for item in constant)
    return _equal(actual, constant) == (condition.op == "eq")
