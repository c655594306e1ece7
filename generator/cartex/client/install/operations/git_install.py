"""Plan to install, restore or update skills and plugins straight from a git repository.

Nobody signed them, so the lock file pins the commit and a digest of the files, and lists each under
the name `unsigned/ID`. All of it passes the policies in `_allowed`. This module uses the network
through `GitReader`, and writes nothing to a project.
"""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import recording_failure
from cartex.client.install.git_reader import GitReader
from cartex.client.install.lock_file.lock import GitEntry
from cartex.client.install.operations.install_plan import NO_FOLDER_MESSAGE, Incoming, InstallPlan
from cartex.client.install.project import Project
from cartex.client.sources.obtain import Obtainer
from cartex.core.base.findings import CartexError, Refused, UsageError, error, warning
from cartex.core.base.messages import quoted
from cartex.core.review.diff import Diff, compare_folders
from cartex.system.git_remote import check_location, is_path, without_login

if TYPE_CHECKING:
    from cartex.client.install.git_content import GitContent


class GitRequest(NamedTuple):
    """What the user asked for with --git, --ref and --skill."""

    url: str
    ref: str | None
    names: Sequence[str]


def plan_from_git(
    project: Project, obtainer: Obtainer, git: GitReader, request: GitRequest, folders: list[Path]
) -> InstallPlan:
    """Plan to install the requested skills and plugins in `folders`, and to lock them."""
    if not folders:
        raise UsageError(NO_FOLDER_MESSAGE)
    check_location(request.url, request.ref)
    is_local = is_path(request.url)
    url = os.path.realpath(request.url) if is_local else request.url
    source = project.spelled(Path(url)) if is_local else without_login(url)
    commit, plan = git.commit(url, request.ref), InstallPlan()
    for found in commit.read_chosen(request.names, plan.failures):
        with recording_failure(found.content.pin.owner, plan.failures):
            pin, all_folders = found.content.pin, set(folders)
            if old := project.git_entries.get(pin.owner):
                if (old.source, old.plugin) != (source, found.content.is_plugin):
                    message = f"You have this name from {old.path} in {old.source}. Uninstall it."
                    raise Refused(error("name-collision", message, pin.owner))
                all_folders.update(project.folders_of(old))
            fields = {"id": pin.id, "source": source, "ref": request.ref, "path": found.path}
            pinned = {
                "commit": pin.version,
                "digest": pin.digest,
                "plugin": found.content.is_plugin,
            }
            spelled = sorted(set(map(project.spelled, all_folders)))
            entry = GitEntry.read(fields | pinned | {"folders": spelled})
            plan.add(_allowed(project, obtainer, found, entry, sorted(all_folders)), locks=True)
    return plan.settled(project, Evidence(project, git=git))


def _allowed(
    project: Project, obtainer: Obtainer, found: "GitContent", entry: GitEntry, folders: list[Path]
) -> Incoming:
    """Return content as it is to be installed. Raise `Refused` unless it is allowed."""
    if obtainer.context.policy.signers or obtainer.context.policy.require_trusted:
        message = "It is unsigned, so it can't meet --signer or --require."
        raise Refused(error("unsigned", message, entry.owner))
    notes = obtainer.allow(replace(found.content.subject, source=project.url_of(entry)))
    return Incoming(found.content, folders, entry.source, notes, entry)


def restored_from_git(
    project: Project, obtainer: Obtainer, git: GitReader, entry: GitEntry, folders: list[Path]
) -> Incoming:
    """Return exactly what a lock entry pins, to be installed in `folders`."""
    return _allowed(project, obtainer, git.pinned(entry, project.url_of(entry)), entry, folders)


def update_from_git(
    project: Project, obtainer: Obtainer, git: GitReader, entry: GitEntry
) -> tuple[Incoming, Diff | None] | None:
    """Return what the entry's ref now leads to, and how it differs. Return None if it is the same.

    There is no diff if neither the cache nor the repository still has the locked commit.
    """
    url = project.url_of(entry)
    new = git.commit(url, entry.ref).read_locked(entry)
    pin, diff = new.content.pin, None
    if pin.digest == entry.digest:
        return None
    new_entry = entry.model_copy(update={"commit": pin.version, "digest": pin.digest})
    incoming = _allowed(project, obtainer, new, new_entry, project.folders_of(entry))
    with suppress(CartexError):
        diff = compare_folders(git.pinned(entry, url).folder, new.folder)
    if not git.descends_from(url, new_entry.commit, entry.commit):
        message = (
            f"The history of {quoted(entry.ref or 'HEAD')} was rewritten, and no longer holds the "
            f"commit {entry.commit[:12]} that you had."
        )
        incoming.notes.append(warning("history-rewritten", message, entry.owner))
    return incoming, diff
