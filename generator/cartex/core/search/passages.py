"""Cut a document into passages that can each stand in a prompt."""

import re
from collections.abc import Iterator

from cartex.core.base.tokens import estimate_tokens

_PARAGRAPH = re.compile(
    r"^ *(```|~~~).*?^ *\1[^\n]*|(?:^(?! *(?:```|~~~))[^\n]*\S[^\n]*\n?)+|^[^\n]*\S[^\n]*",
    re.MULTILINE | re.DOTALL,
)
_SENTENCE_END = re.compile(r"(?<=\n)|(?<=[.!?] )|(?<=[。！？])")


def passages(text: str, size: int) -> Iterator[tuple[str, str]]:
    """(the heading above it, the passage). Each is at most about `size` tokens."""
    heading, pieces, used = "", list[str](), 0
    for match in _PARAGRAPH.finditer(text):
        paragraph = match[0].strip("\n")
        title = re.match(r"#{1,6} +(.*)\n?", paragraph)
        for index, piece in enumerate(
            _fitted(paragraph[title.end() :] if title else paragraph, size) or [""]
        ):
            cost = estimate_tokens(piece)
            if pieces and ((title and not index) or used + cost > size):
                yield heading, "\n\n".join(pieces)
                pieces, used = [], 0
            heading = title[1].strip() if title else heading
            pieces += [piece] if piece else []
            used += cost
    if pieces:
        yield heading, "\n\n".join(pieces)


def _fitted(paragraph: str, size: int) -> list[str]:
    """A paragraph that is too long is cut between lines or sentences, and failing that anywhere."""
    parts: list[str] = []
    used = size
    for sentence in _SENTENCE_END.split(paragraph):
        width = len(sentence) if estimate_tokens(sentence) <= size else size
        for piece in (sentence[i : i + width] for i in range(0, len(sentence), width or 1)):
            used += (cost := estimate_tokens(piece))
            if used > size or not parts:
                parts.append("")
                used = cost
            parts[-1] += piece
    return [part.rstrip() for part in parts if part.strip()]
