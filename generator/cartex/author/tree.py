"""A publisher's folder as a flat list of files, with its links settled and its litter left out."""

import os
import re
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cartex.core.base.findings import Finding, Refused, Unreachable, error, info, warning
from cartex.core.base.limits import LIMITS
from cartex.core.base.messages import count, listing
from cartex.core.parsing.paths import fold
from cartex.core.parsing.text import is_lfs_pointer
from cartex.system import windows

_LITTER = re.compile(
    r"\.(git|hg|svn|venv|tox|nox|idea|ipynb_checkpoints|(mypy|pytest|ruff)_cache|DS_Store)"
    r"|__pycache__|__MACOSX|node_modules|Thumbs\.db|[Dd]esktop\.ini|Icon\r"
    r"|.*\.py[co]|.*\.sw[op]|.*~|\.#.*|#.*#|\._.*|~\$.*|\.cartex(-tmp-.*)?"
)


def is_litter(name: str) -> bool:
    return _LITTER.fullmatch(name) is not None


@dataclass(frozen=True, slots=True)
class SourceFile:
    real: Path
    """With every link followed."""
    size: int
    executable: bool

    def read(self) -> bytes:
        try:
            return self.real.read_bytes()
        except OSError as problem:
            raise Unreachable(f"Can't read {self.real}: {problem.strerror}.") from None


@dataclass
class Tree:
    """Every path is relative to `root`, with forward slashes."""

    root: Path
    files: dict[str, SourceFile] = field(default_factory=dict)
    litter: list[str] = field(default_factory=list)
    empty_folders: list[str] = field(default_factory=list)
    unusable: dict[str, Finding] = field(default_factory=dict)
    """Links that lead out or nowhere, and special files. Each is an error only where it matters."""

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files.values())

    def is_linked(self, path: str) -> bool:
        return self.files[path].real != self.root / path


def read_tree(folder: Path, ignore: Path | None = None) -> Tree:
    """`ignore` is where the output goes, which may lie inside the folder."""
    if not folder.is_dir():
        raise Unreachable(
            f"Can't read {folder}: {'it is a file, not a folder' if folder.exists() else 'no such folder'}."
        )
    tree = Tree(folder.resolve())
    output = ignore.resolve() if ignore else None
    pending: list[tuple[str, Path, frozenset[Path]]] = [("", tree.root, frozenset({tree.root}))]
    visits = 0
    while pending:
        prefix, real_folder, above = pending.pop()
        names = sorted(os.listdir(real_folder))
        if not names and prefix:
            tree.empty_folders.append(prefix)
        visits += len(names)
        LIMITS.enforce(
            "cartridge_objects", visits // 10, "A tenth of the number of files", str(folder)
        )
        for name in names:
            path, real = prefix + name, real_folder / name
            if is_litter(name):
                tree.litter.append(path)
                continue
            if real.is_symlink() or real.is_dir():  # A Windows junction passes for a folder.
                real = Path(os.path.realpath(real))
            if real == output and (real.is_dir() or real.suffix.lower() == ".acx"):
                tree.litter.append(path)
            elif fault := _fault(real, tree.root, above, path):
                tree.unusable[path] = fault
            elif real.is_dir():
                pending.append((f"{path}/", real, above | {real}))
            else:
                status = real.stat()
                tree.files[path] = SourceFile(real, status.st_size, _is_executable(real, status))
    tree.files = dict(sorted(tree.files.items()))
    return tree


def _is_executable(path: Path, status: os.stat_result) -> bool:
    """Windows has no such bit. There a script is known by its first line, as in Git Bash."""
    if not windows.IS_WINDOWS:
        return bool(status.st_mode & stat.S_IXUSR)
    with suppress(OSError), path.open("rb") as file:
        return file.read(2) == b"#!"
    return False


def _fault(real: Path, root: Path, above: frozenset[Path], path: str) -> Finding | None:
    if not real.is_relative_to(root) or ".git" in map(fold, real.relative_to(root).parts):
        message = "This link leaves the folder being packed. Copy its target in, or remove it."
        return error("link-outside", message, path)
    if real in above:
        return info("link-loop", "Left out: it links to a folder that contains it.", path)
    if not real.is_dir() and not real.is_file():
        what = "a socket, pipe or device" if os.path.exists(real) else "a link to nothing"
        return error("not-a-file", f"It is {what}. Mend it or remove it.", path)
    return None


def left_out(paths: list[str], why: str, noun: str = "item") -> list[Finding]:
    if not paths:
        return []
    return [
        info(
            "left-out", f"Left out {count(len(paths), noun)} ({why}): {listing(sorted(paths), 12)}."
        )
    ]


def pointer_warning(data: bytes, path: str) -> list[Finding]:
    """Only a warning, since a skill about Git LFS may hold a pointer on purpose."""
    message = "This is a Git LFS pointer, not the content. Run `git lfs pull`, and pack again."
    return [warning("stand-in-file", message, path)] if is_lfs_pointer(data) else []


def refuse_no_content(root: Path) -> Refused:
    message = "There is no SKILL.md here, and no ACX agent package. `cartex new skill` starts one."
    return Refused(error("nothing-to-pack", message, str(root)))
