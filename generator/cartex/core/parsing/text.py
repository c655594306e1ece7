"""Turn the bytes of a user's file into text, and recognise files that are not what they should be.

The standard library's `json.detect_encoding` tells UTF-8, UTF-16 and UTF-32 apart, with or without
a byte order mark. It works on any text that starts with a mark or with ASCII. This module does no
I/O.
"""

import re
from json import detect_encoding

from cartex.core.base.findings import Refused, error

BOM = "\ufeff"

_LFS = "version https://git-lfs.github.com/spec/"
_PAGE = r"(?s)(?:<\?xml.*?>\s*)?(?:(?><!--.*?-->)\s*)*+<(?:!doctype html|html[\s>])"
_MARKUP = r"<(?:!--|(?:head|body|title|meta|script|div|center|h1|a|p)[\s>])"
_STATUS = r"([45]\d\d):? [a-z ]{5,30}\s*"


class NotText(Refused):
    """The file is not the text that was expected. The message never quotes its content."""


def decode(data: bytes, *, may_be_empty: bool = False, may_hold_markup: bool = False) -> str:
    """Return the text of a Unicode file, without its byte order mark.

    Raise `NotText` if it isn't Unicode, is empty, or is what a failed download leaves behind.
    """
    try:
        text = data.decode(detect_encoding(data)).lstrip(BOM)
    except UnicodeDecodeError as problem:
        line = problem.object.count(b"\n", 0, problem.start) + 1
        not_unicode = f"not {problem.encoding.upper()} text (line {line}). Save it as UTF-8"
        message = f"The file is {_describe_binary(data) or not_unicode}."
        raise NotText(error("not-text", message)) from None
    if not may_be_empty and (not text or text.isspace()):
        raise NotText(error("stand-in-file", "The file is empty. Download or export it again."))
    refuse_stand_in(text, may_hold_markup=may_hold_markup)
    return text


def decode_any(data: bytes) -> str:
    """Return text for any bytes, to show, search or compare. It has no byte order mark.

    A file that isn't Unicode is read as Windows-1252, as a web browser reads it.
    """
    try:
        return data.decode(detect_encoding(data)).lstrip(BOM)
    except UnicodeDecodeError:
        return data.decode("cp1252", "replace")


def is_binary(data: bytes) -> bool:
    """Return whether the file has a NUL character near its start, which is git's test too."""
    return "\0" in data[:8192].decode(detect_encoding(data), "replace")


def _describe_binary(data: bytes) -> str | None:
    if data.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        return "a zip or gzip archive. Unpack it first"
    if b"\0" in data[:4096]:
        return "binary, and neither a cartridge nor a text document. Check that it's the right file"
    return None


def is_lfs_pointer(data: bytes) -> bool:
    """Return whether this is the small file that Git LFS leaves in place of the real content."""
    return data.startswith(_LFS.encode())


def refuse_stand_in(text: str, *, may_hold_markup: bool = False) -> None:
    """Raise `NotText` if this is an error page or a Git LFS pointer, and not the wanted file."""
    head = text[:1024].lstrip().lower()
    if head.startswith(("{", "[")):  # This is JSON, so no pattern need be compiled.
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
