"""Define `Hit`, one result of a search, with the reasons for its score. This module does no I/O."""

from dataclasses import dataclass, field
from typing import Any

from cartex.core.parsing.jsontext import JsonObject
from cartex.core.reports import plain
from cartex.core.search.documents import Document
from cartex.core.search.snippets import Snippet, snippet_of


@dataclass(frozen=True, slots=True)
class Reason:
    """One part of a hit's score. The parts add up to the score."""

    how: str
    """What earned it: "word", "prefix" or "typo" for a word of the query, "pair" for two words that
    are neighbours in the query and in the document's name or description, "feedback" for resembling
    the best hits, or "name" if the query is the document's name."""
    score: float
    word: str = ""
    """The word of the query that matched."""
    term: str = ""
    """The term of the index that the word matched, which is usually a stem."""
    documents: int = 0
    """How many documents have the term. The fewer there are, the more it counts."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A document that matches a query, with its score and the reasons for that score."""

    id: Any
    score: float
    document: Document = field(repr=False)
    explanation: list[Reason] = field(repr=False)

    @property
    def excerpt(self) -> Snippet:
        """The short part of the document that best shows why it matched."""
        return snippet_of(self.document, {reason.term for reason in self.matched_words})

    @property
    def matched_words(self) -> list[Reason]:
        """The parts of the score that single words of the query earned."""
        return [reason for reason in self.explanation if reason.how in ("word", "prefix", "typo")]

    @property
    def snippet(self) -> str:
        """The excerpt as text, with `**` around the matched words."""
        return str(self.excerpt)

    def to_json(self) -> JsonObject:
        """Return the hit as `cartex search --json` prints it."""
        document, excerpt = self.document, self.excerpt
        return {
            **dict.fromkeys(("kind", "publisher", "version")),
            "id": self.id,
            **document.about,
            "name": document.title,
            "score": self.score,
            "snippet": str(excerpt),
            "pieces": excerpt.pieces,
            "file": excerpt.file,
            "explanation": plain(self.explanation),
        }
