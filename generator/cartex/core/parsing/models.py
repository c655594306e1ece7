"""The base classes of the pydantic models that validate parsed JSON, and their field types.

Two checks that a schema can't express are here too: ids must be unique, and references must exist.
pydantic is slow to import, so nothing on the path that verifies a cartridge imports this module.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    WithJsonSchema,
    model_validator,
)
from pydantic.alias_generators import to_camel

from cartex.core.base import names
from cartex.core.base.findings import Finding, Refused, error
from cartex.core.base.messages import quoted, suggestion
from cartex.core.base.timestamps import parse_time, time_advice
from cartex.core.parsing import jsontext
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.parsing.model_errors import validation_findings

T = TypeVar("T")


class Model(BaseModel):
    """An immutable JSON object with strict types. It allows no keys but its field names."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    @classmethod
    def read(cls, value: object, where: str = "") -> Self:
        """Return `value` as this model, or raise `Refused` with a finding for each error."""
        try:
            return cls.model_validate(value)
        except ValidationError as problem:
            raise Refused(*validation_findings(cls, problem, value, where)) from None

    def to_json(self) -> JsonObject:
        """Return the model as a JSON object, leaving out the fields that are None."""
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class CamelModel(Model):
    """A model whose JSON keys are in camelCase, as in ACX and in Cartex's own files."""

    model_config = ConfigDict(alias_generator=to_camel)


class NoNullModel(CamelModel):
    """A model whose optional keys may be left out but not be null, as some ACX schemas ask."""

    @model_validator(mode="after")
    def _refuse_nulls(self) -> Self:
        for name in sorted(self.model_fields_set):
            field = type(self).model_fields[name]
            if getattr(self, name) is None and field.annotation is not Any:
                raise ValueError(f"'{field.alias}' is null: leave the key out")
        return self


class NotEmpty(NoNullModel):
    """A model whose keys are all optional, but which must have at least one of them."""

    @model_validator(mode="after")
    def _require_a_key(self) -> Self:
        if not self.model_fields_set:
            keys = ", ".join(str(field.alias) for field in type(self).model_fields.values())
            raise ValueError(f"it needs at least one of {keys}")
        return self


class MatchesNamePattern:
    """An annotation for a string that must match a pattern from `cartex.core.base.names`."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    def __call__(self, value: str) -> str:
        """Return `value`, or raise `ValueError` to say what was expected."""
        if not names.is_valid(self.pattern, value):
            raise ValueError(f"{quoted(value)} is not {names.PATTERN_DESCRIPTIONS[self.pattern]}")
        return value

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return AfterValidator(self).__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> JsonObject:
        return {"type": "string", "pattern": f"^{self.pattern}$"}


def _int_if_whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _require_time(value: str) -> str:
    if parse_time(value) is None:
        raise ValueError(f"{quoted(value)} is not an RFC 3339 time. {time_advice(value)}")
    return value


def _require_not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("it must not be blank")
    return value


def _require_distinct(items: list[T]) -> list[T]:
    keys = [jsontext.compact(item.to_json()) if isinstance(item, Model) else item for item in items]
    if len(set(keys)) != len(keys):
        raise ValueError("it lists an item twice")
    return items


Integer = Annotated[int, BeforeValidator(_int_if_whole)]
"""JSON has one kind of number, so `24.0` is the integer 24."""
Positive = Annotated[int, Field(ge=1), BeforeValidator(_int_if_whole)]
Natural = Annotated[int, Field(ge=0), BeforeValidator(_int_if_whole)]
Text = Annotated[str, AfterValidator(_require_not_blank)]
"""A string that is not blank. The three types below also have a maximum length."""
Text120 = Annotated[str, Field(max_length=120), AfterValidator(_require_not_blank)]
Text1000 = Annotated[str, Field(max_length=1000), AfterValidator(_require_not_blank)]
Text2000 = Annotated[str, Field(max_length=2000), AfterValidator(_require_not_blank)]
Time = Annotated[
    str, AfterValidator(_require_time), WithJsonSchema({"type": "string", "format": "date-time"})
]
Uri = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9+.-]*:\S*[^\s/]\S*$")]
HttpsUri = Annotated[str, Field(pattern=r"^https://[^/?#@\s]+([/?#]\S*)?$", max_length=2048)]
Id = Annotated[str, MatchesNamePattern(names.DOCUMENT_ID)]
Publisher = Annotated[str, MatchesNamePattern(names.PUBLISHER)]
Namespace = Annotated[str, MatchesNamePattern(names.NAMESPACE)]
Version = Annotated[str, MatchesNamePattern(names.VERSION)]
Tag = Annotated[str, MatchesNamePattern(names.TAG)]
Digest = Annotated[str, MatchesNamePattern(names.DIGEST)]
KeyId = Annotated[str, MatchesNamePattern(names.KEYID)]
Some = Annotated[list[T], Field(min_length=1)]
"""A list with at least one item."""
Distinct = Annotated[list[T], AfterValidator(_require_distinct)]
"""A list in which no item is repeated."""
SomeDistinct = Annotated[list[T], Field(min_length=1), AfterValidator(_require_distinct)]


def repeated(where: str, ids: Iterable[str]) -> Iterator[Finding]:
    """Yield an error for each id that occurs more than once."""
    for name, times in Counter(ids).items():
        if times > 1:
            yield error("id-duplicate", f"{quoted(name)} is declared twice. Rename one.", where)


def unresolved(
    what: str, used: Iterable[str], known: Iterable[str], where: str
) -> Iterator[Finding]:
    """Yield an error for each name in `used` that is not in `known`.

    `what` is the noun for such a name in the message, such as "node".
    """
    for name in used:
        if name not in known:
            message = f"There is no {what} {quoted(name)}.{suggestion(name, known)}"
            yield error("reference-unknown", message, where)
