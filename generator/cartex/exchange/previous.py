"""The output that a build replaces: which of its files can stay, and how the rest change places."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from cartex.core.context import Context
from cartex.core.exchange.merkle import ROOT_FILE, Entry
from cartex.core.findings import Refused
from cartex.exchange.cache import Cache, Remembered
from cartex.system import renames
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.files import files_in, files_under
from cartex.system.folders import swap
from cartex.system.parallel import on_every_core

MOST_LINKED = 4000
"""Up to so many unchanged files are linked into a new folder. With more, the old one is changed."""


class Previous:
    def __init__(self, out: Path, cache: Cache, context: Context) -> None:
        """Refused if `out` holds anything that no build put there."""
        self._out, self._folder = out, ExchangeFolder(out)
        remembered = None
        with suppress(Refused, OSError):
            remembered = cache.load(self._folder.fetch(ROOT_FILE, context.limits.document_bytes))
        self.remembered = remembered or Remembered()
        self.held: dict[str, Entry] = {}
        """The files that are still as the last build left them."""
        self._marks = dict(_marks(out, len(self.remembered.marks))) if out.is_dir() else {}
        if remembered is None:
            self._folder.require_replaceable(context, self._marks)
            return
        built = dict(remembered.other_files)
        for done in remembered.jobs.values():
            built |= done.files
        self._folder.refuse_foreign(self._marks.keys() - built.keys())
        touched = [p for p, mark in self._marks.items() if remembered.marks.get(p) != mark]
        found = dict(zip(touched, on_every_core(_entry, out, touched), strict=True))
        self.held = {
            path: entry for path in self._marks if found.get(path, entry := built[path]) == entry
        }

    def replace_with(self, staging: Path, new: Path, files: Mapping[str, Entry]) -> dict[str, int]:
        """Make the output `files`, of which `new` has those not held. Gives back their marks."""
        kept = {path for path, entry in files.items() if self.held.get(path) == entry}
        changed = sorted(files.keys() - kept, key=lambda path: (path == ROOT_FILE, path))
        marks = {}
        if len(kept) > MOST_LINKED:
            put = ((path, f"{new.name}/{path}") for path in changed)
            renames.commit(staging, self._out, put, self._marks.keys() - files.keys())
            marks = {path: self._marks[path] for path in kept}
        else:
            for path in kept:
                renames.link_or_copy(self._out / path, new / path)
            if self._out.exists():  # Someone may have put a file there while the build ran.
                self._folder.refuse_foreign(set(files_under(self._out)) - self._marks.keys())
            swap(new, self._out)
        return marks | {path: _mark(os.lstat(f"{self._out}/{path}")) for path in changed}


def _entry(out: Path, path: str) -> Entry | None:
    file = out / path
    return Entry.of(file.read_bytes()) if file.is_file() and not file.is_symlink() else None


def _mark(status: os.stat_result) -> int:
    """A file with the mark that it had when it was written isn't hashed again.

    Unlike a release's `fingerprint` it is taken at once, since nothing else should write here.
    """
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _marks(out: Path, expected: int) -> Iterator[tuple[str, int]]:
    """Of everything but folders. The top levels are read here, until there is enough to share out."""
    folders = [""]
    while 0 < len(folders) < 200:
        level, folders = folders, []
        for prefix in level:
            yield from _scan(str(out), prefix, folders)
    costs = [1 + expected // 40 // len(folders) for _ in folders]
    for found in on_every_core(_walk, str(out), folders, costs):
        yield from found


def _walk(out: str, prefix: str) -> list[tuple[str, int]]:
    pending, found = [prefix], list[tuple[str, int]]()
    while pending:
        found += _scan(out, pending.pop(), pending)
    return found


def _scan(out: str, prefix: str, folders: list[str]) -> Iterator[tuple[str, int]]:
    for path, entry in files_in(out, prefix, folders):
        yield path, _mark(entry.stat(follow_symlinks=False))
