"""Define an MCP tool as a function and a model of its arguments, and word its results and errors.

A result goes into a language model's context, so every text here has a bound. This module does no I/O.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from mcp import types
from pydantic import Field

from cartex.core.base.findings import Refused
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import printable
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.models import Model

Argument = Annotated[str, Field(min_length=1, max_length=LIMITS.mcp_argument_characters)]
"""A query, a name or a path that an agent sends."""

_MAX_FINDINGS = 5
_MAX_MESSAGE_CHARACTERS = 600


@dataclass(frozen=True, slots=True)
class ToolDefinition:
    """A tool: `run` gets an instance of `arguments`, whose docstring tells the model of the tool."""

    name: str
    arguments: type[Model]
    run: Callable[[Any], types.CallToolResult]
    effect: Literal["reads", "adds", "changes"] = "reads"
    """What it does to the user's data. A host uses this to decide whether to ask the user."""

    def describe(self) -> types.Tool:
        """Return the tool's entry in `tools/list`."""
        schema = self.arguments.model_json_schema()
        for part in (schema, *schema["properties"].values()):
            part.pop("title", None)  # It only repeats the name.
        hints = types.ToolAnnotations(
            read_only_hint=self.effect == "reads", destructive_hint=self.effect == "changes"
        )
        description = " ".join(schema.pop("description").split())
        return types.Tool(
            name=self.name, description=description, input_schema=schema, annotations=hints
        )


def text_result(*texts: str, is_error: bool = False) -> types.CallToolResult:
    """Return a result with one block for each text."""
    return types.CallToolResult(
        content=[types.TextContent(text=text) for text in texts], is_error=is_error
    )


def json_result(value: JsonObject) -> types.CallToolResult:
    """Return a result that holds `value` as data, and as text for clients that read only that."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return types.CallToolResult(content=[types.TextContent(text=text)], structured_content=value)


def shortened(text: str, length: int = _MAX_MESSAGE_CHARACTERS) -> str:
    """Return `text` on one line, with invisible characters escaped, and cut off at `length`."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= length else line[: length - 1] + "…"


def reason_for(problem: Exception) -> str:
    """Return why a request failed, with the code of each of the first few findings."""
    if not isinstance(problem, Refused):
        return shortened(str(problem))
    errors = [finding for finding in problem.findings if finding.severity == "error"]
    return "\n".join(f"{shortened(str(each))} [{each.code}]" for each in errors[:_MAX_FINDINGS])
