"""Pack and sign many sources in parallel for `add`, skipping those that have not changed.

This module reads the sources and the registry's releases, and may start worker processes. It writes
nothing: the caller writes the releases.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cartex.author.tree import read_tree
from cartex.core.base.findings import CartexError, Refused
from cartex.core.signing.keys import Signer
from cartex.core.trust.context import Context
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.registry.sources import PackedSource, SigningOptions, is_from_upstream, pack_source
from cartex.registry.unchanged import StoredRelease, find_unchanged
from cartex.system.parallel import map_in_processes

_CHUNK_SIZE = 128
"""At most this many packed sources wait in memory to be added."""
_SMALL_FOLDER_BYTES = 1 << 20
"""A larger folder is not packed in advance, but only when the caller asks for its result."""
_PACKING_COST = 20
"""Packing one folder takes about this many milliseconds."""

_Result = PackedSource | StoredRelease | CartexError | OSError


class _WorkerInputs(NamedTuple):
    registry: Registry
    context: Context
    signing: SigningOptions
    ledger: Ledger | None
    """None if every source is to be packed, even one that is unchanged."""


@dataclass(frozen=True)
class _LoadedKey:
    """A callable that returns a key. Unlike a closure, it can be sent to a worker process."""

    signer: Signer

    def __call__(self) -> Signer:
        return self.signer


def pack_all(
    registry: Registry, sources: Sequence[Path], signing: SigningOptions, *, skip_unchanged: bool
) -> Iterator[tuple[Path, PackedSource | StoredRelease | Refused]]:
    """Yield each source in order, with its artifact, its refusal, or the release that equals it.

    Only the sources that are signed here go to worker processes. Other files are little work.
    """
    to_sign = {source for source in sources if _is_signed_here(registry, source)}
    if to_sign:
        signing = replace(signing, key=_LoadedKey(signing.key()))
    ledger = Ledger(registry) if skip_unchanged else None
    inputs = _WorkerInputs(registry, registry.context, signing, ledger)
    for start in range(0, len(sources), _CHUNK_SIZE):
        chunk = sources[start : start + _CHUNK_SIZE]
        folders = list(dict.fromkeys(filter(to_sign.__contains__, chunk)))
        results = map_in_processes(
            _pack_in_advance, inputs, folders, [_PACKING_COST] * len(folders)
        )
        by_folder = dict(zip(folders, results, strict=True))
        for source in chunk:
            result = by_folder.pop(source, None) or _try_to_pack(inputs, source)
            if not isinstance(result, PackedSource | StoredRelease | Refused):
                raise result  # It is raised this late so that the earlier sources are added.
            yield source, result


def _is_signed_here(registry: Registry, source: Path) -> bool:
    """Return whether it is a folder, a plugin in a marketplace's file, or from an upstream."""
    return source.is_dir() or source.parent.is_file() or is_from_upstream(registry, source)


def _pack_in_advance(inputs: _WorkerInputs, source: Path) -> _Result | None:
    """Return the release that equals the source. Failing that, pack the source if it is small."""
    registry, _, signing, ledger = inputs
    if ledger and (release := find_unchanged(registry, ledger, source, signing)):
        return release
    with suppress(CartexError, OSError):
        size = read_tree(source).size if source.is_dir() else source.stat().st_size
        if size <= _SMALL_FOLDER_BYTES:
            return _try_to_pack(inputs, source)
    return None


def _try_to_pack(inputs: _WorkerInputs, source: Path) -> _Result:
    """Return the packed source, or the exception that packing raised."""
    try:
        return pack_source(source, inputs.signing, inputs.context)
    except (CartexError, OSError) as problem:
        return problem
