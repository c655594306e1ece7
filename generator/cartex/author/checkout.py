"""Undo what git's settings did to a checkout, so that every checkout of a commit packs the same.

Git may write links as text files (core.symlinks), lose executable bits (core.fileMode) and change
line ends (core.autocrlf). The index still has what was committed. Each correction is reported, and
so is each doubt, with the setting's name. This module reads files and the index, and writes nothing.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cartex.core.base.findings import Finding, error, info, warning
from cartex.system.git_index import GitIndex, IndexEntry, read_index

_MAX_LINK_BYTES = 1024
_MAX_LINKS_FOLLOWED = 40  # Linux has the same limit.
_LINE_END_SAMPLE_BYTES = 1 << 16

LINK_FOLLOWED = info(
    "checkout-corrected",
    "Git wrote a link as a text file (core.symlinks). The link's target is packed",
)
_MODE_RESTORED = info(
    "checkout-corrected",
    "This checkout doesn't keep executable bits (core.fileMode). The bit that git records is packed",
)
_LINE_ENDS_RESTORED = info(
    "checkout-corrected",
    "Git changes line ends in this checkout (core.autocrlf, core.eol). They are packed as LF, as "
    "git stores them",
)
_MAYBE_LINK = warning(
    "checkout-differs",
    "A file that holds only a path may be a link that git wrote as text (core.symlinks). It is "
    "packed as text. If it is a link, pack from a git checkout",
)
_MODE_LOST = warning(
    "checkout-differs",
    "Git records an executable bit that is missing here, so it is not packed. Run `chmod +x`, or "
    "set core.fileMode to false if this disk keeps no such bits",
)
_MODE_UNKNOWN = warning(
    "checkout-differs",
    "This checkout doesn't keep executable bits (core.fileMode), and git has no record of this "
    "one. It is packed as found. Record it with `git add --chmod=+x`, or `--chmod=-x`",
)
_LINE_ENDS_DIFFER = warning(
    "checkout-differs",
    "Git stores LF line ends, but CRLF is found here, and packed. If core.autocrlf was set during "
    "the checkout, check out again",
)
_NOT_CHECKED_OUT = error(
    "checkout-incomplete",
    "A sparse checkout (core.sparseCheckout) lacks files. Run `git sparse-checkout disable`",
)
_EMPTY_SUBMODULE = warning(
    "checkout-incomplete",
    "A submodule is not checked out, so it is not packed. Run `git submodule update --init`",
)
_UNREADABLE = warning(
    "checkout-differs",
    "Git is missing or won't read this checkout (safe.directory), so the effects of core.autocrlf, "
    "core.symlinks and core.fileMode can't be undone. Files are packed as found",
)


class CommittedForm(NamedTuple):
    """How a file must be read to get what every other checkout of it gives."""

    executable: bool
    has_added_crlf: bool
    notes: list[Finding]


class Checkouts:
    """Answers questions about paths, each from the index of the repository that holds the path.

    The findings that it returns have no location and no final full stop: the caller adds the paths.
    """

    def __init__(self) -> None:
        self._indexes: dict[Path, GitIndex | None] = {}
        self._crlf_files: dict[Path, dict[str, bool]] = {}

    def _index(self, folder: Path) -> GitIndex | None:
        if folder not in self._indexes:
            if os.path.lexists(folder / ".git"):
                self._indexes[folder] = read_index(folder)
            else:
                self._indexes[folder] = self._index(folder.parent) if folder.name else None
        return self._indexes[folder]

    def _entry(self, path: Path) -> IndexEntry | None:
        index = self._index(folder := path.parent)
        return index.entries_in(folder).get(path.name) if index else None

    def text_link(self, path: Path) -> str | None:
        """Return the target if `path` is a link that git wrote as a text file, or else None."""
        entry = self._entry(path)
        if entry and entry.is_link and not path.is_symlink() and path.is_file():
            content = _start_of(path, _MAX_LINK_BYTES)
            if entry.holds(content):  # Otherwise the publisher has put a real file there.
                return os.fsdecode(content)
        return None

    def resolve(self, path: Path) -> Path:
        """Return `path` with every link followed, including those that are written as text."""
        for _ in range(_MAX_LINKS_FOLLOWED):
            path = Path(os.path.realpath(path))
            for step in (*reversed(path.parents), path):
                if target := self.text_link(step):
                    path = step.parent / target / path.relative_to(step)
                    break
            else:
                break
        return path

    def committed_form(self, path: Path, size: int, executable: bool) -> CommittedForm:
        """Compare the file at the resolved `path`, which has this size and bit, with the index."""
        index, entry = self._index(path.parent), self._entry(path)
        if index is None or entry is None:
            notes = [_MAYBE_LINK] if _holds_only_a_path(path, size) else []
            if index and not index.is_readable:
                notes.append(_UNREADABLE)
            elif index and not index.keeps_modes and executable != (_start_of(path, 2) == b"#!"):
                notes.append(_MODE_UNKNOWN)
            return CommittedForm(executable, False, notes)
        notes = []
        if executable != entry.is_executable and not index.keeps_modes:
            executable = entry.is_executable
            notes.append(_MODE_RESTORED)
        elif entry.is_executable and not executable:
            notes.append(_MODE_LOST)
        is_converted = None
        if b"\r\n" in _start_of(path, _LINE_END_SAMPLE_BYTES):
            if path.parent not in self._crlf_files:
                self._crlf_files[path.parent] = index.files_that_gained_crlf(path.parent)
            is_converted = self._crlf_files[path.parent].get(path.name)
        if is_converted is not None:
            notes.append(_LINE_ENDS_RESTORED if is_converted else _LINE_ENDS_DIFFER)
        return CommittedForm(executable, bool(is_converted), notes)

    def missing_from(self, folder: Path) -> dict[str, Finding]:
        """Return the names that git lists in `folder` but has not checked out, with the reason."""
        index = self._index(folder)
        missing = {}
        for name, entry in index.entries_in(folder).items() if index else ():
            if entry.is_skipped and not os.path.lexists(folder / name):
                missing[name] = _NOT_CHECKED_OUT
            elif entry.is_submodule and not any((folder / name).glob("*")):
                missing[name] = _EMPTY_SUBMODULE
        return missing


def _start_of(path: Path, size: int) -> bytes:
    """Return a file's first bytes. An unreadable file gives none, and is reported when packed."""
    with suppress(OSError), path.open("rb", buffering=0) as file:
        return file.read(size)
    return b""


def _holds_only_a_path(path: Path, size: int) -> bool:
    """Return whether the file's whole content is the relative path of something that exists."""
    text = os.fsdecode(_start_of(path, size)) if size <= _MAX_LINK_BYTES else ""
    if not text.strip("./") or not text.isprintable() or os.path.isabs(text):
        return False
    return text.startswith("../") or (text != path.name and os.path.exists(path.parent / text))
