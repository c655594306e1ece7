"""Find out which files of a build's output folder can be reused, and then replace the rest.

This is the only module of the builder that changes the output folder. It reads the folder and the
build cache, and it moves, links and deletes files. It refuses a folder that holds any file which no
build put there.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from cartex.builder.cache.store import BuildCache, BuildCacheEntry
from cartex.core.base.findings import Refused
from cartex.core.exchange.merkle import ROOT_FILE, Entry
from cartex.core.trust.context import Context
from cartex.system import renames
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.files import entries_under, files_under
from cartex.system.folders import swap
from cartex.system.parallel import map_in_processes, run_in_background

MAX_LINKED_FILES = 4000
"""If more files than this are reused, linking them all would take longer than the build itself."""
_STATS_PER_MS = 40


class PreviousOutput:
    """The output folder as the previous build left it, with the cache that that build saved."""

    def __init__(self, out: Path, cache: BuildCache, context: Context) -> None:
        self._out, self._folder, self._context = out, ExchangeFolder(out), context
        cached = None
        with suppress(Refused, OSError):
            cached = cache.load(self._folder.fetch(ROOT_FILE, context.limits.document_bytes))
        self.cached = cached or BuildCacheEntry()
        """What the previous build saved. It is empty if there is no usable cache."""
        self.reusable_files: dict[str, Entry] = {}
        """The files that are unchanged since that build. `check_in_background` sets this."""
        self._stat_hashes: dict[str, int] = {}

    @contextmanager
    def check_in_background(self) -> Iterator[None]:
        """Check the output's files while the `with` block runs, and set `reusable_files`.

        Raise `Refused` if the folder holds a file that no build put there.
        """
        if self.cached.stat_hashes:
            cost = len(self.cached.stat_hashes) // _STATS_PER_MS
            with run_in_background(_stat_hashes_under, self._out, cost) as wait_for_result:
                yield
                self._stat_hashes = wait_for_result()
            self.reusable_files = self._find_unchanged_files()
        else:  # Without a cache the block takes long, so check first and refuse early.
            self._stat_hashes = _stat_hashes_under(self._out)
            self._folder.require_replaceable(self._context, self._stat_hashes)
            yield

    def _find_unchanged_files(self) -> dict[str, Entry]:
        """Only a file whose size or times have changed is read and hashed again."""
        built = dict(self.cached.other_files)
        for result in self.cached.jobs.values():
            built |= result.files
        self._folder.refuse_foreign(self._stat_hashes.keys() - built.keys())
        touched = [
            path
            for path, stat_hash in self._stat_hashes.items()
            if self.cached.stat_hashes.get(path) != stat_hash
        ]
        entries = map_in_processes(_read_entry, self._out, touched)
        damaged = {
            path for path, entry in zip(touched, entries, strict=True) if entry != built[path]
        }
        return {path: built[path] for path in self._stat_hashes if path not in damaged}

    def replace_with(
        self, staging: Path, new_folder: Path, files: Mapping[str, Entry]
    ) -> dict[str, int]:
        """Make the output hold exactly `files`, and return their stat hashes for the cache.

        `new_folder` lies in `staging`, and has those of the files that can't be reused. If few are
        reused, they are linked into `new_folder`, which then replaces the output. Otherwise the new
        files are moved into the output one by one, and the signed root goes last.
        """
        reused = {path for path, entry in files.items() if self.reusable_files.get(path) == entry}
        changed = sorted(files.keys() - reused, key=lambda path: (path == ROOT_FILE, path))
        stat_hashes = {}
        if len(reused) > MAX_LINKED_FILES:
            moves = ((path, f"{new_folder.name}/{path}") for path in changed)
            renames.commit(staging, self._out, moves, self._stat_hashes.keys() - files.keys())
            stat_hashes = {path: self._stat_hashes[path] for path in reused}
        else:  # Linking alters a file's change time, so the next build hashes the reused files.
            for path in reused:
                renames.link_or_copy(self._out / path, new_folder / path)
            if self._out.exists():  # Someone may have put a file there while the build ran.
                self._folder.refuse_foreign(set(files_under(self._out)) - self._stat_hashes.keys())
            swap(new_folder, self._out)
        return stat_hashes | {path: _stat_hash(os.lstat(f"{self._out}/{path}")) for path in changed}


def _read_entry(out: Path, path: str) -> Entry | None:
    """Return the file's digest and size, or None if it is not a regular file."""
    file = out / path
    return Entry.of(file.read_bytes()) if file.is_file() and not file.is_symlink() else None


def _stat_hash(status: os.stat_result) -> int:
    """Return a hash of a file's size and times. While it stays the same, the file isn't read.

    Unlike the fingerprint of a release's file, it is trusted even if the file is very new, because
    no other program should write to the output.
    """
    return hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def _stat_hashes_under(out: Path) -> dict[str, int]:
    """Return the stat hash of everything below `out` except folders, by its path."""
    entries = entries_under(out) if out.is_dir() else ()
    return {path: _stat_hash(entry.stat(follow_symlinks=False)) for path, entry in entries}
