"""Parse the text of a search query into words, "quoted phrases" and filters such as `kind:plan`.

Any text is a valid query, because all other punctuation only separates words. This module reads and
writes nothing.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from cartex.core.search.analysis import chunks, is_unspaced, normalize_name, words_of
from cartex.core.search.documents import FILTERS

_FILTER = re.compile(rf"(?<!\S)({'|'.join(FILTERS)}):(\S+)", re.IGNORECASE)
_PHRASE = re.compile(r'["“„«]([^"“”„«»]*)["”“»]')
_MAX_CHARACTERS = 10_000
_PASTED_TEXT_WORDS = 12
"""A query with this many words outside quotes is taken as pasted text, and its quotes are ignored."""


@dataclass(frozen=True, slots=True)
class Query:
    """A parsed query. All its text is folded, that is, without case and accents."""

    words: dict[str, float]
    """Each word with its weight: 1 each time it appears, or 0.5 as part of a name like `node.js`."""
    unfinished_word: str | None
    """The last word, if nothing follows it, because the user may still be typing it."""
    phrases: list[str]
    """The quoted phrases, each of which a hit must contain."""
    filters: list[list[str]]
    """Groups of facets, such as `kind:plan`. A hit must have at least one facet of every group.

    Filters with the same name form one group, but each tag is a group of its own.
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
            for word, weight in _weighted_words(chunk):
                words[word] = words.get(word, 0) + weight
        is_unfinished = query_chunks and rest[-1].isalnum() and not is_unspaced(query_chunks[-1])
        return cls(
            words=words,
            unfinished_word=query_chunks[-1] if is_unfinished else None,
            phrases=_phrases(rest),
            filters=_filters(text),
            name=normalize_name(rest),
            is_blank=not rest.strip(),
        )

    @property
    def facets(self) -> list[str]:
        """Every facet that the query's filters name."""
        return [facet for group in self.filters for facet in group]


def _filters(text: str) -> list[list[str]]:
    groups: dict[str, list[str]] = {}
    for match in _FILTER.finditer(text):
        facet = match[0].casefold().replace('"', "")
        group = facet if facet.startswith("tag:") else match[1].lower()
        groups.setdefault(group, []).append(facet)
    return list(groups.values())


def _phrases(text: str) -> list[str]:
    if len(chunks(_PHRASE.sub(" ", text))) >= _PASTED_TEXT_WORDS:
        return []
    return [phrase for phrase in map(normalize_name, _PHRASE.findall(text)) if phrase]


def _weighted_words(chunk: str) -> list[tuple[str, float]]:
    """Return the words to look up for `chunk`. A script without spaces is looked up in pairs."""
    if is_unspaced(chunk) and len(chunk) > 1:
        return [("".join(pair), 1) for pair in pairwise(chunk)]
    whole, *parts = words_of(chunk)
    return [(whole, 1), *((part, 0.5) for part in parts)]
