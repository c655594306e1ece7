"""Read the files that a cartridge stores in its `sqlar` (SQLite archive) table.

A file is stored uncompressed, as raw deflate or as zlib. Its declared size is checked against its
content, and decompression stops once that size is passed. Nothing is written to disk.
"""

import hashlib
import stat
from collections.abc import Iterable
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple, NoReturn

from cartex.core.artifacts.cartridge.database import Database
from cartex.core.artifacts.cartridge.inflation import (
    RAW,
    ZLIB,
    Broken,
    TooLong,
    inflate,
    library_for,
)
from cartex.core.base.digests import PREFIX
from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.parsing import jsontext
from cartex.core.parsing.paths import path_flaw

ROM, SAVE = "rom/", "save/"
"""Paths under `rom/` are signed. Paths under `save/` were added by an agent, and are not."""
_CARTEX_DOCUMENTS = "rom/cartex/"
_LARGEST_CACHED_FILE = 1 << 15


class _Decoding(NamedTuple):
    """The result of decoding a stored file once."""

    window: int | None
    """zlib's window bits, or None if the file is stored uncompressed."""
    digest: str
    content: bytes | None
    """A small file's content, cached because lint, facts, pages and search all read it."""


_parse_cached = lru_cache(64)(jsontext.parse)
"""Parsing is cached because cartridges from one exporter share most of their JSON documents."""


class StoredFile:
    """One file in a cartridge. It is decompressed and hashed when it is first used."""

    def __init__(
        self,
        name: str,
        size: int,
        database: Database,
        rowid: int | None,
        library: ModuleType,
        limits: Limits = LIMITS,
    ) -> None:
        """`rowid` is None for an empty file stored as NULL. `library` is zlib or zlib-ng."""
        self.name, self.size, self._library = name, size, library
        self._database, self._rowid, self._limits = database, rowid, limits
        self._decoding: _Decoding | None = None

    @property
    def digest(self) -> str:
        """The digest of the uncompressed content."""
        return (self._decoding or self._decode()).digest

    def read(self) -> bytes:
        """Return the uncompressed content.

        Raise `Refused` if it is corrupt or has the wrong size.
        """
        window, _, content = self._decoding or self._decode()
        return b"".join(self._chunks(window)) if content is None else content

    def read_json(self) -> Any:
        """Return the parsed JSON. Other callers may share the value, so do not change it."""
        # The size is checked before any time is spent on decompressing.
        self._limits.enforce("document_bytes", self.size, "The document's size")
        parse = _parse_cached if self.size <= _LARGEST_CACHED_FILE else jsontext.parse
        return parse(self.read(), self._limits)

    def _decode(self) -> _Decoding:
        """Find out how the file is compressed, check its size, and hash it."""
        stored_size = 0 if self._rowid is None else self._database.stored_size(self._rowid)
        should_cache, decodings = self._database.is_small and self.size <= _LARGEST_CACHED_FILE, []
        for window in [None] if stored_size == self.size else [RAW, ZLIB]:
            hasher, length, content = hashlib.sha256(), 0, b""
            try:
                for chunk in self._chunks(window):
                    hasher.update(chunk)
                    length += len(chunk)
                    if should_cache:
                        content += chunk
            except Broken:
                continue
            except TooLong:
                self._refuse(
                    "size-mismatch", f"It inflates to more than its declared {self.size:,} bytes."
                )
            if length != self.size:
                self._refuse(
                    "size-mismatch", f"It holds {length:,} bytes, but declares {self.size:,}."
                )
            digest = PREFIX + hasher.hexdigest()
            decodings.append(_Decoding(window, digest, content if should_cache else None))
        # If the bytes decoded both ways, two tools could see different content in the same file.
        if len(decodings) != 1:
            message = f"Its {stored_size:,} bytes are neither the declared {self.size:,} nor one whole deflate stream."
            self._refuse("stream-broken", message)
        self._decoding = decodings[0]
        return decodings[0]

    def _chunks(self, window: int | None) -> Iterable[bytes]:
        chunks = () if self._rowid is None else self._database.chunks(self._rowid)
        return chunks if window is None else inflate(chunks, window, self.size, self._library)

    def _refuse(self, code: str, message: str) -> NoReturn:
        raise Refused(error(code, message, self.name))


def read_files(database: Database, limits: Limits) -> dict[str, StoredFile]:
    """Return every file by its path, without decompressing any.

    Raise `Refused` if a row is not a plain file at a safe path, or if a size is over the limit.
    """
    sizes, rowids = {}, {}
    rows = database.rows_by_key("sqlar", "name, mode, sz, typeof(data), rowid")
    for name, (mode, size, storage, rowid) in sorted(rows.items()):
        flaw = path_flaw(name) if name.startswith((ROM, SAVE)) else "is outside rom/ and save/"
        if flaw:
            raise Refused(error("path-unsafe", f"The path {flaw}.", name))
        is_file = isinstance(mode, int | None) and (mode or 0) & 0o170000 in (0, stat.S_IFREG)
        if not is_file or size == -1:
            message = "The row is a link, folder or device. A cartridge holds plain files only."
            raise Refused(error("not-a-file", message, name))
        if not isinstance(size, int) or size < 0 or storage not in ("blob", "text", "null"):
            raise Refused(error("size-mismatch", "The row has no valid size and data.", name))
        if name.startswith(_CARTEX_DOCUMENTS):  # Refuse it before time is spent on hashing it.
            limits.enforce("document_bytes", size, "The document's size", name)
        sizes[name], rowids[name] = size, None if storage == "null" else rowid
    if total := sum(sizes.values()):
        largest = max(sizes, key=sizes.__getitem__)
        limits.enforce("cartridge_bytes", total, "The size of its files, inflated,", largest)
    library = library_for(total)
    return {
        name: StoredFile(name, sizes[name], database, rowids[name], library, limits)
        for name in sizes
    }
