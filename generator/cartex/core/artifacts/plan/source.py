"""Parse the YAML or JSON of a plan or a workflow, and add line numbers to findings about it.

The caller supplies the bytes, so nothing here reads a file. A path is the place of a value in the
parsed document, such as `steps[2].after`.
"""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from cartex.core.base.findings import Finding, Refused
from cartex.core.base.limits import LimitExceeded, Limits
from cartex.core.parsing import jsontext, yamltext
from cartex.core.parsing.text import decode

EXTRA_FORMULA_PREFIX = "formula "
"""Starts the `where` of a finding about a formula that the caller gave, which is not in the file."""

# `{plan: x}`, with an unquoted key, is YAML. A file that opens with a // comment is meant as JSON.
_LOOKS_LIKE_JSON = re.compile(r"\s*+(?:\[|/[/*]|\{\s*+(?!\w))")
# This matches from `nodes:` or `steps:` to the first list item, and captures the item's indentation.
_FIRST_STEP = re.compile(r"^(?:nodes|steps):(?:[^\S\n]*+(?:#.*+)?\n)++( *+)- ", re.MULTILINE)
_TOP_LEVEL_KEY = re.compile(r"\n[^\s#-]")
_MAX_PATH_LENGTH = 2000


def _parse_yaml(text: str, limits: Limits) -> yamltext.Parsed:
    """Parse YAML, but first refuse a bare plan (one with no `schemaVersion`) with too many steps.

    Parsing that many steps takes seconds, so the lines that start a step are counted instead.
    """
    could_be_too_many = len(text) > 2 * limits.plan_steps and "schemaVersion" not in text
    if could_be_too_many and (first_step := _FIRST_STEP.search(text)):
        next_key = _TOP_LEVEL_KEY.search(text, first_step.end())
        end = next_key.start() if next_key else len(text)
        indentation = first_step[1]
        step_count = text.count(f"\n{indentation}- ", first_step.start(), end)
        limits.enforce("plan_steps", step_count, "The number of steps")
    return yamltext.parse(text, limits)


class PlanSource:
    """A parsed YAML or JSON document, which can tell the line of each of its values."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        """Raise `Refused` if `data` can't be parsed, or is past one of the limits."""
        limits.enforce("document_bytes", len(data), "The document's size")
        self._text = decode(data)
        is_json = _LOOKS_LIKE_JSON.match(self._text)
        self._yaml = None if is_json else _parse_yaml(self._text, limits)
        self.value: Any = self._yaml.value if self._yaml else jsontext.parse(self._text, limits)
        """The document as plain Python values. It has not been checked against any schema."""

    @cached_property
    def _line_of_path(self) -> dict[str, int | None]:
        """Return the line of every path.

        The JSON parser is fast but keeps no lines, so JSON is parsed a second time here, as YAML.
        """
        lines: dict[str, int | None] = {}
        with suppress(Refused):
            parsed = self._yaml or yamltext.parse(self._text.replace("\t", " "))
            lines[""] = parsed.line(parsed.value)
            for path, _, value in jsontext.walk(parsed.value):
                if isinstance(value, dict):
                    lines |= {f"{path}.{key}".lstrip("."): parsed.line(value, key) for key in value}
                elif isinstance(value, list):
                    lines |= {f"{path}[{i}]": parsed.line(value, i) for i in range(len(value))}
        return lines

    def line(self, path: str) -> int | None:
        """Return the line of the value at `path`, or else of the nearest value that contains it."""
        if path not in self._line_of_path:
            path = path[:_MAX_PATH_LENGTH]
        while path and path not in self._line_of_path:
            path = path[: max(0, path.rfind("."), path.rfind("["))]
        return self._line_of_path.get(path)

    def locate(self, finding: Finding) -> Finding:
        """Return the finding with a line number before its path, if the line is known."""
        if finding.where.startswith(EXTRA_FORMULA_PREFIX):
            return finding
        line = self.line(finding.where)
        if not line:
            return finding
        where = f"line {line}, {finding.where}" if finding.where else f"line {line}"
        return replace(finding, where=where)

    def locate_all(self, refusal: Refused) -> tuple[Finding, ...]:
        """Return a refusal's findings with their line numbers.

        A document that is past a limit gets none, because finding them can mean parsing it again.
        """
        if isinstance(refusal, LimitExceeded):
            return refusal.findings
        return tuple(map(self.locate, refusal.findings))
