"""Read a skill's or plugin's folder as it lies on disk, to inspect it or to apply a policy to it.

Unlike packing, this reads caches and installed dependencies too, because a host would find them
there. Only `.git` is skipped. Nothing outside the folder is read, and nothing is written.
"""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from cartex.core.base.findings import Unreachable, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.review.folder import PlainFile, PlainFolder


def read_plain_folder(folder: Path, limits: Limits = LIMITS) -> PlainFolder:
    """Return the files under `folder`. Raise `Refused` if they are more than a cartridge holds."""
    root = Path(os.path.realpath(folder))
    found: dict[str, tuple[Path, int]] = {}
    unread, size = [], 0
    try:
        for number, (path, real) in enumerate(_entries(root), 1):
            limits.enforce("cartridge_objects", number, "The number of files and folders")
            if not _is_inside(real, root):
                message = "This was not read, because it is a link that leaves the folder."
                unread.append(error("link-outside", message, path))
            elif real.is_file():
                status = real.stat()
                found[path], size = (real, status.st_mode), size + status.st_size
                limits.enforce("cartridge_bytes", size, "The size of the files")
            elif not real.is_dir():
                message = "This was not read, because it is a broken link, pipe or device."
                unread.append(error("not-a-file", message, path))
        files = {
            path: PlainFile(real.read_bytes(), bool(mode & stat.S_IXUSR))
            for path, (real, mode) in sorted(found.items())
        }
    except OSError as problem:
        raise Unreachable(f"Can't read {problem.filename}: {problem.strerror}.") from None
    return PlainFolder(Path(os.path.abspath(folder)).name, files, tuple(unread))


def _entries(root: Path) -> Iterator[tuple[str, Path]]:
    """Yield each entry's relative path and real path, following the links that stay in `root`."""
    pending = [("", root, {root})]
    while pending:
        prefix, folder, parents = pending.pop()
        for name in sorted(set(os.listdir(folder)) - {".git"}):
            real = Path(os.path.realpath(folder / name))
            yield prefix + name, real
            if _is_inside(real, root) and real.is_dir() and real not in parents:
                pending.append((f"{prefix}{name}/", real, parents | {real}))


def _is_inside(real: Path, root: Path) -> bool:
    return real.is_relative_to(root) and ".git" not in real.relative_to(root).parts
