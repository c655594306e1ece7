"""Install, restore and uninstall cartridges, for `cartex install` and `cartex uninstall`.

A cartridge is a signed file of skills. Its PUBLISHER/ID is called its `owner` here. Each operation
first verifies the cartridges that it needs, from a file, an Exchange or the cache. It then changes
the project's skills folders and its lock file, `cartex.lock`, through `changes`. A cartridge that
fails at either stage is reported, and the others are still handled.
"""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cartex.client.install import changes
from cartex.client.install.changes import OwnerChange
from cartex.client.install.content import InstallContent, content_of
from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, as_warnings, recording_failure
from cartex.client.install.lock import LOCK_FILE, LockEntry
from cartex.client.install.locked import (
    confirmed_origin,
    load_from_cache,
    lock_mismatch,
    require_matches_lock,
)
from cartex.client.install.project import Project
from cartex.client.sources import cache
from cartex.client.sources.obtain import Obtained, Obtainer, pinned_release
from cartex.client.sources.pinning import Sources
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
from cartex.core.verify import load_cartridge
from cartex.system.files import located, read_input

_NO_FOLDER_MESSAGE = "Say where to install: --host NAME, or --dir DIR."


@dataclass(frozen=True, slots=True)
class Placed:
    """A verified cartridge, and the skills folders that it is installed in."""

    obtained: Obtained
    folders: list[Path]
    origin: str
    """The path of the file, or the location of the Exchange, that it came from."""


@dataclass
class InstallResult:
    """What a command that installs or uninstalls did, and what it could not do."""

    cartridges: list[Placed] = field(default_factory=list)
    """The cartridges that were installed."""
    removed: list[str] = field(default_factory=list)
    """The PUBLISHER/ID of each cartridge that was removed."""
    findings: list[Finding] = field(default_factory=list)
    """Warnings and notes for the user."""
    failures: list[Failure] = field(default_factory=list)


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


def _in_each(folders: list[Path], obtained: Obtained) -> dict[Path, InstallContent | None]:
    with located(str(obtained.verified.coordinate)):
        return dict.fromkeys(folders, content_of(obtained.verified))


def _carry_out(
    project: Project,
    wanted: Iterable[OwnerChange],
    result: InstallResult,
    evidence: Evidence,
    obtainer: Obtainer | None = None,
) -> set[str]:
    """Make those of the changes that can be made, update `result`, and return their owners."""
    planned = changes.plan(project, wanted, evidence)
    if obtainer and planned.changes:
        obtainer.remember_keys()
    result.findings += changes.commit(project, planned)
    result.failures += planned.failures
    result.cartridges = [
        placed
        for placed in result.cartridges
        if placed.obtained.verified.coordinate.owner in planned.changes
    ]
    return set(planned.changes)


def _one_release_each(cartridges: list[Placed]) -> list[Placed]:
    """Drop repeats. Raise `UsageError` if the command named two releases of one cartridge."""
    by_owner: dict[str, Placed] = {}
    for placed in cartridges:
        verified = placed.obtained.verified
        first = by_owner.get(verified.coordinate.owner, placed).obtained.verified
        if first.report.digest != verified.report.digest:
            raise UsageError(
                f"{first.coordinate} and {verified.coordinate} share a name. Give one of them."
            )
        by_owner[verified.coordinate.owner] = placed
    return list(by_owner.values())


def install_files(
    project: Project, files: list[Path], folders: list[Path], obtainer: Obtainer
) -> InstallResult:
    """Install local cartridge files in `folders`.

    They are not added to the lock file, because there is no source to restore them from.
    """
    if not folders:
        raise UsageError(_NO_FOLDER_MESSAGE)
    result, wanted = InstallResult(), []
    for file in files:
        with recording_failure(file, result.failures):
            with located(file):
                data = read_input(file)
                verified, _ = load_cartridge(data, obtainer.context)
                pinned_keys = project.keys_of(verified.coordinate.publisher)
                notes = obtainer.admit(verified, os.path.realpath(file), pinned_keys)
            owner = verified.coordinate.owner
            obtained = Obtained(data, verified, file_digest="", findings=notes)
            contents = _in_each(folders, obtained)
            wanted.append(OwnerChange(owner, contents, names_unlocked=owner not in project.entries))
            result.cartridges.append(Placed(obtained, folders, str(file)))
    result.cartridges = _one_release_each(result.cartridges)
    _carry_out(project, wanted, result, Evidence(project), obtainer)
    for placed in result.cartridges:  # An audit applies the policies to the signed cartridge.
        with suppress(OSError, Unreachable):
            cache.store_artifact(placed.obtained.data)
    return result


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
    result, wanted = InstallResult(), []
    for spec in specs:
        if spec.kind not in (None, CARTRIDGE.name):
            raise UsageError(
                f"Only a cartridge can be installed. `cartex get` downloads a {spec.kind}."
            )
        owner = f"{spec.publisher}/{spec.id}"
        old_entry = project.entries.get(owner)
        old_folders = project.folders_of(old_entry) if old_entry else []
        all_folders = sorted({*folders, *old_folders})
        if not all_folders:
            raise UsageError(_NO_FOLDER_MESSAGE)
        cartridge_spec = replace(spec, kind=CARTRIDGE.name)
        with recording_failure(owner, result.failures):
            if old_entry and not source:
                locked_source = project.source_of(old_entry)
                exchange, release = obtainer.find(cartridge_spec, locked_source, old_entry.exchange)
            else:
                exchange, release = obtainer.find(cartridge_spec, source)
            obtained = obtainer.obtain(exchange, release, project.keys_of(spec.publisher))
            wanted.append(locking_change(project, obtained, spec.range, all_folders))
            result.cartridges.append(Placed(obtained, all_folders, exchange.location))
    result.cartridges = _one_release_each(result.cartridges)
    _carry_out(project, wanted, result, Evidence(project, obtainer.sources, source), obtainer)
    return result


def locking_change(
    project: Project, obtained: Obtained, version_range: str | None, folders: list[Path]
) -> OwnerChange:
    """Return the change that installs a cartridge from an Exchange, and locks it."""
    entry = make_lock_entry(project, obtained, version_range, folders)
    return OwnerChange(entry.owner, _in_each(folders, obtained), edits_lock=True, entry=entry)


def restore(
    project: Project, obtainer: Obtainer, source: str | None, folders: list[Path], *, offline: bool
) -> InstallResult:
    """Install exactly what the lock file lists, without changing it.

    `source` and `folders`, if given, are used instead of those in the lock file. Without `folders`,
    cartridges that have left the lock file are removed. With `offline`, only the cache is used.
    """
    if not project.lock_path.exists() and not project.notices:
        raise UsageError(f"There is no {project.lock_path} to restore. Name what to install.")
    result = InstallResult(failures=project.lock_failures())
    to_remove = [] if folders else project.dropped_from_lock()
    contents: dict[str, dict[Path, InstallContent | None]] = {}
    for folder, owner in to_remove:
        contents.setdefault(owner, {})[folder] = None
    for owner, entry in project.entries.items():
        targets, removals = folders or project.folders_of(entry), contents.pop(owner, {})
        with recording_failure(owner, result.failures):
            if offline:
                obtained = _obtain_from_cache(project, entry, obtainer)
            else:
                obtained = _obtain_from_source(project, entry, obtainer, source)
            contents[owner] = removals | _in_each(targets, obtained)
            result.cartridges.append(Placed(obtained, targets, entry.source))
    wanted = [OwnerChange(owner, by_folder) for owner, by_folder in contents.items()]
    evidence = Evidence(project, None if offline else obtainer.sources, source)
    done = _carry_out(project, wanted, result, evidence, obtainer)
    for folder, owner in to_remove:
        if owner in done:
            message = f"Removed {owner}, which {LOCK_FILE} no longer has here."
            result.findings.append(info("install-differs", message, str(folder)))
    return result


def _obtain_from_cache(project: Project, entry: LockEntry, obtainer: Obtainer) -> Obtained:
    verified = load_from_cache(entry, obtainer.context)
    origin = confirmed_origin(entry, project.source_of(entry), obtainer.sources.device)
    with located(str(entry.coordinate)):
        notes = obtainer.admit(verified, origin, project.keys_of(entry.publisher), entry.exchange)
    return Obtained(data=b"", verified=verified, file_digest=entry.file, findings=notes)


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
    if release.keyid != entry.keyid:
        raise lock_mismatch().within(str(entry.coordinate))
    return obtainer.obtain(exchange, release, project.keys_of(entry.publisher))


def require_not_withdrawn(entry: LockEntry, release: CatalogEntry) -> None:
    """Raise `Refused` if a locked release is withdrawn, and say how to get past that."""
    advice = (
        f"`cartex install {entry.owner}` takes another version, if there is one. "
        "Otherwise, uninstall it."
    )
    refuse_errors(
        replace(finding, message=f"{finding.message} {advice}")
        for finding in status_findings(release)
    )


def match_names(
    names: Iterable[str], known_owners: Iterable[str], failures: list[Failure]
) -> list[str]:
    """Return the known PUBLISHER/ID for each of the user's names, and add the rest to `failures`.

    A name may leave out the publisher if that is unambiguous. Anything after an `@` is ignored.
    """
    owners = sorted(known_owners)
    by_name: dict[str, list[str]] = {}
    for owner in owners:
        for name in (owner, owner.partition("/")[2]):
            by_name.setdefault(name, []).append(owner)
    matched = []
    for name in (text.partition("@")[0] for text in names):
        with recording_failure(name, failures):
            if name not in by_name:
                hint = suggestion(name, owners)
                message = f"It is not installed here, or not in {LOCK_FILE}.{hint}"
                raise Refused(error("release-unknown", message, name))
            if len(by_name[name]) > 1:
                choices = " or ".join(by_name[name])
                raise UsageError(f"Several cartridges have this id. Say which: {choices}.")
            matched += by_name[name]
    return list(dict.fromkeys(matched))


def uninstall(
    project: Project, names: Iterable[str], folders: list[Path], sources: Sources
) -> InstallResult:
    """Remove cartridges from `folders`, or from all the project's folders if none is given.

    A cartridge leaves the lock file when it has no folder left. `sources` is used only if this
    device has never seen the installed release, to learn which files are the cartridge's.
    """
    result, scope = InstallResult(), set(folders or project.known_folders())
    found_in: dict[str, list[Path]] = {
        item.owner: [] for item in project.lock.malformed if item.owner
    }
    unreadable: list[Failure] = []
    for folder in sorted(scope):
        with recording_failure(folder, unreadable):
            for owner in project.skills_folder(folder).claims_by_owner:
                found_in.setdefault(owner, []).append(folder)
    result.findings += as_warnings(unreadable)
    unreadable_folders = {Path(failure.name) for failure in unreadable}
    for owner, locked_entry in project.entries.items():
        if locked_folders := scope.intersection(project.folders_of(locked_entry)):
            # Planning then fails for an unreadable folder, and the entry stays in the lock file.
            found_in.setdefault(owner, []).extend(locked_folders & unreadable_folders)
    wanted = []
    for owner in match_names(names, found_in, result.failures):
        entry, remaining = project.entries.get(owner), None
        if entry and (kept := [path for path in project.folders_of(entry) if path not in scope]):
            remaining = entry.model_copy(update={"folders": list(map(project.spelled, kept))})
        removals = dict.fromkeys(found_in[owner], None)
        wanted.append(
            OwnerChange(owner, removals, edits_lock=True, entry=remaining, names_unlocked=not entry)
        )
    done = _carry_out(project, wanted, result, Evidence(project, sources))
    result.removed = [change.owner for change in wanted if change.owner in done]
    return result
