"""Define `Document`, the in-memory unit of text that a search index holds and a search returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.search.facets import FILTERS_ON_DETAILS, content_facets


@dataclass(frozen=True, slots=True)
class Document:
    """One thing that a search can find, such as an artifact, a skill or a memory."""

    id: Any
    """Any JSON value. A hit returns it."""
    title: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    body: tuple[tuple[str, str], ...] = ()
    """Pairs of a file's name and its text. The name is empty for text that has no file."""
    about: JsonObject = field(default_factory=dict)
    """Details that are returned with each hit. A query can filter on `FILTERS_ON_DETAILS`."""
    content_facets: tuple[str, ...] = ()
    """The facets of its licence and its facts. They are indexed, and not returned with a hit."""

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "Document":
        """Return the document for a mapping, as `SearchIndex.from_documents` describes it."""

        def text(key: str) -> str:
            return str(values.get(key) or "")

        about = {key: text(key) for key in (*FILTERS_ON_DETAILS, "version") if values.get(key)}
        tags = tuple(map(str, values.get("tags") or ()))
        body, facets = (("", text("text")),), content_facets(text("license"), [])
        return cls(values["id"], text("title"), text("description"), tags, body, about, facets)

    @property
    def facets(self) -> list[str]:
        """The filters that this document passes, in lower case, such as `kind:plan` and `tag:db`."""
        facets = [f"{key}:{self.about[key]}" for key in FILTERS_ON_DETAILS if self.about.get(key)]
        facets += [f"tag:{tag}" for tag in self.tags]
        return [facet.casefold() for facet in (*facets, *self.content_facets)]

    @property
    def texts(self) -> list[tuple[str, str]]:
        """All of its text, as pairs like those of `body`, with the best source of a snippet first."""
        return [("", self.description), *self.body, ("", self.title), ("", ", ".join(self.tags))]
