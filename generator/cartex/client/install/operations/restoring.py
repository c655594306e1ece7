"""Plan to install exactly what `cartex.lock` lists, for `cartex install` with no argument.

The lock file may be a stranger's, so each entry is verified and admitted as if it were new. This
module fills the user's cache, and writes nothing to the project.
"""

from dataclasses import replace
from pathlib import Path

from cartex.client.install.changes import OwnerChange
from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import recording_failure
from cartex.client.install.git_reader import GitReader
from cartex.client.install.lock_file.lock import GitEntry, LockEntry
from cartex.client.install.lock_file.locked import (
    confirmed_origin,
    load_from_cache,
    lock_mismatch,
)
from cartex.client.install.operations.git_install import restored_from_git
from cartex.client.install.operations.install_plan import InstallPlan
from cartex.client.install.operations.packages import incoming_cartridge
from cartex.client.install.project import Project
from cartex.client.sources.obtain import Obtained, Obtainer, pinned_release
from cartex.client.sources.resolve import status_findings
from cartex.core.base.findings import (
    Unreachable,
    UsageError,
    refuse_errors,
)
from cartex.core.exchange.catalog import CatalogEntry
from cartex.system.files import located


def plan_restore(
    project: Project,
    obtainer: Obtainer,
    git: GitReader,
    source: str | None,
    folders: list[Path],
    *,
    offline: bool,
) -> InstallPlan:
    """Plan to install what the lock file lists, without changing it.

    `source` and `folders`, if given, are used instead of the Exchanges and folders in the lock file.
    Without `folders`, cartridges that have left the lock file are removed. With `offline`, only the
    cache is used.
    """
    if not project.lock_path.exists() and not project.notices:
        raise UsageError(f"There is no {project.lock_path} to restore. Name what to install.")
    plan = InstallPlan(failures=project.lock_failures())
    to_remove = [] if folders else project.dropped_from_lock()
    for folder, owner in to_remove:
        earlier = plan.wanted[owner].folders if owner in plan.wanted else {}
        plan.wanted[owner] = OwnerChange(owner, {**earlier, folder: None})
    for owner, entry in project.all_entries.items():
        targets = folders or project.folders_of(entry)
        with recording_failure(owner, plan.failures):
            if isinstance(entry, GitEntry):
                plan.add(restored_from_git(project, obtainer, git, entry, targets))
                continue
            if offline:
                obtained = _obtain_from_cache(project, entry, obtainer)
            else:
                obtained = _obtain_from_source(project, entry, obtainer, source)
            plan.add(incoming_cartridge(obtained, targets, entry.source, entry))
        if owner not in plan.incoming:  # It failed, so it stays as it is in all its folders.
            plan.wanted.pop(owner, None)
    sources = None if offline else obtainer.sources
    plan = plan.settled(project, Evidence(project, sources, source, git))
    plan.dropped = [item for item in to_remove if item.owner in plan.planned.changes]
    return plan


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
