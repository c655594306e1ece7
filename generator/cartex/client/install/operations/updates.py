"""Plan to update a project to the newest versions that the ranges and refs in its lock file allow.

This contacts the Exchanges and repositories, and fills the user's cache. It writes nothing to the
project.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.git_reader import GitReader
from cartex.client.install.lock_file.lock import AnyEntry, GitEntry, LockEntry
from cartex.client.install.lock_file.locked import load_from_cache, lock_mismatch
from cartex.client.install.operations.git_install import update_from_git
from cartex.client.install.operations.install_plan import Incoming, InstallPlan
from cartex.client.install.operations.packages import incoming_from_exchange
from cartex.client.install.operations.removal import match_names
from cartex.client.install.operations.restoring import require_not_withdrawn
from cartex.client.install.project import Project
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.obtain import Obtainer, pinned_release
from cartex.core.base.findings import CartexError, refuse_errors
from cartex.core.review.diff import Diff, compare
from cartex.core.verify import Verified
from cartex.system.context import device_context


@dataclass(frozen=True, slots=True)
class Update:
    """A lock entry, and the checked content that would replace it."""

    old: AnyEntry
    new: Incoming
    diff: Diff | None
    """How the two differ, or None if neither the cache nor the source has the old release."""


class UpdatePlan(NamedTuple):
    """The outcome of looking for updates."""

    updates: list[Update]
    """The updates that can be applied."""
    blocked: list[Update]
    """The updates that can't, for a reason in `install.failures`."""
    up_to_date: int
    """The number of cartridges that have no newer version in their range."""
    failures: list[Failure]
    """The cartridges for which no update could be looked for, or be verified."""
    install: InstallPlan


def plan_updates(
    project: Project, obtainer: Obtainer, git: GitReader, names: Sequence[str], source: str | None
) -> UpdatePlan:
    """Find the updates of the named cartridges, or of all if none is named, and plan them.

    `source`, if given, is used instead of the Exchanges in the lock file.
    """
    failures, malformed = project.interruptions(), project.lock_failures()
    owners = list(project.all_entries)
    if names:
        owners = match_names(names, {*owners, *(item.name for item in malformed)}, failures)
    failures += [item for item in malformed if not names or item.name in owners]
    available, install, up_to_date = [], InstallPlan(), 0
    for entry in filter(None, map(project.all_entries.get, owners)):
        with recording_failure(entry.owner, failures):
            if isinstance(entry, GitEntry):
                found = update_from_git(project, obtainer, git, entry)
                update = Update(entry, *found) if found else None
            else:
                update = _find_update(project, obtainer, entry, source)
            if update:
                install.add(update.new, locks=True)
                available.append(update)
            else:
                up_to_date += 1
    install = install.settled(project, Evidence(project, obtainer.sources, source, git))
    return UpdatePlan(
        [update for update in available if update.old.owner in install.incoming],
        [update for update in available if update.old.owner not in install.incoming],
        up_to_date,
        failures,
        install,
    )


def _find_update(
    project: Project, obtainer: Obtainer, entry: LockEntry, source: str | None
) -> Update | None:
    exchange, release = obtainer.find(
        entry.spec, source or project.source_of(entry), entry.exchange
    )
    if release.version == entry.version:
        require_not_withdrawn(entry, pinned_release(exchange, entry.coordinate, entry.digest))
        if release.keyid != entry.keyid:
            raise lock_mismatch().within(str(entry.coordinate))
        refuse_errors(each.within(str(entry.coordinate)) for each in exchange.objections(release))
        return None
    new = obtainer.obtain(exchange, release, project.keys_of(entry.publisher))
    old = _load_locked_release(entry, exchange)
    incoming = incoming_from_exchange(project, new, entry.range, project.folders_of(entry))
    return Update(entry, incoming, compare(old.artifact, new.verified.artifact) if old else None)


def _load_locked_release(entry: LockEntry, exchange: OpenExchange) -> Verified | None:
    """Return the locked release from the cache or else from the Exchange, if either has it."""
    with suppress(CartexError):
        return load_from_cache(entry, device_context())
    with suppress(CartexError):
        return exchange.download(pinned_release(exchange, entry.coordinate, entry.digest)).verified
    return None
