"""Sources: the folders and files that `add` and `build` turn into signed artifacts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from cartex.author import agent_package
from cartex.author.bundle import bundle
from cartex.author.discover import SETTINGS_FILE
from cartex.author.pack import PackOptions, pack
from cartex.author.settings import CapsuleSettings, CartridgeSettings
from cartex.author.sign import sign
from cartex.author.tree import is_ignored_name
from cartex.core import verify
from cartex.core.base.findings import Finding
from cartex.core.base.names import id_from
from cartex.core.reports import Identity, Integrity
from cartex.core.signing.keys import Signer
from cartex.core.trust.context import Context
from cartex.system.files import files_under, read_input
from cartex.system.records import read_records
from cartex.system.settings import refuse_misnamed

CAPSULE_SETTINGS = "capsule.toml"
_ARTIFACT_SUFFIXES = (".acx", ".json", ".yaml", ".yml")


@dataclass(frozen=True, slots=True)
class Signing:
    """How to sign what isn't signed yet. The key is asked for only if something isn't."""

    key: Callable[[], Signer]
    when: datetime
    publisher: str | None = None
    """Wins over a source's own settings."""
    default_publisher: str | None = None


@dataclass(frozen=True, slots=True)
class PackedSource:
    data: bytes
    findings: tuple[Finding, ...] = ()
    is_ours: bool = True
    """Signed just now, so it can be signed again under another version."""
    deprecated: str | None = None


def find_sources(path: Path) -> Iterator[Path]:
    """`path` itself if it is one source, and otherwise the sources inside it."""
    if not path.is_dir() or _is_one_source(path):
        yield path
    else:
        yield from sources_inside(path)


def sources_inside(folder: Path) -> Iterator[Path]:
    if _is_marked(folder):
        yield folder
        return
    for child in sorted(folder.iterdir()):
        if is_ignored_name(child.name) or child.name.startswith("."):
            continue
        if child.is_symlink() and child.is_dir() and not _is_one_source(child):
            continue  # It could lead in a circle.
        if child.is_dir() or child.name.lower().endswith(_ARTIFACT_SUFFIXES):
            yield from find_sources(child)


def _is_marked(folder: Path) -> bool:
    names = {child.name.lower() for child in folder.iterdir()}
    return bool(names & {"skill.md", SETTINGS_FILE, CAPSULE_SETTINGS, agent_package.MANIFEST})


def _is_one_source(folder: Path) -> bool:
    """A folder of skills is one cartridge, unless the folders in it have settings of their own."""
    if _is_marked(folder):
        return True
    names = {path.rpartition("/")[2].lower() for path in files_under(folder)}
    return "skill.md" in names and not names & {SETTINGS_FILE, CAPSULE_SETTINGS}


def prepare(
    source: Path, signing: Signing, context: Context, version: str | None = None
) -> PackedSource:
    """The signed artifact for one source."""
    wanted = Identity(signing.publisher, None, version)
    refuse_misnamed(source / CAPSULE_SETTINGS)
    if (source / CAPSULE_SETTINGS).is_file():
        settings = CapsuleSettings.load(source / CAPSULE_SETTINGS)
        wanted = Identity(
            signing.publisher or settings.publisher or signing.default_publisher,
            settings.id or id_from(source.resolve().name),
            version or settings.version,
        )
        records = read_records(sorted(source.glob("[!.]*.[jJ][sS][oO][nN]")))
        signed = bundle(records, wanted, settings, signing.key(), signing.when)
        return PackedSource(signed.data, signed.findings, deprecated=settings.deprecated)
    if source.is_dir():
        signed = pack(
            source, PackOptions(wanted, signing.default_publisher), signing.key(), signing.when
        )
        deprecated = CartridgeSettings.load(source / SETTINGS_FILE).deprecated
        return PackedSource(signed.data, signed.findings, deprecated=deprecated)
    data = read_input(source)
    report = verify.verify(data, context)
    if report.integrity is not Integrity.UNSIGNED:
        return PackedSource(data, is_ours=False)
    own = report.claims.publisher if report.claims else None
    wanted = Identity(signing.publisher or own or signing.default_publisher, None, version)
    signed = sign(data, wanted, signing.key(), signing.when)
    return PackedSource(signed.data, signed.findings)
