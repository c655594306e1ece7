"""Pack and sign many sources in parallel for `add`, skipping folders that have not changed.

This module reads the sources and the registry's releases, and may start worker processes. Its only
write is a cache in the user's cache folder, which maps a hash of each source folder (its
fingerprint) to the release that holds its content. A source that the cache doesn't know is compared
with its newest release before it is packed. The caller writes the releases.
"""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cartex.author.tree import read_tree
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import CartexError, Refused
from cartex.core.base.limits import LIMITS
from cartex.core.signing.keys import Signer
from cartex.core.trust.context import Context
from cartex.registry.adding.sources import (
    CAPSULE_SETTINGS,
    PackedSource,
    SigningOptions,
    is_from_upstream,
    pack_source,
)
from cartex.registry.adding.unchanged import StoredRelease, find_unchanged
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.system.authenticated_cache import AuthenticatedCache
from cartex.system.files import file_digest
from cartex.system.parallel import map_in_processes

_CHUNK_SIZE = 128
"""At most this many packed sources wait in memory to be added."""
_SMALL_FOLDER_BYTES = 1 << 20
"""A larger folder is not packed in advance, but only when the caller asks for its result."""
_PACKING_COST = 20
"""Packing one folder takes about this many milliseconds."""


class _CacheEntry(NamedTuple):
    release: StoredRelease
    release_state: object
    """What `_release_state` returned when the entry was made."""


_CacheEntries = dict[bytes, _CacheEntry]
"""The entry for each source folder, by the folder's fingerprint."""

_Result = PackedSource | StoredRelease | CartexError | OSError


class _WorkerInputs(NamedTuple):
    registry: Registry
    context: Context
    signing: SigningOptions
    ledger: Ledger | None
    """None if every source is to be packed, even one that is unchanged."""
    cached: _CacheEntries | None
    """None if there is no cache yet, or it is not in use."""


class _WorkerResult(NamedTuple):
    fingerprint: bytes | None = None
    result: _Result | None = None
    """None if the source was not packed in advance."""


@dataclass(frozen=True)
class _LoadedKey:
    """A callable that returns a key. Unlike a closure, it can be sent to a worker process."""

    signer: Signer

    def __call__(self) -> Signer:
        return self.signer


class Batch:
    """The sources of one `add`. Iterate to pack them, `record` each release, then `save_cache`."""

    def __init__(
        self,
        registry: Registry,
        sources: Sequence[Path],
        signing: SigningOptions,
        *,
        skip_unchanged: bool,
    ) -> None:
        self._registry, self._sources = registry, sources
        self._cache: AuthenticatedCache[_CacheEntries] | None = None
        self._fingerprints: dict[Path, bytes | None] = {}
        self._new_entries: _CacheEntries = {}
        # The cache counts only while the accepted keys stay the same, so a revocation empties it.
        self._accepted_keys = registry.keyring.registry.model_dump_json().encode()
        if any(map(self._is_signed_here, sources)):
            signing = replace(signing, key=_LoadedKey(signing.key()))
            if skip_unchanged:
                names = ascii((signing.publisher, signing.default_publisher)).encode()
                self._cache = AuthenticatedCache(
                    "sources", registry.root.resolve(), signing.key(), names
                )
        cached = self._cache.load(self._accepted_keys) if self._cache else None
        ledger = Ledger(registry) if skip_unchanged else None
        self._inputs = _WorkerInputs(registry, registry.context, signing, ledger, cached)

    def __iter__(self) -> Iterator[tuple[Path, PackedSource | StoredRelease | Refused]]:
        """Yield each source in order, with its artifact, its cached release or its refusal.

        Only folders and upstreams' cartridges go to worker processes. Other files are little work.
        """
        for start in range(0, len(self._sources), _CHUNK_SIZE):
            sources = self._sources[start : start + _CHUNK_SIZE]
            folders = list(dict.fromkeys(filter(self._is_signed_here, sources)))
            costs = [_PACKING_COST] * len(folders)
            results = map_in_processes(_pack_in_advance, self._inputs, folders, costs)
            by_folder = dict(zip(folders, results, strict=True))
            for source in sources:
                self._fingerprints[source], result = by_folder.pop(source, _WorkerResult())
                result = result or _try_to_pack(self._inputs, source)
                if not isinstance(result, PackedSource | StoredRelease | Refused):
                    raise result  # It is raised this late so that the earlier sources are added.
                yield source, result

    def _is_signed_here(self, source: Path) -> bool:
        """Return whether the source is a folder, a marketplace's plugin, or from an upstream."""
        return (
            source.is_dir() or source.parent.is_file() or is_from_upstream(self._registry, source)
        )

    def record(self, source: Path, release: StoredRelease) -> None:
        """Note for the cache which release holds `source`, unless it was edited during packing."""
        if fingerprint := self._fingerprints[source]:
            entry = _CacheEntry(release, _release_state(self._registry, release.coordinate))
            cached = self._inputs.cached or {}
            if cached.get(fingerprint) == entry or fingerprint == _fingerprint(source):
                self._new_entries[fingerprint] = entry

    def save_cache(self) -> None:
        """Replace the cache with what was recorded, if the cache is in use and that differs."""
        if self._cache and self._new_entries != self._inputs.cached:
            self._cache.save(self._accepted_keys, self._new_entries)


def _pack_in_advance(inputs: _WorkerInputs, folder: Path) -> _WorkerResult:
    """Look the folder up in the cache, then compare it with its release, then pack it if small.

    With no cache, an unchanged folder gets no fingerprint. A job that keeps no cache would pay for
    those in every run, and anyone else gets them in the next.
    """
    registry, _, signing, ledger, cached = inputs
    fingerprint = None if cached is None else _fingerprint(folder)
    if cached and fingerprint in cached:
        release, state = cached[fingerprint]
        if state == _release_state(registry, release.coordinate):
            return _WorkerResult(fingerprint, release)
    if ledger:
        if equal_release := find_unchanged(registry, ledger, folder, signing):
            return _WorkerResult(fingerprint, equal_release)
        fingerprint = fingerprint or _fingerprint(folder)
    with suppress(CartexError, OSError):
        size = read_tree(folder).size if folder.is_dir() else folder.stat().st_size
        if size <= _SMALL_FOLDER_BYTES:
            return _WorkerResult(fingerprint, _try_to_pack(inputs, folder))
    return _WorkerResult(fingerprint)


def _try_to_pack(inputs: _WorkerInputs, source: Path) -> _Result:
    """Return the packed source, or the exception that packing raised."""
    try:
        return pack_source(source, inputs.signing, inputs.context)
    except (CartexError, OSError) as problem:
        return problem


def _fingerprint(folder: Path) -> bytes | None:
    """Return a hash of all that packing could read from the folder, or None if it can't be cached.

    A capsule is never cached, because it can expire. Nor is a folder that is unreadable or too
    large, or that has a link which leads out of it.
    """
    with suppress(CartexError, OSError):
        if folder.is_file():  # It is an upstream's cartridge.
            return file_digest(folder).encode()
        tree = read_tree(folder)
        is_packable = not tree.unusable and tree.size <= LIMITS.cartridge_bytes
        if is_packable and CAPSULE_SETTINGS not in tree.files:
            digest = hashlib.sha256(ascii(tree.root).encode())
            for path, file in tree.files.items():
                digest.update(ascii((path, file, sha256_hex(file.read()))).encode())
            return digest.digest()
    return None


def _release_state(registry: Registry, coordinate: Coordinate) -> object:
    """Return the hash of the release's file and the list of its versions, or None if unreadable.

    If either changes, the same source might no longer count as unchanged.
    """
    with suppress(OSError):
        file_hash = sha256_hex(registry.path_of(coordinate).read_bytes())
        return file_hash, sorted(registry.versions(coordinate))
    return None
