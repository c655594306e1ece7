"""An Exchange as one tar.gz.

The root comes first and the manifest's nodes next, parents before children. So a reader knows of
each member, before it inflates a byte of it, whether the root vouches for it and at what size.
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

_HEADER_BYTES = 1 << 16
"""What may stand between two files' contents."""


def member_order(manifest: Manifest) -> list[str]:
    files = sorted(dict(manifest.entries()))
    return [ROOT_FILE, *map(node_path, manifest.nodes), *files]


def write_archive(files: Iterable[tuple[str, bytes]], target: IO[bytes]) -> None:
    """It holds no dates or owners. Each folder gets an entry, which `oras` needs."""
    folders = set()
    with (
        gzip.GzipFile("", "wb", 4, target, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w|", format=tarfile.PAX_FORMAT) as archive,
    ):
        for path, data in files:
            for folder in (path[:index] for index, char in enumerate(path) if char == "/"):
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


class _Members:
    """The files of a tar.gz, in order. No more is inflated than the reader has allowed."""

    def __init__(self, source: IO[bytes]) -> None:
        self._stream, self._allowed = gzip.GzipFile(fileobj=source, mode="rb"), _HEADER_BYTES
        self._archive = tarfile.open(fileobj=cast(IO[bytes], self), mode="r|")  # noqa: SIM115

    def read(self, size: int) -> bytes:
        self._allowed -= size
        if self._allowed < 0:
            raise _invalid("holds more than its files")
        return self._stream.read(size)

    def next(self) -> tarfile.TarInfo | None:
        self._allowed = _HEADER_BYTES
        while (member := self._archive.next()) and member.isdir():
            pass
        if member and (member.type != tarfile.REGTYPE or member.issparse()):
            raise _invalid("holds a link or a device", member.name)
        return member

    def content(self, member: tarfile.TarInfo) -> Iterator[bytes]:
        self._allowed += member.size
        file = self._archive.extractfile(member)
        assert file
        while chunk := file.read(1 << 20):
            yield chunk


def unpack(
    source: IO[bytes], folder: Path, context: Context, accept: Callable[[SignedRoot], None]
) -> SignedRoot:
    """Write the files that the root vouches for, once `accept` has let the root pass."""
    try:
        return _unpack(_Members(source), folder, context, accept)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RecursionError):
        raise _invalid("is no sound tar.gz") from None


def _unpack(
    members: _Members, folder: Path, context: Context, accept: Callable[[SignedRoot], None]
) -> SignedRoot:
    def save(member: tarfile.TarInfo) -> Entry:
        (folder / member.name).parent.mkdir(parents=True, exist_ok=True)
        with (folder / member.name).open("xb") as file:
            return copy_checked(members.content(member), file)

    def fetch(path: str, most: int) -> bytes:
        member = members.next()
        if member is None or member.name != path:
            raise missing(path)
        if member.size > most:
            raise changed(path)
        save(member)
        return (folder / path).read_bytes()

    signed = read_root(fetch(ROOT_FILE, LARGEST_NODE), context)
    accept(signed)
    due = Manifest(signed.root.manifest, fetch).inventory(context.limits)
    refuse_errors(windows.unwritable(due))
    while member := members.next():
        if (entry := due.pop(member.name, None)) is None:
            raise uncovered(member.name)
        if member.size != entry.size or save(member) != entry:
            raise changed(member.name)
    if due:
        raise missing(min(due))
    return signed
