"""Read what git's index records about the files of a checkout: their kinds, modes and line ends.

This module runs `git ls-files` and `git config`, which write nothing and run no hook or filter. An
index is read once for as long as it and the repository's settings stay unchanged, because a
registry packs hundreds of folders of one checkout.
"""

import hashlib
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

_LOCATION_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
"""Git sets these for its hooks. They would point it at another repository than the one asked for."""
_FALSE = ("false", "no", "off", "0")


class IndexEntry(NamedTuple):
    """One name in a folder of the index."""

    mode: str
    object_id: str
    is_skipped: bool
    """Whether a sparse checkout leaves it out. For a folder, whether it leaves out any file."""

    @property
    def is_link(self) -> bool:
        """Whether it was committed as a symbolic link."""
        return self.mode == "120000"

    @property
    def is_executable(self) -> bool:
        """Whether it was committed with the executable bit."""
        return self.mode == "100755"

    @property
    def is_submodule(self) -> bool:
        """Whether it stands for a commit of another repository."""
        return self.mode == "160000"

    def holds(self, content: bytes) -> bool:
        """Return whether `content` is exactly what git has stored for this entry."""
        algorithm = "sha1" if len(self.object_id) == 40 else "sha256"
        blob = b"blob %d\0%s" % (len(content), content)
        return hashlib.new(algorithm, blob, usedforsecurity=False).hexdigest() == self.object_id


@dataclass(frozen=True, slots=True)
class GitIndex:
    """The index of one checkout, with the settings that change how its files are written."""

    is_readable: bool = True
    """False if git is missing or refuses the repository. There are then no entries."""
    keeps_modes: bool = True
    converts_line_ends: bool = False
    folders: dict[str, dict[str, IndexEntry]] = field(default_factory=dict)
    """The entries by their folder's absolute path, and then by name."""

    def entries_in(self, folder: Path) -> dict[str, IndexEntry]:
        """Return the entries that are directly in `folder`, by name."""
        return self.folders.get(str(folder), {})

    def files_that_gained_crlf(self, folder: Path) -> dict[str, bool]:
        """Find the files directly in `folder` that have CRLF line ends there, but LF in the index.

        Each name maps to whether git converts that file's line ends. A file with the attribute
        `eol=crlf` is not listed, because it has CRLF in every checkout.
        """
        gained = {}
        for record in _git(folder, "ls-files", "--eol", "-z", "--", ":(glob)*") or ():
            description, _, name = record.partition("\t")
            in_index, on_disk, *attributes = description.split()
            if in_index == "i/lf" and on_disk != "w/lf" and "eol=crlf" not in attributes:
                is_text = attributes[0].startswith("attr/text")
                by_setting = self.converts_line_ends and attributes[0] != "attr/-text"
                gained[name] = on_disk != "w/-text" and (is_text or by_setting)
        return gained


def _git_folder(root: Path) -> Path:
    """Return where git keeps a checkout's index. In a worktree or submodule, `.git` names it."""
    with suppress(OSError):
        if (root / ".git").is_file():
            return root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()
    return root / ".git"


def is_extra_worktree(folder: Path) -> bool:
    """Return whether `git worktree add` made this folder."""
    return os.path.isfile(_git_folder(folder) / "commondir")


def read_index(root: Path) -> GitIndex | None:
    """Return the index of the checkout whose top folder is `root`, or None if it has none yet."""
    try:
        index = (_git_folder(root) / "index").stat()
    except (OSError, ValueError):
        return None
    settings_time = 0
    with suppress(OSError):
        settings_time = (_git_folder(root) / "config").stat().st_mtime_ns
    return _read_index(root, (index.st_ino, index.st_mtime_ns, index.st_size, settings_time))


@lru_cache(16)
def _read_index(root: Path, _state: tuple[int, ...]) -> GitIndex:
    records = _git(root, "ls-files", "--stage", "-t", "-z")
    if records is None:
        return GitIndex(is_readable=False)
    by_folder: dict[str, dict[str, IndexEntry]] = {}
    for record in records:
        description, _, path = record.partition("\t")
        status, mode, object_id, _ = description.split()
        folder, _, name = path.rpartition("/")
        by_folder.setdefault(folder, {})[name] = IndexEntry(mode, object_id, status == "S")
        while status == "S" and folder:
            folder, _, name = folder.rpartition("/")
            by_folder.setdefault(folder, {})[name] = IndexEntry("040000", "", is_skipped=True)
    lines = _git(root, "config", "-z", "--get-regexp", r"^core\.(filemode|autocrlf)$") or ()
    settings = {key: value for key, _, value in (line.lower().partition("\n") for line in lines)}
    return GitIndex(
        keeps_modes=settings.get("core.filemode") not in _FALSE,
        converts_line_ends=settings.get("core.autocrlf", "false") not in _FALSE,
        folders={str(root / folder): entries for folder, entries in by_folder.items()},
    )


def _git(folder: Path, *arguments: str) -> list[str] | None:
    """Return the NUL-terminated fields that git prints, or None if it fails or is missing."""
    command = ["git", "-c", "core.fsmonitor=false", *arguments]
    environment = {k: v for k, v in os.environ.items() if k not in _LOCATION_VARIABLES}
    with suppress(OSError, subprocess.CalledProcessError):
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=True)
        return os.fsdecode(done.stdout).split("\0")[:-1]
    return None
