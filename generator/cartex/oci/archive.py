"""Pack an Exchange (a signed static site) into one tar.gz, and unpack such an archive safely.

The first member is the root, the Exchange's signed `exchange.json`. The nodes of the manifest, a
tree that lists every file's digest and size, come next, parents before children. So before it
decompresses any other member, a reader knows whether that file is signed and how large it must be.

Each file is compressed by itself, and an index follows the last, so that a client can also download
one file alone. See `archive_index`.

Packing writes to the caller's stream. Unpacking creates files in the caller's folder.
"""

import gzip
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, cast

from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.exchange.merkle import (
    LARGEST_NODE,
    Entry,
    Manifest,
    changed,
    missing,
    node_path,
    uncovered,
)
from cartex.core.exchange.root import ROOT_FILE, SignedRoot, read_root
from cartex.core.trust.context import Context
from cartex.oci.archive_index import ArchiveIndex, ByteRange
from cartex.oci.manifests import copy_checked
from cartex.system import windows

_MAX_HEADER_BYTES = 1 << 16
"""The limit on the headers and padding between the contents of two files."""


def member_order(manifest: Manifest) -> list[str]:
    """Return an Exchange's paths in archive order: the root, the manifest, then the rest."""
    files = sorted(dict(manifest.entries()))
    return [ROOT_FILE, *map(node_path, manifest.nodes), *files]


def write_archive(files: Iterable[tuple[str, bytes]], target: IO[bytes]) -> ArchiveIndex:
    """Write pairs of path and content to the empty `target` as a tar.gz, and return its index.

    The archive records no dates or owners, so the same files give the same bytes. Each folder gets
    an entry, which the `oras` tool needs in order to unpack it.
    """

    def append(*pieces: bytes) -> ByteRange:
        return ByteRange(target.tell(), target.write(gzip.compress(b"".join(pieces), 4, mtime=0)))

    folders, ranges = set(), {}
    for path, data in files:
        headers = []
        for folder in (path[:index] for index, char in enumerate(path) if char == "/"):
            if folder not in folders:
                folders.add(folder)
                headers.append(_header(folder, tarfile.DIRTYPE, 0o755, 0))
        headers.append(_header(path, tarfile.REGTYPE, 0o644, len(data)))
        ranges[path] = append(*headers, data, bytes(-len(data) % tarfile.BLOCKSIZE))
    append(bytes(tarfile.RECORDSIZE))  # Blocks of zeros mark the end of a tar file.
    return ArchiveIndex.write(ranges, target)


def _header(path: str, entry_type: bytes, mode: int, size: int) -> bytes:
    entry = tarfile.TarInfo(path)
    entry.type, entry.mode, entry.size = entry_type, mode, size
    return entry.tobuf(tarfile.PAX_FORMAT)


def largest_compressed_size(size: int) -> int:
    """Return the most bytes that a file of this size can take in an archive, with its headers."""
    return size + size // 100 + _MAX_HEADER_BYTES


def _invalid(reason: str, where: str = "") -> Refused:
    return Refused(error("archive-invalid", f"The Exchange's archive {reason}.", where))


class _ArchiveReader:
    """Reads the files of a tar.gz in order, and limits how much is decompressed.

    `tarfile` reads through this object's `read` method, which counts the bytes. That stops a
    decompression bomb hidden in headers or padding.
    """

    def __init__(self, source: IO[bytes]) -> None:
        self._stream, self._bytes_allowed = (
            gzip.GzipFile(fileobj=source, mode="rb"),
            _MAX_HEADER_BYTES,
        )
        self._archive = tarfile.open(fileobj=cast(IO[bytes], self), mode="r|")  # noqa: SIM115

    def read(self, size: int) -> bytes:
        """Return decompressed bytes to `tarfile`. Raise `Refused` if it asks for too many."""
        self._bytes_allowed -= size
        if self._bytes_allowed < 0:
            raise _invalid("holds too much data besides its files")
        return self._stream.read(size)

    def next(self) -> tarfile.TarInfo | None:
        """Return the next file's header, or None at the end. Refuse links and special files."""
        self._bytes_allowed = _MAX_HEADER_BYTES
        while (member := self._archive.next()) and member.isdir():
            pass
        if member and (member.type != tarfile.REGTYPE or member.issparse()):
            raise _invalid("holds a link or a device", member.name)
        return member

    def expect(self, path: str, max_bytes: int) -> tarfile.TarInfo:
        """Return the next file's header. Raise `Refused` unless it is `path`, within `max_bytes`."""
        member = self.next()
        if member is None or member.name != path:
            raise missing(path)
        if member.size > max_bytes:
            raise changed(path)
        return member

    def content(self, member: tarfile.TarInfo) -> Iterator[bytes]:
        """Yield the content of `member` in pieces. The caller must have checked its size."""
        self._bytes_allowed += member.size
        file = self._archive.extractfile(member)
        assert file
        while chunk := file.read(1 << 20):
            yield chunk


def unpack(
    source: IO[bytes], folder: Path, context: Context, accept: Callable[[SignedRoot], None]
) -> SignedRoot:
    """Unpack an Exchange's archive into the empty `folder`, and return its root.

    `accept` is called with the root before anything else is unpacked, and may raise to stop. Raise
    `Refused` if the archive is damaged, or a file is missing, changed or not in the signed
    manifest. The caller must then discard `folder`.
    """
    with _refusing_damage():
        return _unpack(_ArchiveReader(source), folder, context, accept)


def read_file(part: bytes, path: str, max_bytes: int) -> bytes:
    """Return the content of the file `path`, given the part of an archive that holds it.

    Raise `Refused` if the part is damaged or holds another file, or the file is over `max_bytes`.
    """
    with _refusing_damage():
        members = _ArchiveReader(BytesIO(part))
        return b"".join(members.content(members.expect(path, max_bytes)))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError):
        raise _invalid("is not a valid tar.gz") from None


def _unpack(
    members: _ArchiveReader, folder: Path, context: Context, accept: Callable[[SignedRoot], None]
) -> SignedRoot:
    def save(member: tarfile.TarInfo) -> Entry:
        (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / member.name).open("xb") as file:
            return copy_checked(members.content(member), file)

    def fetch(path: str, max_bytes: int) -> bytes:
        """Save and return the next member, which must be the file `path`."""
        save(members.expect(path, max_bytes))
        return (folder / path).read_bytes()

    signed = read_root(fetch(ROOT_FILE, LARGEST_NODE), context)
    accept(signed)
    expected = Manifest(signed.root.manifest, fetch).inventory(context.limits)
    refuse_errors(windows.unwritable(expected))
    while member := members.next():
        entry = expected.pop(member.name, None)
        if entry is None:
            raise uncovered(member.name)
        if member.size != entry.size or save(member) != entry:
            raise changed(member.name)
    if expected:
        raise missing(min(expected))
    return signed
