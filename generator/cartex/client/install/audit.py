"""List and audit a project's installed cartridges, for `cartex list` and `cartex audit`.

A cartridge is a signed file of skills. An audit checks that the installed files are still those
that were signed, that they agree with the lock file, and that the release has not been withdrawn or
its key revoked. It reads the skills folders and the cache, and may contact each cartridge's
Exchange. It repairs nothing.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cartex.client.install.lock import LOCK_FILE, LockEntry
from cartex.client.install.placements import CartridgeInFolder
from cartex.client.install.project import Project, load_from_cache, require_matches_lock
from cartex.client.install.receipts import Receipt
from cartex.client.install.skills_folder import receipts_in
from cartex.client.install.staging import receipts_for
from cartex.client.sources.obtain import pinned_release
from cartex.client.sources.pinning import Sources
from cartex.client.sources.resolve import status_findings
from cartex.core.base.findings import Finding, Refused, Unreachable, error, passes, warning
from cartex.core.reports import Reportable
from cartex.core.trust.context import Context
from cartex.core.trust.registry import TrustRegistry
from cartex.core.verify import Verified


@dataclass(frozen=True)
class InstalledCartridge(Reportable):
    """One cartridge in one skills folder, as its receipts or else the lock file describe it."""

    publisher: str
    id: str
    version: str
    digest: str
    keyid: str
    path: str
    """The skills folder."""
    source: str | None
    """Its source in the lock file, or None if it is not locked, as when it came from a file."""
    skills: list[str]
    """The names of its skills. There are none if it is in the lock file, but not installed."""


@dataclass(frozen=True)
class AuditedCartridge(InstalledCartridge):
    """An installed cartridge, with what the audit found."""

    ok: bool = True
    findings: list[Finding] = field(default_factory=list)


def installed(project: Project, folders: list[Path]) -> Iterator[InstalledCartridge]:
    """Yield what is installed or locked in `folders`, or in all the project's if none is given."""
    for folder in folders or project.known_folders():
        receipts = receipts_in(folder)
        locked = {
            owner: entry
            for owner, entry in project.entries.items()
            if folder in project.folders_of(entry)
        }
        records: dict[str, LockEntry | Receipt] = dict(locked)
        records.update((receipt.owner, receipt) for receipt in receipts.values())
        for owner, record in sorted(records.items()):
            yield InstalledCartridge(
                publisher=record.publisher,
                id=record.id,
                version=record.version,
                digest=record.digest,
                keyid=record.keyid,
                path=str(folder),
                source=locked[owner].source if owner in locked else None,
                skills=[name for name, receipt in receipts.items() if receipt.owner == owner],
            )


def audit(
    project: Project,
    folders: list[Path],
    sources: Sources | None,
    context: Context,
    source: str | None,
) -> Iterator[AuditedCartridge]:
    """Audit each cartridge in `folders`, or in all the project's folders if none is given.

    If `sources` is None, no Exchange is contacted, and only the files and the user's own trust
    registry are checked. `source`, if given, is used instead of the sources in the lock file.
    """
    in_lock = {folder for entry in project.entries.values() for folder in project.folders_of(entry)}
    for folder in set(folders) - in_lock:
        if not folder.is_dir():  # A mistyped folder in a pipeline must not give a clean audit.
            raise Unreachable(f"There is no folder {folder} to audit.")
    dropped = project.dropped_from_lock()
    for item in installed(project, folders):
        owner, folder = f"{item.publisher}/{item.id}", Path(item.path)
        entry = project.entries[owner] if item.source else None
        findings = _revocation_errors(item.keyid, context.policy.registry, "Your trust registry")
        if CartridgeInFolder(folder, owner) in dropped:
            message = f"{LOCK_FILE} no longer has it here. `cartex install` removes it."
            findings.append(error("install-differs", message, item.path))
        verified = None
        if entry and sources:
            location = source or project.source_of(entry)
            verified = _check_with_exchange(entry, sources, location, findings)
        if entry and not verified:
            with suppress(Unreachable, Refused):
                verified = load_from_cache(entry, context)
        receipts = {
            name: receipt for name, receipt in receipts_in(folder).items() if receipt.owner == owner
        }
        if entry and (not receipts or (item.digest, item.keyid) != (entry.digest, entry.keyid)):
            message = f"{LOCK_FILE} pins {entry.coordinate}, which is not installed. Run `cartex install`."
            findings.append(error("install-differs", message, item.path))
        else:
            # A receipt can be edited along with the files, so prefer the signed cartridge.
            expected = receipts_for(verified) if verified else receipts
            for name, receipt in expected.items():
                findings += _file_differences(receipt, folder / name)
        yield AuditedCartridge(**vars(item), ok=passes(findings), findings=findings)


def _check_with_exchange(
    entry: LockEntry, sources: Sources, location: str, findings: list[Finding]
) -> Verified | None:
    """Add to `findings` what the Exchange says of a locked release and its key.

    Return the verified cartridge, or None if `findings` then holds any error.
    """
    try:
        exchange = sources.open(location, expected=entry.exchange)
        exchange_keys = exchange.keys_of(entry.publisher).registry
        findings += _revocation_errors(entry.keyid, exchange_keys, "The Exchange")
        release = pinned_release(exchange, entry.coordinate, entry.digest)
        findings += status_findings(release)
        if not passes(findings):
            return None
        verified = exchange.download(release).verified
        require_matches_lock(entry, verified)
    except Refused as refusal:
        findings += refusal.findings
        return None
    return verified


def _revocation_errors(
    keyid: str, registry: TrustRegistry | None, registry_name: str
) -> list[Finding]:
    key = registry.find(keyid) if registry else None
    if key and key.revocation_reason == "key-compromise":
        message = f"{registry_name} says that its key was stolen. Uninstall it."
        return [error("key-compromised", message, keyid)]
    if key and key.is_revoked:
        message = f"{registry_name} has revoked its key. Update to a newly signed version."
        return [error("key-revoked", message, keyid)]
    return []


def _file_differences(receipt: Receipt, skill_folder: Path) -> Iterator[Finding]:
    """Yield a finding for each way in which a skill's folder differs from its receipt."""

    def difference(name: str, message: str) -> Finding:
        return error("install-differs", message, str(skill_folder / name))

    if skill_folder.is_symlink() or not skill_folder.is_dir():
        yield difference("", "It is gone, or is not a folder.")
        return
    for name in receipt.edited_files(skill_folder):
        yield difference(name, "It changed since it was installed.")
    for name in receipt.added_files(skill_folder):
        yield difference(name, "It is not in the signed cartridge.")
    for name, file in receipt.files.items():
        path = skill_folder / name
        if not os.path.lexists(path) or path.is_dir():
            yield difference(name, "It is gone.")
        elif os.name == "posix" and bool(path.lstat().st_mode & 0o100) != file.executable:
            yield warning("install-differs", "Its executable bit changed.", str(path))
