"""What is searched."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cartex.core.parsing.jsontext import JsonObject

FILTERS = ("kind", "publisher", "tag", "status", "level")


@dataclass(frozen=True, slots=True)
class Document:
    id: Any
    title: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    body: tuple[tuple[str, str], ...] = ()
    """(the file that it came from, its text)."""
    about: JsonObject = field(default_factory=dict)
    """Comes back with each hit. Its `kind`, `publisher` and `status` can be filtered on."""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Document":
        def text(key: str) -> str:
            return str(values.get(key) or "")

        about = {key: text(key) for key in (*FILTERS, "version") if values.get(key)}
        tags = tuple(map(str, values.get("tags") or ()))
        return cls(
            values["id"], text("title"), text("description"), tags, (("", text("text")),), about
        )

    @property
    def facets(self) -> list[str]:
        named = [f"{key}:{self.about[key]}" for key in FILTERS if self.about.get(key)]
        return [facet.casefold() for facet in (*named, *(f"tag:{tag}" for tag in self.tags))]

    @property
    def texts(self) -> list[tuple[str, str]]:
        """Everything that a snippet or a phrase can come from, the most telling first."""
        return [("", self.description), *self.body, ("", self.title), ("", ", ".join(self.tags))]
