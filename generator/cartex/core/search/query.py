"""A query: words, "quoted phrases" and filters. Any other punctuation just parts words."""

import re
from dataclasses import dataclass
from itertools import pairwise

from cartex.core.search.analysis import chunks, is_unspaced, name_key, words_of
from cartex.core.search.documents import FILTERS

_FILTER = re.compile(rf"(?<!\S)({'|'.join(FILTERS)}):(\S+)", re.IGNORECASE)
_PHRASE = re.compile(r'["“„«]([^"“”„«»]*)["”“»]')
_LONGEST = 10_000
_PROSE_WORDS = 12
"""With this many words outside them, quotes are pasted prose, and demand no phrase."""


@dataclass(frozen=True, slots=True)
class Query:
    words: dict[str, float]
    """Folded, with how often each was said."""
    typing: str | None
    """The last word, if nothing follows it, so that it may be unfinished."""
    phrases: list[str]
    filters: dict[str, list[str]]
    """For each filter, its facets. One of each filter's must hold, and every tag."""
    name: str
    is_blank: bool
    """It holds nothing but filters."""

    @classmethod
    def parse(cls, text: str) -> "Query":
        text = text[:_LONGEST]
        filters: dict[str, list[str]] = {}
        for match in _FILTER.finditer(text):
            facet = match[0].casefold().replace('"', "")
            filters.setdefault(facet if facet.startswith("tag:") else match[1].lower(), []).append(
                facet
            )
        rest = _FILTER.sub(" ", text)
        found = chunks(rest)
        words: dict[str, float] = {}
        for chunk in found:
            for word, weight in _weighted(chunk):
                words[word] = words.get(word, 0) + weight
        is_typing = found and rest[-1].isalnum() and not is_unspaced(found[-1])
        phrases = [key for phrase in _PHRASE.findall(rest) if (key := name_key(phrase))]
        if len(chunks(_PHRASE.sub(" ", rest))) >= _PROSE_WORDS:
            phrases = []
        return cls(
            words,
            found[-1] if is_typing else None,
            phrases,
            filters,
            name_key(rest),
            not rest.strip(),
        )


def _weighted(chunk: str) -> list[tuple[str, float]]:
    if is_unspaced(chunk) and len(chunk) > 1:
        return [("".join(pair), 1) for pair in pairwise(chunk)]
    whole, *parts = words_of(chunk)
    return [(whole, 1), *((part, 0.5) for part in parts)]


def within_one_edit(one: str, other: str) -> bool:
    """One letter added, dropped or changed, or two neighbours swapped."""
    if abs(len(one) - len(other)) > 1:
        return False
    at = next(
        (i for i, (a, b) in enumerate(zip(one, other, strict=False)) if a != b),
        min(len(one), len(other)),
    )
    a, b = one[at:], other[at:]
    return a[1:] == b[1:] or a[1:] == b or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
