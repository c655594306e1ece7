"""Find Cartex's per-user folders, lock a folder, and replace a whole folder safely.

The per-user paths come from the XDG environment variables or from the system's convention.
Replacing a folder NAME creates and deletes `.NAME.cartex-new` and `.NAME.cartex-old` beside it, and
deletes NAME's previous content. On Windows, locking creates a file in the cache folder.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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

    If a run was killed between the two renames of `trade_places`, this first restores the old
    folder. Anything else that it left is deleted, and never read. The parent folder stays locked
    until the block ends, and the staging folder is then deleted.
    """
    staging, old = beside(folder, "new"), beside(folder, "old")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with locked(folder.parent):
        if old.is_dir() and not old.is_symlink() and not folder.exists():
            old.rename(folder)
        for leftover in (staging, old):
            remove_leftover(leftover)
        staging.mkdir()
        try:
            yield staging
        finally:
            remove_leftover(staging)


def swap(new: Path, folder: Path) -> None:
    """Rename `new` to `folder`, and delete the previous `folder`. Call it inside `staging_for`."""
    if folder.exists():
        trade_places(new, folder)
        remove_leftover(new)
    else:
        new.rename(folder)


def trade_places(new: Path, folder: Path) -> None:
    """Give each of two folders the other's name. Call it inside `staging_for(folder)`.

    Where the system can do that in one step, `folder` exists at every moment. Elsewhere it is
    missing between two renames. It keeps its permissions, and is unchanged if this raises an error.
    """
    from cartex.system.atomic_swap import swap_atomically

    shutil.copymode(folder, new)
    if swap_atomically(new, folder):
        return
    old = beside(folder, "old")
    folder.rename(old)
    try:
        new.rename(folder)
    except OSError:
        old.rename(folder)
        raise
    try:
        old.rename(new)
    except OSError:  # `folder` has been replaced, so this is no failure.
        remove_leftover(old)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, which replaces `folder` unless the block raises an exception."""
    with staging_for(folder) as staging:
        new = staging / "files"
        new.mkdir()
        yield new
        swap(new, folder)


def beside(folder: Path, purpose: str) -> Path:
    """Return the path of the hidden folder that Cartex uses for `purpose` next to `folder`."""
    return folder.with_name(f".{folder.name}.cartex-{purpose}")


def remove_leftover(path: Path) -> None:
    """Delete as much as possible of one of Cartex's own folders. A link there is not followed."""
    with suppress(OSError):
        if path.is_symlink():
            path.unlink()
    shutil.rmtree(path, ignore_errors=True)
