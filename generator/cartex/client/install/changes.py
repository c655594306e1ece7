"""Plan and commit changes to a project. Every command that installs or removes goes through here.

A cartridge's PUBLISHER/ID is called its `owner`, as it owns the skills that it installs. Each
owner's change is made in all its folders and in the lock file, or not at all. `plan` leaves out the
changes that can't be made, and only reads. `commit` makes the others in one transaction.
"""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cartex.client.install import first_release
from cartex.client.install.content import InstallContent
from cartex.client.install.evidence import Evidence, record_content
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.hosts import HOSTS, host_folder
from cartex.client.install.lock_file.lock import AnyEntry
from cartex.client.install.lock_file.lock_paths import real_path
from cartex.client.install.placements import CartridgeInFolder
from cartex.client.install.planning import FolderPlan, plan_folder
from cartex.client.install.project import Project
from cartex.client.install.receipts import Receipt, ReleasePin
from cartex.client.install.skills_folder import SkillsFolder
from cartex.core.base.findings import Finding, Refused, error, warning


@dataclass(frozen=True, slots=True)
class OwnerChange:
    """What a command wants to do with one cartridge."""

    owner: str
    folders: Mapping[Path, InstallContent | None]
    """The content to install in each skills folder, or None to remove it from there."""
    edits_lock: bool = False
    entry: AnyEntry | None = None
    """If `edits_lock` is set, this is the new lock entry, or None to remove the entry."""
    names_unlocked: bool = False
    """Whether the user named a cartridge that is not locked, by its file or to uninstall it."""


@dataclass
class ProjectPlan:
    """The changes that can be made, and the failures of those that can't."""

    changes: dict[str, OwnerChange]
    folders: dict[Path, FolderPlan] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    to_back_up: dict[Path, str] = field(default_factory=dict)
    """The owner of each skill that is replaced on the word of a receipt that can't be checked."""


def plan(project: Project, changes: Iterable[OwnerChange], evidence: Evidence) -> ProjectPlan:
    """Work out which of the changes can be made without losing a file, and how."""
    result = ProjectPlan({change.owner: change for change in changes})
    for change in result.changes.values():
        for content in filter(None, change.folders.values()):
            evidence.add(content)
        with recording_failure(change.owner, result.failures):
            for path in change.folders:
                project.require_allowed(path, change.owner)
    failures = list(result.failures)
    while True:
        # Leaving one change out can block another, which needed a skill's name to become free.
        for failure in failures:
            if failed := result.changes.pop(failure.name, None):
                for path in failed.folders:
                    result.folders.pop(path, None)
        failures = _plan_folders(project, result, evidence) or list(_nested_folders(result))
        if not failures:
            return result
        result.failures += failures


def _plan_folders(project: Project, result: ProjectPlan, evidence: Evidence) -> list[Failure]:
    """Plan each folder that has no plan yet, and return the failures."""
    by_folder: dict[Path, dict[str, InstallContent | None]] = {}
    for owner, change in result.changes.items():
        for path, content in change.folders.items():
            if path not in result.folders and (content or path.is_dir()):
                by_folder.setdefault(path, {})[owner] = content
    failures: list[Failure] = []
    for path, contents in sorted(by_folder.items()):
        folder_failures: list[Failure] = []
        with recording_failure(path, folder_failures):
            folder = project.skills_folder(path)
            result.folders[path] = _plan_one_folder(project, result, evidence, folder, contents)
            failures += result.folders[path].failures
        failures += [Failure(owner, item.problem) for item in folder_failures for owner in contents]
    return failures


def _plan_one_folder(
    project: Project,
    result: ProjectPlan,
    evidence: Evidence,
    folder: SkillsFolder,
    contents: dict[str, InstallContent | None],
) -> FolderPlan:
    def true_receipts(pin: ReleasePin) -> dict[str, Receipt] | None:
        signed = evidence.receipts(pin, folder.claims)
        if signed is None and project.is_inherited and result.changes[pin.owner].names_unlocked:
            # The first release kept no record of what it installed from a file. Such a cartridge
            # must stay removable, so its receipt is used, and a copy of the skill is kept.
            claims = folder.claims_by_owner[pin.owner]
            result.to_back_up |= {folder.path / name: pin.owner for name in claims}
            return claims
        return signed

    return plan_folder(folder, contents, true_receipts)


def _nested_folders(result: ProjectPlan) -> Iterator[Failure]:
    """Yield a failure for each change to a skills folder that lies inside a skill."""
    skills = {path / name for path, item in result.folders.items() for name in item.receipts}
    skills |= {step.target for item in result.folders.values() for step in item.replacements}
    message = "It is inside an installed skill. Name the folder that holds the skills."
    for owner, change in result.changes.items():
        for path in change.folders:
            if path in result.folders and skills.intersection((path, *path.parents)):
                yield Failure(owner, Refused(error("path-unsafe", message, str(path))))


def _absolute_path_warnings(entries: Iterable[AnyEntry]) -> list[Finding]:
    paths = {path for entry in entries for path in (entry.source, *entry.folders)}
    message = "The lock file has this as an absolute path, which another machine may not have."
    return [warning("lock-absolute-path", message, p) for p in sorted(paths) if os.path.isabs(p)]


def _plugin_warnings(project: Project, change: OwnerChange) -> list[Finding]:
    """Return a warning for each host's folder in which a plugin won't be loaded as one."""
    hosts = (name for name, host in HOSTS.items() if not host.loads_plugins)
    plugin_folders = [path for path, item in change.folders.items() if item and item.is_plugin]
    if not plugin_folders:
        return []
    unsuited = {real_path(host_folder(host, project.root)) for host in hosts}
    message = (
        "Only Claude Code loads a whole plugin from its skills folder. Another host may load its "
        "skills, or nothing. Install it with that host's own plugin command."
    )
    return [
        warning("plugin-not-loadable", message, str(p)) for p in plugin_folders if p in unsuited
    ]


def warnings(project: Project, planned: ProjectPlan) -> list[Finding]:
    """Return what the user should be told about the planned changes."""
    changes = planned.changes.values()
    findings = [finding for folder in planned.folders.values() for finding in folder.findings]
    findings += _absolute_path_warnings(change.entry for change in changes if change.entry)
    for change in changes:
        if content := next(filter(None, change.folders.values()), None):
            findings += content.warnings + _plugin_warnings(project, change)
    return findings


def commit(project: Project, planned: ProjectPlan) -> list[Finding]:
    """Make the planned changes, all or none. Return a warning for each backup that this made."""
    changes, findings = planned.changes.values(), []
    replacements = [step for folder in planned.folders.values() for step in folder.replacements]
    lock_edits = {change.owner: change.entry for change in changes if change.edits_lock}
    entries = project.all_entries | lock_edits
    placements = dict(project.placements)
    for change in changes:
        entry = entries.get(change.owner)
        locked_folders = set(project.folders_of(entry)) if entry else set()
        for path, content in change.folders.items():
            placements.pop(CartridgeInFolder(path, change.owner), None)
            if content:
                record_content(content)
            if content and entry and path in locked_folders:
                placements[CartridgeInFolder(path, change.owner)] = entry.digest
    for step in replacements:
        if step.before and planned.to_back_up.get(step.target) in planned.changes:
            backup = first_release.new_backup_folder() / step.target.name
            shutil.copytree(step.target, backup, symlinks=True)
            message = f"Its receipt could not be checked, so a copy is kept in {backup}."
            findings.append(warning("install-unchecked", message, str(step.target)))
    project.commit(replacements, lock_edits, placements)
    return findings
