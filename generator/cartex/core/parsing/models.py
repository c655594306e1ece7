"""The base of every pydantic model, and the types that their fields share.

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
from cartex.core.parsing.model_errors import explain

T = TypeVar("T")


class Model(BaseModel):
    """A closed, strictly typed object whose keys are its field names."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, defer_build=True)

    @classmethod
    def read(cls, value: object, where: str = "") -> Self:
        """Validate `value`, or raise `Refused` with a finding for each fault."""
        try:
            return cls.model_validate(value)
        except ValidationError as problem:
            raise Refused(*explain(cls, problem, value, where)) from None

    def to_json(self) -> JsonObject:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


class CamelModel(Model):
    """The same with camelCase keys, as in ACX and in Cartex's own JSON."""

    model_config = ConfigDict(alias_generator=to_camel)


class NoNullModel(CamelModel):
    """For the ACX schemas in which an optional key is left out, never null."""

    @model_validator(mode="after")
    def _no_nulls(self) -> Self:
        for name in sorted(self.model_fields_set):
            field = type(self).model_fields[name]
            if getattr(self, name) is None and field.annotation is not Any:
                raise ValueError(f"'{field.alias}' is null: leave the key out")
        return self


class NotEmpty(NoNullModel):
    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.model_fields_set:
            keys = ", ".join(str(field.alias) for field in type(self).model_fields.values())
            raise ValueError(f"it needs at least one of {keys}")
        return self


class Named:
    """Annotates a string as one of the names in `cartex.core.names`."""

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern

    def __call__(self, value: str) -> str:
        if not names.is_valid(self.pattern, value):
            raise ValueError(f"{quoted(value)} is not {names.EXPECTED[self.pattern]}")
        return value

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return AfterValidator(self).__get_pydantic_core_schema__(source, handler)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> JsonObject:
        return {"type": "string", "pattern": f"^{self.pattern}$"}


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _time(value: str) -> str:
    if parse_time(value) is None:
        raise ValueError(f"{quoted(value)} is not an RFC 3339 time. {time_advice(value)}")
    return value


def _not_blank(value: str) -> str:
    if not value.strip():
        raise ValueError("it must not be blank")
    return value


def _distinct(items: list[T]) -> list[T]:
    keys = [jsontext.compact(i.to_json()) if isinstance(i, Model) else i for i in items]
    if len(set(keys)) != len(keys):
        raise ValueError("it lists an item twice")
    return items


Integer = Annotated[int, BeforeValidator(_whole)]
"""JSON has one kind of number, so `24.0` is the integer 24."""
Positive = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Natural = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
Text = Annotated[str, AfterValidator(_not_blank)]
Text120 = Annotated[str, Field(max_length=120), AfterValidator(_not_blank)]
Text1000 = Annotated[str, Field(max_length=1000), AfterValidator(_not_blank)]
Text2000 = Annotated[str, Field(max_length=2000), AfterValidator(_not_blank)]
Time = Annotated[
    str, AfterValidator(_time), WithJsonSchema({"type": "string", "format": "date-time"})
]
Uri = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9+.-]*:\S*[^\s/]\S*$")]
HttpsUri = Annotated[str, Field(pattern=r"^https://[^/?#@\s]+([/?#]\S*)?$", max_length=2048)]
Id = Annotated[str, Named(names.DOCUMENT_ID)]
Publisher = Annotated[str, Named(names.PUBLISHER)]
Namespace = Annotated[str, Named(names.NAMESPACE)]
Version = Annotated[str, Named(names.VERSION)]
Tag = Annotated[str, Named(names.TAG)]
Digest = Annotated[str, Named(names.DIGEST)]
KeyId = Annotated[str, Named(names.KEYID)]
Some = Annotated[list[T], Field(min_length=1)]
Distinct = Annotated[list[T], AfterValidator(_distinct)]
SomeDistinct = Annotated[list[T], Field(min_length=1), AfterValidator(_distinct)]


def repeated(what: str, ids: Iterable[str]) -> Iterator[Finding]:
    for name, times in Counter(ids).items():
        if times > 1:
            yield error("id-duplicate", f"{quoted(name)} is declared twice. Rename one.", what)


def unresolved(what: str, used: Iterable[str], known: Iterable[str], at: str) -> Iterator[Finding]:
    for name in used:
        if name not in known:
            message = f"There is no {what} {quoted(name)}.{suggestion(name, known)}"
            yield error("reference-unknown", message, at)
