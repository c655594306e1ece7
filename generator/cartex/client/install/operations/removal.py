"""Plan to uninstall cartridges, and find those that the user means by a name.

This module writes nothing to the project.
"""

from collections.abc import Iterable
from pathlib import Path

from cartex.client.install.changes import OwnerChange
from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, as_warnings, recording_failure
from cartex.client.install.git_reader import GitReader
from cartex.client.install.lock_file.lock import LOCK_FILE
from cartex.client.install.operations.install_plan import InstallPlan
from cartex.client.install.project import Project
from cartex.client.sources.pinning import Sources
from cartex.core.base.findings import (
    Refused,
    UsageError,
    error,
)
from cartex.core.base.messages import suggestion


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
                hint = suggestion(name, owners) or suggestion(name.lower(), by_name)
                message = f"It is not installed here, or not in {LOCK_FILE}.{hint}"
                raise Refused(error("release-unknown", message, name))
            if len(by_name[name]) > 1:
                choices = " or ".join(by_name[name])
                raise UsageError(f"Several cartridges have this id. Say which: {choices}.")
            matched += by_name[name]
    return list(dict.fromkeys(matched))


def plan_uninstall(
    project: Project, names: Iterable[str], folders: list[Path], sources: Sources, git: GitReader
) -> InstallPlan:
    """Plan to remove cartridges from `folders`, or from all the project's folders if none is given.

    A cartridge leaves the lock file when it has no folder left. `sources` and `git` are used
    only if this device has never seen the installed release, to learn which files are the cartridge's.
    """
    plan, scope = InstallPlan(), set(folders or project.known_folders())
    found_in: dict[str, list[Path]] = {
        item.owner: [] for item in project.lock.malformed if item.owner
    }
    unreadable: list[Failure] = []
    for folder in sorted(scope):
        with recording_failure(folder, unreadable):
            for owner in project.skills_folder(folder).claims_by_owner:
                found_in.setdefault(owner, []).append(folder)
    plan.findings += as_warnings(unreadable)
    unreadable_folders = {Path(failure.name) for failure in unreadable}
    for owner, locked_entry in project.all_entries.items():
        if locked_folders := scope.intersection(project.folders_of(locked_entry)):
            # Planning then fails for an unreadable folder, and the entry stays in the lock file.
            found_in.setdefault(owner, []).extend(locked_folders & unreadable_folders)
    for owner in match_names(names, found_in, plan.failures):
        entry, remaining = project.all_entries.get(owner), None
        if entry and (kept := [path for path in project.folders_of(entry) if path not in scope]):
            remaining = entry.model_copy(update={"folders": list(map(project.spelled, kept))})
        removals = dict.fromkeys(found_in[owner], None)
        plan.wanted[owner] = OwnerChange(
            owner, removals, edits_lock=True, entry=remaining, names_unlocked=not entry
        )
    return plan.settled(project, Evidence(project, sources, git=git))
