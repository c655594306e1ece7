"""Read local files within size limits, write them atomically, and list the files in a folder.

Every write goes to a temporary file beside the target, which is synced to disk and then moved into
place. A crash therefore leaves either the old content or the new, and never a part of it.
"""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cartex.core.artifacts.reading import SQLITE_MAGIC
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.parsing import jsontext

if TYPE_CHECKING:
    from cartex.core.parsing.models import Model

M = TypeVar("M", bound="Model")

TEMPORARY = ".cartex-tmp-"
"""The prefix of the name of every temporary file or folder that is still being written."""


@contextmanager
def located(place: Path | str) -> Iterator[None]:
    """Add `place`, usually a path, to the location of any `Refused` that the block raises."""
    try:
        yield
    except Refused as refusal:
        raise refusal.within(str(place)) from None


def read_input(path: Path, limits: Limits = LIMITS) -> bytes:
    """Return the bytes of a cartridge (a SQLite file of skills) or of any other input file.

    Cartridges have a larger size limit than other files. Raise `Refused`, without reading the file,
    if it is over its limit, and `Unreachable` if it can't be read. Where the size isn't known in
    advance, as for a pipe, reading stops one byte past the limit, so that the parser refuses the
    data.
    """
    try:
        with path.open("rb", buffering=0) as file:
            if not file.seekable():
                with open(file.fileno(), "rb", closefd=False) as pipe:
                    return pipe.read(limits.cartridge_bytes + 1)
            is_cartridge = file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC
            size = os.fstat(file.fileno()).st_size
            limits.enforce(
                "cartridge_bytes" if is_cartridge else "document_bytes", size, "The file's size"
            )
            file.seek(0)
            return file.readall() if size else file.read(limits.document_bytes + 1)
    except OSError as problem:
        raise Unreachable(f"Can't read {path}: {problem.strerror}.") from None


def read_as(model: type[M], path: Path) -> M:
    """Read a JSON file as a pydantic `model`. Raise `Refused`, naming it, if it is invalid."""
    with located(path):
        return model.read(jsontext.parse(read_input(path)))


def file_digest(path: Path | str) -> str:
    """Return a file's digest as `digest_of` would, without holding the file in memory."""
    with open(path, "rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()


def temporary_beside(path: Path) -> Path:
    """Return a random temporary path in the same folder as `path`. Nothing is created."""
    return path.with_name(TEMPORARY + os.urandom(6).hex())


@contextmanager
def _staged(path: Path, data: bytes | Iterable[bytes], mode: int) -> Iterator[Path]:
    """Write `data` to a temporary file beside `path`, yield its path, and finally remove it."""
    temporary = temporary_beside(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.writelines([data] if isinstance(data, bytes) else data)
            file.flush()
            os.fsync(file.fileno())
        yield temporary
    except OSError as problem:
        raise Unreachable(f"Can't write {path}: {problem.strerror}.") from None
    finally:
        if os.path.lexists(temporary):
            # Windows can't delete a file that is read-only, or that a virus scanner has open.
            with suppress(OSError):
                temporary.unlink()


def write_file(path: Path, data: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    """Create or replace `path` atomically, and create any missing parent folders.

    Raise `Unreachable` if it can't be written.
    """
    with _staged(path, data, mode) as temporary:
        try:
            temporary.replace(path)
        except PermissionError:
            from cartex.system import windows

            if not windows.IS_WINDOWS:
                raise
            windows.replace_when_free(temporary, path)


def write_new(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Create `path` atomically. Raise `Refused` if it already exists."""
    with _staged(path, data, mode) as temporary:
        try:
            os.link(temporary, path)
        except OSError:  # It exists, or the file system has no hard links.
            if os.path.lexists(path):
                raise already_there(path) from None
            temporary.replace(path)


def write_once(path: Path, data: bytes) -> None:
    """Create `path` unless it already holds `data`. Raise `Refused` if it holds anything else."""
    if not (path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data):
        write_new(path, data)


def already_there(path: Path, advice: str = "Move it away, or choose another name.") -> Refused:
    """Return the error to raise when an output path exists and must not be overwritten."""
    message = f"It already exists, and Cartex won't write over it. {advice}"
    return Refused(error("output-exists", message, str(path)))


def files_under(folder: Path) -> Iterator[str]:
    """Yield the relative path of everything under `folder`, at any depth, except folders.

    Paths use `/` on every system. A symbolic link is listed, and never followed.
    """
    return (path for path, _ in entries_under(folder))


def entries_under(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Yield the same paths as `files_under`, each with its `os.DirEntry`."""
    root, pending = str(folder), [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(os.path.join(root, prefix)) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    yield prefix + entry.name, entry
