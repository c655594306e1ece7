"""Update a project's cartridges to the newest versions that the ranges in its lock file allow.

Finding updates contacts the Exchanges and fills the user's cache, but leaves the project as it is.
Applying them rewrites the skills folders and the lock file.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from cartex.client.install.lock import LockEntry
from cartex.client.install.packages import make_lock_entry, match_names, require_not_withdrawn
from cartex.client.install.project import Project, load_from_cache
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.obtain import Obtained, Obtainer, pinned_release
from cartex.core.base.findings import CartexError, Finding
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


def updates(
    project: Project, obtainer: Obtainer, names: Iterable[str], source: str | None
) -> Iterator[Update]:
    """Yield the available updates of the named cartridges, or of all if none is named.

    `source`, if given, is used instead of the sources in the lock file.
    """
    for owner in match_names(names, project.entries) or project.entries:
        entry = project.entries[owner]
        exchange, release = obtainer.find(
            entry.spec, source or project.source_of(entry), entry.exchange
        )
        if release.version == entry.version:
            require_not_withdrawn(entry, pinned_release(exchange, entry.coordinate, entry.digest))
            continue
        new = obtainer.obtain(exchange, release, project.keys_of(entry.publisher))
        old = _load_locked_release(entry, exchange)
        yield Update(entry, new, compare(old.artifact, new.verified.artifact) if old else None)


def _load_locked_release(entry: LockEntry, exchange: OpenExchange) -> Verified | None:
    """Return the locked release from the cache or else from the Exchange, if either has it."""
    with suppress(CartexError):
        return load_from_cache(entry, device_context())
    with suppress(CartexError):
        return exchange.download(pinned_release(exchange, entry.coordinate, entry.digest)).verified
    return None


def apply_updates(project: Project, obtainer: Obtainer, available: list[Update]) -> list[Finding]:
    """Install all of the updates or none, save them in the lock file, and return warnings."""
    entries = dict(project.entries)
    for update in available:
        folders = project.folders_of(update.old)
        entries[update.old.owner] = make_lock_entry(
            project, update.obtained, update.old.range, folders
        )
    to_install = {update.old.owner: update.obtained.verified for update in available}
    findings = project.apply(entries, project.changes_for(entries, to_install))
    obtainer.remember_keys()
    return findings
