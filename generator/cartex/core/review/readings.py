"""Turn a file into the texts that programs could read it as, and search those texts quickly.

The facts and the secret scan both use this, so that a file can't hide anything by its encoding or
by the way its lines are broken. This module does no I/O.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from json import detect_encoding

from cartex.core.parsing.text import BOM

_WINDOWS_1252 = {
    0xDC00 + byte: bytes([byte]).decode("cp1252", "replace") for byte in range(128, 256)
}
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
        return text.translate(_WINDOWS_1252)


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
    return text.encode(errors="surrogatepass").lower().decode(errors="surrogatepass")


def offsets_of(keywords: Iterable[str], text: str) -> Iterator[int]:
    """Yield each offset at which a keyword starts, one keyword after another.

    Trying a pattern at these offsets is many times quicker than searching for one that starts with
    a choice of words.
    """
    for keyword in keywords:
        offset = text.find(keyword)
        while offset >= 0:
            yield offset
            offset = text.find(keyword, offset + 1)


def matches_at(
    starts: Iterable[str], pattern: re.Pattern[str], text: str
) -> Iterator[re.Match[str]]:
    """Yield what `pattern.finditer` would, given that every match begins with one of `starts`."""
    end = 0
    for offset in sorted(offsets_of(starts, text)):
        if offset >= end and (match := pattern.match(text, offset)):
            end = match.end()
            yield match


def matches_on_lines_with(
    keywords: Iterable[str], pattern: re.Pattern[str], text: str
) -> Iterator[re.Match[str]]:
    """Yield the matches of `pattern` in the lines that hold a keyword, in order of position."""
    end = 0
    for offset in sorted(offsets_of(keywords, text)):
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
        return list(accumulate(len(line) + 1 for line in self._joined.split("\n")))

    def line_at(self, offset: int) -> int:
        """Return the number of the original line that holds the character at `offset`."""
        return 1 + bisect_right(self._line_starts, offset) + bisect_right(self.joins, offset)
