"""Link or delete one file of a folder tree, creating or removing its parent folders with it."""

import os
import shutil
from contextlib import suppress
from pathlib import Path


def link_or_copy(source: Path, target: Path) -> None:
    """Hard-link `source` to `target`, or copy it if that fails.

    The two paths can safely share one file, because Cartex replaces files and never edits them.
    """
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # The target exists, or the file system has no hard links.
        shutil.copyfile(source, target)


def remove_file(folder: Path, path: str) -> None:
    """Delete `path` under `folder` if it exists, and any parent folders that this leaves empty."""
    with suppress(FileNotFoundError, NotADirectoryError):
        # A finished rename may have put a folder there.
        if (folder / path).is_symlink() or not (folder / path).is_dir():
            (folder / path).unlink()
    with suppress(OSError):
        for parent in Path(path).parents[:-1]:
            with suppress(FileNotFoundError):
                (folder / parent).rmdir()
