"""Text as people save it, and text made safe to show."""

import codecs
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from cartex.core.findings import Refused, error

# UTF-32 comes first, because its little-endian mark starts with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
BOM = "\ufeff"

_LFS = "version https://git-lfs.github.com/spec/"
_PAGE = r"(?s)(?:<\?xml.*?>\s*)?(?:(?><!--.*?-->)\s*)*+<(?:!doctype html|html[\s>])"
_MARKUP = r"<(?:!--|(?:head|body|title|meta|script|div|center|h1|a|p)[\s>])"
_STATUS = r"([45]\d\d):? [a-z ]{5,30}\s*"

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


def encoding_of(data: bytes) -> str:
    """The Unicode encoding that `data` announces, by its mark or by its pattern of zero bytes."""
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return encoding
    if len(data) >= 4 and len(data) % 2 == 0:
        if data[0] and data[2] and not data[1] and not data[3]:
            return "utf-16-le"
        if data[1] and data[3] and not data[0] and not data[2]:
            return "utf-16-be"
    return "utf-8"


def decode(data: bytes, *, may_be_empty: bool = False) -> str:
    """Decode a user's text file, without its byte order mark. Never guesses a legacy code page."""
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding).lstrip(BOM)
    except UnicodeDecodeError as problem:
        line = data.count(b"\n", 0, problem.start) + 1
        what = _container(data) or f"not {encoding.upper()} text (line {line}). Save it as UTF-8"
        raise Refused(error("not-text", f"The file is {what}.")) from None
    if not may_be_empty and (not text or text.isspace()):
        raise Refused(error("stand-in-file", "The file is empty. Download or export it again."))
    refuse_stand_in(text)
    return text


def decode_losslessly(data: bytes) -> tuple[str, str]:
    """(text, encoding) for any bytes at all, such that encoding the text gives `data` again."""
    for encoding in (encoding_of(data), "cp1252"):
        with suppress(UnicodeDecodeError):
            return data.decode(encoding), encoding
    return data.decode("latin-1"), "latin-1"


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8192] and decode_losslessly(data)[1] in ("utf-8", "cp1252", "latin-1")


def _container(data: bytes) -> str | None:
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        return "a zip or gzip archive. Unpack it first"
    if b"\0" in data[:4096]:
        return "binary, and neither a cartridge nor a text document. Check that it's the right file"
    return None


def is_lfs_pointer(data: bytes) -> bool:
    return data.startswith(_LFS.encode())


def refuse_stand_in(text: str, *, may_hold_markup: bool = False) -> None:
    """Name what a failed download or checkout leaves in a file's place."""
    head = text[:1024].lstrip().lower()
    if head.startswith(("{", "[")):  # So verifying JSON compiles no pattern.
        return
    if head.startswith(_LFS):
        what = "a Git LFS pointer, not the content. Run `git lfs pull`"
    elif re.match(_PAGE, head) or (re.match(_MARKUP, head) and not may_hold_markup):
        what = "an HTML page, probably an error or sign-in page. Download the raw file"
    elif head.startswith("<?xml"):
        what = "XML, probably a server's error message. Check the address and your access"
    elif status := re.fullmatch(_STATUS, head):
        what = f"a server's error message ({status[1]}). Check the address and your access"
    else:
        return
    raise Refused(error("stand-in-file", f"The file is {what}."))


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
