"""Update a project's cartridges to the newest versions that the ranges in its lock file allow.

Finding updates contacts the Exchanges and fills the user's cache, but leaves the project as it is.
Applying them rewrites the skills folders and the lock file.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from cartex.client.install import changes
from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.lock import LockEntry
from cartex.client.install.locked import load_from_cache, lock_mismatch
from cartex.client.install.packages import locking_change, match_names, require_not_withdrawn
from cartex.client.install.project import Project
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.obtain import Obtained, Obtainer, pinned_release
from cartex.core.base.findings import CartexError, Finding, refuse_errors
from cartex.core.review.diff import Diff, compare
from cartex.core.verify import Verified
from cartex.system.context import device_context


@dataclass(frozen=True, slots=True)
class Update:
    """A locked cartridge, and the verified release that would replace it."""

    old: LockEntry
    obtained: Obtained
    diff: Diff | None
    """How the two differ, or None if neither the cache nor the source has the old release."""


class UpdatePlan(NamedTuple):
    """The outcome of looking for updates."""

    updates: list[Update]
    """The updates that can be applied."""
    blocked: list[Update]
    """The updates that can't, for a reason in `planned.failures`."""
    up_to_date: int
    """The number of cartridges that have no newer version in their range."""
    failures: list[Failure]
    """The cartridges for which no update could be looked for, or be verified."""
    planned: changes.ProjectPlan


def plan_updates(
    project: Project, obtainer: Obtainer, names: Sequence[str], source: str | None
) -> UpdatePlan:
    """Find the updates of the named cartridges, or of all if none is named, and plan them.

    `source`, if given, is used instead of the sources in the lock file.
    """
    failures, malformed = project.interruptions(), project.lock_failures()
    owners = list(project.entries)
    if names:
        owners = match_names(names, {*owners, *(item.name for item in malformed)}, failures)
    failures += [item for item in malformed if not names or item.name in owners]
    available, wanted, up_to_date = [], [], 0
    for entry in filter(None, map(project.entries.get, owners)):
        with recording_failure(entry.owner, failures):
            if update := _find_update(project, obtainer, entry, source):
                folders = project.folders_of(entry)
                wanted.append(locking_change(project, update.obtained, entry.range, folders))
                available.append(update)
            else:
                up_to_date += 1
    planned = changes.plan(project, wanted, Evidence(project, obtainer.sources, source))
    return UpdatePlan(
        [update for update in available if update.old.owner in planned.changes],
        [update for update in available if update.old.owner not in planned.changes],
        up_to_date,
        failures,
        planned,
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
    return Update(entry, new, compare(old.artifact, new.verified.artifact) if old else None)


def _load_locked_release(entry: LockEntry, exchange: OpenExchange) -> Verified | None:
    """Return the locked release from the cache or else from the Exchange, if either has it."""
    with suppress(CartexError):
        return load_from_cache(entry, device_context())
    with suppress(CartexError):
        return exchange.download(pinned_release(exchange, entry.coordinate, entry.digest)).verified
    return None


def apply_updates(project: Project, obtainer: Obtainer, plan: UpdatePlan) -> list[Finding]:
    """Install the planned updates, save them in the lock file, and return warnings."""
    obtainer.remember_keys()
    return changes.commit(project, plan.planned)
