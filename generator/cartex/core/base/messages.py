"""Helpers for writing messages, and for showing untrusted text safely in a terminal or a page."""

import re
from collections.abc import Iterable
from functools import cache

# This matches control characters, characters that reorder or break a line or are invisible, and
# lone surrogates. It leaves out the joiners and the two emoji selectors, which ordinary text uses.
_UNPRINTABLE = (
    r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufffe\uffff\ud800-\udfff"
    r"\xad\u034f\u115f\u1160\u180e\u3164\ufe00-\ufe0d\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]"
)


_PLAIN_ASCII = bytes(range(32, 127)) + b"\t\n\r"


def without_plain_ascii(text: str) -> str:
    """Return `text` without its printable ASCII characters, tabs and line ends.

    Little is usually left, so searching the result for a rare character is far quicker than
    searching the whole text.
    """
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN_ASCII)
    return rest.decode(errors="surrogatepass")


@cache
def _unprintable_pattern() -> re.Pattern[str]:
    return re.compile(_UNPRINTABLE)


def printable(text: str) -> str:
    """Return `text` as one line that is safe to print in a terminal.

    Control characters and invisible characters are replaced with their Python escapes.
    """
    if text.isascii() and text.isprintable():
        return text
    return _unprintable_pattern().sub(lambda match: ascii(match[0])[1:-1], text)


def visible(text: str) -> str:
    """Escape what `printable` does, but keep tabs and line ends, which a page can show."""
    if (text.isascii() and text.isprintable()) or not _unprintable_pattern().search(
        without_plain_ascii(text)
    ):
        return text
    return _unprintable_pattern().sub(
        lambda match: match[0] if match[0] in "\t\n\r" else printable(match[0]), text
    )


def quoted(value: object, width: int = 90) -> str:
    """Return an untrusted value for use in a message: shortened, escaped, and quoted if text."""
    text = str(value)
    text = printable(text if len(text) <= width else text[: width - 1] + "…")
    return f"'{text}'" if isinstance(value, str) else text


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, as in "1 file" or "1,200 files"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int = 6) -> str:
    """Join the first `most` items with commas, and say how many more there are."""
    names = list(items)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(word: str, known: Iterable[str]) -> str:
    """Return " Did you mean 'x'?" for the nearest of `known`, or "" if none is close."""
    from difflib import get_close_matches

    by_lowercase = {name.casefold(): name for name in known}
    nearest = get_close_matches(word.casefold()[:200], by_lowercase, n=1)
    return f" Did you mean {quoted(by_lowercase[nearest[0]])}?" if nearest else ""
