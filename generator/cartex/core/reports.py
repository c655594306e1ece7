"""The typed results that the library returns and that `--json` prints."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, is_dataclass
from enum import StrEnum
from typing import Any, Protocol

from cartex.core.findings import Finding
from cartex.core.jsontext import JsonObject
from cartex.core.trust import Trust


class Integrity(StrEnum):
    INTACT = "intact"
    TAMPERED = "tampered"
    UNSIGNED = "unsigned"
    MALFORMED = "malformed"


def plain(value: Any) -> Any:
    """`value` as the dicts, lists and scalars of JSON."""
    if is_dataclass(value):
        return {item.name: plain(getattr(value, item.name)) for item in fields(value)}
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return str(value) if isinstance(value, StrEnum) else value


class Reportable:
    def to_json(self) -> JsonObject:
        result: JsonObject = plain(self)
        return result


@dataclass(frozen=True, slots=True)
class Identity:
    publisher: str | None = None
    id: str | None = None
    version: str | None = None


@dataclass(frozen=True, kw_only=True)
class Report(Reportable):
    """What `verify` found. The names and the key are filled only when a signature covers them."""

    ok: bool
    kind: str | None
    integrity: Integrity
    trust: Trust
    trust_reason: str
    publisher: str | None = None
    id: str | None = None
    version: str | None = None
    digest: str | None = None
    """Always computed from the content."""
    keyid: str | None = None
    signed_at: str | None = None
    claims: Identity | None = None
    """What a file that is not intact says it is."""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True, slots=True)
class Card:
    """The discovery fields that every kind shares."""

    name: str = ""
    description: str = ""
    license: str | None = None
    authors: tuple[JsonObject, ...] = ()
    tags: tuple[str, ...] = ()
    homepage: str | None = None

    @classmethod
    def of(cls, values: JsonObject) -> "Card":
        """Take each field that has the right type. Telling of the others is lint's job."""

        def text(key: str) -> str | None:
            return value if isinstance(value := values.get(key), str) and value else None

        def items(key: str) -> list[Any]:
            return value if isinstance(value := values.get(key), list) else []

        return cls(
            name=text("name") or "",
            description=text("description") or "",
            license=text("license"),
            authors=tuple(a for a in items("authors") if isinstance(a, dict) and "name" in a),
            tags=tuple(tag for tag in items("tags") if isinstance(tag, str)),
            homepage=text("homepage"),
        )


@dataclass(frozen=True, slots=True)
class Section:
    """A titled table of plain text, which the terminal and the pages each draw in their way."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    note: str = ""


def table(
    title: str, columns: Sequence[str], rows: Iterable[Sequence[object]], note: str = ""
) -> list[Section]:
    """One section, or none if there are no rows."""
    cells = tuple(tuple(_cell(value) for value in row) for row in rows)
    return [Section(title, tuple(columns), cells, note)] if cells else []


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


@dataclass(frozen=True, slots=True)
class Fact:
    """Something in an artifact that a reviewer must see. It is no verdict on safety."""

    kind: str
    """download-and-run, hidden-text, hook, tool, waiver, script, binary or host."""
    detail: str
    path: str
    line: int | None = None

    @property
    def where(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


def fact_sections(title: str, facts: Iterable[Fact]) -> list[Section]:
    """A host or a tool that many files name gets one row."""
    rows: dict[object, list[Fact]] = {}
    for fact in facts:
        rows.setdefault(
            (fact.kind, fact.detail) if fact.kind in ("host", "tool") else fact, []
        ).append(fact)
    cells = [
        (first.kind, first.detail, first.where + (f" and {len(rest)} more" if rest else ""))
        for first, *rest in rows.values()
    ]
    return table(title, ("Kind", "What", "Where"), cells, "Facts to weigh, not a safety score.")


class Contents(Protocol):
    """What one kind of artifact holds. Each kind has its own dataclass."""

    def sections(self) -> list[Section]: ...
