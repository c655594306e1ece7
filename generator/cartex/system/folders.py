"""Per-user folders, locks, and replacing a whole folder safely."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cartex.core.digests import sha256_hex


def _user_folder(variable: str, kind: str) -> Path:
    """The XDG variable wins on every system; otherwise the system's own convention does."""
    if base := os.environ.get(variable):
        return Path(base) / "cartex"
    import platformdirs

    folder: Path = getattr(platformdirs, f"user_{kind}_path")("cartex", appauthor=False)
    return folder


def config_folder() -> Path:
    return _user_folder("XDG_CONFIG_HOME", "config")


def own_key_path() -> Path:
    return config_folder() / "key.pem"


def cache_folder() -> Path:
    return _user_folder("XDG_CACHE_HOME", "cache")


def state_folder() -> Path:
    return _user_folder("XDG_STATE_HOME", "state")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait for other Cartex processes to finish with `folder`. It leaves no file there."""
    if os.name == "posix":
        import fcntl

        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
    else:  # Windows can't lock a folder.
        from filelock import FileLock

        name = sha256_hex(os.fsencode(folder.resolve()).lower())
        with FileLock(cache_folder() / "locks" / name):
            yield


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder, which takes the place of `folder` if the block ends well.

    A run that was killed is tidied up first: if it died between the two renames, the old folder
    comes back. Runs under one parent take turns.
    """
    new = folder.with_name(f".{folder.name}.cartex-new")
    old = folder.with_name(f".{folder.name}.cartex-old")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.parent):
        if old.exists() and not folder.exists():
            old.rename(folder)
        for leftover in (new, old):
            shutil.rmtree(leftover, ignore_errors=True)
        new.mkdir()
        try:
            yield new
            if folder.exists():
                folder.rename(old)
            new.rename(folder)
            shutil.rmtree(old, ignore_errors=True)
        finally:
            shutil.rmtree(new, ignore_errors=True)
