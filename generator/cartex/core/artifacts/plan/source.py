"""Plans and workflows as people write them: in YAML or JSON, with a line for every fault."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

from cartex.core.base.findings import Finding, Refused
from cartex.core.base.limits import Limits
from cartex.core.parsing import jsontext, yamltext
from cartex.core.parsing.text import decode

# `{plan: x}`, with a bare key, is YAML. A file that opens with a // comment is meant as JSON.
_JSON = re.compile(r"\s*+(?:\[|/[/*]|\{\s*+(?!\w))")
_STEPS = re.compile(r"^(?:nodes|steps):(?:[^\S\n]*+(?:#.*+)?\n)++( *+)- ", re.MULTILINE)
_NEXT_KEY = re.compile(r"\n[^\s#-]")
_LONGEST_PATH = 2000


def _parse_yaml(text: str, limits: Limits) -> yamltext.Parsed:
    """Too many steps take seconds to parse, so those of a bare plan are first counted as lines."""
    could_be_too_many = len(text) > 2 * limits.plan_steps and "schemaVersion" not in text
    if could_be_too_many and (first := _STEPS.search(text)):
        end = key.start() if (key := _NEXT_KEY.search(text, first.end())) else len(text)
        steps = text.count(f"\n{first[1]}- ", first.start(), end)
        limits.enforce("plan_steps", steps, "The number of steps")
    return yamltext.parse(text, limits)


class PlanSource:
    def __init__(self, data: bytes, limits: Limits) -> None:
        limits.enforce("document_bytes", len(data), "The document's size")
        self._text = decode(data)
        self._parsed = None if _JSON.match(self._text) else _parse_yaml(self._text, limits)
        self.value: Any = self._parsed.value if self._parsed else jsontext.parse(self._text, limits)

    @cached_property
    def _lines(self) -> dict[str, int | None]:
        """JSON is read fast and without lines, so it is read again, as YAML, if one is needed."""
        lines: dict[str, int | None] = {}
        with suppress(Refused):
            parsed = self._parsed or yamltext.parse(self._text.replace("\t", " "))
            lines[""] = parsed.line(parsed.value)
            for path, _, value in jsontext.walk(parsed.value):
                if isinstance(value, dict):
                    lines |= {f"{path}.{key}".lstrip("."): parsed.line(value, key) for key in value}
                elif isinstance(value, list):
                    lines |= {f"{path}[{i}]": parsed.line(value, i) for i in range(len(value))}
        return lines

    def line(self, path: str) -> int | None:
        """The line of the value at `path`, or of the nearest one around it."""
        path = path if path in self._lines else path[:_LONGEST_PATH]
        while path and path not in self._lines:
            path = path[: max(0, path.rfind("."), path.rfind("["))]
        return self._lines.get(path)

    def locate(self, finding: Finding) -> Finding:
        """A formula from the command line has no line. A file past a limit is not read again."""
        if finding.where.startswith("formula ") or finding.code == "limit-exceeded":
            return finding
        line = self.line(finding.where)
        return (
            replace(finding, where=", ".join(filter(None, (f"line {line}", finding.where))))
            if line
            else finding
        )
