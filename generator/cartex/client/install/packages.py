"""Install, restore and uninstall cartridges, for `cartex install` and `cartex uninstall`.

A cartridge is a signed file of skills. Its PUBLISHER/ID is called its `owner` here. Each operation
first verifies every cartridge that it needs, from a file, an Exchange or the cache. It then changes
the project's skills folders and its lock file, `cartex.lock`, in one call of `Project.apply`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from cartex.client.install.lock import LOCK_FILE, LockEntry
from cartex.client.install.placements import CartridgeInFolder
from cartex.client.install.project import Changes, Project, load_from_cache, require_matches_lock
from cartex.client.install.skills_folder import receipts_in
from cartex.client.sources.obtain import Obtained, Obtainer, pinned_release
from cartex.client.sources.resolve import status_findings
from cartex.core.base.findings import (
    Finding,
    Refused,
    Unreachable,
    UsageError,
    error,
    info,
    refuse_errors,
)
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.messages import suggestion
from cartex.core.base.specs import Spec
from cartex.core.exchange.catalog import CatalogEntry
from cartex.core.trust.context import Context
from cartex.core.verify import Verified, load_cartridge
from cartex.system.files import located, read_input

_NO_FOLDER_MESSAGE = "Say where to install: --host NAME, or --dir DIR."


@dataclass(frozen=True, slots=True)
class Placed:
    """A verified cartridge, and the skills folders that it is installed in."""

    obtained: Obtained
    folders: list[Path]
    origin: str
    """The path of the file, or the location of the Exchange, that it came from."""


class InstallResult(NamedTuple):
    """The cartridges that were installed, and the warnings and notes for the user."""

    cartridges: list[Placed]
    findings: list[Finding]


class UninstallResult(NamedTuple):
    """The PUBLISHER/ID of each cartridge that was removed, and the warnings for the user."""

    owners: list[str]
    findings: list[Finding]


def make_lock_entry(
    project: Project, obtained: Obtained, version_range: str | None, folders: list[Path]
) -> LockEntry:
    """Return the lock entry for a cartridge that came from an Exchange.

    Raise `Refused` if the lock file already pins this version with other content or another key.
    """
    assert obtained.exchange
    coordinate, report = obtained.verified.coordinate, obtained.verified.report
    old_entry = project.entries.get(coordinate.owner)
    if old_entry and old_entry.version == coordinate.version:
        require_matches_lock(old_entry, obtained.verified)
    return LockEntry.read(
        {
            "publisher": coordinate.publisher,
            "id": coordinate.id,
            "version": coordinate.version,
            "range": version_range,
            "digest": report.digest,
            "keyid": report.keyid,
            "file": obtained.file_digest,
            "source": project.spelled(obtained.exchange.location),
            "exchange": obtained.exchange.anchor,
            "folders": sorted(set(map(project.spelled, folders))),
        }
    )


def _changes_by_folder(
    to_install: dict[str, Placed], to_remove: Iterable[CartridgeInFolder] = ()
) -> Changes:
    changes: dict[Path, dict[str, Verified | None]] = {}
    for folder, owner in to_remove:
        changes.setdefault(folder, {})[owner] = None
    for owner, cartridge in to_install.items():
        for folder in cartridge.folders:
            changes.setdefault(folder, {})[owner] = cartridge.obtained.verified
    return changes


def _require_one_version(earlier: Placed | None, verified: Verified) -> None:
    """Raise `UsageError` if the same command named another release of this cartridge earlier."""
    if earlier and (first := earlier.obtained.verified).report.digest != verified.report.digest:
        raise UsageError(
            f"{first.coordinate} and {verified.coordinate} share a name. Give one of them."
        )


def install_files(
    project: Project, files: list[Path], folders: list[Path], context: Context
) -> InstallResult:
    """Install local cartridge files in `folders`.

    They are not added to the lock file, because there is no source to restore them from.
    """
    if not folders:
        raise UsageError(_NO_FOLDER_MESSAGE)
    to_install: dict[str, Placed] = {}
    for file in files:
        with located(file):
            verified, _ = load_cartridge(read_input(file), context)
        owner = verified.coordinate.owner
        _require_one_version(to_install.get(owner), verified)
        obtained = Obtained(data=b"", verified=verified, file_digest="", findings=[])
        to_install[owner] = Placed(obtained, folders, str(file))
    findings = project.apply(project.entries, _changes_by_folder(to_install))
    return InstallResult(list(to_install.values()), findings)


def install_named(
    project: Project,
    obtainer: Obtainer,
    specs: Iterable[Spec],
    source: str | None,
    folders: list[Path],
) -> InstallResult:
    """Install cartridges by name from an Exchange, and add them to the lock file.

    A project has one version of each cartridge. So one that is locked already is also replaced in
    its other folders, and comes from its locked source unless `source` is given.
    """
    entries = dict(project.entries)
    to_install: dict[str, Placed] = {}
    for spec in specs:
        if spec.kind not in (None, CARTRIDGE.name):
            raise UsageError(
                f"Only a cartridge can be installed. `cartex get` downloads a {spec.kind}."
            )
        owner = f"{spec.publisher}/{spec.id}"
        old_entry = entries.get(owner)
        old_folders = project.folders_of(old_entry) if old_entry else []
        all_folders = sorted({*folders, *old_folders})
        if not all_folders:
            raise UsageError(_NO_FOLDER_MESSAGE)
        cartridge_spec = replace(spec, kind=CARTRIDGE.name)
        if old_entry and not source:
            locked_source = project.source_of(old_entry)
            exchange, release = obtainer.find(cartridge_spec, locked_source, old_entry.exchange)
        else:
            exchange, release = obtainer.find(cartridge_spec, source)
        obtained = obtainer.obtain(exchange, release, project.keys_of(spec.publisher))
        _require_one_version(to_install.get(owner), obtained.verified)
        entries[owner] = make_lock_entry(project, obtained, spec.range, all_folders)
        to_install[owner] = Placed(obtained, all_folders, exchange.location)
    findings = project.apply(entries, _changes_by_folder(to_install))
    obtainer.remember_keys()
    return InstallResult(list(to_install.values()), findings)


def restore(
    project: Project, obtainer: Obtainer, source: str | None, folders: list[Path], *, offline: bool
) -> InstallResult:
    """Install exactly what the lock file lists, without changing it.

    `source` and `folders`, if given, are used instead of those in the lock file. Without `folders`,
    cartridges that have left the lock file are removed. With `offline`, only the cache is used.
    """
    if not project.lock_path.exists():
        raise UsageError(f"There is no {project.lock_path} to restore. Name what to install.")
    to_install = {}
    for owner, entry in project.entries.items():
        targets = folders or project.folders_of(entry)
        if offline:
            obtained = _obtain_from_cache(entry, obtainer)
        else:
            obtained = _obtain_from_source(project, entry, obtainer, source)
        to_install[owner] = Placed(obtained, targets, entry.source)
    to_remove = [] if folders else project.dropped_from_lock()
    findings = project.apply(project.entries, _changes_by_folder(to_install, to_remove))
    for folder, owner in to_remove:
        message = f"Removed {owner}, which {LOCK_FILE} no longer has here."
        findings.append(info("install-differs", message, str(folder)))
    return InstallResult(list(to_install.values()), findings)


def _obtain_from_cache(entry: LockEntry, obtainer: Obtainer) -> Obtained:
    verified = load_from_cache(entry, obtainer.context)
    return Obtained(data=b"", verified=verified, file_digest=entry.file, findings=[])


def _obtain_from_source(
    project: Project, entry: LockEntry, obtainer: Obtainer, source: str | None
) -> Obtained:
    try:
        exchange = obtainer.sources.open(
            source or project.source_of(entry), expected=entry.exchange
        )
    except Unreachable as problem:
        raise Unreachable(f"{problem} With --offline, the cache alone is used.") from None
    release = pinned_release(exchange, entry.coordinate, entry.digest)
    require_not_withdrawn(entry, release)
    obtained = obtainer.obtain(exchange, release, [release.keyid])
    with located(str(entry.coordinate)):
        require_matches_lock(entry, obtained.verified)
    return obtained


def require_not_withdrawn(entry: LockEntry, release: CatalogEntry) -> None:
    """Raise `Refused` if a locked release is withdrawn.

    That blocks every other cartridge in the lock file too, so the message says how to get past it.
    """
    advice = (
        f"`cartex install {entry.owner}` takes another version, if there is one. "
        "Otherwise, uninstall it."
    )
    refuse_errors(
        replace(finding, message=f"{finding.message} {advice}")
        for finding in status_findings(release)
    )


def match_names(names: Iterable[str], known_owners: Iterable[str]) -> list[str]:
    """Return the known PUBLISHER/ID that each of the user's names stands for.

    A name may leave out the publisher if that is unambiguous. Anything after an `@` is ignored.
    """
    owners = sorted(known_owners)
    matched = []
    for name in (text.partition("@")[0] for text in names):
        matches = [owner for owner in owners if name in (owner, owner.partition("/")[2])]
        if len(matches) > 1:
            raise UsageError(f"Several cartridges have this id. Say which: {' or '.join(matches)}.")
        if not matches:
            message = f"It is not installed here, or not in {LOCK_FILE}.{suggestion(name, owners)}"
            raise Refused(error("release-unknown", message, name))
        matched += matches
    return matched


def uninstall(project: Project, names: Iterable[str], folders: list[Path]) -> UninstallResult:
    """Remove cartridges from `folders`, or from all the project's folders if none is given.

    A cartridge leaves the lock file when it has no folder left.
    """
    installed_by_folder = {
        folder: {receipt.owner for receipt in receipts_in(folder).values()}
        for folder in folders or project.known_folders()
    }
    locked_owners = {
        owner
        for owner, entry in project.entries.items()
        if any(folder in installed_by_folder for folder in project.folders_of(entry))
    }
    owners = match_names(names, locked_owners.union(*installed_by_folder.values()))
    entries = dict(project.entries)
    for owner in owners:
        if entry := entries.pop(owner, None):
            remaining_folders = [
                project.spelled(folder)
                for folder in project.folders_of(entry)
                if folder not in installed_by_folder
            ]
            if remaining_folders:
                entries[owner] = entry.model_copy(update={"folders": remaining_folders})
    changes = {
        folder: dict.fromkeys(to_remove, None)
        for folder, installed in installed_by_folder.items()
        if (to_remove := installed.intersection(owners))
    }
    return UninstallResult(owners, project.apply(entries, changes))
