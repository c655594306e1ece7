"""Audit a project's installed cartridges, for `cartex audit`.

A cartridge is a signed file of skills. An audit checks that the installed files are still those
that were signed, that they agree with the lock file, that the release has not been withdrawn or its
key revoked, and that the policies allow it. Files are compared with the signed cartridge, and never
with a receipt alone. It reads the skills folders and the cache, and may contact Exchanges. It writes
nothing to the project.
"""

import os
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cartex.client.install.auditing import policy_audit
from cartex.client.install.auditing.release_audit import ReleaseChecker
from cartex.client.install.auditing.skill_audit import SkillAudit, audit_skill
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.git_reader import GitReader
from cartex.client.install.listing import ClaimedCartridge, InstalledCartridge, claimed_cartridges
from cartex.client.install.lock_file.lock import LOCK_FILE
from cartex.client.install.placements import CartridgeInFolder
from cartex.client.install.project import Project
from cartex.client.install.receipts import Receipt
from cartex.client.install.unmanaged import other_host_folders, unmanaged_failure, unmanaged_skills
from cartex.client.sources.pinning import Sources
from cartex.core.base.findings import Finding, Unreachable, error, passes
from cartex.core.trust.context import Context


@dataclass(frozen=True)
class AuditedCartridge(InstalledCartridge):
    """An installed cartridge, with what the audit found."""

    ok: bool = True
    findings: list[Finding] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    """The checks that were not made: "files", "leftovers" such as `node_modules`, "status" for
    withdrawals and revocations, "signature" if it has none, or "origin" for a policy's rule on
    sources."""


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
    *,
    is_strict: bool = False,
) -> AuditResult:
    """Audit each cartridge in `folders`, or in all the project's folders if none is given.

    If `sources` is None, no Exchange is contacted. `source`, if given, is used instead of the
    sources in the lock file. With `is_strict`, each skill that Cartex didn't install is a failure.
    """
    result = AuditResult([], [], [])
    in_lock = {path for entry in project.all_entries.values() for path in project.folders_of(entry)}
    for folder in folders:
        # A mistyped folder in a pipeline must not give a clean audit.
        if folder not in in_lock and not os.path.isdir(folder):
            problem = Unreachable(f"There is no folder {folder} to audit.")
            result.failures.append(Failure(str(folder), problem))
    if not folders:
        searches_project = is_strict or project.policies.denies_unmanaged
        others = other_host_folders(project) if searches_project else ()
        folders = sorted({*project.known_folders(), *others})
    with closing(GitReader(offline=sources is None)) as git:
        checker = ReleaseChecker(project, sources, context, source, git)
        dropped = set(project.dropped_from_lock())
        for item in claimed_cartridges(project, folders, result.failures):
            result.cartridges.append(_audit_cartridge(item, checker, dropped))
    result.unmanaged.extend(unmanaged_skills(project, folders, result.failures))
    result.failures.extend(
        policy_audit.unmanaged_failures(project.policies, result.unmanaged, context.now)
    )
    if is_strict:
        result.failures.extend(map(unmanaged_failure, result.unmanaged))
    return result


def _audit_cartridge(
    item: ClaimedCartridge, checker: ReleaseChecker, dropped: set[CartridgeInFolder]
) -> AuditedCartridge:
    """Check one release in one folder."""
    place, entry = str(item.folder), item.entry
    release = checker.check(item.pin)
    findings = list(release.findings)
    if CartridgeInFolder(item.folder, item.pin.owner) in dropped:
        findings.append(error("install-differs", _why_dropped(checker.project, item), place))
    signed = checker.evidence.local_receipts(item.pin, item.claims)
    if entry and (entry.pin != item.pin or (signed != {} and not item.claims)):
        message = f"{LOCK_FILE} pins {entry.pin}, which is not installed. Run `cartex install`."
        findings.append(error("install-differs", message, place))
    skills = SkillAudit([])
    if signed is not None and item.claims:
        skills = _audit_skills(item, signed)
        findings += skills.findings
    elif signed is None and passes(findings):
        findings.append(error("install-unchecked", _why_unchecked(item), place))
    skipped = ["files"] * (signed is None) + ["status"] * release.lacks_status
    skipped += ["signature"] * (item.pin.keyid is None)
    skipped += ["leftovers"] * skills.has_leftovers + ["origin"] * release.lacks_origin
    return AuditedCartridge(
        **vars(item.described(signed)), ok=passes(findings), findings=findings, skipped=skipped
    )


def _why_dropped(project: Project, item: ClaimedCartridge) -> str:
    if project.lock_path.exists():
        return f"{LOCK_FILE} no longer has it here. `cartex install` removes it."
    uninstall = f"cartex uninstall {item.pin.owner}" + " --global" * (project.root is None)
    return f"It was installed from {LOCK_FILE}, which is gone. Restore that file, or run `{uninstall}`."


def _why_unchecked(item: ClaimedCartridge) -> str:
    if item.entry:
        advice = "Audit once without --offline."
    else:
        advice = "Install it again from its file or by name, or delete it."
    original = "signed cartridge" if item.pin.keyid else "commit"
    return f"The {original} was not found, so only its receipt vouches for it. {advice}"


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
