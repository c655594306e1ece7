"""Reading with limits, and writing so that a crash leaves the old content or the new."""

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
"""Starts the name of everything that is still being written."""


@contextmanager
def located(place: Path | str) -> Iterator[None]:
    """Say which file a refusal is about."""
    try:
        yield
    except Refused as refusal:
        raise refusal.within(str(place)) from None


def read_input(path: Path, limits: Limits = LIMITS) -> bytes:
    """A cartridge or a document. One that is past its limit is refused without being read."""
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
    """A JSON file of a known shape. A refusal names the file."""
    with located(path):
        return model.read(jsontext.parse(read_input(path)))


def temporary_beside(path: Path) -> Path:
    return path.with_name(TEMPORARY + os.urandom(6).hex())


@contextmanager
def _staged(path: Path, data: bytes | Iterable[bytes], mode: int) -> Iterator[Path]:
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
            with suppress(OSError):  # Windows keeps one that is read-only, or that a scanner holds.
                temporary.unlink()


def write_file(path: Path, data: bytes | Iterable[bytes], mode: int = 0o666) -> None:
    """Create or replace `path` in one step."""
    with _staged(path, data, mode) as temporary:
        try:
            temporary.replace(path)
        except PermissionError:
            from cartex.system import windows

            if not windows.IS_WINDOWS:
                raise
            windows.replace_when_free(temporary, path)


def write_new(path: Path, data: bytes, mode: int = 0o666) -> None:
    """Create `path` in one step, and never replace it."""
    with _staged(path, data, mode) as temporary:
        try:
            os.link(temporary, path)
        except OSError:  # It exists, or the file system has no hard links.
            if os.path.lexists(path):
                raise already_there(path) from None
            temporary.replace(path)


def write_once(path: Path, data: bytes) -> None:
    """The same, but a file that already holds `data` is no fault."""
    if not (path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data):
        write_new(path, data)


def already_there(path: Path, advice: str = "Move it away, or choose another name.") -> Refused:
    message = f"It already exists, and Cartex won't write over it. {advice}"
    return Refused(error("output-exists", message, str(path)))


def files_under(folder: Path) -> Iterator[str]:
    """The relative path of everything but folders. A link is listed, and never followed."""
    return (path for path, _ in entries_under(folder))


def entries_under(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """The same, each with its directory entry."""
    top, pending = str(folder), [""]
    while pending:
        prefix = pending.pop()
        with os.scandir(os.path.join(top, prefix)) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    pending.append(f"{prefix}{entry.name}/")
                else:
                    yield prefix + entry.name, entry
