"""Split Markdown or plain text into passages that are short enough to put in a model's prompt.

A heading always starts a new passage. Paragraphs and fenced code blocks stay whole if they fit.
This module only computes on the text that it is given.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from cartex.core.base.tokens import estimate_tokens

_PARAGRAPH = re.compile(
    r"^ *(```|~~~).*?^ *\1[^\n]*"  # A fenced code block,
    r"|(?:^(?! *(?:```|~~~))[^\n]*\S[^\n]*\n?)+"  # or lines up to a blank line or a fence,
    r"|^[^\n]*\S[^\n]*",  # or the line of a fence that is never closed.
    re.MULTILINE | re.DOTALL,
)
_HEADING = re.compile(r"#{1,6} +(.*)\n?")
_LINE_OR_SENTENCE_END = re.compile(r"(?<=\n)|(?<=[.!?] )|(?<=[。！？])")


class TextPassage(NamedTuple):
    """Some consecutive text, and the nearest heading above it, which is "" if there is none."""

    heading: str
    text: str


def passages(text: str, max_tokens: int) -> Iterator[TextPassage]:
    """Yield the passages of `text` in order. Each has at most about `max_tokens` tokens."""
    heading, pieces, tokens = "", list[str](), 0
    for match in _PARAGRAPH.finditer(text):
        paragraph = match[0].strip("\n")
        if next_heading := _HEADING.match(paragraph):
            if pieces:
                yield TextPassage(heading, "\n\n".join(pieces))
            heading, pieces, tokens = next_heading[1].strip(), [], 0
            paragraph = paragraph[next_heading.end() :]
        for piece in _split_to_fit(paragraph, max_tokens):
            cost = estimate_tokens(piece)
            if pieces and tokens + cost > max_tokens:
                yield TextPassage(heading, "\n\n".join(pieces))
                pieces, tokens = [], 0
            pieces.append(piece)
            tokens += cost
    if pieces:
        yield TextPassage(heading, "\n\n".join(pieces))


def _split_to_fit(paragraph: str, max_tokens: int) -> list[str]:
    """Return `paragraph` in parts that fit, split between lines or sentences where possible."""
    parts: list[str] = []
    tokens = 0
    for sentence in _sentences(paragraph, max_tokens):
        cost = estimate_tokens(sentence)
        if not parts or tokens + cost > max_tokens:
            parts.append("")
            tokens = 0
        parts[-1] += sentence
        tokens += cost
    return [part.rstrip() for part in parts if part.strip()]


def _sentences(paragraph: str, max_tokens: int) -> Iterator[str]:
    """Yield each line or sentence. One that is too long is cut every `max_tokens` characters."""
    for sentence in _LINE_OR_SENTENCE_END.split(paragraph):
        if estimate_tokens(sentence) <= max_tokens:
            yield sentence
        else:
            yield from (sentence[i : i + max_tokens] for i in range(0, len(sentence), max_tokens))
