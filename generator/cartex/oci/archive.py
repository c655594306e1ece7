"""Pack an Exchange (a signed static site) into one tar.gz, and unpack such an archive safely.

The first member is the root, the Exchange's signed `exchange.json`. The nodes of the manifest, a
tree that lists every file's digest and size, come next, parents before children. So before it
decompresses any other member, a reader knows whether that file is signed and how large it must be.

Packing writes to the caller's stream. Unpacking creates files in the caller's folder.
"""

import gzip
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator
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
from cartex.oci.manifests import copy_checked
from cartex.system import windows

_MAX_HEADER_BYTES = 1 << 16
"""The limit on the headers and padding between the contents of two files."""


def member_order(manifest: Manifest) -> list[str]:
    """Return an Exchange's paths in archive order: the root, the manifest, then the rest."""
    files = sorted(dict(manifest.entries()))
    return [ROOT_FILE, *map(node_path, manifest.nodes), *files]


def write_archive(files: Iterable[tuple[str, bytes]], target: IO[bytes]) -> None:
    """Write pairs of path and content to `target` as a tar.gz.

    The archive records no dates or owners, so the same files give the same bytes. Each folder gets
    an entry, which the `oras` tool needs in order to unpack it.
    """
    folders = set()
    with (
        gzip.GzipFile("", "wb", 4, target, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w|", format=tarfile.PAX_FORMAT) as archive,
    ):
        for path, data in files:
            parents = [path[:index] for index, char in enumerate(path) if char == "/"]
            for folder in parents:
                if folder not in folders:
                    folders.add(folder)
                    entry = tarfile.TarInfo(folder)
                    entry.type, entry.mode = tarfile.DIRTYPE, 0o755
                    archive.addfile(entry)
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, BytesIO(data))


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
    try:
        return _unpack(_ArchiveReader(source), folder, context, accept)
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
        member = members.next()
        if member is None or member.name != path:
            raise missing(path)
        if member.size > max_bytes:
            raise changed(path)
        save(member)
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
