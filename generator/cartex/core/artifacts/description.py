"""The types in which an artifact of any kind is described to a person.

A `Card` holds its metadata, a `Fact` is something that a reviewer should see, and a `Section` is a
table of its contents. They hold plain data; the command line and the site's pages display them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from cartex.core.parsing.jsontext import JsonObject


@dataclass(frozen=True, slots=True)
class Card:
    """The metadata by which people find an artifact of any kind."""

    name: str = ""
    description: str = ""
    license: str | None = None
    authors: tuple[JsonObject, ...] = ()
    tags: tuple[str, ...] = ()
    homepage: str | None = None

    @classmethod
    def of(cls, values: JsonObject) -> "Card":
        """Make a card from a JSON object, skipping the fields of the wrong type, which lint
        reports.
        """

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
    """A table of plain text with a title, to be shown in a terminal or on a page."""

    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    note: str = ""


def table(
    title: str, columns: Sequence[str], rows: Iterable[Sequence[object]], note: str = ""
) -> list[Section]:
    """Return a list of one section with every cell as text, or an empty list if there are no rows."""
    cells = tuple(tuple(_cell(value) for value in row) for row in rows)
    return [Section(title, tuple(columns), cells, note)] if cells else []


def _cell(value: object) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(str, value))
    return "" if value is None else str(value)


@dataclass(frozen=True, slots=True)
class Fact:
    """Something in an artifact that a reviewer should see. It is not a judgement of safety."""

    kind: str
    """One of download-and-run, hidden-text, hook, tool, waiver, script, binary and host."""
    detail: str
    path: str
    line: int | None = None

    @property
    def where(self) -> str:
        """Return the place as `path:line`, or as the path alone if there is no line."""
        return f"{self.path}:{self.line}" if self.line else self.path


def grouped_facts(facts: Iterable[Fact]) -> list[list[Fact]]:
    """Group the facts about the same host or the same tool. Each other fact is its own group."""
    rows: dict[object, list[Fact]] = {}
    for fact in facts:
        row_key = (fact.kind, fact.detail) if fact.kind in ("host", "tool") else fact
        rows.setdefault(row_key, []).append(fact)
    return list(rows.values())


def fact_sections(title: str, facts: Iterable[Fact]) -> list[Section]:
    """Return the facts as a table. A host or a tool that many files name gets only one row."""
    cells = [
        (first.kind, first.detail, first.where + (f" and {len(rest)} more" if rest else ""))
        for first, *rest in grouped_facts(facts)
    ]
    return table(title, ("Kind", "What", "Where"), cells, "Facts to weigh, not a safety score.")


class Contents(Protocol):
    """A description of what an artifact holds. Each kind has its own dataclass for this."""

    def sections(self) -> list[Section]:
        """Return the description as tables to display."""
