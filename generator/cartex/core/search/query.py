"""Parse the text of a search query into words, "quoted phrases" and filters such as `kind:plan`.

Any text is a valid query, because all other punctuation only separates words. This module reads and
writes nothing.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from cartex.core.search import weights
from cartex.core.search.analysis import (
    STOP_WORDS,
    chunks,
    fold,
    is_unspaced,
    normalize_name,
    term_pairs,
    words_of,
)
from cartex.core.search.facets import (
    FILTERS,
    FILTERS_ON_CONTENT,
    FILTERS_THAT_ADD_UP,
    facet_of_filter,
)

_FILTER = re.compile(rf"(?<!\S)({'|'.join(FILTERS)}):(\S+)", re.IGNORECASE)
_PHRASE = re.compile(r'["“„«]([^"“”„«»]*)["”“»]')
_MAX_CHARACTERS = 10_000
_PASTED_TEXT_WORDS = 12
"""A query with this many words outside quotes is taken as pasted text, and its quotes are ignored."""
_SENTENCE_STOP_WORDS = 2
"""So is one with this many stop words outside quotes, such as `why do I get "no such file"`."""


@dataclass(frozen=True, slots=True)
class Query:
    """A parsed query. All its text is folded, that is, without case and accents."""

    words: dict[str, float]
    """Each word with its weight: 1 each time it appears, or less if it is from an identifier."""
    camel_case_parts: dict[str, list[str]]
    """The parts of each word that was written like `parseConfig`."""
    pairs: list[str]
    """Each two neighbouring terms, as `term_pairs` gives them."""
    unfinished_word: str | None
    """The last word, if nothing follows it, because the user may still be typing it."""
    phrases: list[str]
    """The quoted phrases, each of which a hit must contain."""
    filters: list[list[str]]
    """Groups of facets, such as `kind:plan`. A hit must have at least one facet of every group.

    Filters with the same name form one group, apart from `FILTERS_THAT_ADD_UP`.
    """
    name: str
    """The text without its filters, in the form in which it is compared with documents' names."""
    is_blank: bool
    """Whether the query has no text other than filters."""

    @classmethod
    def parse(cls, text: str) -> "Query":
        """Return the query in `text`, of which only the first `_MAX_CHARACTERS` are read."""
        text = text[:_MAX_CHARACTERS]
        rest = _FILTER.sub(" ", text)
        query_chunks = chunks(rest)
        words: dict[str, float] = {}
        for chunk in query_chunks:
            for word, weight in _weighted_words(fold(chunk)):
                words[word] = words.get(word, 0) + weight
        is_unfinished = query_chunks and rest[-1].isalnum() and not is_unspaced(query_chunks[-1])
        return cls(
            words=words,
            camel_case_parts={
                fold(chunk): words_of(chunk)[1:]
                for chunk in query_chunks
                if chunk.isalnum() and not is_unspaced(chunk)
            },
            pairs=term_pairs(rest),
            unfinished_word=fold(query_chunks[-1]).rpartition("-")[2] if is_unfinished else None,
            phrases=_phrases(rest),
            filters=_filters(text),
            name=normalize_name(rest),
            is_blank=not rest.strip(),
        )

    @property
    def facets(self) -> list[str]:
        """Every facet that the query's filters name."""
        return [facet for group in self.filters for facet in group]

    @property
    def filters_on_content(self) -> list[str]:
        """Those of its facets that ask about an artifact's licence or facts."""
        return [facet for facet in self.facets if facet.partition(":")[0] in FILTERS_ON_CONTENT]


def _filters(text: str) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for name, value in _FILTER.findall(text):
        facet = facet_of_filter(name, value)
        group = facet if name.lower() in FILTERS_THAT_ADD_UP else name.lower()
        groups.setdefault(group, []).append(facet)
    return list(groups.values())


def _phrases(text: str) -> list[str]:
    outside = chunks(_PHRASE.sub(" ", text).lower())
    is_sentence = sum(word in STOP_WORDS for word in outside) >= _SENTENCE_STOP_WORDS
    if is_sentence or len(outside) >= _PASTED_TEXT_WORDS:
        return []
    return [phrase for phrase in map(normalize_name, _PHRASE.findall(text)) if phrase]


def _weighted_words(chunk: str) -> list[tuple[str, float]]:
    """Return the words to look up for `chunk`. A script without spaces is looked up in pairs."""
    if is_unspaced(chunk) and len(chunk) > 1:
        return [("".join(pair), 1) for pair in pairwise(chunk)]
    words = words_of(chunk)
    return [(word, weights.IDENTIFIER if len(words) > 1 else 1) for word in words]
