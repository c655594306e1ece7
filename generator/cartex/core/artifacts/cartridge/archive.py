"""The files in a cartridge's `sqlar` table: stored, raw-deflate or zlib, never trusted on size."""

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
_OUR_DOCUMENTS = "rom/cartex/"
_KEPT = 1 << 15


class _Decoding(NamedTuple):
    window: int | None
    """zlib's window bits, or None if the file is stored as it is."""
    digest: str
    content: bytes | None
    """Kept if it is small, since lint, facts, pages and search each read the same few files."""


_parse_small = lru_cache(64)(jsontext.parse)
"""All of one exporter's cartridges share most of their documents."""


class StoredFile:
    def __init__(
        self, name: str, size: int, database: Database, rowid: int | None, library: ModuleType
    ) -> None:
        """An empty file that is stored as NULL has no `rowid`. `library` inflates the rest."""
        self.name, self.size, self._library = name, size, library
        self._database, self._rowid = database, rowid
        self._decoding: _Decoding | None = None

    @property
    def digest(self) -> str:
        return (self._decoding or self._decode()).digest

    def read(self) -> bytes:
        window, _, content = self._decoding or self._decode()
        return b"".join(self._content(window)) if content is None else content

    def read_json(self) -> Any:
        """The value may be shared, so don't change it."""
        LIMITS.enforce("document_bytes", self.size, "The document's size")  # Before it is inflated.
        return (_parse_small if self.size <= _KEPT else jsontext.parse)(self.read())

    def _decode(self) -> _Decoding:
        stored = 0 if self._rowid is None else self._database.stored_size(self._rowid)
        is_kept, readings = self._database.is_small and self.size <= _KEPT, []
        for window in [None] if stored == self.size else [RAW, ZLIB]:
            hasher, length, content = hashlib.sha256(), 0, b""
            try:
                for chunk in self._content(window):
                    hasher.update(chunk)
                    length += len(chunk)
                    if is_kept:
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
            readings.append(_Decoding(window, digest, content if is_kept else None))
        # With two readings, tools that differ on the framing would differ on the content.
        if len(readings) != 1:
            message = f"Its {stored:,} bytes are neither the declared {self.size:,} nor one whole deflate stream."
            self._refuse("stream-broken", message)
        self._decoding = readings[0]
        return readings[0]

    def _content(self, window: int | None) -> Iterable[bytes]:
        chunks = () if self._rowid is None else self._database.chunks(self._rowid)
        return chunks if window is None else inflate(chunks, window, self.size, self._library)

    def _refuse(self, code: str, message: str) -> NoReturn:
        raise Refused(error(code, message, self.name))


def read_files(database: Database, limits: Limits) -> dict[str, StoredFile]:
    """Every row, checked to be a plain file at a safe path. Nothing is inflated yet."""
    sizes, rowids = {}, {}
    rows = database.keyed("sqlar", "name, mode, sz, typeof(data), rowid")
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
        if name.startswith(_OUR_DOCUMENTS):  # At once, not after all of it has been hashed.
            limits.enforce("document_bytes", size, "The document's size", name)
        sizes[name], rowids[name] = size, None if storage == "null" else rowid
    if total := sum(sizes.values()):
        largest = max(sizes, key=sizes.__getitem__)
        limits.enforce("cartridge_bytes", total, "The size of its files, inflated,", largest)
    library = library_for(total)
    return {name: StoredFile(name, sizes[name], database, rowids[name], library) for name in sizes}
