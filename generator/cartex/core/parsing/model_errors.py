"""pydantic's validation errors, as findings that say where the fault is and how to mend it."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import (
    BaseModel,
    ValidationError,
)

from cartex.core.base.findings import Finding, error
from cartex.core.base.messages import suggestion


def explain(
    model: type[BaseModel], problem: ValidationError, value: object, where: str
) -> Iterator[Finding]:
    keys: set[str] | None = None
    for fault in problem.errors(include_url=False)[:50]:
        *_, last = fault["loc"] or ("",)
        if fault["type"] == "extra_forbidden":
            keys = keys or _known_keys(model)
            message = f"This key is not allowed here.{suggestion(str(last), keys - {last})}"
        elif fault["type"] == "missing":
            message = "This key is required."
        elif fault["type"] in ("model_type", "model_attributes_type"):
            message = "Input should be an object."
        else:
            text = fault["msg"].removeprefix("Value error, ")
            message = (
                f"{text[:1].upper()}{text[1:]}.{_quoting_advice(fault['type'], fault['input'])}"
            )
        path = _path(value, fault["loc"], fault["type"] == "missing")
        yield error("schema-invalid", message, (where + path).lstrip("."))


def _quoting_advice(fault: str, given: object) -> str:
    if fault == "string_type" and isinstance(given, int | float):
        return " Put quotes around it."
    is_bare_value = isinstance(given, str) and re.fullmatch(r"[\d.]+|true|false", given)
    if fault in ("int_type", "float_type", "bool_type") and is_bare_value:
        return " Write it without quotes."
    return ""


def _path(value: Any, location: tuple[int | str, ...], missing: bool) -> str:
    """The location as it reads in the document, without pydantic's names for union members."""
    path = ""
    for position, step in enumerate(location, 1):
        if isinstance(value, list) and isinstance(step, int):
            path, value = f"{path}[{step}]", value[step]
        elif isinstance(value, dict) and step in value:
            inner = value[step]
            if isinstance(inner, dict | list) or position == len(location) or not path:
                path, value = f"{path}.{step}", inner
        elif missing and position == len(location):
            path = f"{path}.{step}"
    return path


def _known_keys(model: type[BaseModel]) -> set[str]:
    schema = model.model_json_schema()
    objects = [schema, *schema.get("$defs", {}).values()]
    return {key for item in objects for key in item.get("properties", {})}
