"""Strict JSON reading, and the forms in which Cartex writes JSON."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import rfc8785

from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.base.messages import quoted
from cartex.core.parsing.nesting import json_depth
from cartex.core.parsing.text import decode

JsonObject = dict[str, Any]

_COMPACT = json.JSONEncoder(
    separators=(",", ":"), sort_keys=True, ensure_ascii=False, check_circular=False
)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class InvalidJson(Refused):
    """The text is not JSON, or is JSON that Cartex can't accept."""


class _RepeatedKey(Exception):
    pass


def parse(source: bytes | str, limits: Limits = LIMITS, *, allow_nan: bool = False) -> Any:
    """Parse JSON, refusing what two readers could read differently, such as a repeated key."""
    limits.enforce("document_bytes", len(source), "The document's size")
    text = source if isinstance(source, str) else decode(source)
    if text.count("[") + text.count("{") > limits.document_depth:
        limits.enforce("document_depth", json_depth(text, limits.document_depth), "The nesting")
    try:
        value = (_WITH_NAN if allow_nan else _STRICT).decode(text)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except json.JSONDecodeError as problem:
        message = f"Not valid JSON: {problem.msg.removesuffix(' at')}.{_mend(text, problem.pos)}"
        where = f"line {problem.lineno}, column {problem.colno}"
        raise InvalidJson(error("json-invalid", message, where)) from None
    except _RepeatedKey:
        raise Refused(_first_repeated_key(text)) from None
    except UnicodeEncodeError:
        message = "A string holds half of a surrogate pair, which is not text. Remove it."
        raise InvalidJson(error("json-invalid", message)) from None
    except ValueError:
        raise InvalidJson(error("json-invalid", "A number has too many digits.")) from None
    return value


def parse_object(source: bytes | str, limits: Limits = LIMITS) -> JsonObject:
    return require_object(parse(source, limits))


def require_object(value: object) -> JsonObject:
    if not isinstance(value, dict):
        raise InvalidJson(error("json-invalid", "The top level must be a JSON object."))
    return value


def _unique(pairs: list[tuple[str, Any]]) -> JsonObject:
    result = dict(pairs)
    if len(result) != len(pairs):
        raise _RepeatedKey
    return result


def _first_repeated_key(text: str) -> Finding:
    """The parser's hook is told no position, so the text, valid up to that key, is read again."""
    objects: list[set[str]] = []
    for token in re.finditer(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[{}]', text):
        if token[0] == "{":
            objects.append(set())
        elif token[0] == "}":
            objects.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in objects[-1]:
                break
            objects[-1].add(key)
    line = text.count("\n", 0, token.start()) + 1
    message = f"The key {quoted(key)} appears twice in one object. Keep one."
    return error("duplicate-key", message, f"line {line}")


def _mend(text: str, position: int) -> str:
    if text.startswith("```", position):
        return " Remove the Markdown fence around it."
    if text.startswith(("//", "/*", "#"), position):
        return " Remove the comment."
    if text.startswith(("]", "}"), position) and text[:position].rstrip().endswith(","):
        return " Remove the comma after the last item."
    return ""


def _not_finite(literal: str) -> NoReturn:
    raise InvalidJson(error("json-invalid", f"{quoted(literal)} is not a finite JSON number."))


def _finite(literal: str) -> float:
    number = float(literal)
    return number if math.isfinite(number) else _not_finite(literal)


_STRICT = json.JSONDecoder(
    object_pairs_hook=_unique, parse_constant=_not_finite, parse_float=_finite
)
_WITH_NAN = json.JSONDecoder(object_pairs_hook=_unique)


def canonical(value: Any) -> bytes:
    """RFC 8785 (JCS), the form that ACX hashes."""
    try:
        try:
            return rfc8785.dumps(value)
        except rfc8785.IntegerDomainError:
            return rfc8785.dumps(_as_doubles(value))
    except (rfc8785.CanonicalizationError, OverflowError, UnicodeError) as problem:
        message = f"A value has no canonical form ({quoted(problem)}). Write it as a plain string."
        raise InvalidJson(error("json-invalid", message)) from None


def _as_doubles(value: Any) -> Any:
    """Turn the large integers that JavaScript reads and writes without loss into floats."""
    if isinstance(value, dict):
        return {key: _as_doubles(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_doubles(item) for item in value]
    if type(value) is int and rfc8785.dumps(float(value)) == str(value).encode():
        return float(value)
    return value


def same(left: Any, right: Any) -> bool:
    """JSON equality, in which `1.0` is `1` and `true` is not."""
    return left == right if isinstance(left, str) else canonical(left) == canonical(right)


def pretty(value: Any) -> bytes:
    """For files that people read and diff."""
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


def compact(value: Any) -> bytes:
    """For files that programs read. Keys are sorted, so equal values give equal bytes."""
    return _COMPACT.encode(value).encode()


def dig(value: Any, *steps: str | int) -> Any:
    """`value[step][step]...`, or None where the shape is anything else."""
    for step in steps:
        try:
            value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
    return value


def walk(value: Any, path: str = "") -> Iterator[tuple[str, str, Any]]:
    """Every value inside `value`, as (path, the nearest key above it, value)."""
    stack = [(path, "", value)]
    while stack:
        where, key, item = stack.pop()
        yield where, key, item
        if isinstance(item, dict):
            prefix = f"{where}." if where else ""
            stack += [(prefix + name, name, item[name]) for name in reversed(item)]
        elif isinstance(item, list):
            stack += [(f"{where}[{i}]", key, item[i]) for i in reversed(range(len(item)))]
