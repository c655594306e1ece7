"""Pack many sources on every core, and pass over the folders that are as they were last time."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cartex.author.tree import read_tree
from cartex.core.digests import sha256_hex
from cartex.core.findings import CartexError, Refused
from cartex.core.keys import Signer
from cartex.core.kinds import Coordinate
from cartex.core.limits import LIMITS
from cartex.registry.layout import Registry
from cartex.registry.sources import CAPSULE_SETTINGS, Candidate, Signing, prepare
from cartex.system.parallel import on_every_core
from cartex.system.sealed import SealedCache

_AT_ONCE = 128
"""So many packed cartridges at most wait in memory to be filed."""


class Filed(NamedTuple):
    """The release that holds a source's content."""

    at: Coordinate
    digest: str
    deprecated: str | None


_Known = dict[bytes, tuple[Filed, object]]
"""By a source's fingerprint: where it is filed, and the `_state` that this was in."""


class _Shared(NamedTuple):
    registry: Registry
    signing: Signing
    known: _Known | None


@dataclass(frozen=True)
class _Given:
    """A key that is at hand, in a form that can be sent to a worker."""

    signer: Signer

    def __call__(self) -> Signer:
        return self.signer


class Batch:
    def __init__(
        self, registry: Registry, sources: Sequence[Path], signing: Signing, *, remember: bool
    ) -> None:
        self._registry, self._sources = registry, sources
        self._cache: SealedCache[_Known] | None = None
        self._fingerprints: dict[Path, bytes | None] = {}
        self._filed: _Known = {}
        self._keys = registry.keyring.registry.model_dump_json().encode()
        if any(map(Path.is_dir, sources)):
            signing = replace(signing, key=_Given(signing.key()))
            if remember:
                names = ascii((signing.publisher, signing.default_publisher)).encode()
                self._cache = SealedCache("sources", registry.root.resolve(), signing.key(), names)
        known = (self._cache.load(self._keys) or {}) if self._cache else None
        self._shared = _Shared(registry, signing, known)

    def __iter__(self) -> Iterator[tuple[Path, Candidate | Filed | Refused]]:
        """What each source comes to, in order. Only a folder is enough work to share out."""
        for first in range(0, len(self._sources), _AT_ONCE):
            sources = self._sources[first : first + _AT_ONCE]
            folders = list(dict.fromkeys(filter(Path.is_dir, sources)))
            results = on_every_core(_attempt, self._shared, folders, [20] * len(folders))
            packed = dict(zip(folders, results, strict=True))
            for source in sources:
                attempt = packed.pop(source, None) or _attempt(self._shared, source)
                self._fingerprints[source], result = attempt
                yield source, result

    def note(self, source: Path, filed: Filed) -> None:
        if fingerprint := self._fingerprints[source]:
            self._filed[fingerprint] = filed, _state(self._registry, filed.at)

    def save(self) -> None:
        if self._cache and self._filed != self._shared.known:
            self._cache.save(self._keys, self._filed)


def _attempt(shared: _Shared, source: Path) -> tuple[bytes | None, Candidate | Filed | Refused]:
    registry, signing, known = shared
    before = None if known is None else _fingerprint(source)
    if known and before in known:
        filed, state = known[before]
        if state == _state(registry, filed.at):
            return before, filed
    try:
        candidate = prepare(source, signing, registry.context)
    except Refused as refusal:
        return None, refusal
    return before if before and before == _fingerprint(source) else None, candidate


def _fingerprint(source: Path) -> bytes | None:
    """Of all that `pack` could read. A capsule has none, since it can expire."""
    with suppress(CartexError, OSError):
        tree = read_tree(source)
        size = sum(file.size for file in tree.files.values())
        if size <= LIMITS.cartridge_bytes and CAPSULE_SETTINGS not in tree.files:
            digest = hashlib.sha256(ascii((tree.root, tree.unusable)).encode())
            for path, file in tree.files.items():
                digest.update(ascii((path, file, sha256_hex(file.read()))).encode())
            return digest.digest()
    return None


def _state(registry: Registry, at: Coordinate) -> object:
    """What else decides that a source is unchanged: its release's bytes, and the other versions."""
    with suppress(OSError):
        return sha256_hex(registry.path_of(at).read_bytes()), sorted(registry.versions(at))
    return None
