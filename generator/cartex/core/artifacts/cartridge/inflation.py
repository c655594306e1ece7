"""Deflate streams, read a piece at a time and never past their declared size."""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import ModuleType

RAW, ZLIB = -15, 15
"""The window bits of the two framings."""
_PIECE, _WORTH_AN_IMPORT = 1 << 20, 1 << 22


class Broken(Exception):
    """The bytes are not one whole stream."""


class TooLong(Exception):
    """A stream gave more bytes than were declared."""


def library_for(size: int) -> ModuleType:
    """zlib-ng gets through a bomb many times sooner, but is not to be had in the browser."""
    if size > _WORTH_AN_IMPORT:
        with suppress(ImportError):
            from zlib_ng import zlib_ng

            return zlib_ng
    return zlib


def inflate(
    chunks: Iterable[bytes], window: int, most: int, library: ModuleType
) -> Iterator[bytes]:
    stream, total = library.decompressobj(window), 0
    try:
        for chunk in chunks:
            if stream.eof:
                raise Broken
            while not stream.eof and (piece := stream.decompress(chunk, _PIECE)):
                total += len(piece)
                if total > most:
                    raise TooLong
                yield piece
                chunk = stream.unconsumed_tail
    except library.error:
        raise Broken from None
    if not stream.eof or stream.unused_data:
        raise Broken
