"""Work out which of the conditions on a workflow node's outgoing edges can be true together.

A condition only compares variables with constants, so a few values can stand for all the others
(boundary-value analysis). They are each constant, a value between each two neighbouring constants,
and a value beyond each end. A dotted path, such as `data.answer`, may also have no value at all.
A condition can also ask whether an item of required context ("rac" in ACX) is available, and both
answers are tried.
"""

import math
import operator
from collections.abc import Iterable
from itertools import pairwise, product
from typing import Any, Literal

from cartex.core.artifacts.workflow.model import Condition

_ABSENT = object()
_ORDERINGS = {"lt": operator.lt, "gt": operator.gt, "le": operator.le, "ge": operator.ge}

_Input = tuple[Literal["var", "rac"], str]
"""Something that a condition reads: a variable by its path, or required context by its id."""


def possible_truth_values(
    conditions: list[Condition | None], variable_types: dict[str, str], budget: int
) -> list[tuple[bool, ...]] | None:
    """Return each combination of truth values that the conditions can have at the same time.

    A condition of None is always true. Return None if there are more than `budget` cases to try.
    """
    constants_by_path: dict[str, list[Any]] = {}
    domains: dict[_Input, list[Any]] = {}
    for condition in filter(None, conditions):
        for part in condition.subconditions():
            if part.var:
                is_list = part.op == "in" and isinstance(part.value, list)
                constants = part.value if is_list else [part.value]
                constants_by_path.setdefault(part.var, []).extend(constants)
            elif part.rac_available:
                domains["rac", part.rac_available] = [True, False]
    for path, constants in constants_by_path.items():
        declared_type = None if "." in path else variable_types.get(path)
        domains["var", path] = _representative_values(constants, declared_type)
    if math.prod(map(len, domains.values())) > budget:
        return None
    combinations = set()
    for values in product(*domains.values()):
        assignment = dict(zip(domains, values, strict=True))
        combinations.add(tuple(c is None or _evaluate(c, assignment) for c in conditions))
    return sorted(combinations, reverse=True)


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _representative_values(constants: list[Any], declared_type: str | None) -> list[Any]:
    """Return enough values of one variable to give every result of comparing it with `constants`.

    `declared_type` is None for a dotted path, which may hold anything.
    """
    if declared_type == "boolean":
        return [True, False]
    numbers = sorted({value for value in constants if _is_number(value)})
    if declared_type == "integer":
        nearby = {math.floor(number) + offset for number in numbers for offset in (-1, 0, 1)}
        return sorted(nearby or {0})
    values = [*constants, *_between_and_beyond(numbers)]
    if strings := [value for value in constants if isinstance(value, str)]:
        # Add the string that sorts first of all, and the one that sorts just after each constant.
        values += ["", *(string + "\0" for string in strings)]
    if any(isinstance(value, bool) for value in constants):
        values += [True, False]
    if declared_type is None or not (numbers or strings):
        values.append(_ABSENT)  # It equals no constant, so it also stands for any other value.
    # Duplicates are found by `repr`, because a list can't be hashed and `True == 1`.
    return list({repr(value): value for value in values}.values())


def _between_and_beyond(numbers: list[float]) -> Iterable[float]:
    """Yield a number below the sorted `numbers`, one above them, and one between each two."""
    if numbers:
        yield numbers[0] - 1 - abs(numbers[0])
        yield numbers[-1] + 1 + abs(numbers[-1])
        yield from (low / 2 + high / 2 for low, high in pairwise(numbers))


def _equal(left: Any, right: Any) -> bool:
    """Compare as JSON does, where `true` is not 1."""
    return isinstance(left, bool) == isinstance(right, bool) and bool(left == right)


def _evaluate(condition: Condition, assignment: dict[_Input, Any]) -> bool:
    if condition.all:
        return all(_evaluate(child, assignment) for child in condition.all)
    if condition.any:
        return any(_evaluate(child, assignment) for child in condition.any)
    if condition.not_:
        return not _evaluate(condition.not_, assignment)
    if condition.rac_available:
        return bool(assignment["rac", condition.rac_available])
    if condition.var is None:  # It is `always`.
        return True
    actual, constant = assignment["var", condition.var], condition.value
    if condition.op in _ORDERINGS:
        are_strings = isinstance(actual, str) and isinstance(constant, str)
        comparable = are_strings or (_is_number(actual) and _is_number(constant))
        return comparable and bool(_ORDERINGS[condition.op](actual, constant))
    if condition.op == "in":
        return isinstance(constant, list) and any(_equal(actual, item) for item in constant)
    return _equal(actual, constant) == (condition.op == "eq")
