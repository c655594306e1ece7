"""Move locked cartridges to the newest versions that their ranges allow."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from cartex.client.install.lock import Locked
from cartex.client.install.packages import lock_entry, owners_named, require_standing
from cartex.client.install.project import Project, cached
from cartex.client.sources.obtain import Obtained, Obtainer, pinned_release
from cartex.core.base.findings import CartexError, Finding
from cartex.core.review.diff import Diff, compare
from cartex.system.context import device_context


@dataclass(frozen=True, slots=True)
class Update:
    old: Locked
    obtained: Obtained
    diff: Diff | None
    """None if the old version is to be had neither from the cache nor from the source."""


def updates(
    project: Project, obtainer: Obtainer, names: Iterable[str], source: str | None
) -> Iterator[Update]:
    for owner in owners_named(names, project.entries) or project.entries:
        entry = project.entries[owner]
        exchange, release = obtainer.find(
            entry.spec, source or project.source_of(entry), entry.exchange
        )
        if release.version == entry.version:
            require_standing(entry, pinned_release(exchange, entry.coordinate, entry.digest))
            continue
        got = obtainer.obtain(exchange, release, project.keys_of(entry.publisher))
        old = None
        with suppress(CartexError):
            old = cached(entry, device_context())
        with suppress(CartexError):
            old = (
                old
                or exchange.download(pinned_release(exchange, entry.coordinate, entry.digest))[1]
            )
        yield Update(entry, got, compare(old.artifact, got.verified.artifact) if old else None)


def apply_updates(project: Project, obtainer: Obtainer, found: list[Update]) -> list[Finding]:
    entries = project.entries | {
        u.old.owner: lock_entry(project, u.obtained, u.old.range, project.folders_of(u.old))
        for u in found
    }
    wanted = {update.old.owner: update.obtained.verified for update in found}
    findings = project.apply(entries, project.changes_for(entries, wanted))
    obtainer.remember_keys()
    return findings
