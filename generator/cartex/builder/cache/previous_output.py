"""Find out which files of a build's output folder can be reused, and then replace the folder.

This is the only module of the builder that changes the output folder, and it only ever swaps the
whole of it. It reads the folder and the build cache, and it moves, links and deletes files beside
the folder. It refuses a folder that holds any file which no build put there.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from cartex.builder.cache.spare_folder import SpareFolder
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
"""An output with more files than this gets a `SpareFolder`, so that they needn't all be linked."""
_STATS_PER_MS = 40


class _Scan(NamedTuple):
    stat_hashes: dict[str, int]
    """The stat hash of everything in the output except folders, by its path."""
    has_spare: bool
    """Whether the spare folder now holds the same files."""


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
        self._has_spare = False

    @contextmanager
    def check_in_background(self) -> Iterator[None]:
        """Check the output's files while the `with` block runs, and set `reusable_files`.

        Raise `Refused` if the folder holds a file that no build put there.
        """
        if self.cached.stat_hashes:
            built = dict(self.cached.other_files)
            for result in self.cached.jobs.values():
                built |= result.files
            scan = _scan_with_spare if len(built) > MAX_LINKED_FILES else _scan
            with run_in_background(scan, self._out, len(built) // _STATS_PER_MS) as wait_for_result:
                yield
                self._stat_hashes, self._has_spare = wait_for_result()
            self.reusable_files = self._find_unchanged_files(built)
        else:  # Without a cache the block takes long, so check first and refuse early.
            self._stat_hashes = _scan(self._out).stat_hashes
            self._folder.require_replaceable(self._context, self._stat_hashes)
            yield

    def _find_unchanged_files(self, built: dict[str, Entry]) -> dict[str, Entry]:
        """Only a file whose size or times have changed is read and hashed again."""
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

    def replace_with(self, new_folder: Path, files: Mapping[str, Entry]) -> dict[str, int]:
        """Swap the output for one with exactly `files`, and return stat hashes for the cache.

        `new_folder` has those of the files that can't be reused. They are moved into the spare
        folder if there is one. Otherwise the reused files are linked into `new_folder`.
        """
        reused = {path for path, entry in files.items() if self.reusable_files.get(path) == entry}
        changed, spare = files.keys() - reused, SpareFolder(self._out)
        stat_hashes, known = {}, set(changed)
        if self._has_spare:
            outdated = self._stat_hashes.keys() - reused
            spare.update(outdated, new_folder, changed)
            self._refuse_new_arrivals()
            spare.publish(outdated)
            stat_hashes = {path: self._stat_hashes[path] for path in reused}
        else:
            spare.discard()
            # Linking alters a file's change time, so its stat hash is taken again afterwards. A file
            # that was touched during the build gets none, and the next build reads it.
            known |= {path for path in reused if self._stat_now(path) == self._stat_hashes[path]}
            for path in reused:
                renames.link_or_copy(self._out / path, new_folder / path)
            self._refuse_new_arrivals()
            swap(new_folder, self._out)
        return stat_hashes | {path: self._stat_now(path) for path in known}

    def _stat_now(self, path: str) -> int:
        return _stat_hash(os.lstat(f"{self._out}/{path}"))

    def _refuse_new_arrivals(self) -> None:
        """Raise `Refused` if someone put a file in the output while the build ran."""
        if self._out.exists():
            self._folder.refuse_foreign(set(files_under(self._out)) - self._stat_hashes.keys())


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


def _scan(out: Path) -> _Scan:
    """List the output, which may not exist yet."""
    return _Scan(_stat_hashes(entries_under(out) if out.is_dir() else ()), has_spare=False)


def _scan_with_spare(out: Path) -> _Scan:
    """List the output, and bring its spare up to date. That comes first, as it alters times."""
    entries = dict(entries_under(out))
    has_spare = SpareFolder(out).link_all(entries)
    return _Scan(_stat_hashes(entries.items()), has_spare)


def _stat_hashes(entries: Iterable[tuple[str, os.DirEntry[str]]]) -> dict[str, int]:
    return {path: _stat_hash(entry.stat(follow_symlinks=False)) for path, entry in entries}
