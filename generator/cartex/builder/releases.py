"""A build's first pass: open each release that is new, once, and take all that the build needs."""

import os
import pickle
import time
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cartex.builder.indexes import skills_index
from cartex.builder.output import Output
from cartex.builder.pages import page_contents
from cartex.builder.spool import Ticket, deposit
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Refused, error
from cartex.core.exchange.merkle import Entry
from cartex.core.exchange.root import ARTIFACTS
from cartex.core.reports import plain
from cartex.core.search import corpus
from cartex.core.search.indexing import analyse
from cartex.registry.layout import Registry
from cartex.registry.release_summary import ReleaseSummary, read_release_file, summarise_release
from cartex.system.files import read_input
from cartex.system.parallel import on_every_core

_SETTLED_NS = 2_000_000_000
"""Some file systems count time in steps this long, so a younger file could change unnoticed."""


class Prepared(NamedTuple):
    """The small part, which is remembered."""

    summary: ReleaseSummary
    offers: list[skills_index.Offer]
    lengths: tuple[int, ...]
    """Of its fields in the search index."""


class Spooled(NamedTuple):
    """The large part, which lasts for one build."""

    analysed: Ticket
    page: Ticket


@dataclass(frozen=True, slots=True)
class _Places:
    registry: Registry
    spool: Path
    new: Path


class _Fresh(NamedTuple):
    fingerprint: object
    prepared: bytes
    spooled: Spooled
    files: dict[str, Entry]


class Releases:
    def __init__(
        self,
        registry: Registry,
        spool: Path,
        new: Path,
        remembered: dict[str, tuple[object, bytes]],
    ) -> None:
        self._places = _Places(registry, spool, new)
        self.prepared: dict[str, Prepared] = {}
        self.spooled: dict[str, Spooled] = {}
        self.staged: dict[str, Entry] = {}
        """The copies and the skills' archives that are now in the new folder."""
        self.to_remember: dict[str, tuple[object, bytes]] = {}
        self._refused: dict[str, Refused] = {}
        self._paths = list(registry.artifact_paths())
        doubtful = []
        for path in filter(remembered.__contains__, self._paths):
            known, prepared = remembered[path]
            self._keep(path, known, prepared)
            if known is None or known != fingerprint(f"{registry.root}/{path}"):
                doubtful.append(path)
        for path, (now, digest) in zip(
            doubtful, on_every_core(_hash, registry.root, doubtful), strict=True
        ):
            if digest == self.prepared[path].summary.file.digest:
                self.to_remember[path] = now, remembered[path][1]
            else:
                del self.prepared[path], self.to_remember[path]
        self._open([path for path in self._paths if path not in self.prepared])

    @property
    def summaries(self) -> dict[str, ReleaseSummary | Refused]:
        return {
            path: self._refused.get(path) or self.prepared[path].summary for path in self._paths
        }

    def reopen(self, needed: Iterable[Coordinate]) -> None:
        """Spool and stage these releases, if they were only remembered."""
        paths = sorted({coordinate.registry_path for coordinate in needed} - self.spooled.keys())
        before = {path: self.prepared[path].summary.file for path in paths}
        self._open(paths)
        for path, file in before.items():
            if path in self._refused or self.prepared[path].summary.file != file:
                raise changed_meanwhile(path)

    def _keep(self, path: str, known: object, pickled: bytes) -> None:
        self.prepared[path] = prepared = pickle.loads(pickled)
        if prepared.summary.has_own_key:
            self.to_remember[path] = known, pickled

    def _open(self, paths: list[str]) -> None:
        results = on_every_core(_prepare, self._places, paths, [4] * len(paths))
        for path, fresh in zip(paths, results, strict=True):
            if isinstance(fresh, Refused):
                self._refused[path] = fresh
            else:
                self._keep(path, fresh.fingerprint, fresh.prepared)
                self.spooled[path] = fresh.spooled
                self.staged |= fresh.files


def changed_meanwhile(path: str) -> Refused:
    return Refused(error("file-changed", "It changed during the build. Build again.", path))


def fingerprint(path: str) -> object:
    """What must all stay the same for a file not to be hashed again; None if nothing will do.

    Any program can set a modification time, but only the kernel sets the change time. Windows has
    none, so there every file is hashed.
    """
    status = os.lstat(path)
    if os.name != "posix" or time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return None
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino, status.st_dev


def _hash(root: Path, path: str) -> tuple[object, str | None]:
    known = fingerprint(f"{root}/{path}")
    try:
        return known, None if (root / path).is_symlink() else digest_of(read_input(root / path))
    except Refused:
        return None, None


def _prepare(places: _Places, path: str) -> _Fresh | Refused:
    registry, output = places.registry, Output(places.new, {})
    known = fingerprint(f"{registry.root}/{path}")
    try:
        data = read_release_file(registry.root, path)
        summary, artifact = summarise_release(data, path, registry.context)
        analysed = analyse(corpus.listing(artifact, plain(summary.coordinate)))
        page = page_contents.render(artifact) if registry.config.site else None
    except Refused as refusal:
        return refusal
    output.write(ARTIFACTS + path, data, summary.file)
    offers = []
    if registry.config.skills_index and isinstance(artifact, Cartridge):
        for offer, archive in skills_index.offers(artifact):
            offers.append(offer)
            output.write(offer.path, archive, offer.file)
    prepared = pickle.dumps(Prepared(summary, offers, analysed.lengths))
    return _Fresh(known, prepared, Spooled(*deposit(places.spool, analysed, page)), output.entries)
