"""What is installed, and whether it is still what was signed, and still in good standing."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from cartex.client.install.lock import LOCK_FILE, Locked
from cartex.client.install.placing import receipts_for
from cartex.client.install.project import Project, cached, require_locked
from cartex.client.install.receipts import Receipt
from cartex.client.install.skills_folder import receipts_in
from cartex.client.sources.obtain import pinned_release
from cartex.client.sources.pinning import Sources
from cartex.client.sources.resolve import standing
from cartex.core.base.findings import Finding, Refused, Unreachable, error, passes, warning
from cartex.core.reports import Reportable
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.core.verify import Verified


@dataclass(frozen=True)
class Installed(Reportable):
    publisher: str
    id: str
    version: str
    digest: str
    keyid: str
    path: str
    """The skills folder."""
    source: str | None
    """None for one that was installed from a file."""
    skills: list[str]
    """Empty if it is locked, but not there."""


@dataclass(frozen=True)
class Audited(Installed):
    ok: bool = True
    findings: list[Finding] = field(default_factory=list)


def installed(project: Project, folders: list[Path]) -> Iterator[Installed]:
    for folder in folders or project.known_folders():
        receipts = receipts_in(folder)
        locked = {o: e for o, e in project.entries.items() if folder in project.folders_of(e)}
        held: dict[str, Locked | Receipt] = {**locked, **{r.owner: r for r in receipts.values()}}
        for owner, item in sorted(held.items()):
            names = [name for name, receipt in receipts.items() if receipt.owner == owner]
            source = locked[owner].source if owner in locked else None
            facts = (item.publisher, item.id, item.version, item.digest, item.keyid)
            yield Installed(*facts, str(folder), source, names)


def audit(
    project: Project,
    folders: list[Path],
    sources: Sources | None,
    context: Context,
    source: str | None,
) -> Iterator[Audited]:
    """With no `sources`, only the files and the user's own trust registry are looked at."""
    named = {folder for entry in project.entries.values() for folder in project.folders_of(entry)}
    for folder in set(folders) - named:
        if not folder.is_dir():  # A slip in a pipeline must not pass for a clean audit.
            raise Unreachable(f"There is no folder {folder} to audit.")
    dropped = project.dropped()
    for item in installed(project, folders):
        owner, folder = f"{item.publisher}/{item.id}", Path(item.path)
        entry = project.entries[owner] if item.source else None
        findings, verified = list(_revoked(item.keyid, context, "Your trust registry")), None
        if (folder, owner) in dropped:
            message = f"{LOCK_FILE} no longer has it here. `cartex install` removes it."
            findings.append(error("install-differs", message, item.path))
        if entry and sources:
            place = source or project.source_of(entry)
            verified = _consult(entry, sources, place, findings)
        with suppress(Unreachable, Refused):
            verified = verified or (cached(entry, context) if entry else None)
        receipts = {n: r for n, r in receipts_in(folder).items() if r.owner == owner}
        if entry and (not receipts or (item.digest, item.keyid) != (entry.digest, entry.keyid)):
            message = f"{LOCK_FILE} pins {entry.coordinate}, which is not installed. Run `cartex install`."
            findings.append(error("install-differs", message, item.path))
        else:
            # A receipt can be edited along with the files, so the signed cartridge comes first.
            for name, receipt in (receipts_for(verified) if verified else receipts).items():
                findings += _differences(receipt, folder / name)
        yield Audited(**vars(item), ok=passes(findings), findings=findings)


def _consult(
    entry: Locked, sources: Sources, place: str, findings: list[Finding]
) -> Verified | None:
    try:
        exchange = sources.open(place, expected=entry.exchange)
        keys = exchange.keys_of(entry.publisher).registry
        findings += _revoked(
            entry.keyid, replace(exchange.context, policy=TrustPolicy(keys)), "The Exchange"
        )
        release = pinned_release(exchange, entry.coordinate, entry.digest)
        findings += standing(release)
        if not passes(findings):
            return None
        verified = exchange.download(release)[1]
        require_locked(entry, verified)
    except Refused as refusal:
        findings += refusal.findings
        return None
    return verified


def _revoked(keyid: str, context: Context, who: str) -> Iterator[Finding]:
    entry = context.policy.registry.find(keyid) if context.policy.registry else None
    if entry and entry.revocation_reason == "key-compromise":
        yield error("key-compromised", f"{who} says that its key was stolen. Uninstall it.", keyid)
    elif entry and entry.is_revoked:
        yield error(
            "key-revoked", f"{who} has revoked its key. Update to a newly signed version.", keyid
        )


def _differences(receipt: Receipt, place: Path) -> Iterator[Finding]:
    def differs(name: str, what: str) -> Finding:
        return error("install-differs", f"It {what}.", str(place / name))

    if place.is_symlink() or not place.is_dir():
        yield differs("", "is gone, or is no folder")
        return
    yield from (differs(name, "changed since it was installed") for name in receipt.edited(place))
    yield from (differs(name, "is not in the signed cartridge") for name in receipt.added(place))
    for name, file in receipt.files.items():
        if not os.path.lexists(place / name) or (place / name).is_dir():
            yield differs(name, "is gone")
        elif os.name == "posix" and bool((place / name).lstat().st_mode & 0o100) != file.executable:
            yield warning("install-differs", "Its executable bit changed.", str(place / name))
