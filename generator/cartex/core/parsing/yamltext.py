"""Parse untrusted YAML text into plain values, and record the line of each. It does no I/O.

The values are built from PyYAML's events, without recursion, so that deep nesting and alias
expansion are refused as soon as they pass the limits. Scalars follow YAML 1.2, in which `no`, `on`
and dates are text. JSON can be parsed this way too.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, NoReturn

import yaml

from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.base.messages import quoted

_CONSTANTS: dict[str, Any] = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?([0-9]{1,30}\.[0-9]*|\.[0-9]+|0|[1-9][0-9]{0,30})([eE][-+]?[0-9]{1,2})?")
_NO_KEY = object()
_LIBYAML_MAX_DEPTH = 1000
_NO_BREAK_SPACE = re.compile(r"^ *+(?:- )?(?:[\w-]++:|-)?\xa0", re.MULTILINE)
_ADVICE_BY_ERROR_TEXT = {
    "mapping values": " Put quotes around a value that holds ': '.",
    "'\\t'": " Indent with spaces, not tabs.",
    "'`'": " Remove the Markdown fence, or put quotes around the value.",
    "escape": " Put text that holds a backslash in single quotes.",
    "special characters": " Remove the control character.",
}


class InvalidYaml(Refused):
    """The text is not YAML, or is YAML that Cartex can't accept."""


@dataclass(frozen=True, slots=True)
class Parsed:
    """A parsed YAML document, which can tell on which line each of its values stands."""

    value: Any
    _lines: dict[int, dict[Any, int]]

    def line(self, container: object, key: object = None) -> int | None:
        """Return the line of `container[key]`, or else of the container, or else None.

        `container` must be one of the very lists or dicts inside `value`, and not a copy.
        """
        lines = self._lines.get(id(container), {})
        return lines.get(key, lines.get(None))


@dataclass(slots=True)
class _OpenCollection:
    """A list or mapping whose end has not been read yet."""

    value: Any
    anchor: str | None
    size_before: int
    """The size of the document, with aliases expanded, up to the start of this collection."""
    lines: dict[Any, int]
    """The line of each key or index. The line of the collection itself is under None."""
    key: Any = _NO_KEY
    """In a mapping, the key whose value comes next."""
    height: int = 1
    """How many levels of nesting it has, counting itself."""
    merged: dict[str, Any] = field(default_factory=dict)
    """The entries that `<<` brought in. The mapping's own keys override them."""


class _Anchored(NamedTuple):
    """A value that has an anchor (`&name`), with what each alias of it adds to size and depth."""

    value: Any
    size: int
    height: int


def parse(
    text: str, limits: Limits = LIMITS, *, all_text: bool = False, first_line: int = 1
) -> Parsed:
    """Parse a text that holds one YAML document, or raise `Refused`.

    With `all_text`, every scalar stays a string as written, so `1.10` doesn't become 1.1.
    `first_line` is the number of the text's first line, for a text that is part of a larger file.
    """
    limits.enforce("document_bytes", len(text), "The document's size")
    loaders = [getattr(yaml, "CBaseLoader", yaml.BaseLoader), yaml.BaseLoader]
    # If the fast C parser (libyaml) fails, the pure Python one tries again. Cartex also runs in
    # a browser, which has only that one, and the error should be the same in both places.
    for loader in loaders:
        try:
            return _ValueBuilder(limits, all_text, first_line).build(yaml.parse(text, loader))
        except (yaml.YAMLError, ValueError, OverflowError) as problem:
            failure: Any = problem
            # libyaml reads ahead, so it can reach its own depth limit before we reach ours.
            if getattr(problem, "problem", None) == "exceeded maximum nesting depth":
                where = f"line {failure.problem_mark.line + first_line}"
                limits.enforce("document_depth", _LIBYAML_MAX_DEPTH, "The nesting", where)
    raise InvalidYaml(_syntax_finding(failure, text, first_line))


def _syntax_finding(failure: Exception, text: str, first_line: int) -> Finding:
    """Turn PyYAML's exception into an error with a line number and, if known, a fix."""
    mark = getattr(failure, "problem_mark", None)
    position = mark.index if mark else getattr(failure, "position", None)
    reason = str(getattr(failure, "problem", None) or getattr(failure, "reason", None) or failure)
    if not isinstance(failure, yaml.YAMLError):  # PyYAML passes these to chr() and int() unchecked.
        reason = "an escape is not a valid character, or a directive has an invalid version"
    advice = next((fix for part, fix in _ADVICE_BY_ERROR_TEXT.items() if part in reason), "")
    if position is None:
        return error("yaml-invalid", f"Not valid YAML: {reason}.{advice}")
    if no_break_space := _NO_BREAK_SPACE.search(text, 0, position + 1):
        position, reason = no_break_space.end(), "a no-break space stands where a plain one belongs"
        advice = " Type it again."
    line = first_line + len(re.findall(r"\r\n?|\n", text[:position]))
    return error("yaml-invalid", f"Not valid YAML: {reason}.{advice}", f"line {line}")


class _ValueBuilder:
    """Builds lists, dicts and scalars from parser events, and enforces the limits."""

    def __init__(self, limits: Limits, all_text: bool, first_line: int) -> None:
        self.limits, self.all_text, self.first_line = limits, all_text, first_line
        self.stack = [_OpenCollection([], None, 0, {})]
        self.lines: dict[int, dict[Any, int]] = {}
        self.anchors: dict[str, _Anchored] = {}
        self.size = 0

    def build(self, events: Iterable[Any]) -> Parsed:
        """Consume all the events, and return the one document that they describe."""
        for event in events:
            line = event.start_mark.line + self.first_line
            if isinstance(event, yaml.ScalarEvent):
                self._add_scalar(event, line)
            elif isinstance(event, yaml.CollectionStartEvent):
                self.limits.enforce(
                    "document_depth", len(self.stack), "The nesting", f"line {line}"
                )
                value: object = {} if isinstance(event, yaml.MappingStartEvent) else []
                self.lines[id(value)] = lines = {None: line}
                self.stack.append(_OpenCollection(value, event.anchor, self.size, lines))
                self.size += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                self._close_collection()
            elif isinstance(event, yaml.AliasEvent):
                self._add_alias(str(event.anchor), line)
        documents = [value for value in self.stack[0].value if value not in (None, "")]
        if len(documents) > 1:
            _refuse(
                "The file holds several documents. Keep one in each file.", self.stack[0].lines[1]
            )
        return Parsed(documents[0] if documents else None, self.lines)

    def _add_scalar(self, event: yaml.ScalarEvent, line: int) -> None:
        parent, value = self.stack[-1], event.value
        is_key = parent.key is _NO_KEY and isinstance(parent.value, dict)
        self.size += len(value) + 1
        is_plain = event.implicit[0]  # It has no quotes and no tag.
        stays_text = is_key or self.all_text or not is_plain
        typed = value if stays_text else _plain_scalar_value(value)
        if not value.isascii():
            # JSON escapes some characters as a pair of surrogates. This joins each pair.
            typed = value.encode("utf-16", "surrogatepass").decode("utf-16")
        if event.anchor:
            self.anchors[event.anchor] = _Anchored(typed, len(value) + 1, 0)
        self._add_to_parent(typed, line, 0)

    def _close_collection(self) -> None:
        closed = self.stack.pop()
        for key, value in closed.merged.items():
            closed.value.setdefault(key, value)
        if closed.anchor:
            size = self.size - closed.size_before
            self.anchors[closed.anchor] = _Anchored(closed.value, size, closed.height)
        self._add_to_parent(closed.value, closed.lines[None], closed.height)

    def _add_alias(self, anchor: str, line: int) -> None:
        if anchor not in self.anchors:
            _refuse(
                f"No finished anchor is called {quoted(anchor)}. Quote text that starts with *.",
                line,
            )
        value, size, height = self.anchors[anchor]
        self.size += size
        where = f"line {line}"
        self.limits.enforce("document_bytes", self.size, "The size with aliases expanded", where)
        self.limits.enforce("document_depth", len(self.stack) - 1 + height, "The nesting", where)
        self._add_to_parent(value, line, height)

    def _add_to_parent(self, value: Any, line: int, height: int) -> None:
        """Add a finished value to the innermost open collection, as an item, key or value."""
        parent = self.stack[-1]
        parent.height = max(parent.height, height + 1)
        if isinstance(parent.value, list):
            parent.lines[len(parent.value)] = line
            parent.value.append(value)
        elif parent.key is _NO_KEY:
            if not isinstance(value, str):
                _refuse("A key must be text. Quote a value that starts with { or [.", line)
            if value in parent.value:
                message = f"The key {quoted(value)} appears twice in one mapping. Keep one."
                raise Refused(error("duplicate-key", message, f"line {line}"))
            parent.key, parent.lines[value] = value, line
        else:
            sources = value if isinstance(value, list) else [value]
            if parent.key == "<<" and all(isinstance(source, dict) for source in sources):
                for source in sources:
                    parent.merged |= {k: v for k, v in source.items() if k not in parent.merged}
            else:
                parent.value[parent.key] = value
            parent.key = _NO_KEY


def _plain_scalar_value(text: str) -> Any:
    """Return the null, boolean or number that an unquoted scalar spells, or else its text."""
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def _refuse(message: str, line: int) -> NoReturn:
    raise InvalidYaml(error("yaml-invalid", message, f"line {line}"))
