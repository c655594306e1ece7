"""Per-user folders, locks, and replacing a whole folder safely."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cartex.core.base.digests import sha256_hex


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
def staging_for(folder: Path) -> Iterator[Path]:
    """An empty folder beside `folder`, in which to prepare its next state.

    A run that was killed is tidied up first: a change that it had committed is finished, and if it
    died in the middle of a swap, the old folder comes back. Runs under one parent take turns.
    """
    from cartex.system import renames

    staging, old = _beside(folder, "new"), _beside(folder, "old")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.parent):
        if old.exists() and not folder.exists():
            old.rename(folder)
        if folder.exists():  # If the user has removed it, the change is moot.
            renames.finish(staging, folder)
        for leftover in (staging, old):
            shutil.rmtree(leftover, ignore_errors=True)
        staging.mkdir()
        try:
            yield staging
        finally:
            if not renames.is_committed(staging):
                shutil.rmtree(staging, ignore_errors=True)


def swap(new: Path, folder: Path) -> None:
    """Put `new` in the place of `folder`. For use inside `staging_for`."""
    old = _beside(folder, "old")
    if folder.exists():
        shutil.copymode(folder, new)
        folder.rename(old)
    try:
        new.rename(folder)
    except OSError:
        if old.exists():
            old.rename(folder)
        raise
    shutil.rmtree(old, ignore_errors=True)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """An empty folder, which takes the place of `folder` if the block ends well."""
    with staging_for(folder) as staging:
        (new := staging / "files").mkdir()
        yield new
        swap(new, folder)


def _beside(folder: Path, purpose: str) -> Path:
    return folder.with_name(f".{folder.name}.cartex-{purpose}")
