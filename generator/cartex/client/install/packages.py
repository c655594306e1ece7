"""Install by name, restore and uninstall, each in step with the lock file."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from cartex.client.install.lock import LOCK_FILE, Locked
from cartex.client.install.project import Changes, Project, cached, require_locked
from cartex.client.install.skills_folder import receipts_in
from cartex.client.sources.obtain import Obtained, Obtainer, pinned_release
from cartex.client.sources.resolve import standing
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
from cartex.core.trust.context import Context
from cartex.core.verify import Verified, load_cartridge
from cartex.system.files import located, read_input

_NOWHERE = "Say where to install: --host NAME, or --dir DIR."


@dataclass(frozen=True, slots=True)
class Placed:
    obtained: Obtained
    folders: list[Path]
    origin: str
    """The file, or the source."""


def lock_entry(project: Project, got: Obtained, wanted: str | None, folders: list[Path]) -> Locked:
    assert got.exchange
    at, report = got.verified.coordinate, got.verified.report
    before = project.entries.get(at.owner)
    if before and before.version == at.version:
        require_locked(before, got.verified)
    return Locked.read(
        {"publisher": at.publisher, "id": at.id, "version": at.version, "range": wanted}
        | {"digest": report.digest, "keyid": report.keyid, "file": got.file}
        | {"source": project.spelled(got.exchange.location), "exchange": got.exchange.anchor}
        | {"folders": sorted(set(map(project.spelled, folders)))}
    )


def _changes(placed: dict[str, Placed], dropped: Iterable[tuple[Path, str]] = ()) -> Changes:
    changes: dict[Path, dict[str, Verified | None]] = {}
    for folder, owner in dropped:
        changes.setdefault(folder, {})[owner] = None
    for owner, item in placed.items():
        for folder in item.folders:
            changes.setdefault(folder, {})[owner] = item.obtained.verified
    return changes


def _require_one_version(earlier: Placed | None, verified: Verified) -> None:
    if earlier and (first := earlier.obtained.verified).report.digest != verified.report.digest:
        raise UsageError(f"{first.coordinate} and {verified.coordinate} share a name. Give one.")


def install_files(
    project: Project, files: list[Path], folders: list[Path], context: Context
) -> tuple[list[Placed], list[Finding]]:
    """A file has no source to come back to, so it stays out of the lock."""
    if not folders:
        raise UsageError(_NOWHERE)
    placed: dict[str, Placed] = {}
    for file in files:
        with located(file):
            verified, _ = load_cartridge(read_input(file), context)
        at = verified.coordinate
        owner = at.owner
        _require_one_version(placed.get(owner), verified)
        placed[owner] = Placed(Obtained(b"", verified, "", []), folders, str(file))
    return list(placed.values()), project.apply(project.entries, _changes(placed))


def install_named(
    project: Project,
    obtainer: Obtainer,
    specs: Iterable[Spec],
    source: str | None,
    folders: list[Path],
) -> tuple[list[Placed], list[Finding]]:
    """A project has one version of a name, so its other folders move with it."""
    entries = dict(project.entries)
    placed: dict[str, Placed] = {}
    for spec in specs:
        if spec.kind not in (None, CARTRIDGE.name):
            raise UsageError(f"Only a cartridge installs. `cartex get` downloads a {spec.kind}.")
        owner = f"{spec.publisher}/{spec.id}"
        before = entries.get(owner)
        everywhere = sorted({*folders, *(project.folders_of(before) if before else ())})
        if not everywhere:
            raise UsageError(_NOWHERE)
        place = (
            (project.source_of(before), before.exchange)
            if before and not source
            else (source, None)
        )
        exchange, release = obtainer.find(replace(spec, kind=CARTRIDGE.name), *place)
        got = obtainer.obtain(exchange, release, project.keys_of(spec.publisher))
        _require_one_version(placed.get(owner), got.verified)
        entries[owner], placed[owner] = (
            lock_entry(project, got, spec.range, everywhere),
            Placed(got, everywhere, exchange.location),
        )
    findings = project.apply(entries, _changes(placed))
    obtainer.remember_keys()
    return list(placed.values()), findings


def restore(
    project: Project, obtainer: Obtainer, source: str | None, folders: list[Path], *, offline: bool
) -> tuple[list[Placed], list[Finding]]:
    """The lock file stays as it is. `source` and `folders` stand in for its own."""
    if not project.lock_path.exists():
        raise UsageError(f"There is no {project.lock_path} to restore. Name what to install.")
    placed = {}
    for owner, entry in project.entries.items():
        targets = folders or project.folders_of(entry)
        got = (
            _from_cache(entry, obtainer)
            if offline
            else _from_source(project, entry, obtainer, source)
        )
        placed[owner] = Placed(got, targets, entry.source)
    dropped = [] if folders else project.dropped()
    findings = project.apply(project.entries, _changes(placed, dropped))
    for folder, owner in dropped:
        message = f"Removed {owner}, which {LOCK_FILE} no longer has here."
        findings.append(info("install-differs", message, str(folder)))
    return list(placed.values()), findings


def _from_cache(entry: Locked, obtainer: Obtainer) -> Obtained:
    return Obtained(b"", cached(entry, obtainer.context), entry.file, [])


def _from_source(
    project: Project, entry: Locked, obtainer: Obtainer, source: str | None
) -> Obtained:
    try:
        exchange = obtainer.sources.open(
            source or project.source_of(entry), expected=entry.exchange
        )
    except Unreachable as problem:
        raise Unreachable(f"{problem} With --offline, the cache alone is used.") from None
    release = pinned_release(exchange, entry.coordinate, entry.digest)
    require_standing(entry, release)
    got = obtainer.obtain(exchange, release, [release.keyid])
    with located(str(entry.coordinate)):
        require_locked(entry, got.verified)
    return got


def require_standing(entry: Locked, release: CatalogEntry) -> None:
    """A withdrawn version stops the whole lock, so say how to be rid of it."""
    mend = (
        f"`cartex install {entry.owner}` takes another version, if there is one; else uninstall it."
    )
    refuse_errors(replace(f, message=f"{f.message} {mend}") for f in standing(release))


def owners_named(given: Iterable[str], known: Iterable[str]) -> list[str]:
    """PUBLISHER/ID, or an id alone where that is clear."""
    owners, found = sorted(known), []
    for name in (text.partition("@")[0] for text in given):
        matches = [owner for owner in owners if name in (owner, owner.partition("/")[2])]
        if len(matches) > 1:
            raise UsageError(f"Say which: {' or '.join(matches)}.")
        if not matches:
            message = f"It is not installed here, or not in {LOCK_FILE}.{suggestion(name, owners)}"
            raise Refused(error("release-unknown", message, name))
        found += matches
    return found


def uninstall(
    project: Project, names: Iterable[str], folders: list[Path]
) -> tuple[list[str], list[Finding]]:
    """From these folders, or with none given, from all."""
    present = {
        folder: {receipt.owner for receipt in receipts_in(folder).values()}
        for folder in folders or project.known_folders()
    }
    pinned = {o for o, e in project.entries.items() if present.keys() & set(project.folders_of(e))}
    owners = owners_named(names, pinned.union(*present.values()))
    entries = dict(project.entries)
    for owner in owners:
        if entry := entries.pop(owner, None):
            left = [project.spelled(f) for f in project.folders_of(entry) if f not in present]
            entries |= {owner: entry.model_copy(update={"folders": left})} if left else {}
    changes = {
        folder: dict.fromkeys(held.intersection(owners))
        for folder, held in present.items()
        if held.intersection(owners)
    }
    return owners, project.apply(entries, changes)
