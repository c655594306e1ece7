"""Text as people save it, and text made safe to show."""

import codecs
import re
from contextlib import suppress

from cartex.core.base.findings import Refused, error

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


class NotText(Refused):
    """The file is not the text that was expected. The message never quotes its content."""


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
        raise NotText(error("not-text", f"The file is {what}.")) from None
    if not may_be_empty and (not text or text.isspace()):
        raise NotText(error("stand-in-file", "The file is empty. Download or export it again."))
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
    raise NotText(error("stand-in-file", f"The file is {what}."))
