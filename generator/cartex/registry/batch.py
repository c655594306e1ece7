"""Pack many sources on every core, and pass over the folders that are as they were last time."""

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
from cartex.registry.layout import Registry
from cartex.registry.sources import CAPSULE_SETTINGS, PackedSource, Signing, prepare
from cartex.system.parallel import on_every_core
from cartex.system.sealed import SealedCache

_AT_ONCE = 128
"""So many packed cartridges at most wait in memory to be filed."""
_SMALL = 1 << 20
"""A folder with more bytes is packed only when its turn comes."""


class Filed(NamedTuple):
    """The release that holds a source's content."""

    at: Coordinate
    digest: str
    deprecated: str | None


_Known = dict[bytes, tuple[Filed, object]]
"""By a source's fingerprint: where it is filed, and the `_state` that this was in."""


_Result = PackedSource | Filed | CartexError | OSError


class _Shared(NamedTuple):
    registry: Registry
    context: Context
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
        self._shared = _Shared(registry, registry.context, signing, known)

    def __iter__(self) -> Iterator[tuple[Path, PackedSource | Filed | Refused]]:
        """What each source comes to, in order. Only a folder is enough work to share out."""
        for first in range(0, len(self._sources), _AT_ONCE):
            sources = self._sources[first : first + _AT_ONCE]
            folders = list(dict.fromkeys(filter(Path.is_dir, sources)))
            results = on_every_core(_ahead, self._shared, folders, [20] * len(folders))
            ready = dict(zip(folders, results, strict=True))
            for source in sources:
                self._fingerprints[source], result = ready.pop(source, (None, None))
                result = result or _attempt(self._shared, source)
                if not isinstance(result, PackedSource | Filed | Refused):
                    raise result  # Only now, so that the sources before it are filed.
                yield source, result

    def note(self, source: Path, filed: Filed) -> None:
        """A folder that was edited while it was packed is not remembered."""
        if fingerprint := self._fingerprints[source]:
            entry = filed, _state(self._registry, filed.at)
            known = self._shared.known or {}
            if known.get(fingerprint) == entry or fingerprint == _fingerprint(source):
                self._filed[fingerprint] = entry

    def save(self) -> None:
        if self._cache and self._filed != self._shared.known:
            self._cache.save(self._keys, self._filed)


def _ahead(shared: _Shared, folder: Path) -> tuple[bytes | None, _Result | None]:
    """The folder's fingerprint, and its result unless that must wait for its turn."""
    fingerprint = None if shared.known is None else _fingerprint(folder)
    if shared.known and fingerprint in shared.known:
        filed, state = shared.known[fingerprint]
        if state == _state(shared.registry, filed.at):
            return fingerprint, filed
    with suppress(CartexError, OSError):
        if read_tree(folder).size <= _SMALL:
            return fingerprint, _attempt(shared, folder)
    return fingerprint, None


def _attempt(shared: _Shared, source: Path) -> _Result:
    try:
        return prepare(source, shared.signing, shared.context)
    except (CartexError, OSError) as problem:
        return problem


def _fingerprint(folder: Path) -> bytes | None:
    """Of all that `pack` could read.

    A capsule has none, since it can expire. Nor has a folder with a link that leads out of it.
    """
    with suppress(CartexError, OSError):
        tree = read_tree(folder)
        is_whole = not tree.unusable and tree.size <= LIMITS.cartridge_bytes
        if is_whole and CAPSULE_SETTINGS not in tree.files:
            digest = hashlib.sha256(ascii(tree.root).encode())
            for path, file in tree.files.items():
                digest.update(ascii((path, file, sha256_hex(file.read()))).encode())
            return digest.digest()
    return None


def _state(registry: Registry, at: Coordinate) -> object:
    """What else decides that a source is unchanged: its release's bytes, and the other versions."""
    with suppress(OSError):
        return sha256_hex(registry.path_of(at).read_bytes()), sorted(registry.versions(at))
    return None
