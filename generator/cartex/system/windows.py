"""File operations that need special care on Windows: checking names, renaming and deleting.

Each function can be called on any system. They touch only the paths that they are given.
"""

import os
import re
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cartex.core.base.findings import Finding, error

IS_WINDOWS = os.name == "nt"

_RENAME_PAUSE_SECONDS = (0.01, 0.05, 0.2, 0.5, 1)
_DEVICE_NAME = r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?"
_FORBIDDEN_NAME = re.compile(rf'{_DEVICE_NAME}|.*[<>:"|?*].*|.*[. ]', re.IGNORECASE | re.DOTALL)


def unwritable(paths: Iterable[str]) -> Iterator[Finding]:
    """Yield an error for each path that Windows can't store. On other systems, yield nothing.

    Windows would take such a path for a device (`NUL`), an alternate data stream (`a:b`) or another
    file (`a.`), or reject it.
    """
    if not IS_WINDOWS:
        return
    for path in paths:
        if any(map(_FORBIDDEN_NAME.fullmatch, path.split("/"))):
            yield error("path-unsafe", "Windows doesn't allow this file name.", path)


def replace_when_free(source: Path, target: Path) -> None:
    """Rename `source` over `target`, retrying for nearly two seconds while permission is denied.

    Windows can't rename over an open file, but a reader or a virus scanner usually closes it soon.
    """
    import tenacity  # Commands that only read files shouldn't spend time on this import.

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(PermissionError),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, _RENAME_PAUSE_SECONDS)),
        stop=tenacity.stop_after_attempt(len(_RENAME_PAUSE_SECONDS) + 1),
        reraise=True,
    )
    retrying(source.replace, target)


def rename(source: Path, target: Path) -> None:
    """Rename `source` over `target`. On Windows, wait a little if either is in use."""
    if IS_WINDOWS:
        replace_when_free(source, target)
    else:
        source.replace(target)


def remove_tree(folder: Path) -> None:
    """Delete as much of `folder` as possible, and ignore errors.

    Windows can't delete a read-only file, so there the files are made writable first.
    """
    with suppress(OSError):
        for path in folder.rglob("*") if IS_WINDOWS else ():
            if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
                path.chmod(stat.S_IREAD | stat.S_IWRITE)
    shutil.rmtree(folder, ignore_errors=True)
