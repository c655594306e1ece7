"""Find sources, and turn each into a signed artifact in memory.

A source is a folder of skills, a plugin, a capsule folder (one with a `capsule.toml`), or a single
artifact file, signed or not. `cartex add` and `cartex build` make releases from them. This module
reads the sources, and writes nothing.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cartex.author import agent_package
from cartex.author.bundle import bundle
from cartex.author.checkout import Checkouts
from cartex.author.discover import SETTINGS_FILE
from cartex.author.pack import PackOptions, pack, pack_member
from cartex.author.plugins.find import root_plugin
from cartex.author.plugins.marketplace import MARKETPLACES
from cartex.author.settings import CapsuleSettings, CartridgeSettings
from cartex.author.sign import sign
from cartex.author.tree import is_ignored_name
from cartex.core import verify
from cartex.core.artifacts.cartridge.plugin import MANIFESTS
from cartex.core.artifacts.reading import read_artifact
from cartex.core.base.findings import Finding
from cartex.core.base.names import id_from
from cartex.core.reports import Identity, Integrity
from cartex.core.signing.keys import Signer
from cartex.core.trust.context import Context
from cartex.registry.adding.plugin_sources import (
    is_marketplace,
    listed_plugin,
    marketplace_sources,
    plugins_in,
)
from cartex.registry.layout import UPSTREAMS, Registry
from cartex.system.files import files_under, read_input
from cartex.system.records import read_records
from cartex.system.settings import refuse_misnamed

CAPSULE_SETTINGS = "capsule.toml"
_ARTIFACT_SUFFIXES = (".acx", ".json", ".yaml", ".yml")


@dataclass(frozen=True, slots=True)
class SigningOptions:
    """The key, time and publisher with which to sign sources that are not signed yet."""

    key: Callable[[], Signer]
    """Returns the signing key. It is called only when something has to be signed."""
    when: datetime
    publisher: str | None = None
    """The name to sign as, even if the source names another."""
    default_publisher: str | None = None
    """The name to sign as if neither `publisher` nor the source gives one."""

    def pack_options(self, version: str | None = None) -> PackOptions:
        """Return the options for packing a folder. `version` replaces the one that it names."""
        return PackOptions(Identity(self.publisher, None, version), self.default_publisher)


@dataclass(frozen=True, slots=True)
class PackedSource:
    """The signed artifact that a source gives, with the findings from making it."""

    data: bytes
    findings: tuple[Finding, ...] = ()
    signed_here: bool = True
    """False if the source came signed, so that it can't be signed under another version."""
    deprecated: str | None = None
    """The reason, if the source's settings deprecate the release."""


def is_from_upstream(registry: Registry, source: Path) -> bool:
    """Return whether the source is the unsigned cartridge that a sync made of an upstream's files."""
    return source.parent.parent == registry.root / UPSTREAMS


def find_sources(path: Path) -> Iterator[Path]:
    """Yield `path` itself if it is one source, and otherwise the sources inside it."""
    if not path.is_dir() or _is_one_source(path):
        yield path
    else:
        yield from sources_inside(path)


def sources_inside(folder: Path) -> Iterator[Path]:
    """Yield the sources in `folder`, at any depth, sorted and without hidden files.

    A folder that has a `SKILL.md`, a settings file or a package manifest is itself the only source.
    A marketplace gives its plugins, and the skills that are in none of them.
    """
    if _has_marker_file(folder):
        yield folder
        return
    if is_marketplace(folder):
        yield from marketplace_sources(folder)
        return
    if any((folder / name).is_file() for name in MANIFESTS) and _is_one_source(folder):
        yield folder
        return
    checkouts, real_folder = Checkouts(), folder.resolve()
    for child in sorted(folder.iterdir()):
        if is_ignored_name(child.name) or child.name.startswith("."):
            continue
        if is_text_link := bool(checkouts.text_link(real_folder / child.name)):
            child = folder / os.path.relpath(checkouts.resolve(child), real_folder)
        if (is_text_link or child.is_symlink()) and child.is_dir() and not _is_one_source(child):
            continue  # Following the link could loop for ever.
        if child.is_dir() or child.name.lower().endswith(_ARTIFACT_SUFFIXES):
            yield from find_sources(child)


def _has_marker_file(folder: Path) -> bool:
    """Return whether the folder directly holds a file that marks it as a source."""
    names = {child.name.lower() for child in folder.iterdir()}
    return bool(names & {"skill.md", SETTINGS_FILE, CAPSULE_SETTINGS, agent_package.MANIFEST})


def _is_one_source(folder: Path) -> bool:
    """Return whether the whole folder becomes one artifact.

    A folder of skills is one cartridge, unless the folders in it are plugins or have settings of
    their own.
    """
    if _has_marker_file(folder):
        return True
    if is_marketplace(folder):
        return False
    paths = list(files_under(folder))
    if plugins := plugins_in(folder, paths):
        return root_plugin(plugins) is not None
    if any(path.endswith(MARKETPLACES) for path in paths):
        return False
    names = {path.rpartition("/")[2].lower() for path in paths}
    return "skill.md" in names and not names & {SETTINGS_FILE, CAPSULE_SETTINGS}


def pack_source(
    source: Path, signing: SigningOptions, context: Context, version: str | None = None
) -> PackedSource:
    """Pack and sign one source. A file that is not an unsigned artifact is returned as it is.

    The caller must verify the result. `version` replaces the version that the source names.
    """
    options = signing.pack_options(version)
    if listed := listed_plugin(source):
        signed = pack_member(*listed, options, signing.key(), signing.when)
        return PackedSource(signed.data, signed.findings)
    refuse_misnamed(source / CAPSULE_SETTINGS)
    if (source / CAPSULE_SETTINGS).is_file():
        settings = CapsuleSettings.load(source / CAPSULE_SETTINGS)
        identity = Identity(
            signing.publisher or settings.publisher or signing.default_publisher,
            settings.id or id_from(source.resolve().name),
            version or settings.version,
        )
        records = read_records(sorted(source.glob("[!.]*.[jJ][sS][oO][nN]")))
        signed = bundle(records, identity, settings, signing.key(), signing.when)
        return PackedSource(signed.data, signed.findings, deprecated=settings.deprecated)
    if source.is_dir():
        signed = pack(source, options, signing.key(), signing.when)
        deprecated = CartridgeSettings.load(source / SETTINGS_FILE).deprecated
        return PackedSource(signed.data, signed.findings, deprecated=deprecated)
    data = read_input(source)
    report = verify.verify(data, context)
    if report.integrity is not Integrity.UNSIGNED:
        return PackedSource(data, signed_here=False)
    claimed = report.claims.publisher if report.claims else None
    if signing.default_publisher and read_artifact(data).provenance:
        claimed = None  # What comes from an upstream is published under the registry's own name.
    identity = Identity(signing.publisher or claimed or signing.default_publisher, None, version)
    signed = sign(data, identity, signing.key(), signing.when)
    return PackedSource(signed.data, signed.findings)


def sign_again(file: Path, signing: SigningOptions, version: str | None = None) -> PackedSource:
    """Replace the signature of a signed file. It keeps its publisher and id."""
    signed = sign(read_input(file), Identity(None, None, version), signing.key(), signing.when)
    return PackedSource(signed.data, signed.findings)
