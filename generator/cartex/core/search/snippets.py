"""The short stretch of a document that best shows why it matched."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice

from cartex.core.search.analysis import located_terms
from cartex.core.search.documents import Document

_WIDTH, _LEAD = 200, 50
_MOST_PLACES = 60
_MARKDOWN = re.compile(r"^#{1,6} |\*\*(\w[^*\n]*)\*\*", re.MULTILINE)
"""A heading's signs mean nothing on one line, and bold text would pass for a match."""


@dataclass(frozen=True, slots=True)
class Snippet:
    file: str
    pieces: list[str]
    """Plain text and matched text by turns, starting with plain."""

    def __str__(self) -> str:
        return "".join(
            f"**{piece}**" if index % 2 else piece for index, piece in enumerate(self.pieces)
        )


def snippet_of(document: Document, terms: Collection[str]) -> Snippet:
    texts = [(file, text) for file, text in document.texts if text.strip()]
    for find in (_likely_places, _exact_places) if terms else ():
        places = [list(islice(find(text, terms), _MOST_PLACES)) for _, text in texts]
        if found := _best(texts, places, terms):
            return found
    return Snippet(texts[0][0], [_window(texts[0][1], 0)]) if texts else Snippet("", [""])


def _likely_places(text: str, terms: Collection[str]) -> Iterator[tuple[int, str]]:
    """Stemming a whole document is slow, so look first for words that start as a term does."""
    starts = "|".join(sorted({re.escape(term[: max(3, len(term) - 2)]) for term in terms}))
    for match in re.finditer(rf"(?<![a-z0-9])(?:{starts})", text, re.IGNORECASE):
        yield match.start(), match[0].lower()


def _exact_places(text: str, terms: Collection[str]) -> Iterator[tuple[int, str]]:
    return ((at, term) for at, _, term in located_terms(text) if term in terms)


def _best(
    texts: list[tuple[str, str]], places: list[list[tuple[int, str]]], terms: Collection[str]
) -> Snippet | None:
    ranked = sorted(
        (-len({word for at, word in found[index:] if at < start + _WIDTH - _LEAD}), number, start)
        for number, found in enumerate(places)
        for index, (start, _) in enumerate(found)
    )
    for _, number, start in ranked[:3]:
        file, text = texts[number]
        if len(pieces := _marked(_window(text, start), terms)) > 1:
            return Snippet(file, pieces)
    return None


def _window(text: str, at: int) -> str:
    start = (
        0
        if at <= _LEAD or len(text) <= _WIDTH
        else text.find(" ", at - _LEAD, at) + 1 or at - _LEAD
    )
    end = start + _WIDTH
    if end < len(text):
        end = max(text.rfind(" ", end - 30, end), end - 30) if " " in text[end - 30 : end] else end
    words = _MARKDOWN.sub(r"\1", text[start:end]).split()
    return "…" * (start > 0) + " ".join(words) + "…" * (end < len(text))


def _marked(text: str, terms: Collection[str]) -> list[str]:
    edges = [0]
    for start, end in sorted(
        (start, end) for start, end, term in located_terms(text) if term in terms
    ):
        if len(edges) > 1 and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += [start, end]
    return [text[start:end] for start, end in zip(edges, [*edges[1:], len(text)], strict=True)]
