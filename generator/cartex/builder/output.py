"""The folder being built, and the record of the files that were written to it."""

import os
from collections.abc import Mapping
from pathlib import Path

from cartex.core.exchange.merkle import Entry


class Output:
    def __init__(self, folder: Path, held: Mapping[str, Entry]) -> None:
        """`held` is what the previous output has, which needn't be written again."""
        self._folder, self._held = str(folder), held
        self.entries: dict[str, Entry] = {}

    def write(self, path: str, data: bytes, entry: Entry | None = None) -> None:
        self.entries[path] = entry = entry or Entry.of(data)
        if self._held.get(path) == entry:
            return
        target = f"{self._folder}/{path}"
        try:
            _write(target, data)
        except FileNotFoundError:
            os.makedirs(target.rpartition("/")[0], exist_ok=True)
            _write(target, data)

    def write_all(self, files: Mapping[str, bytes]) -> None:
        for path, data in files.items():
            self.write(path, data)


def _write(path: str, data: bytes) -> None:
    """Two workers may write one path, but only a path that is named by its content."""
    with open(path, "wb") as file:
        file.write(data)
