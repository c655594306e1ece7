"""The output that a build replaces: which of its files can stay, and how the rest change places."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from cartex.builder.cache.store import Cache, Remembered
from cartex.core.base.findings import Refused
from cartex.core.exchange.merkle import ROOT_FILE, Entry
from cartex.core.trust.context import Context
from cartex.system import renames
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.files import entries_under, files_under
from cartex.system.folders import swap
from cartex.system.parallel import meanwhile, on_every_core

MOST_LINKED = 4000
"""Up to so many unchanged files are linked into a new folder. With more, the old one is changed."""


class Previous:
    def __init__(self, out: Path, cache: Cache, context: Context) -> None:
        self._out, self._folder, self._context = out, ExchangeFolder(out), context
        remembered = None
        with suppress(Refused, OSError):
            remembered = cache.load(self._folder.fetch(ROOT_FILE, context.limits.document_bytes))
        self.remembered = remembered or Remembered()
        self.held: dict[str, Entry] = {}
        """The files that are still as the last build left them. Known after `being_checked`."""
        self._marks: dict[str, int] = {}

    @contextmanager
    def being_checked(self) -> Iterator[None]:
        """Look over the output while the block runs. Refused if it holds what no build put there."""
        if self.remembered.marks:
            with meanwhile(_marks, self._out, len(self.remembered.marks) // 40) as marks:
                yield
                self._marks = marks()
            self.held = self._unchanged()
        else:  # The block will be long, so a refusal comes first.
            self._marks = _marks(self._out)
            self._folder.require_replaceable(self._context, self._marks)
            yield

    def _unchanged(self) -> dict[str, Entry]:
        remembered = self.remembered
        built = dict(remembered.other_files)
        for done in remembered.jobs.values():
            built |= done.files
        self._folder.refuse_foreign(self._marks.keys() - built.keys())
        touched = [p for p, mark in self._marks.items() if remembered.marks.get(p) != mark]
        found = dict(zip(touched, on_every_core(_entry, self._out, touched), strict=True))
        return {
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


def _marks(out: Path) -> dict[str, int]:
    """Of everything but folders."""
    entries = entries_under(out) if out.is_dir() else ()
    return {path: _mark(entry.stat(follow_symlinks=False)) for path, entry in entries}
