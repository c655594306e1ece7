"""List the files in a publisher's folder, ready for packing.

This module reads the folder and writes nothing. It follows links that stay inside the folder, and
skips caches and temporary files. It also words the findings about files that are not packed.
"""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cartex.core.base.findings import Finding, Refused, Unreachable, error, info, warning
from cartex.core.base.limits import LIMITS, LimitExceeded
from cartex.core.base.messages import count, listing
from cartex.core.parsing.paths import fold
from cartex.core.parsing.text import is_lfs_pointer
from cartex.system import windows

# Version control data, caches, installed dependencies, and temporary files of editors and systems.
_IGNORED_NAME = re.compile(
    r"\.(git|hg|svn|venv|tox|nox|idea|ipynb_checkpoints|(mypy|pytest|ruff)_cache|DS_Store)"
    r"|__pycache__|__MACOSX|node_modules|Thumbs\.db|[Dd]esktop\.ini|Icon\r"
    r"|.*\.py[co]|.*\.sw[op]|.*~|\.#.*|#.*#|\._.*|~\$.*|\.cartex(-tmp-.*)?"
)
_MAX_ENTRIES = 10 * LIMITS.cartridge_objects
"""When to stop listing. A folder may hold many more files than go into any one cartridge."""


def is_ignored_name(name: str) -> bool:
    """Return whether a file or folder of this name is never packed, as `.git` and `*.pyc` aren't."""
    return _IGNORED_NAME.fullmatch(name) is not None


@dataclass(frozen=True, slots=True)
class SourceFile:
    """A file in the publisher's folder. Its content is read only on demand."""

    real: Path
    """Its absolute path, with every link followed."""
    size: int
    executable: bool

    def read(self) -> bytes:
        """Return the file's content, or raise `Unreachable`."""
        try:
            return self.real.read_bytes()
        except OSError as problem:
            raise Unreachable(f"Can't read {self.real}: {problem.strerror}.") from None


@dataclass(frozen=True, slots=True)
class UnusableEntry:
    """A link or special file that can't be packed."""

    finding: Finding
    """Why it can't. The caller reports this as it is only if the entry should have been packed."""
    leads_outside: bool = False
    """Whether it is a link to something outside the folder, or inside `.git`."""


@dataclass
class SourceTree:
    """All that a folder holds. Every path is relative to `root`, with forward slashes."""

    root: Path
    files: dict[str, SourceFile] = field(default_factory=dict)
    """The files that can be packed, sorted by path."""
    ignored: list[str] = field(default_factory=list)
    """Caches, temporary files and the command's own output."""
    empty_folders: list[str] = field(default_factory=list)
    unusable: dict[str, UnusableEntry] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """Return the total size of the files, in bytes."""
        return sum(file.size for file in self.files.values())

    def is_linked(self, path: str) -> bool:
        """Return whether the file is a link, or is reached through a link to a folder."""
        return self.files[path].real != self.root / path


def read_tree(folder: Path, ignore: Path | None = None) -> SourceTree:
    """List everything under `folder`. Raise `Unreachable` if it is not a folder.

    `ignore` is the output folder or `.acx` file. It is skipped if it lies inside `folder`, so that
    a second run doesn't pack the result of the first.
    """
    if not folder.is_dir():
        cause = "it is a file, not a folder" if folder.exists() else "no such folder"
        raise Unreachable(f"Can't read {folder}: {cause}.")
    tree = SourceTree(folder.resolve())
    output = ignore.resolve() if ignore else None
    # Each item is a folder's path in the tree, its real path, and the real folders that led to it.
    pending: list[tuple[str, Path, frozenset[Path]]] = [("", tree.root, frozenset({tree.root}))]
    entry_count = 0
    while pending:
        prefix, real_folder, parents = pending.pop()
        names = sorted(os.listdir(real_folder))
        if not names and prefix:
            tree.empty_folders.append(prefix)
        entry_count += len(names)
        if entry_count > _MAX_ENTRIES:
            message = (
                f"This folder holds more than {_MAX_ENTRIES:,} files and folders, which is ten times "
                "the limit cartridge_objects. Pack a smaller folder."
            )
            raise LimitExceeded(error("limit-exceeded", message, str(folder)))
        for name in names:
            path, real = prefix + name, real_folder / name
            if is_ignored_name(name):
                tree.ignored.append(path)
                continue
            if real.is_symlink() or real.is_dir():  # A Windows junction is not seen as a link.
                real = Path(os.path.realpath(real))
            if real == output and (real.is_dir() or real.suffix.lower() == ".acx"):
                tree.ignored.append(path)
            elif unusable := _check_entry(real, tree.root, parents, path):
                tree.unusable[path] = unusable
            elif real.is_dir():
                pending.append((f"{path}/", real, parents | {real}))
            else:
                status = real.stat()
                tree.files[path] = SourceFile(real, status.st_size, _is_executable(real, status))
    tree.files = dict(sorted(tree.files.items()))
    return tree


def _is_executable(path: Path, status: os.stat_result) -> bool:
    """Return whether the file's owner may run it.

    Windows has no executable bit. There a file counts if it starts with `#!`, as it does in Git
    Bash.
    """
    if not windows.IS_WINDOWS:
        return bool(status.st_mode & stat.S_IXUSR)
    with suppress(OSError), path.open("rb") as file:
        return file.read(2) == b"#!"
    return False


def _check_entry(
    real: Path, root: Path, parents: frozenset[Path], path: str
) -> UnusableEntry | None:
    """Return why the entry at `path`, which resolves to `real`, can't be packed, or else None."""
    if not real.is_relative_to(root) or ".git" in map(fold, real.relative_to(root).parts):
        message = "This link leaves the folder being packed. Copy its target in, or remove it."
        return UnusableEntry(error("link-outside", message, path), leads_outside=True)
    if real in parents:
        message = "This link is left out, because it leads to a folder that contains it."
        return UnusableEntry(info("link-loop", message, path))
    if not real.is_dir() and not real.is_file():
        what = "a socket, pipe or device" if os.path.exists(real) else "a broken link"
        message = f"This is {what}. Replace it with a file, or remove it."
        return UnusableEntry(error("not-a-file", message, path))
    return None


def left_out(paths: list[str], why: str, noun: str = "item") -> list[Finding]:
    """Return one note that lists the `paths` that are not packed, or no note if there are none."""
    if not paths:
        return []
    message = f"Left out {count(len(paths), noun)} ({why}): {listing(sorted(paths), 12)}."
    return [info("left-out", message)]


def lfs_pointer_warning(data: bytes, path: str) -> list[Finding]:
    """Return a warning if `data` is a Git LFS pointer, which stands for a file not downloaded.

    It is not an error, because a skill about Git LFS may hold a pointer on purpose.
    """
    message = "This is a Git LFS pointer, not the content. Run `git lfs pull`, and pack again."
    return [warning("stand-in-file", message, path)] if is_lfs_pointer(data) else []


def nothing_to_pack(root: Path) -> Refused:
    """Return the exception to raise when the folder `root` holds nothing to pack."""
    message = "There is no SKILL.md here, and no ACX agent package. `cartex new skill` starts one."
    return Refused(error("nothing-to-pack", message, str(root)))
