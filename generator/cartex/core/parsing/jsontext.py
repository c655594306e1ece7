"""Parse untrusted JSON strictly, write JSON as bytes, and look inside parsed values.

JSON is written in three forms: `canonical` for hashing and signing, `pretty` for people, and
`compact` for programs. This module does no I/O.
"""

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

_COMPACT_ENCODER = json.JSONEncoder(
    separators=(",", ":"), sort_keys=True, ensure_ascii=False, check_circular=False
)
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


class InvalidJson(Refused):
    """The text is not JSON, or is JSON that Cartex can't accept."""


class _RepeatedKey(Exception):
    """Stops the decoder when an object has the same key twice."""


def parse(source: bytes | str, limits: Limits = LIMITS, *, allow_nan: bool = False) -> Any:
    """Return the value in a JSON text, or raise `Refused`.

    Besides bad syntax and input past the limits, this refuses what two parsers could read
    differently: a repeated key, a lone surrogate and, unless `allow_nan` is set, NaN or infinity.
    """
    limits.enforce("document_bytes", len(source), "The document's size")
    text = source if isinstance(source, str) else decode(source)
    if text.count("[") + text.count("{") > limits.document_depth:
        limits.enforce("document_depth", json_depth(text, limits.document_depth), "The nesting")
    try:
        value = (_NAN_DECODER if allow_nan else _STRICT_DECODER).decode(text)
        if _SURROGATE_ESCAPE.search(text):
            json.dumps(value, ensure_ascii=False).encode()  # This fails on a lone surrogate.
    except json.JSONDecodeError as problem:
        reason = problem.msg.removesuffix(" at")
        message = f"Not valid JSON: {reason}.{_syntax_advice(text, problem.pos)}"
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
    """Parse as `parse` does, and also refuse a top level that is not an object."""
    return require_object(parse(source, limits))


def require_object(value: object) -> JsonObject:
    """Return `value` if it is a JSON object. Otherwise raise `InvalidJson`."""
    if not isinstance(value, dict):
        raise InvalidJson(error("json-invalid", "The top level must be a JSON object."))
    return value


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> JsonObject:
    result = dict(pairs)
    if len(result) != len(pairs):
        raise _RepeatedKey
    return result


def _first_repeated_key(text: str) -> Finding:
    """Return an error that gives the first repeated key and its line.

    The decoder doesn't tell its hook the position, so this scans the text again. The text is known
    to be valid up to that key.
    """
    keys_of_open_objects: list[set[str]] = []
    # A token is a brace or a string. Group 2 is the colon that makes a string a key.
    for token in re.finditer(r'("(?:[^"\\]++|\\.)*+")(\s*+:)?|[{}]', text):
        if token[0] == "{":
            keys_of_open_objects.append(set())
        elif token[0] == "}":
            keys_of_open_objects.pop()
        elif token[2]:
            if (key := json.loads(token[1])) in keys_of_open_objects[-1]:
                break
            keys_of_open_objects[-1].add(key)
    line = text.count("\n", 0, token.start()) + 1
    message = f"The key {quoted(key)} appears twice in one object. Keep one."
    return error("duplicate-key", message, f"line {line}")


def _syntax_advice(text: str, position: int) -> str:
    """Return a sentence on how to fix a common mistake at `position`, or ""."""
    if text.startswith("```", position):
        return " Remove the Markdown fence around it."
    if text.startswith(("//", "/*", "#"), position):
        return " Remove the comment."
    if text.startswith(("]", "}"), position) and text[:position].rstrip().endswith(","):
        return " Remove the comma after the last item."
    return ""


def _refuse_non_finite(literal: str) -> NoReturn:
    raise InvalidJson(error("json-invalid", f"{quoted(literal)} is not a finite JSON number."))


def _parse_finite_float(literal: str) -> float:
    number = float(literal)
    return number if math.isfinite(number) else _refuse_non_finite(literal)


_STRICT_DECODER = json.JSONDecoder(
    object_pairs_hook=_object_without_repeats,
    parse_constant=_refuse_non_finite,
    parse_float=_parse_finite_float,
)
_NAN_DECODER = json.JSONDecoder(object_pairs_hook=_object_without_repeats)


def canonical(value: Any) -> bytes:
    """Return the RFC 8785 canonical form, which is what ACX hashes and signs.

    Raise `InvalidJson` if a value has no such form, such as an integer that JavaScript would round.
    """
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
    """Return whether two values are equal as JSON, where `1.0` equals `1` and `true` does not."""
    return left == right if isinstance(left, str) else canonical(left) == canonical(right)


def pretty(value: Any) -> bytes:
    """Return indented JSON with a final newline, for files that people read and compare."""
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


def compact(value: Any) -> bytes:
    """Return JSON without spaces. Keys are sorted, so equal values give equal bytes."""
    return _COMPACT_ENCODER.encode(value).encode()


def dig(value: Any, *steps: str | int) -> Any:
    """Return `value[step][step]...`, or None if a step is missing or meets the wrong type."""
    for step in steps:
        try:
            value = None if isinstance(value, str) else value[step]
        except (LookupError, TypeError):
            return None
    return value


def walk(value: Any, path: str = "") -> Iterator[tuple[str, str, Any]]:
    """Yield `value` and everything inside it, in document order, as (path, key, value).

    A path looks like `steps[0].id`. The key is that of the nearest enclosing object member, so the
    items of a list have the list's key.
    """
    stack = [(path, "", value)]
    while stack:
        where, key, item = stack.pop()
        yield where, key, item
        if isinstance(item, dict):
            prefix = f"{where}." if where else ""
            stack += [(prefix + name, name, item[name]) for name in reversed(item)]
        elif isinstance(item, list):
            stack += [(f"{where}[{i}]", key, item[i]) for i in reversed(range(len(item)))]
