"""The first step of a build: load every release of the registry, from the cache or from its file.

A release that the cache doesn't have is read once, on a worker process, and everything that the
build needs from it is made then:

- its summary, which stays in memory and is cached for the next build;
- its rendered HTML and its analysed text, which go to temporary files (see `spool`);
- a copy of its file and its downloads for other installers, which go to the staging folder.

The registry's folder is only read.
"""

import os
import pickle
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cartex.builder.cache.store import FileFingerprint, ReleaseCacheEntry
from cartex.builder.hosts.downloads import Downloads, make_downloads
from cartex.builder.hosts.skills_index import release_index
from cartex.builder.output import OutputWriter
from cartex.builder.pages import page_contents
from cartex.builder.spool import SpooledValue, spool
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused, error
from cartex.core.exchange.merkle import Entry
from cartex.core.exchange.root import ARTIFACTS
from cartex.core.reports import plain
from cartex.core.search import corpus
from cartex.core.search.indexing import AnalysedDocument, analyse
from cartex.registry.layout import Registry
from cartex.registry.release_summary import ReleaseSummary, read_release_file, summarise_release
from cartex.system.parallel import map_in_processes

_TIMESTAMP_RESOLUTION_NS = 2_000_000_000
"""Some file systems count time in steps this long, so a younger file could change unnoticed."""
_READ_COST_MS = 4


class SpooledParts(NamedTuple):
    """The large parts of a release, which wait in temporary files until a job needs them."""

    search_text: SpooledValue[AnalysedDocument]
    page_contents: SpooledValue[page_contents.PageContents | None]
    """The value is None if the Exchange has no pages."""


@dataclass(frozen=True, slots=True)
class _WorkerInputs:
    registry: Registry
    spool_folder: Path
    new_folder: Path


class _WorkerResult(NamedTuple):
    entry: ReleaseCacheEntry
    spooled: SpooledParts
    staged_paths: list[str]


class ReleaseLoader:
    """Loads the releases for one build. Each is identified by its path in the registry."""

    def __init__(
        self,
        registry: Registry,
        spool_folder: Path,
        new_folder: Path,
        cached: Mapping[str, bytes],
    ) -> None:
        self._inputs = _WorkerInputs(registry, spool_folder, new_folder)
        self._cached = cached
        self._unchanged_paths: set[str] = set()
        self._paths = list(registry.artifact_paths())
        self._refused: dict[str, Refused] = {}
        self.loaded: dict[str, ReleaseCacheEntry] = {}
        """Every release that was not refused."""
        self.spooled: dict[str, SpooledParts] = {}
        """The large parts of the releases that were read from their files."""
        self.staged_paths: set[str] = set()
        """The copies and downloads that were written to the staging folder."""

    def load_all(self) -> None:
        """Take each release from the cache if its file is unchanged, and read the others."""
        root = self._inputs.registry.root
        maybe_changed = {}
        for path in self._paths:
            if path in self._cached:
                entry: ReleaseCacheEntry = pickle.loads(self._cached[path])
                if entry.fingerprint and entry.fingerprint == _fingerprint(root, path):
                    self.loaded[path] = entry
                    self._unchanged_paths.add(path)
                else:
                    maybe_changed[path] = entry
        hashed = map_in_processes(_fingerprint_and_digest, root, list(maybe_changed))
        for (path, entry), (fingerprint, digest) in zip(maybe_changed.items(), hashed, strict=True):
            if digest == entry.summary.file.digest:
                self.loaded[path] = entry._replace(fingerprint=fingerprint)
        self._read([path for path in self._paths if path not in self.loaded])

    @property
    def summaries(self) -> dict[str, ReleaseSummary | Refused]:
        """Return the summary of each release, or the reason why it was refused."""
        return {path: self._refused.get(path) or self.loaded[path].summary for path in self._paths}

    def entries_to_cache(self) -> dict[str, bytes]:
        """Return the pickled entries of the releases that the next build may take from the cache.

        One whose file lacks its public key is left out, because it verifies only for as long as the
        trust registry lists that key.
        """
        return {
            path: self._cached[path] if path in self._unchanged_paths else pickle.dumps(entry)
            for path, entry in self.loaded.items()
            if entry.summary.has_own_key
        }

    def ensure_read(self, needed: Iterable[Coordinate]) -> None:
        """Read those of these releases that came from the cache, to spool and stage their parts.

        Raise `Refused` if a file is no longer the one that was verified.
        """
        paths = sorted({coordinate.registry_path for coordinate in needed} - self.spooled.keys())
        verified_files = {path: self.loaded[path].summary.file for path in paths}
        self._read(paths)
        for path, file in verified_files.items():
            if path in self._refused or self.loaded[path].summary.file != file:
                raise changed_during_build(path)

    def _read(self, paths: list[str]) -> None:
        results = map_in_processes(_read_release, self._inputs, paths, [_READ_COST_MS] * len(paths))
        for path, result in zip(paths, results, strict=True):
            if isinstance(result, Refused):
                self._refused[path] = result
            else:
                self.loaded[path] = result.entry
                self.spooled[path] = result.spooled
                self.staged_paths.update(result.staged_paths)


def changed_during_build(path: str) -> Refused:
    """Return the error for a release whose file changed after the build had verified it."""
    return Refused(error("file-changed", "It changed during the build. Build again.", path))


def _fingerprint(root: Path, path: str) -> FileFingerprint | None:
    """Return the file's fingerprint, or None if it might stay the same when the content changes.

    Any program can set a modification time, but only the kernel sets the change time. Windows has
    no change time, so there every file is hashed in every build.
    """
    status = os.lstat(f"{root}/{path}")
    if os.name != "posix" or time.time_ns() - status.st_ctime_ns < _TIMESTAMP_RESOLUTION_NS:
        return None
    return FileFingerprint(
        status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_dev
    )


def _fingerprint_and_digest(root: Path, path: str) -> tuple[FileFingerprint | None, str | None]:
    """The digest is None if the file is refused, as a link is."""
    fingerprint = _fingerprint(root, path)  # Taken first, so that a change during the read shows.
    try:
        return fingerprint, digest_of(read_release_file(root, path))
    except Refused:
        return None, None


def _read_release(inputs: _WorkerInputs, path: str) -> _WorkerResult | Refused:
    """Read and summarise one release, spool its large parts, and stage its downloads."""
    registry = inputs.registry
    fingerprint = _fingerprint(registry.root, path)
    try:
        data = read_release_file(registry.root, path)
        summary, artifact = summarise_release(data, path, registry.context, registry.policies)
        search_text = analyse(corpus.artifact_document(artifact, plain(summary.coordinate)))
        page = page_contents.render(artifact, len(data)) if registry.config.site else None
    except Refused as refusal:
        return refusal
    output = OutputWriter(inputs.new_folder, {})
    output.write(ARTIFACTS + path, data, summary.file)
    downloads = Downloads()
    if registry.config.skills_index and isinstance(artifact, Cartridge):
        downloads, contents = make_downloads(artifact, with_plugin=bool(registry.config.url))
        if downloads.skills:
            index_path, index = release_index(summary.coordinate, downloads.skills)
            downloads = downloads._replace(own_index=(index_path, Entry.of(index)))
            contents[index_path] = index
        output.write_all(contents)
    return _WorkerResult(
        ReleaseCacheEntry(fingerprint, summary, downloads, search_text.lengths),
        SpooledParts(spool(inputs.spool_folder, search_text), spool(inputs.spool_folder, page)),
        list(output.entries),
    )
