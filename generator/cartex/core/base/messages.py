"""Helpers for writing messages, and for showing untrusted text safely in a terminal or a page."""

import re
from collections.abc import Iterable
from functools import cache

# Controls, the characters that reorder or break a line or show nothing, and lone surrogates. The
# joiners and the two emoji selectors are not here: ordinary text is spelled with them.
_UNPRINTABLE = (
    r"[\x00-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f\ufeff\ufffe\uffff\ud800-\udfff"
    r"\xad\u034f\u115f\u1160\u180e\u3164\ufe00-\ufe0d\uffa0\ufff9-\ufffb\U000e0000-\U000e0fff]"
)


_PLAIN_ASCII = bytes(range(32, 127)) + b"\t\n\r"


def unusual(text: str) -> str:
    """`text` less its printable ASCII, tabs and line ends. Searching this first is far quicker."""
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN_ASCII)
    return rest.decode(errors="surrogatepass")


@cache
def _unprintable() -> re.Pattern[str]:
    return re.compile(_UNPRINTABLE)


def printable(text: str) -> str:
    """`text` on one line, with whatever could steer a terminal or hide content spelled out."""
    if text.isascii() and text.isprintable():
        return text
    return _unprintable().sub(lambda match: ascii(match[0])[1:-1], text)


def visible(text: str) -> str:
    """The same for a page, which can show lines and tabs."""
    if (text.isascii() and text.isprintable()) or not _unprintable().search(unusual(text)):
        return text
    return _unprintable().sub(
        lambda match: match[0] if match[0] in "\t\n\r" else printable(match[0]), text
    )


def quoted(value: object, width: int = 90) -> str:
    """A stranger's value, short enough to quote in a message."""
    text = str(value)
    text = printable(text if len(text) <= width else text[: width - 1] + "…")
    return f"'{text}'" if isinstance(value, str) else text


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listing(items: Iterable[str], most: int = 6) -> str:
    """Items joined by commas; past `most`, the rest are counted."""
    names = list(items)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence offering the nearest of `known`, with a leading space, or nothing."""
    from difflib import get_close_matches

    by_fold = {name.casefold(): name for name in known}
    close = get_close_matches(word.casefold()[:200], by_fold, n=1)
    return f" Did you mean {quoted(by_fold[close[0]])}?" if close else ""
