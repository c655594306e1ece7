"""Write a build's files into its staging folder, and record the digest and size of each.

Nothing reads the staging folder until the build has finished, so files are written directly.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from cartex.core.exchange.merkle import Entry


class OutputWriter:
    """Writes files below one folder, except those that the previous output already has."""

    def __init__(self, folder: Path, reusable_files: Mapping[str, Entry]) -> None:
        self._folder = str(folder)
        self._reusable_files = reusable_files
        self.entries: dict[str, Entry] = {}
        """The digest and size of each file that was passed in, whether written or reused."""

    def write(self, path: str, data: bytes, entry: Entry | None = None) -> None:
        """Record a file, and write it unless it can be reused. Pass `entry` if it is known.

        Two workers may write the same path at once. That is harmless, because it happens only for
        a file that is named by its digest, so both write the same bytes.
        """
        entry = entry or Entry.of(data)
        self.entries[path] = entry
        if self._reusable_files.get(path) == entry:
            return
        target = f"{self._folder}/{path}"
        try:
            _write_bytes(target, data)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            _write_bytes(target, data)

    def write_all(self, files: Mapping[str, bytes]) -> None:
        """Call `write` for each path and its content."""
        for path, data in files.items():
            self.write(path, data)


def _write_bytes(path: str, data: bytes) -> None:
    with open(path, "wb") as file:
        file.write(data)
