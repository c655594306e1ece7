"""Find the characters in a text that a reader can't see, or that reorder what is shown."""

import re
import unicodedata
from collections.abc import Iterator

from cartex.core.base.messages import count, printable, without_plain_ascii

_HIDDEN = re.compile(
    r"[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180e\u200b-\u200f"
    r"\u2028-\u202e\u2060-\u206f\u3164\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    r"\U0001d173-\U0001d17a\U000e0000-\U000e0fff]+|[\ufe00-\ufe0f]+"
)
# A terminal prints what follows a carriage return over what came before it.
_OVERPRINT = re.compile(r"\r(?<=[^\r\n]\r)(?=[^\r\n])")
# Inside one line, a page would draw these as a space, as a line break or not at all.
_LINE_CONTROLS = re.compile(r"[\r\x0b\x0c]+")
_MAX_DESCRIBED_CHARS = 200
_JOINERS = ("\u200c", "\u200d")
_DIRECTION_MARKS = ("\u200e", "\u200f", "\u061c")
_FIRST_TAG = 0xE0000
_BLACK_FLAG = "\U0001f3f4"
# The emoji for the flags of England, Scotland and Wales are a black flag followed by these tags.
_FLAG_TAGS = [
    "".join(chr(_FIRST_TAG + ord(char)) for char in f"{region}\x7f")
    for region in ("gbeng", "gbsct", "gbwls")
]


def find_hidden_text(text: str) -> Iterator[tuple[int, str]]:
    """Yield the line and a description of each run of hidden characters."""
    runs = list(_OVERPRINT.finditer(text)) if "\n" in text else []
    if _HIDDEN.search(without_plain_ascii(text)):
        runs += (run for run in _HIDDEN.finditer(text) if not _is_ordinary(text, run))
    line, position = 1, 0
    for run in sorted(runs, key=lambda run: run.start()):
        line, position = line + text.count("\n", position, run.start()), run.start()
        yield line, _describe(run[0])


def split_at_hidden(line: str) -> list[str]:
    """Return a line in pieces, of which those at odd indexes describe its hidden characters."""
    if line.isascii() and line.isprintable():
        return [line]
    text = f" {line}"  # The space keeps U+FEFF from being taken for a byte order mark.
    runs = [run for run in _HIDDEN.finditer(text) if not _is_ordinary(text, run)]
    pieces, position = [], 1
    for run in sorted([*runs, *_LINE_CONTROLS.finditer(text)], key=lambda run: run.start()):
        for start in range(run.start(), run.end(), _MAX_DESCRIBED_CHARS):
            end = min(start + _MAX_DESCRIBED_CHARS, run.end())
            pieces += [text[position:start], _describe(text[start:end])]
            position = end
    return [*pieces, text[position:]]


def _is_ordinary(text: str, match: re.Match[str]) -> bool:
    """Return whether the run is part of how an emoji or a writing system is normally spelled."""
    run, start = match[0], match.start()
    before, after = text[start - 1 : start], text[match.end() : match.end() + 1]
    if len(run) > 1:
        return before == _BLACK_FLAG and run in _FLAG_TAGS
    if run == "\ufeff":
        return start == 0  # This is a byte order mark.
    if run in _DIRECTION_MARKS:
        return any(unicodedata.bidirectional(char) in ("R", "AL") for char in before + after)
    if "\ufe00" <= run <= "\ufe0f":  # A selector picks the form of an emoji, or makes a keycap.
        return not before.isascii() or before in tuple("#*0123456789")
    if "\U000e0100" <= run <= "\U000e01ef":  # These pick the form of a Chinese character.
        return bool(before) and unicodedata.name(before, "").startswith("CJK")
    return run in _JOINERS and not before.isascii()


def _describe(run: str) -> str:
    detail = f"U+{ord(run[0]):04X} {unicodedata.name(run[0], 'control character')}"
    if len(run) > 1:
        detail += f" and {count(len(run) - 1, 'more hidden character')}"
    # Unicode tag characters are invisible copies of ASCII, so they can spell a message.
    codes = (ord(char) - _FIRST_TAG for char in run[:_MAX_DESCRIBED_CHARS])
    if spelled := "".join(chr(code) for code in codes if 0x20 <= code < 0x7F):
        detail += f", spelling {printable(spelled)!r}"
    return detail
