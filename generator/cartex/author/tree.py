"""List the files in a publisher's folder, ready for packing.

This module reads the folder and writes nothing. It follows links that stay inside the folder, and
skips caches, temporary files and earlier output. With `checkout`, it undoes what git's settings did
to the files. It also words the findings about files that are not packed.
"""

import os
import re
import stat
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cartex.author.checkout import LINK_FOLLOWED, Checkouts
from cartex.core.base.findings import Finding, Refused, Unreachable, error, info, warning
from cartex.core.base.limits import LIMITS, LimitExceeded
from cartex.core.base.messages import count, listing
from cartex.core.parsing.paths import fold
from cartex.core.parsing.text import is_lfs_pointer
from cartex.system import windows
from cartex.system.git_index import is_extra_worktree

# Version control data, caches, installed dependencies, and temporary files of editors and systems.
_IGNORED_NAME = re.compile(
    r"\.(git|hg|svn|venv|tox|nox|idea|ipynb_checkpoints|(mypy|pytest|ruff)_cache|DS_Store)"
    r"|__pycache__|__MACOSX|node_modules|Thumbs\.db|[Dd]esktop\.ini|Icon\r"
    r"|.*\.py[co]|.*\.sw[op]|.*~|\.#.*|#.*#|\._.*|~\$.*|\.cartex(-tmp-.*)?"
    r"|\..+\.cartex-(new|old|spare)|.*\.egg-info|\.coverage"
)
_RELEASE_SUFFIXES = (".acx", ".skill")
"""Cartridges, and the zip files that Anthropic's packaging script makes."""
_GENERATED_FOLDER_MARKERS = (
    ("pyvenv.cfg",),
    ("CACHEDIR.TAG",),
    ("exchange.json", "index.html", "data"),
    ("oci-layout", "blobs"),
)
"""The names that mark a Python environment, a cache, a built Exchange and its OCI layout."""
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
    has_added_crlf: bool = False
    """Whether git gave it CRLF line ends, which reading turns back into LF."""

    def read(self) -> bytes:
        """Return the file's content, or raise `Unreachable`."""
        try:
            data = self.real.read_bytes()
        except OSError as problem:
            raise Unreachable(f"Can't read {self.real}: {problem.strerror}.") from None
        return data.replace(b"\r\n", b"\n") if self.has_added_crlf else data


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
    """Caches, temporary files, extra worktrees and the command's own output."""
    earlier_output: list[str] = field(default_factory=list)
    """Packed releases, and folders that a tool generated."""
    checkout_notes: list[tuple[str, Finding]] = field(default_factory=list)
    """Each path that git's settings changed, or may have, with what `Checkouts` says about it."""
    empty_folders: list[str] = field(default_factory=list)
    unusable: dict[str, UnusableEntry] = field(default_factory=dict)

    @property
    def size(self) -> int:
        """Return the total size of the files, in bytes."""
        return sum(file.size for file in self.files.values())

    def is_linked(self, path: str) -> bool:
        """Return whether the file is a link, or is reached through a link to a folder."""
        return self.files[path].real != self.root / path

    def has_files_under(self, prefix: str) -> bool:
        """Return whether any file's path starts with `prefix`."""
        return any(path.startswith(prefix) for path in self.files)

    def under(self, prefix: str, *, without: tuple[str, ...] = ()) -> "SourceTree":
        """Return the tree of the folder `prefix`, less the paths that start with any of `without`."""

        def kept(paths: Iterable[str]) -> list[str]:
            inside = (path.removeprefix(prefix) for path in paths if path.startswith(prefix))
            return [path for path in inside if not path.startswith(without)]

        return SourceTree(
            self.root / prefix,
            files={path: self.files[prefix + path] for path in kept(self.files)},
            ignored=kept(self.ignored),
            earlier_output=kept(self.earlier_output),
            checkout_notes=[(p, note) for path, note in self.checkout_notes for p in kept([path])],
            empty_folders=kept(self.empty_folders),
            unusable={path: self.unusable[prefix + path] for path in kept(self.unusable)},
        )

    def findings_under(self, prefix: str) -> list[Finding]:
        """Return what to report when all that is under `prefix` is packed."""

        def under(paths: Iterable[str]) -> list[str]:
            return [path for path in paths if path.startswith(prefix)]

        return [
            *(self.unusable[path].finding for path in under(self.unusable)),
            *left_out(under(self.ignored), "caches and temporary files"),
            *left_out(under(self.earlier_output), "earlier output, which only assets/ may hold"),
            *left_out(under(self.empty_folders), "empty", "folder"),
            *self.checkout_findings(lambda path: path.startswith(prefix)),
        ]

    def checkout_findings(self, is_wanted: Callable[[str], bool]) -> list[Finding]:
        """Return one finding for each effect that git had on the wanted paths, and name them."""
        paths_by_note: dict[Finding, list[str]] = {}
        for path, note in self.checkout_notes:
            if is_wanted(path):
                paths_by_note.setdefault(note, []).append(path)
        return [
            replace(note, message=f"{note.message}: {listing(sorted(paths), 12)}.")
            for note, paths in paths_by_note.items()
        ]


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
    checkouts = Checkouts()
    while pending:
        prefix, real_folder, parents = pending.pop()
        entries = {entry.name: entry for entry in os.scandir(real_folder)}
        names = sorted(entries)
        if not names and prefix:
            tree.empty_folders.append(prefix)
        entry_count += len(names)
        if entry_count > _MAX_ENTRIES:
            message = (
                f"This folder holds more than {_MAX_ENTRIES:,} files and folders, which is ten times "
                "the limit cartridge_objects. Pack a smaller folder."
            )
            raise LimitExceeded(error("limit-exceeded", message, str(folder)))
        missing = checkouts.missing_from(real_folder)
        tree.checkout_notes += [(prefix + name, note) for name, note in missing.items()]
        for name in names:
            path, real = prefix + name, real_folder / name
            if is_ignored_name(name):
                tree.ignored.append(path)
                continue
            if is_text_link := bool(checkouts.text_link(real)):
                tree.checkout_notes.append((path, LINK_FOLLOWED))
            elif entries[name].is_file(follow_symlinks=False) and not _needs_checks(name):
                _add_file(tree, path, real, checkouts)
                continue
            if is_text_link or real.is_symlink():
                real = checkouts.resolve(real)
            elif real.is_dir():  # A Windows junction is not seen as a link.
                real = Path(os.path.realpath(real))
            is_folder = real.is_dir()
            if real == output and (is_folder or real.suffix.lower() == ".acx"):
                tree.ignored.append(path)
            elif unusable := _check_entry(real, tree.root, parents, path):
                tree.unusable[path] = unusable
            elif is_folder and is_extra_worktree(real):
                tree.ignored.append(path)
            elif _is_earlier_output(path, real, is_folder):
                tree.earlier_output.append(path)
            elif is_folder:
                pending.append((f"{path}/", real, parents | {real}))
            else:
                _add_file(tree, path, real, checkouts)
    tree.files = dict(sorted(tree.files.items()))
    return tree


def _needs_checks(name: str) -> bool:
    """Return whether a regular file of this name may have to be left out. Few do."""
    return fold(name) == ".git" or name.lower().endswith(_RELEASE_SUFFIXES)


def _is_earlier_output(path: str, real: Path, is_folder: bool) -> bool:
    """Return whether this is a packed release or a generated folder, outside any `assets` folder."""
    if "assets" in path.split("/")[:-1]:
        return False
    if is_folder:
        return any(
            all(os.path.exists(real / name) for name in names)
            for names in _GENERATED_FOLDER_MARKERS
        )
    return path.lower().endswith(_RELEASE_SUFFIXES)


def _add_file(tree: SourceTree, path: str, real: Path, checkouts: Checkouts) -> None:
    status = real.stat()
    form = checkouts.committed_form(real, status.st_size, _is_executable(real, status))
    file = SourceFile(real, status.st_size, form.executable, form.has_added_crlf)
    tree.files[path] = replace(file, size=len(file.read())) if form.has_added_crlf else file
    tree.checkout_notes += [(path, note) for note in form.notes]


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
    message = (
        "There is no SKILL.md here, no plugin's manifest and no ACX agent package. "
        "`cartex new skill` starts a skill."
    )
    return Refused(error("nothing-to-pack", message, str(root)))
