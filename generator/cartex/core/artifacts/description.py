"""What an artifact holds, in forms that every kind shares."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from cartex.core.parsing.jsontext import JsonObject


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
