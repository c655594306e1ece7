"""Decompress a deflate stream a piece at a time, and stop if it outgrows its declared size.

This keeps a small, hostile file (a decompression bomb) from filling the memory.
"""

import zlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from types import ModuleType

RAW, ZLIB = -15, 15
"""The values of zlib's window bits that select a raw deflate stream and a zlib stream."""
_PIECE_BYTES, _ZLIB_NG_ABOVE_BYTES = 1 << 20, 1 << 22


class Broken(Exception):
    """The bytes are not exactly one complete compressed stream."""


class TooLong(Exception):
    """The stream decompresses to more bytes than were declared."""


def library_for(size: int) -> ModuleType:
    """Return the module to decompress `size` bytes with: zlib-ng if they are many, or else zlib.

    zlib-ng is many times faster on a decompression bomb, but the browser does not have it.
    """
    if size > _ZLIB_NG_ABOVE_BYTES:
        with suppress(ImportError):
            from zlib_ng import zlib_ng

            return zlib_ng
    return zlib


def inflate(
    chunks: Iterable[bytes], window: int, max_bytes: int, library: ModuleType
) -> Iterator[bytes]:
    """Yield the decompressed content in pieces. Raise `TooLong` once it passes `max_bytes`.

    Raise `Broken` if the stream is corrupt, ends early or is followed by other bytes.
    """
    stream, total = library.decompressobj(window), 0
    try:
        for chunk in chunks:
            if stream.eof:
                raise Broken
            while not stream.eof and (piece := stream.decompress(chunk, _PIECE_BYTES)):
                total += len(piece)
                if total > max_bytes:
                    raise TooLong
                yield piece
                chunk = stream.unconsumed_tail
    except library.error:
        raise Broken from None
    if not stream.eof or stream.unused_data:
        raise Broken
