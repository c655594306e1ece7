"""Pick the short excerpt of a document that best shows why it matched a search.

The excerpt is the stretch of text with the most different matches. This module only computes on the
document that it is given.
"""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

from cartex.core.search.analysis import term_spans
from cartex.core.search.documents import Document

_LENGTH = 200
"""The most characters of the document that an excerpt shows."""
_CONTEXT_BEFORE = 50
"""The most characters that come before the first match, if the text has to be cut."""
_WORD_BREAK_RANGE = 30
"""An excerpt ends up to this many characters early, so as to end between two words."""
_MAX_MATCHES_PER_TEXT = 60
_MAX_EXCERPTS_TRIED = 3
_HEADING_OR_BOLD = re.compile(r"^#{1,6} |\*\*(\w[^*\n]*)\*\*", re.MULTILINE)
"""Markdown to remove. A heading's `#` means nothing on one line, and bold would look like a match."""


@dataclass(frozen=True, slots=True)
class Snippet:
    """An excerpt of a document, on one line, with the matched words set apart."""

    file: str
    """The file that the text came from, or "" if it has none, as a description doesn't."""
    pieces: list[str]
    """The text in pieces that alternate between unmatched and matched, starting with unmatched."""

    def __str__(self) -> str:
        """Return the text, with `**` around each match."""
        return "".join(
            f"**{piece}**" if index % 2 else piece for index, piece in enumerate(self.pieces)
        )


class _Match(NamedTuple):
    position: int
    word: str


def snippet_of(document: Document, terms: Collection[str]) -> Snippet:
    """Return the excerpt that shows the most of `terms`, or else the start of the document."""
    texts = [(file, text) for file, text in document.texts if text.strip()]
    if not texts:
        return Snippet("", [""])
    if terms:
        # Stemming a whole document is slow, so try the quick, inexact search first.
        for find_matches in (_likely_matches, _exact_matches):
            matches = [
                list(islice(find_matches(text, terms), _MAX_MATCHES_PER_TEXT)) for _, text in texts
            ]
            if snippet := _best_snippet(texts, matches, terms):
                return snippet
    file, text = texts[0]
    return Snippet(file, [_excerpt_at(text, 0)])


def _likely_matches(text: str, terms: Collection[str]) -> Iterator[_Match]:
    """Yield the words that start as one of the terms does."""
    prefixes = "|".join(sorted({re.escape(term[: max(3, len(term) - 2)]) for term in terms}))
    for match in re.finditer(rf"(?<![a-z0-9])(?:{prefixes})", text, re.IGNORECASE):
        yield _Match(match.start(), match[0].lower())


def _exact_matches(text: str, terms: Collection[str]) -> Iterator[_Match]:
    return (_Match(span.start, span.term) for span in term_spans(text) if span.term in terms)


def _best_snippet(
    texts: list[tuple[str, str]], matches_by_text: list[list[_Match]], terms: Collection[str]
) -> Snippet | None:
    """Return the excerpt with the most different words, or None if the best few match no term."""
    candidates = []
    for text_number, matches in enumerate(matches_by_text):
        positions = [match.position for match in matches]
        for index, first in enumerate(matches):
            end = bisect_left(positions, first.position + _LENGTH - _CONTEXT_BEFORE, index)
            words = {match.word for match in matches[index:end]}
            candidates.append((-len(words), text_number, first.position))
    for _, text_number, position in sorted(candidates)[:_MAX_EXCERPTS_TRIED]:
        file, text = texts[text_number]
        pieces = _split_at_matches(_excerpt_at(text, position), terms)
        if len(pieces) > 1:
            return Snippet(file, pieces)
    return None


def _excerpt_at(text: str, position: int) -> str:
    """Return the text around `position` on one line, with "…" where it was cut."""
    start = 0
    if position > _CONTEXT_BEFORE and len(text) > _LENGTH:
        start = position - _CONTEXT_BEFORE
        if (space := text.find(" ", start, position)) != -1:
            start = space + 1
    end = start + _LENGTH
    if end < len(text) and (space := text.rfind(" ", end - _WORD_BREAK_RANGE, end)) != -1:
        end = space
    excerpt = " ".join(_HEADING_OR_BOLD.sub(r"\1", text[start:end]).split())
    return ("…" if start > 0 else "") + excerpt + ("…" if end < len(text) else "")


def _split_at_matches(text: str, terms: Collection[str]) -> list[str]:
    """Return `text` as `Snippet.pieces`. Matches that touch or overlap become one piece."""
    boundaries = [0]
    for span in sorted(span for span in term_spans(text) if span.term in terms):
        if len(boundaries) > 1 and span.start <= boundaries[-1]:
            boundaries[-1] = max(boundaries[-1], span.end)
        else:
            boundaries += [span.start, span.end]
    return [text[start:end] for start, end in pairwise([*boundaries, len(text)])]
