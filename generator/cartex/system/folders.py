"""Find Cartex's per-user folders, lock a folder, and replace a whole folder safely.

The per-user paths come from the XDG environment variables or from the system's convention.
Replacing a folder NAME creates and deletes `.NAME.cartex-new` and `.NAME.cartex-old` beside it, and
deletes NAME's previous content. On Windows, locking creates a file in the cache folder.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cartex.core.base.digests import sha256_hex


def _user_folder(variable: str, kind: str) -> Path:
    """Return Cartex's folder under the XDG `variable` if that is set, or else the default."""
    if base := os.environ.get(variable):
        return Path(base) / "cartex"
    import platformdirs

    folder: Path = getattr(platformdirs, f"user_{kind}_path")("cartex", appauthor=False)
    return folder


def config_folder() -> Path:
    """Return the path of the user's folder for Cartex's settings. It may not exist yet."""
    return _user_folder("XDG_CONFIG_HOME", "config")


def own_key_path() -> Path:
    """Return the default path of the user's private signing key."""
    return config_folder() / "key.pem"


def cache_folder() -> Path:
    """Return the path of the user's folder for data that Cartex can download or compute again."""
    return _user_folder("XDG_CACHE_HOME", "cache")


def state_folder() -> Path:
    """Return the path of the user's folder for records that must last, such as journals."""
    return _user_folder("XDG_STATE_HOME", "state")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold an exclusive lock on `folder`, first waiting for any other Cartex process that has it.

    The lock creates no file in that folder.
    """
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
    """Yield an empty folder beside `folder`, in which to prepare its new content.

    This first recovers from a run that was killed. If that run was in the middle of `swap`, the old
    folder is restored. If it had committed a change with `renames.commit`, the change is finished.
    The parent folder stays locked until the block ends. The staging folder is then deleted, unless
    it holds a committed change that is unfinished.
    """
    from cartex.system import renames

    staging, old = _beside(folder, "new"), _beside(folder, "old")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.parent):
        if old.exists() and not folder.exists():
            old.rename(folder)
        if folder.exists():  # If the user has removed the folder, the change is dropped.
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
    """Rename `new` to `folder`, and delete the previous `folder`. Call it inside `staging_for`.

    If the rename fails, the previous folder is restored.
    """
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
    """Yield an empty folder, which replaces `folder` unless the block raises an exception."""
    with staging_for(folder) as staging:
        new = staging / "files"
        new.mkdir()
        yield new
        swap(new, folder)


def _beside(folder: Path, purpose: str) -> Path:
    return folder.with_name(f".{folder.name}.cartex-{purpose}")
