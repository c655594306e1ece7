"""Check that relative paths from an untrusted source are safe to write under a folder.

The checks cover Linux, macOS and Windows alike. They look only at the text of a path, and never at
the file system.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator

PORTABLE_SEGMENT = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}")
"""ACX 3.2 allows only this between the slashes of a path in a cartridge."""

_FORBIDDEN = r"[\x00-\x1f\x7f\\\ud800-\udfff]"
_MAX_PATH_BYTES = 1024  # macOS can't open a longer path.
_PLAINLY_SAFE = re.compile(r"(?:[\w-][\w.-]{0,99}+(?:/(?=.)|\Z)){1,10}+", re.ASCII)
_GIT_FOLDER = r"(\.git|git~1)[. ]*(:.*)?"


def path_flaw(path: str) -> str | None:
    """Return why `path` is unsafe to write, such as "is absolute", or None if it is safe."""
    if _PLAINLY_SAFE.fullmatch(path):  # Nearly every path matches, and so skips the slower checks.
        return None
    if len(path.encode(errors="replace")) > _MAX_PATH_BYTES:
        return f"is longer than {_MAX_PATH_BYTES:,} bytes"
    segments = path.split("/")
    if re.search(_FORBIDDEN, path):
        return "holds a backslash, a control character or bytes that are not text"
    if not segments[0]:
        return "is absolute"
    if re.match(r"[A-Za-z]:", path):
        return "starts like a Windows drive"
    if any(not segment.strip(". ") for segment in segments):
        return "has an empty, '.' or '..' part"
    if any(re.fullmatch(_GIT_FOLDER, fold(segment)) for segment in segments):
        return "reaches into .git, where a file can run code"
    if any(len(segment.encode()) > 255 for segment in segments):
        return "has a part longer than 255 bytes"
    return None


def fold(path: str) -> str:
    """Return a key that is equal for two paths that macOS or Windows treats as the same.

    It ignores case, Unicode normal form and invisible formatting characters.
    """
    if path.isascii():
        return path.lower()
    letters = unicodedata.normalize("NFD", path).casefold()
    return "".join(letter for letter in letters if unicodedata.category(letter) != "Cf")


def collisions(paths: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Yield pairs of files that can't both exist, each pair in the order given.

    Two files collide if their paths differ only in ways that `fold` ignores, or if one's path is a
    folder in the other's.
    """
    given = list(paths)
    # With a slash added at its end, a path sorts just before all the paths that lie under it.
    ordered = sorted((fold(path) + "/", index) for index, path in enumerate(given))
    ancestors: list[tuple[str, int]] = []
    earlier_conflict: dict[int, int] = {}
    for folded, index in ordered:
        while ancestors and not folded.startswith(ancestors[-1][0]):
            ancestors.pop()
        for _, other in ancestors:
            earlier_conflict.setdefault(max(index, other), min(index, other))
        if not ancestors or ancestors[-1][0] != folded:
            ancestors.append((folded, index))
    return ((given[first], given[second]) for second, first in sorted(earlier_conflict.items()))
