"""Where Windows differs from the other systems."""

import os
import re
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from cartex.core.base.findings import Finding, error

IS_WINDOWS = os.name == "nt"

_DEVICE = r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?"
_REFUSED = re.compile(rf'{_DEVICE}|.*[<>:"|?*].*|.*[. ]', re.IGNORECASE | re.DOTALL)


def unwritable(paths: Iterable[str]) -> Iterator[Finding]:
    """The paths that would name a device, a hidden stream or another file here."""
    for path in paths if IS_WINDOWS else ():
        if any(map(_REFUSED.fullmatch, path.split("/"))):
            yield error("path-unsafe", "Windows can't hold this name.", path)


def replace_when_free(source: Path, target: Path) -> None:
    """Windows renames nothing over an open file. A reader or a virus scanner soon lets go."""
    for pause in (0.01, 0.05, 0.2, 0.5, 1):
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(pause)
    source.replace(target)


def remove_tree(folder: Path) -> None:
    """As far as it can be removed. Windows deletes no file that is marked read-only."""
    with suppress(OSError):
        for path in folder.rglob("*") if IS_WINDOWS else ():
            if path.is_file() and path.resolve().is_relative_to(folder.resolve()):
                path.chmod(stat.S_IREAD | stat.S_IWRITE)
    shutil.rmtree(folder, ignore_errors=True)
