"""Relative paths that are safe to write under a folder, on any system."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

PORTABLE_SEGMENT = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
"""What ACX 3.2 allows between the slashes of a stored name."""

_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?")


def path_flaw(path: str) -> str | None:
    """Why writing `path` could land somewhere unintended, if so."""
    segments = path.split("/")
    if _FORBIDDEN.search(path):
        return "holds a backslash, a control character or bytes that are not text"
    if not segments[0]:
        return "is absolute"
    if re.match(r"[A-Za-z]:", path):
        return "starts like a Windows drive"
    if any(not segment.strip(". ") for segment in segments):
        return "has an empty, '.' or '..' part"
    if any(_GIT.fullmatch(fold(segment)) for segment in segments):
        return "reaches into .git, where a file can run code"
    if any(len(segment.encode()) > 255 for segment in segments):
        return "has a part longer than 255 bytes"
    return None


def fold(path: str) -> str:
    """Equal for two names that macOS or Windows takes for one."""
    if path.isascii():
        return path.lower()
    letters = unicodedata.normalize("NFD", path).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")


def collisions(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs of files that can't both exist: equal when folded, or one a folder of the other."""
    files: dict[str, str] = {}
    folders: dict[str, str] = {}
    for path in paths:
        folded = fold(path)
        parents = [folded[: slash.start()] for slash in re.finditer("/", folded)]
        clashes = [files.get(folded), folders.get(folded), *map(files.get, parents)]
        if other := next(filter(None, clashes), None):
            yield other, path
        files[folded] = path
        folders.update(dict.fromkeys(parents, path))
