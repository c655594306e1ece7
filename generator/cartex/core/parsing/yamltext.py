"""YAML as plain data, with the line of every value and the document limits enforced.

It builds values from PyYAML's events, without recursion, so that depth and alias expansion are
refused as they are met. Scalars follow YAML 1.2: `no`, `on` and dates stay text. JSON is read too.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NoReturn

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
_LIBYAML_DEPTH = 1000
_NO_BREAK_SPACE = re.compile(r"^ *+(?:- )?(?:[\w-]++:|-)?\xa0", re.MULTILINE)
_MENDS = {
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
    value: Any
    _lines: dict[int, dict[Any, int]]

    def line(self, container: object, key: object = None) -> int | None:
        """The line of `container[key]`, or failing that of the container itself."""
        lines = self._lines.get(id(container), {})
        return lines.get(key, lines.get(None))


@dataclass(slots=True)
class _Open:
    """A list or mapping whose end has not been read yet."""

    value: Any
    anchor: str | None
    size_before: int
    lines: dict[Any, int]
    key: Any = _NO_KEY
    height: int = 1
    merged: dict[str, Any] = field(default_factory=dict)


def parse(
    text: str, limits: Limits = LIMITS, *, all_text: bool = False, first_line: int = 1
) -> Parsed:
    """Parse one document. With `all_text`, every scalar stays as written: `1.10` is not 1.1."""
    limits.enforce("document_bytes", len(text), "The document's size")
    loaders = [getattr(yaml, "CBaseLoader", yaml.BaseLoader), yaml.BaseLoader]
    for loader in loaders:  # The pure parser has the last word, so errors match the browser's.
        try:
            return _Builder(limits, all_text, first_line).build(yaml.parse(text, loader))
        except (yaml.YAMLError, ValueError, OverflowError) as problem:
            failure: Any = problem
            # libyaml looks ahead, and has a limit of its own.
            if getattr(problem, "problem", None) == "exceeded maximum nesting depth":
                where = f"line {failure.problem_mark.line + first_line}"
                limits.enforce("document_depth", _LIBYAML_DEPTH, "The nesting", where)
    raise InvalidYaml(_explained(failure, text, first_line))


def _explained(failure: Exception, text: str, first_line: int) -> Finding:
    mark = getattr(failure, "problem_mark", None)
    position = mark.index if mark else getattr(failure, "position", None)
    reason = str(getattr(failure, "problem", None) or getattr(failure, "reason", None) or failure)
    if not isinstance(failure, yaml.YAMLError):  # PyYAML passes these to chr() and int() unchecked.
        reason = "an escape names no character, or a directive no version"
    hint = next((mend for sign, mend in _MENDS.items() if sign in reason), "")
    if position is None:
        return error("yaml-invalid", f"Not valid YAML: {reason}.{hint}")
    if hidden := _NO_BREAK_SPACE.search(text, 0, position + 1):
        position, reason = hidden.end(), "a no-break space stands where a plain one belongs"
        hint = " Type it again."
    line = first_line + len(re.findall(r"\r\n?|\n", text[:position]))
    return error("yaml-invalid", f"Not valid YAML: {reason}.{hint}", f"line {line}")


class _Builder:
    def __init__(self, limits: Limits, all_text: bool, first_line: int) -> None:
        self.limits, self.all_text, self.first_line = limits, all_text, first_line
        self.stack = [_Open([], None, 0, {})]
        self.lines: dict[int, dict[Any, int]] = {}
        self.anchors: dict[str, tuple[Any, int, int]] = {}
        self.size = 0

    def build(self, events: Iterable[Any]) -> Parsed:
        for event in events:
            line = event.start_mark.line + self.first_line
            if isinstance(event, yaml.ScalarEvent):
                self._scalar(event, line)
            elif isinstance(event, yaml.CollectionStartEvent):
                self.limits.enforce(
                    "document_depth", len(self.stack), "The nesting", f"line {line}"
                )
                value: object = {} if isinstance(event, yaml.MappingStartEvent) else []
                self.lines[id(value)] = lines = {None: line}
                self.stack.append(_Open(value, event.anchor, self.size, lines))
                self.size += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                self._close()
            elif isinstance(event, yaml.AliasEvent):
                self._alias(str(event.anchor), line)
        documents = [value for value in self.stack[0].value if value not in (None, "")]
        if len(documents) > 1:
            _refuse(
                "The file holds several documents. Keep one in each file.", self.stack[0].lines[1]
            )
        return Parsed(documents[0] if documents else None, self.lines)

    def _scalar(self, event: yaml.ScalarEvent, line: int) -> None:
        top, value = self.stack[-1], event.value
        is_key = top.key is _NO_KEY and isinstance(top.value, dict)
        self.size += len(value) + 1
        typed = value if is_key or self.all_text or not event.implicit[0] else _typed(value)
        if not value.isascii():
            typed = value.encode("utf-16", "surrogatepass").decode("utf-16")  # JSON's \u pairs
        if event.anchor:
            self.anchors[event.anchor] = (typed, len(value) + 1, 0)
        self._put(typed, line, 0)

    def _close(self) -> None:
        done = self.stack.pop()
        for key, value in done.merged.items():
            done.value.setdefault(key, value)
        if done.anchor:
            self.anchors[done.anchor] = (done.value, self.size - done.size_before, done.height)
        self._put(done.value, done.lines[None], done.height)

    def _alias(self, anchor: str, line: int) -> None:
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
        self._put(value, line, height)

    def _put(self, value: Any, line: int, height: int) -> None:
        top = self.stack[-1]
        top.height = max(top.height, height + 1)
        if isinstance(top.value, list):
            top.lines[len(top.value)] = line
            top.value.append(value)
        elif top.key is _NO_KEY:
            if not isinstance(value, str):
                _refuse("A key must be text. Quote a value that starts with { or [.", line)
            if value in top.value:
                message = f"The key {quoted(value)} appears twice in one mapping. Keep one."
                raise Refused(error("duplicate-key", message, f"line {line}"))
            top.key, top.lines[value] = value, line
        else:
            sources = value if isinstance(value, list) else [value]
            if top.key == "<<" and all(isinstance(source, dict) for source in sources):
                for source in sources:
                    top.merged |= {k: v for k, v in source.items() if k not in top.merged}
            else:
                top.value[top.key] = value
            top.key = _NO_KEY


def _typed(text: str) -> Any:
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    return float(text) if _FLOAT.fullmatch(text) else text


def _refuse(message: str, line: int) -> NoReturn:
    raise InvalidYaml(error("yaml-invalid", message, f"line {line}"))
