"""Relative paths that are safe to write under a folder, on any system."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

PORTABLE_SEGMENT = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
"""What ACX 3.2 allows between the slashes of a stored name."""

_FORBIDDEN = re.compile(r"[\x00-\x1f\x7f\\\ud800-\udfff]")
_LONGEST = 1024  # All that macOS can open.
_PLAIN = re.compile(r"(?:[\w-][\w.-]{0,99}+(?:/(?=.)|\Z)){1,10}+", re.ASCII)
_GIT = re.compile(r"(\.git|git~1)[. ]*(:.*)?")


def path_flaw(path: str) -> str | None:
    """Why writing `path` could land somewhere unintended, if so."""
    if _PLAIN.fullmatch(path):  # Nearly every path is.
        return None
    if len(path.encode(errors="replace")) > _LONGEST:
        return f"is longer than {_LONGEST:,} bytes"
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
    given = list(paths)
    # Sorted with a slash at its end, a path comes just before all that lies under it.
    ordered = sorted((fold(path) + "/", number) for number, path in enumerate(given))
    above: list[tuple[str, int]] = []
    earlier: dict[int, int] = {}
    for folded, number in ordered:
        while above and not folded.startswith(above[-1][0]):
            above.pop()
        for _, other in above:
            earlier.setdefault(max(number, other), min(number, other))
        if not above or above[-1][0] != folded:
            above.append((folded, number))
    return ((given[first], given[second]) for second, first in sorted(earlier.items()))
