"""Audit a project's installed cartridges, for `cartex audit`.

A cartridge is a signed file of skills. An audit checks that the installed files are still those
that were signed, that they agree with the lock file, that the release has not been withdrawn or its
key revoked, and that the policies allow it. Files are compared with the signed cartridge, and never
with a receipt alone. It reads the skills folders and the cache, and may contact Exchanges. It writes
nothing to the project.
"""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from cartex.client.install import policy_audit
from cartex.client.install.content import content_of
from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.listing import ClaimedCartridge, InstalledCartridge, claimed_cartridges
from cartex.client.install.lock import LOCK_FILE, LockEntry
from cartex.client.install.locked import confirmed_origin, load_from_cache, require_matches_lock
from cartex.client.install.placements import CartridgeInFolder
from cartex.client.install.project import Project
from cartex.client.install.receipts import Receipt, ReleasePin
from cartex.client.install.skill_audit import SkillAudit, audit_skill
from cartex.client.sources import cache
from cartex.client.sources.device import Device
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.obtain import pinned_release
from cartex.client.sources.pinning import Sources
from cartex.client.sources.resolve import status_findings
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base.findings import Finding, Unreachable, error, passes
from cartex.core.trust.context import Context
from cartex.core.trust.registry import TrustRegistry


@dataclass(frozen=True)
class AuditedCartridge(InstalledCartridge):
    """An installed cartridge, with what the audit found."""

    ok: bool = True
    findings: list[Finding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The checks that were not made: "files", "leftovers" such as `node_modules`, "status" for
    withdrawals and revocations, or "origin" for a policy's rule on sources."""


class AuditResult(NamedTuple):
    """All that an audit found."""

    cartridges: list[AuditedCartridge]
    failures: list[Failure]
    """The lock entries, receipts and folders that could not be read."""
    unmanaged: list[Path]
    """The skills that no receipt claims. Only the policies were applied to them."""


def audit(
    project: Project,
    folders: list[Path],
    sources: Sources | None,
    context: Context,
    source: str | None,
) -> AuditResult:
    """Audit each cartridge in `folders`, or in all the project's folders if none is given.

    If `sources` is None, no Exchange is contacted. `source`, if given, is used instead of the
    sources in the lock file.
    """
    result, auditor = AuditResult([], [], []), _Auditor(project, sources, context, source)
    in_lock = {folder for entry in project.entries.values() for folder in project.folders_of(entry)}
    for folder in folders:
        # A mistyped folder in a pipeline must not give a clean audit.
        if folder not in in_lock and not os.path.isdir(folder):
            problem = Unreachable(f"There is no folder {folder} to audit.")
            result.failures.append(Failure(str(folder), problem))
    for item in claimed_cartridges(project, folders, result.failures):
        result.cartridges.append(auditor.audit(item))
    unreadable = {failure.name for failure in result.failures}
    for folder in folders or project.known_folders():
        if str(folder) not in unreadable and os.path.isdir(folder):
            with recording_failure(folder, result.failures):
                claims = project.skills_folder(folder).claims
                result.unmanaged.extend(
                    path
                    for path in sorted(folder.iterdir())
                    if path.name not in claims and os.path.lexists(path / SKILL_FILE)
                )
    result.failures.extend(
        policy_audit.unmanaged_failures(project.policies, result.unmanaged, context.now)
    )
    return result


class _ReleaseCheck(NamedTuple):
    """What is true of a release in whichever folder it is installed."""

    findings: list[Finding]
    has_status: bool
    """Whether an Exchange said what has become of it."""
    lacks_origin: bool = False
    """Whether a policy has a rule on sources, and the release's source is unknown."""


class _Auditor:
    """Audits cartridges one at a time, and checks each release only once."""

    def __init__(
        self, project: Project, sources: Sources | None, context: Context, source: str | None
    ) -> None:
        self.project, self.sources, self.context, self.source = project, sources, context, source
        self.evidence = Evidence(project, sources, source)
        self.device = sources.device if sources else Device.load()
        self.dropped = set(project.dropped_from_lock())
        self.checked: dict[ReleasePin, _ReleaseCheck] = {}

    def audit(self, item: ClaimedCartridge) -> AuditedCartridge:
        """Check one release in one folder."""
        place, entry = str(item.folder), item.entry
        if item.pin not in self.checked:
            self.checked[item.pin] = self._check_release(item.pin)
        release = self.checked[item.pin]
        findings = list(release.findings)
        if CartridgeInFolder(item.folder, item.pin.owner) in self.dropped:
            message = f"{LOCK_FILE} no longer has it here. `cartex install` removes it."
            findings.append(error("install-differs", message, place))
        signed = self.evidence.local_receipts(item.pin, item.claims)
        if entry and (entry.pin != item.pin or (signed != {} and not item.claims)):
            message = f"{LOCK_FILE} pins {entry.coordinate}, which is not installed. Run `cartex install`."
            findings.append(error("install-differs", message, place))
        skills = SkillAudit([])
        if signed is not None and item.claims:
            skills = _audit_skills(item, signed)
            findings += skills.findings
        elif signed is None and passes(findings):
            findings.append(error("install-unchecked", self._why_unchecked(item), place))
        skipped = ["files"] * (signed is None) + ["status"] * (not release.has_status)
        skipped += ["leftovers"] * skills.has_leftovers + ["origin"] * release.lacks_origin
        return AuditedCartridge(
            **vars(item.described(signed)), ok=passes(findings), findings=findings, skipped=skipped
        )

    def _why_unchecked(self, item: ClaimedCartridge) -> str:
        if item.entry:
            advice = "Audit once without --offline."
        else:
            advice = "Install it again from its file or by name, or delete it."
        return f"The signed cartridge was not found, so only its receipt vouches for it. {advice}"

    def _check_release(self, pin: ReleasePin) -> _ReleaseCheck:
        """Check a release's key and status, and give `evidence` its signed content if possible."""
        findings = _revocation_errors(pin.keyid, self.context.policy.registry)
        entry, has_status = self.project.entries.get(pin.owner), False
        failures: list[Failure] = []
        with recording_failure(pin, failures):
            if entry and entry.pin == pin:
                if self.sources:
                    has_status = True
                    self._check_with_source(entry, self.sources, findings)
                elif passes(findings) and cache.read_artifact(entry.file):
                    self.evidence.add(content_of(load_from_cache(entry, self.context)))
            elif entry or not self._has_enough_for(pin):
                has_status = self._check_unlocked(pin, findings)
        for failure in failures:
            findings += failure.findings
            has_status &= not isinstance(failure.problem, Unreachable)
        codes = {finding.code for finding in findings}
        findings += [each for each in self._remembered_objections(pin) if each.code not in codes]
        if not (policies := self.project.policies):
            return _ReleaseCheck(findings, has_status)
        content, origin = self.evidence.content(pin), self._origin(pin)
        if content or passes(findings):
            findings += policy_audit.release_findings(policies, content, origin, self.context.now)
        lacks_origin = origin is None and policy_audit.lists_sources(policies)
        return _ReleaseCheck(findings, has_status, lacks_origin)

    def _has_enough_for(self, pin: ReleasePin) -> bool:
        """Return whether this device has a release's receipts, or for a policy its whole content."""
        return bool(
            self.evidence.content(pin) if self.project.policies else self.evidence.is_known(pin)
        )

    def _origin(self, pin: ReleasePin) -> str | None:
        """Return the place that a locked release comes from, or None if it is not locked."""
        entry = self.project.entries.get(pin.owner)
        if entry is None or entry.pin != pin:
            return None
        location = self.device.locate(self.source or self.project.source_of(entry))
        return confirmed_origin(entry, location, self.device)

    def _remembered_objections(self, pin: ReleasePin) -> list[Finding]:
        """Return what this device has learnt against a release, in any project or command."""
        entry = self.project.entries.get(pin.owner)
        source = entry.exchange if entry and entry.pin == pin else None
        revocations, others = self.device.objections(pin.coordinate, pin.digest, pin.keyid, source)
        if self.project.is_inherited and entry is None:
            # The first release passed a cartridge that came from a file, whatever its status.
            others = [replace(finding, severity="warning") for finding in others]
        return revocations + others

    def _revocations(self, pin: ReleasePin, exchange: OpenExchange) -> list[Finding]:
        """Learn a publisher's keys from an Exchange, and return the revocations of this one."""
        exchange.keys_of(pin.publisher)
        release = (pin.coordinate, pin.digest, pin.keyid)
        return self.device.objections(*release, exchange.anchor).revocations

    def _check_with_source(
        self, entry: LockEntry, sources: Sources, findings: list[Finding]
    ) -> None:
        """Add to `findings` what the Exchange says of a locked release and its key."""
        exchange = sources.open(
            self.source or self.project.source_of(entry), expected=entry.exchange
        )
        findings += self._revocations(entry.pin, exchange)
        release = pinned_release(exchange, entry.coordinate, entry.digest)
        findings += status_findings(release)
        if passes(findings):
            verified = exchange.download(release).verified
            require_matches_lock(entry, verified)
            self.evidence.add(content_of(verified))

    def _check_unlocked(self, pin: ReleasePin, findings: list[Finding]) -> bool:
        """Look in every source for a release that only a receipt names. Return whether one has it."""
        for exchange, release in self.evidence.listings(pin):
            findings += self._revocations(pin, exchange)
            status = status_findings(release)
            if self.project.is_inherited and pin.owner not in self.project.entries:
                # The first release passed a cartridge that came from a file, whatever its status.
                status = [replace(finding, severity="warning") for finding in status]
            findings += status
            if passes(findings):
                self.evidence.add(content_of(exchange.download(release).verified))
            return True
        return False


def _revocation_errors(keyid: str, registry: TrustRegistry | None) -> list[Finding]:
    key = registry.find(keyid) if registry else None
    if key and key.revocation_reason == "key-compromise":
        message = "Your trust registry says that its key was stolen. Uninstall it."
        return [error("key-compromised", message, keyid)]
    if key and key.is_revoked:
        message = "Your trust registry has revoked its key. Update to a newly signed version."
        return [error("key-revoked", message, keyid)]
    return []


def _audit_skills(item: ClaimedCartridge, signed: dict[str, Receipt]) -> SkillAudit:
    """Find each way in which a cartridge's files and receipts differ from what was signed."""
    findings: list[Finding] = []
    edited_skills, has_leftovers = set(), False
    for name, receipt in signed.items():
        failures: list[Failure] = []
        skill, place = SkillAudit([]), str(item.folder / name)
        with recording_failure(name, failures):
            skill = audit_skill(receipt, item.folder / name)
        if name not in item.claims and passes(skill.findings):
            message = "Its receipt is gone. Delete the folder, and install it again."
            skill.findings.append(error("install-differs", message, place))
        if not passes(skill.findings):
            edited_skills.add(place)
        has_leftovers |= skill.has_leftovers
        findings += skill.findings
        findings += (finding for failure in failures for finding in failure.findings)
    # Where a file was edited along with its receipt, it is enough to report the file.
    findings += (f for f in item.false_receipts(signed) if f.where not in edited_skills)
    return SkillAudit(findings, has_leftovers)
