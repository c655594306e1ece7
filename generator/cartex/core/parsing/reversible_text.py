"""Read a file as text from which its exact bytes can be made again.

Two things that a cartridge stores depend on this: the original frontmatter of a `SKILL.md`, which
is restored at install, and the hash by which an author waives a suspected secret.
"""

from contextlib import suppress
from typing import NamedTuple

from cartex.core.parsing.text import BOM, decode_any

ENCODINGS = ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be", "cp1252", "latin-1")
"""The encodings that a cartridge may name for an original file."""


class ReversibleText(NamedTuple):
    """Text, with any byte order mark, and the encoding that turns it back into the same bytes."""

    text: str
    encoding: str


def decode_reversibly(data: bytes) -> ReversibleText:
    """Return the text that `decode_any` reads, with the name of an encoding that restores it."""
    readable = decode_any(data)
    for encoding in ENCODINGS:
        with suppress(UnicodeDecodeError):
            if (text := data.decode(encoding)).lstrip(BOM) == readable:
                return ReversibleText(text, encoding)
    return ReversibleText(data.decode("latin-1"), "latin-1")  # It has a character for every byte.
