"""Plan to install cartridges from files or by name, for `cartex install`.

A cartridge is a signed file of skills. Its PUBLISHER/ID is called its `owner` here. Each is verified
and admitted first. One that fails is reported, and the others are still handled. This module fills
the user's cache, and writes nothing to the project.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from cartex.client.install.content import content_of
from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import recording_failure
from cartex.client.install.lock_file.lock import LockEntry
from cartex.client.install.lock_file.locked import (
    require_matches_lock,
)
from cartex.client.install.operations.install_plan import NO_FOLDER_MESSAGE, Incoming, InstallPlan
from cartex.client.install.project import Project
from cartex.client.sources.obtain import Obtained, Obtainer
from cartex.core.base.findings import (
    UsageError,
)
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.specs import Spec
from cartex.core.verify import load_cartridge
from cartex.system.files import located, read_input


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


def incoming_cartridge(
    obtained: Obtained, folders: list[Path], origin: str, entry: LockEntry | None = None
) -> Incoming:
    """Return an admitted cartridge as it is to be installed. Raise `Refused` if it can't be."""
    with located(str(obtained.verified.coordinate)):
        content = content_of(obtained.verified)
    return Incoming(content, folders, origin, obtained.findings, entry, obtained)


def incoming_from_exchange(
    project: Project, obtained: Obtained, version_range: str | None, folders: list[Path]
) -> Incoming:
    """Do as `incoming_cartridge` does, and give the cartridge a new lock entry."""
    assert obtained.exchange
    entry = make_lock_entry(project, obtained, version_range, folders)
    return incoming_cartridge(obtained, folders, obtained.exchange.location, entry)


def plan_files(
    project: Project, obtainer: Obtainer, files: list[Path], folders: list[Path]
) -> InstallPlan:
    """Plan to install local cartridge files in `folders`.

    They are not added to the lock file, because there is no source to restore them from.
    """
    if not folders:
        raise UsageError(NO_FOLDER_MESSAGE)
    plan, admitted = InstallPlan(), []
    for file in files:
        with recording_failure(file, plan.failures):
            with located(file):
                data = read_input(file)
                verified, _ = load_cartridge(data, obtainer.context)
                pinned_keys = project.keys_of(verified.coordinate.publisher)
                notes = obtainer.admit(verified, os.path.realpath(file), pinned_keys)
            obtained = Obtained(data, verified, file_digest="", findings=notes)
            admitted.append(incoming_cartridge(obtained, folders, str(file)))
    for item in admitted:
        plan.add(item, names_unlocked=item.owner not in project.entries)
    return plan.settled(project, Evidence(project))


def plan_named(
    project: Project,
    obtainer: Obtainer,
    specs: Iterable[Spec],
    source: str | None,
    folders: list[Path],
) -> InstallPlan:
    """Plan to install cartridges by name from an Exchange, and to add them to the lock file.

    A project has one version of each cartridge. So one that is locked already is also replaced in
    its other folders, and comes from its locked source unless `source` is given.
    """
    plan, admitted = InstallPlan(), []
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
            raise UsageError(NO_FOLDER_MESSAGE)
        cartridge_spec = replace(spec, kind=CARTRIDGE.name)
        with recording_failure(owner, plan.failures):
            if old_entry and not source:
                locked_source = project.source_of(old_entry)
                exchange, release = obtainer.find(cartridge_spec, locked_source, old_entry.exchange)
            else:
                exchange, release = obtainer.find(cartridge_spec, source)
            obtained = obtainer.obtain(exchange, release, project.keys_of(spec.publisher))
            admitted.append(incoming_from_exchange(project, obtained, spec.range, all_folders))
    for item in admitted:
        plan.add(item, locks=True)
    return plan.settled(project, Evidence(project, obtainer.sources, source))
