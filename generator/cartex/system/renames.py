"""Change many files in a folder, in such a way that the next run can finish an interrupted change.

The caller first writes the new files to a staging folder outside the target folder. `commit` writes
a plan there (a JSON list of the renames and deletions), and from then on the change counts as made.
`finish` carries out the plan, and can safely be run again after a crash.
"""

import errno
import json
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cartex.core.parsing import jsontext
from cartex.system import windows
from cartex.system.files import write_file

_PLAN = "plan.json"


def commit(
    staging: Path, folder: Path, put: Iterable[tuple[str, str]], remove: Iterable[str]
) -> None:
    """Write the plan of a change to `staging`, and then carry it out in `folder`.

    The paths in `remove` are deleted first. Each pair in `put` is a path in `folder` and the name
    of the file in `staging` to move there. They are moved in the order given.
    """
    plan = {"schemaVersion": "cartex.renames/1", "put": list(put), "remove": sorted(remove)}
    write_file(staging / _PLAN, jsontext.compact(plan))
    finish(staging, folder)


def is_committed(staging: Path) -> bool:
    """Return whether `staging` holds the plan of a change that is not finished yet."""
    return (staging / _PLAN).exists()


def finish(staging: Path, folder: Path) -> None:
    """Carry out the rest of a committed change, if there is one, and then delete `staging`."""
    if not is_committed(staging):
        return
    plan = json.loads((staging / _PLAN).read_bytes())
    for path in plan["remove"]:
        remove_file(folder, path)
    for path, name in plan["put"]:
        if (staging / name).exists():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            _move(staging / name, folder / path)
    (staging / _PLAN).unlink()
    shutil.rmtree(staging)


def _move(source: Path, target: Path) -> None:
    try:
        if windows.IS_WINDOWS:
            windows.replace_when_free(source, target)
        else:
            source.replace(target)
    except OSError as problem:
        # EXDEV means that the folder is on another file system, such as a USB drive.
        if problem.errno != errno.EXDEV:
            raise
        shutil.move(source, target)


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
