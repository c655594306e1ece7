"""The folder being built, and the record of every file in it."""

from pathlib import Path

from cartex.core.exchange.merkle import Entry


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.entries: dict[str, Entry] = {}

    def write(self, path: str, data: bytes) -> None:
        self.write_unlisted(path, data)
        self.entries[path] = Entry.of(data)

    def write_all(self, files: dict[str, bytes]) -> None:
        for path, data in files.items():
            self.write(path, data)

    def write_unlisted(self, path: str, data: bytes) -> None:
        """For the root and the manifest, which can't list themselves."""
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("xb") as file:
            file.write(data)
