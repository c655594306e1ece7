"""Change many files of a folder, so that a killed run can be finished by the next.

The new files are staged outside the folder. Writing the plan commits the change, and renames then
carry it out.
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
    """`put` pairs each path in `folder` with a name in `staging`, and is carried out in order."""
    plan = {"schemaVersion": "cartex.renames/1", "put": list(put), "remove": sorted(remove)}
    write_file(staging / _PLAN, jsontext.compact(plan))
    finish(staging, folder)


def is_committed(staging: Path) -> bool:
    return (staging / _PLAN).exists()


def finish(staging: Path, folder: Path) -> None:
    """Carry out what is left of a committed change, if there is one."""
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
        (windows.replace_when_free if windows.IS_WINDOWS else Path.replace)(source, target)
    except OSError as problem:
        if problem.errno != errno.EXDEV:  # The folder is a drive of its own, such as a stick.
            raise
        shutil.move(source, target)


def link_or_copy(source: Path, target: Path) -> None:
    """Cartex never writes into a file that is in place, so a copy may share it."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # It is there already, or the file system has no hard links.
        shutil.copyfile(source, target)


def remove_file(folder: Path, path: str) -> None:
    """With the folders that this leaves empty."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if not (folder / path).is_dir():  # A finished rename may have put a folder there.
            (folder / path).unlink()
    with suppress(OSError):
        for parent in Path(path).parents[:-1]:
            with suppress(FileNotFoundError):
                (folder / parent).rmdir()
