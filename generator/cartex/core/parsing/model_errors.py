"""Turn pydantic's validation errors into findings that give the place and the fix."""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, ValidationError

from cartex.core.base.findings import Finding, error
from cartex.core.base.messages import suggestion


def validation_findings(
    model: type[BaseModel], problem: ValidationError, value: object, where: str
) -> Iterator[Finding]:
    """Yield a finding for each of the first 50 errors that `model` found in `value`.

    `where` is the location of `value`, and is put before the path of each error.
    """
    known_keys: set[str] | None = None
    for detail in problem.errors(include_url=False)[:50]:
        *_, key = detail["loc"] or ("",)
        if detail["type"] == "extra_forbidden":
            known_keys = known_keys or _known_keys(model)
            advice = suggestion(str(key), known_keys - {key})
            message = f"This key is not allowed here.{advice}"
        elif detail["type"] == "missing":
            message = "This key is required."
        elif detail["type"] in ("model_type", "model_attributes_type"):
            message = "Input should be an object."
        else:
            text = detail["msg"].removeprefix("Value error, ")
            advice = _quoting_advice(detail["type"], detail["input"])
            message = f"{text[:1].upper()}{text[1:]}.{advice}"
        path = _document_path(value, detail["loc"], detail["type"] == "missing")
        yield error("schema-invalid", message, (where + path).lstrip("."))


def _quoting_advice(error_type: str, given: object) -> str:
    """Return advice to add or remove quotes, if that would give the value the right type."""
    if error_type == "string_type" and isinstance(given, int | float):
        return " Put quotes around it."
    looks_like_number_or_bool = isinstance(given, str) and re.fullmatch(r"[\d.]+|true|false", given)
    if error_type in ("int_type", "float_type", "bool_type") and looks_like_number_or_bool:
        return " Write it without quotes."
    return ""


def _document_path(value: Any, location: tuple[int | str, ...], missing: bool) -> str:
    """Return an error's location as a path in the document, such as `.steps[0].id`.

    pydantic's location also holds the names of union members, which are left out here.
    """
    path = ""
    for position, step in enumerate(location, 1):
        if isinstance(value, list) and isinstance(step, int):
            path, value = f"{path}[{step}]", value[step]
        elif isinstance(value, dict) and step in value:
            inner = value[step]
            # A step that leads to a plain value before the end is a union's tag, and not a key.
            if isinstance(inner, dict | list) or position == len(location) or not path:
                path, value = f"{path}.{step}", inner
        elif missing and position == len(location):
            path = f"{path}.{step}"
    return path


def _known_keys(model: type[BaseModel]) -> set[str]:
    """Return every key that the model, or any model inside it, allows."""
    schema = model.model_json_schema()
    objects = [schema, *schema.get("$defs", {}).values()]
    return {key for item in objects for key in item.get("properties", {})}
