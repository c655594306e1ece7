"""Turn a file into the texts that programs could read it as, and search those texts quickly.

The facts and the secret scan both use this, so that a file can't hide anything by its encoding or
by the way its lines are broken. This module does no I/O.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import accumulate
from json import detect_encoding
from typing import TYPE_CHECKING

from cartex.core.parsing.text import BOM

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

_FEW_KEYWORDS = 3
"""Up to this many are found quickest by searching for one after another."""
# A line is continued by a backslash in a shell, a backtick in PowerShell and a caret in cmd.
_CONTINUATION = re.compile(r"\n(?:(?<=\\\n)|(?<=[ \t][`^]\n))")


def as_utf8(data: bytes) -> str:
    """Return the bytes read as UTF-8, without a byte order mark.

    An invalid byte is read as Windows-1252, and doesn't change how the others are read.
    """
    try:
        return data.decode().removeprefix(BOM)
    except UnicodeDecodeError:
        text = data.decode(errors="surrogateescape").removeprefix(BOM)
        return text.translate(_windows_1252_table())


@cache
def _windows_1252_table() -> str:
    """Map each escaped byte to its character. A string is a much quicker table than a dict."""
    unchanged = "".join(map(chr, range(0xDC80)))
    return unchanged + bytes(range(128, 256)).decode("cp1252", "replace")


def as_utf16_or_32(data: bytes) -> str | None:
    """Return the bytes read as UTF-16 or UTF-32, or None if they are not valid as either.

    A file of another kind can be valid by chance or by design, so read it as UTF-8 as well.
    """
    encoding = detect_encoding(data)
    if not encoding.startswith("utf-8"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding).removeprefix(BOM)
    return None


def without_zero_bytes(data: bytes) -> str:
    """Return the text as a shell reads it, which skips zero bytes.

    This also shows the ASCII in any stretch of UTF-16 or UTF-32, wherever in the file it starts.
    """
    data = data.replace(b"\0", b"")
    return as_utf8(data[2:] if data.startswith((b"\xff\xfe", b"\xfe\xff")) else data)


def ascii_lower(text: str) -> str:
    """Return `text` with its ASCII letters in lower case, so that every offset stays the same."""
    if text.isascii():
        return text.lower()
    return text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")


def offsets_of(keywords: tuple[str, ...], text: str) -> list[int]:
    """Return each offset at which a keyword starts, in rising order. The keywords are ASCII.

    Trying a pattern at these offsets is many times quicker than searching for one that starts with
    a choice of words.
    """
    if len(keywords) > _FEW_KEYWORDS and (automaton := _automaton(keywords)):
        # One byte for each character keeps the offsets, and spares the library converting them.
        matches = automaton.find_matches_as_indexes(text.encode("ascii", "replace"))
        # The library is five times as fast if it skips matches that overlap, so they are added here.
        overlaps = _possible_overlaps(keywords)
        return [
            start + shift
            for index, start, _ in matches
            for shift in overlaps[index]
            if not shift or text.startswith(keywords, start + shift)
        ]
    offsets = set()
    for keyword in keywords:
        offset = text.find(keyword)
        while offset >= 0:
            offsets.add(offset)
            offset = text.find(keyword, offset + 1)
    return sorted(offsets)


@cache
def _possible_overlaps(keywords: tuple[str, ...]) -> list[list[int]]:
    """Return for each keyword the places in it at which a keyword could start, 0 included."""
    beginnings = {word[:end] for word in keywords for end in range(1, len(word))}
    return [
        [at for at in range(len(word)) if word[at:] in beginnings or word.startswith(keywords, at)]
        for word in keywords
    ]


@cache
def _automaton(keywords: tuple[str, ...]) -> "BytesAhoCorasick | None":
    """Return an object that finds all the keywords in one pass, or None in the browser.

    It is only for speed. The results are the same without it.
    """
    try:
        from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind
    except ImportError:
        return None
    patterns = [word.encode() for word in keywords]
    return BytesAhoCorasick(patterns, MatchKind.LeftmostLongest, Implementation.DFA)


def matches_at(
    starts: tuple[str, ...], pattern: re.Pattern[str], text: str
) -> Iterator[re.Match[str]]:
    """Yield what `pattern.finditer` would, given that every match begins with one of `starts`."""
    end = 0
    for offset in offsets_of(starts, text):
        if offset >= end and (match := pattern.match(text, offset)):
            end = match.end()
            yield match


def matches_on_lines_with(
    keywords: tuple[str, ...], pattern: re.Pattern[str], text: str
) -> Iterator[re.Match[str]]:
    """Yield the matches of `pattern` in the lines that hold a keyword, in order of position."""
    end = 0
    for offset in offsets_of(keywords, text):
        if offset >= end:
            start = text.rfind("\n", 0, offset) + 1
            end = text.find("\n", offset) + 1 or len(text)
            yield from pattern.finditer(text, start, end)


class JoinedLines:
    """A text with LF line ends and its continued lines joined, which knows the original lines."""

    def __init__(self, text: str, joiner: str = "") -> None:
        """Put `joiner` in the place of each continuation mark and its line end."""
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        *continued, last = _CONTINUATION.split(text)
        self.joins: list[int] = []
        """The offset in `text` at which each continuing line starts."""
        for part in continued:
            self.joins.append((self.joins[-1] if self.joins else 0) + len(part) - 1 + len(joiner))
        self._joined = joiner.join([*(part[:-1] for part in continued), last])
        self.text = self._joined.replace("\r", "\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        # A carriage return on its own ends a command, but editors and git don't count it as a line.
        return list(accumulate([len(line) + 1 for line in self._joined.split("\n")]))

    def line_at(self, offset: int) -> int:
        """Return the number of the original line that holds the character at `offset`."""
        return 1 + bisect_right(self._line_starts, offset) + bisect_right(self.joins, offset)
