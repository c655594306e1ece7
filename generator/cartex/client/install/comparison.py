"""Compare an installed skill's folder with its receipt, which lists the files that were signed.

Two kinds of difference are not edits: line endings that git may have converted, and leftovers, which
are files that a package manager or a test tool made when the skill ran. This module reads the
skill's files, never follows a link among them, and writes nothing.
"""

import os
import re
import stat
from dataclasses import dataclass, field
from pathlib import Path

from cartex.client.install.receipts import InstalledFile, Receipt
from cartex.core.base.digests import digest_of
from cartex.core.base.limits import LIMITS
from cartex.system.files import entries_under, file_digest

_GENERATED_FILE = re.compile(r"(.*/)?(\.DS_Store|Thumbs\.db|__pycache__/[^/]+\.pyc)")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".zsh", ".bat", ".cmd")
_LEFTOVER_KINDS = {
    "JavaScript packages": ["node_modules/"],
    "a Python environment": [".venv/", "venv/"],
    "a tool's cache": [".mypy_cache/", ".pytest_cache/", ".ruff_cache/"],
    "a package manager's lock file": [
        "bun.lock",
        "package-lock.json",
        "pnpm-lock.yaml",
        "poetry.lock",
        "uv.lock",
        "yarn.lock",
    ],
}
_KIND_OF_LEFTOVER = {name: kind for kind, names in _LEFTOVER_KINDS.items() for name in names}


@dataclass
class Leftover:
    """A folder or a file that a tool made in a skill's folder."""

    kind: str
    """What it is, such as "JavaScript packages"."""
    files: list[str] = field(default_factory=list)


@dataclass
class SkillDifferences:
    """The files in which a skill's folder differs from a receipt."""

    edited: list[str] = field(default_factory=list)
    """They have other content, or are no longer regular files."""
    added: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    mode_changed: list[str] = field(default_factory=list)
    """They have the right content, but their executable bit has changed."""
    converted: list[str] = field(default_factory=list)
    """They are text files that differ only in their line endings."""
    converted_scripts: list[str] = field(default_factory=list)
    """Those of `converted` that are scripts, which other line endings can break."""
    generated: list[str] = field(default_factory=list)
    """Python or a file browser made them. They don't count as added."""
    leftovers: dict[str, Leftover] = field(default_factory=dict)
    """The leftovers by path, where a folder's ends in a slash. They don't count as added."""

    @property
    def to_keep(self) -> list[str]:
        """The files whose content Cartex did not write, and so must not delete."""
        left_over = (name for leftover in self.leftovers.values() for name in leftover.files)
        return [*self.edited, *self.added, *left_over]

    @property
    def needs_repair(self) -> bool:
        """Whether installing the same release again would put something right."""
        return bool(self.missing or self.mode_changed or self.generated or self.converted_scripts)


def compare_skill(receipt: Receipt, skill_folder: Path) -> SkillDifferences:
    """Return how the files in `skill_folder` differ from those that `receipt` lists."""
    differences = SkillDifferences()
    present = dict(entries_under(skill_folder))
    signed_folders = {f"{folder}/" for name in receipt.files for folder in _folders_above(name)}
    for name, entry in sorted(present.items()):
        mode = entry.stat(follow_symlinks=False).st_mode
        if file := receipt.files.get(name):
            _compare_file(name, file, Path(entry.path), differences)
        elif (leftover := _leftover_holding(name)) and leftover[0] not in signed_folders:
            path, kind = leftover
            differences.leftovers.setdefault(path, Leftover(kind)).files.append(name)
        elif stat.S_ISREG(mode) and _GENERATED_FILE.fullmatch(name):
            differences.generated.append(name)
        else:
            differences.added.append(name)
    differences.missing = [name for name in receipt.files if name not in present]
    return differences


def _folders_above(name: str) -> list[str]:
    return [name[: slash.start()] for slash in re.finditer("/", name)]


def _leftover_holding(name: str) -> tuple[str, str] | None:
    """Return the path and the kind of the outermost leftover that a file is, or is a part of."""
    for part in re.finditer(r"[^/]+/?", name):
        if kind := _KIND_OF_LEFTOVER.get(part[0]):
            return name[: part.end()], kind
    return None


def _compare_file(name: str, file: InstalledFile, path: Path, result: SkillDifferences) -> None:
    status = path.lstat()
    if not stat.S_ISREG(status.st_mode) or status.st_size > 2 * LIMITS.cartridge_bytes:
        result.edited.append(name)
        return
    if file_digest(path) != file.digest:
        data = path.read_bytes()
        if not _differs_only_in_line_endings(data, file):
            result.edited.append(name)
            return
        result.converted.append(name)
        if file.executable or data.startswith(b"#!") or name.lower().endswith(_SCRIPT_SUFFIXES):
            result.converted_scripts.append(name)
    if os.name == "posix" and bool(status.st_mode & stat.S_IXUSR) != file.executable:
        result.mode_changed.append(name)


def _with_lf(data: bytes) -> bytes | None:
    """Return a text file with LF line endings, or None for a file that git takes for binary."""
    converted = data.replace(b"\r\n", b"\n")
    return None if b"\0" in converted or b"\r" in converted else converted


def mixed_text_digest(data: bytes) -> str | None:
    """Return the `lf_digest` of a text file that has both kinds of line ending, or else None."""
    if b"\r\n" not in data or data.count(b"\r\n") == data.count(b"\n"):
        return None
    return digest_of(text) if (text := _with_lf(data)) else None


def _differs_only_in_line_endings(data: bytes, file: InstalledFile) -> bool:
    """Return whether git could have made `data` of the signed file.

    Git gives every line the same ending, so a file in which only some have changed was edited.
    """
    if (with_lf := _with_lf(data)) is None:
        return False
    uniform = (with_lf, with_lf.replace(b"\n", b"\r\n"))
    signed = {file.digest, file.lf_digest}
    return data in uniform and not signed.isdisjoint(map(digest_of, uniform))
