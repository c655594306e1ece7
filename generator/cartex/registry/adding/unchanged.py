"""Recognise a source that is already its artifact's newest release, without packing it again.

Every file, record and setting that packing would sign is compared with the release's own file, so
this needs no cache and relies on no recorded digest. What it saves is writing a database, signing
it, and scanning content that is published already. A build still verifies the release itself.

This module reads sources and releases, and writes nothing.
"""

from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cartex.author.assemble import CartridgeInputs, draft_of
from cartex.author.cartridge_file import Draft
from cartex.author.pack import member_inputs, read_inputs
from cartex.author.sign import choose_coordinate, identity_meta
from cartex.core.artifacts.cartridge.artifact import RELEASE_SPECIFIC_PARTS, Cartridge
from cartex.core.artifacts.cartridge.file import FILE
from cartex.core.artifacts.cartridge.manifest import META
from cartex.core.artifacts.cartridge.scan import WAIVERS, recorded_waivers
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import CartexError
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.timestamps import format_time, parse_time
from cartex.core.reports import Identity
from cartex.core.signing.dsse import Signature
from cartex.core.verify import judged
from cartex.registry.adding.plugin_sources import listed_plugin
from cartex.registry.adding.series import Series, content_digest
from cartex.registry.adding.sources import CAPSULE_SETTINGS, SigningOptions, is_from_upstream
from cartex.registry.layout import Registry
from cartex.registry.ledger import Ledger
from cartex.system.files import read_input


class Claim(NamedTuple):
    """The release that a source asks to become."""

    coordinate: Coordinate
    """It has the version that the source names, which may be in use."""
    content: str
    """A digest of the content, without its date, version and key."""


class StoredRelease(NamedTuple):
    """The release in the registry that holds a source's content."""

    coordinate: Coordinate
    digest: str
    deprecated: str | None
    """The reason, if the source's settings deprecate the release."""
    claim: Claim


def find_unchanged(
    registry: Registry, ledger: Ledger, source: Path, signing: SigningOptions
) -> StoredRelease | None:
    """Return the newest release, if it is current and equal to the source.

    None means only that the source must be packed, which also reports any error in it.
    """
    with suppress(CartexError, OSError):
        if is_from_upstream(registry, source):
            unsigned = Cartridge(read_input(source))
            publisher = Identity(signing.publisher or signing.default_publisher)
            named = choose_coordinate(CARTRIDGE, publisher, unsigned.identity)
            draft = Draft.of(unsigned)
            draft.meta |= identity_meta(named)
            candidate = _Candidate(named, None, lambda _: draft)
        elif (source / CAPSULE_SETTINGS).exists():
            return None  # A capsule can expire, so it is checked every time.
        else:
            candidate = _candidate_from_files(source, signing)
        if _may_sign(registry, candidate.named, signing):
            return _matching_release(registry, ledger, candidate)
    return None


class _Candidate(NamedTuple):
    """A source that has been read, but not packed."""

    named: Coordinate
    deprecated: str | None
    draft_like: Callable[[Cartridge], Draft]
    """Returns the source's content as it would have been when the given release was made."""


def _candidate_from_files(source: Path, signing: SigningOptions) -> _Candidate:
    options = signing.pack_options()
    if listed := listed_plugin(source):
        inputs, deprecated = member_inputs(*listed, options), None
    else:
        inputs = read_inputs(source, options)
        deprecated = inputs.settings.deprecated
    return _Candidate(inputs.coordinate, deprecated, partial(_draft_like, inputs, signing.when))


def _draft_like(inputs: CartridgeInputs, now: datetime, release: Cartridge) -> Draft:
    """Make a draft with the release's date, and with its waivers if the source still gives them."""
    draft, _ = draft_of(inputs, parse_time(release.rom.meta.get("acx.created_at")) or now)
    recorded = {(waiver.id, waiver.reason) for waiver in recorded_waivers(release)}
    if recorded and recorded <= inputs.waiver_reasons.items():
        draft.files[WAIVERS] = release.rom.files[WAIVERS].read()
    return draft


def _may_sign(registry: Registry, named: Coordinate, signing: SigningOptions) -> bool:
    """Return whether the registry would accept a signature by this key, as packing would find."""
    signature = Signature(
        key=signing.key().public,
        publisher=named.publisher,
        signed_at=format_time(signing.when),
        envelope={},
    )
    return judged(named.kind, named.id, named.version, "", signature, registry.context).ok


def _matching_release(
    registry: Registry, ledger: Ledger, candidate: _Candidate
) -> StoredRelease | None:
    series = Series(registry, ledger, candidate.named)
    newest = series.current
    if not (newest and newest == series.stored[0] and series.is_used(candidate.named.version)):
        return None
    release = Cartridge(read_input(registry.path_of(newest)))
    if _content(candidate.draft_like(release)) != _content(Draft.of(release)):
        return None
    claim = Claim(candidate.named, content_digest(release))
    return StoredRelease(newest, release.digest, candidate.deprecated, claim)


def _content(draft: Draft) -> tuple[object, ...]:
    """Return all that is signed, without the parts that differ in every release."""
    files = {k: v for k, v in draft.files.items() if FILE + k not in RELEASE_SPECIFIC_PARTS}
    meta = {k: v for k, v in draft.meta.items() if META + k not in RELEASE_SPECIFIC_PARTS}
    return files, meta, draft.memories, draft.capabilities
