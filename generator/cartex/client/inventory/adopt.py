"""Put skills that Cartex didn't install in the lock file, if they equal a published release.

The release passes `Obtainer.obtain`, as in any install, so a withdrawn or denied one is refused. This
module writes the lock file and the receipts. It never changes a skill's files.
"""

import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from cartex.client.install import changes
from cartex.client.install.auditing.skill_audit import audit_skill
from cartex.client.install.changes import OwnerChange, ProjectPlan
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.lock_file.lock import LOCK_FILE, LockEntry
from cartex.client.install.lock_file.lock_paths import real_path
from cartex.client.install.operations.packages import make_lock_entry
from cartex.client.install.planning import FolderPlan, receipts_replacement
from cartex.client.install.project import Project
from cartex.client.install.unmanaged import unmanaged_skills
from cartex.client.inventory.candidates import Candidate, CandidateFinder
from cartex.client.inventory.origins import Origins, RecordedOrigin
from cartex.client.sources.obtain import Obtainer
from cartex.core.base.findings import Finding, Refused, Unreachable, error, passes, refuse_errors
from cartex.core.base.messages import listing
from cartex.core.reports import Reportable


@dataclass(frozen=True)
class Adoption(Reportable):
    """What became of one skill. The field names are keys of `adopt --json`."""

    path: str
    origin: RecordedOrigin | None
    ok: bool = False
    """Whether it was adopted, or in a dry run would be."""
    release: str | None = None
    """The release that it equals, or else the nearest one."""
    keyid: str | None = None
    differences: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


class AdoptResult(NamedTuple):
    """The unmanaged skills, the folders that could not be read, and any warnings."""

    skills: list[Adoption]
    failures: list[Failure]
    findings: list[Finding]


def adopt(
    project: Project,
    obtainer: Obtainer,
    folders: list[Path],
    source: str | None,
    only_owners: Collection[str],
    *,
    dry_run: bool,
) -> AdoptResult:
    """Adopt the unmanaged skills in `folders`, from `source` or else from any named source.

    If `only_owners` has any PUBLISHER/ID, only the releases of those are considered.
    """
    result = AdoptResult([], project.lock_failures(), [])
    names = [source] if source else sorted(obtainer.sources.device.named)
    finder = CandidateFinder([obtainer.sources.open(name) for name in names], only_owners)
    adopter, origins = _Adopter(project, obtainer, finder), Origins(project.root)
    checked = sorted({*folders, *project.known_folders()})
    paths = unmanaged_skills(project, checked, result.failures)
    # `npx skills` links each host's folder to one copy, and that copy is what is adopted.
    chosen = (real_path(path) for path in paths if not set(folders).isdisjoint(path.parents))
    for path in dict.fromkeys(chosen):
        result.skills.append(adopter.consider(path, Adoption(str(path), origins.of(path))))
    result.findings.extend([*origins.warnings, *finder.warnings])
    if adopter.plan.changes and not dry_run:
        result.findings.extend(adopter.commit())
    return result


class _Adopter:
    """Plans the adoption of one skill after another, and then commits them together."""

    def __init__(self, project: Project, obtainer: Obtainer, finder: CandidateFinder) -> None:
        self.project, self.obtainer, self.finder = project, obtainer, finder
        self.plan = ProjectPlan({})
        self._new_entries: dict[str, LockEntry] = {}

    def consider(self, skill: Path, adoption: Adoption) -> Adoption:
        """Plan to adopt the skill if it can be, and return `adoption` with the outcome."""
        failures: list[Failure] = []
        with recording_failure(skill, failures):
            candidates = self.finder.candidates(skill)
            if not candidates:
                message = "No source has a release with a skill of this name."
                raise Refused(error("release-unknown", f"{message} Name its Exchange with --from."))
            nearest = self._choose(candidates)
            adoption = replace(
                adoption,
                release=str(nearest.content.pin),
                keyid=nearest.content.pin.keyid,
                differences=nearest.differences,
            )
            if nearest.differences:
                message = (
                    f"The nearest release is {adoption.release}, but {listing(nearest.differences)}. "
                    "To take that release, move this folder away and install it."
                )
                raise Refused(error("install-differs", message))
            findings = self._plan(skill.parent, nearest)
            return replace(adoption, ok=passes(findings), findings=findings)
        return replace(adoption, findings=failures[0].findings)

    def _choose(self, candidates: list[Candidate]) -> Candidate:
        """Return the nearest release, or of equal ones the one that is locked already."""
        equal = [each for each in candidates if not each.differences]
        for each in equal:
            entry = self._entry_of(each.content.pin.owner)
            if entry and entry.pin == each.content.pin:
                return each
        # Anyone can publish a copy of a skill, and the adopted name decides who may update it.
        owners = sorted({each.content.pin.owner for each in equal})
        if len(owners) > 1:
            message = f"It equals a release of each of {listing(owners)}. Name the one to adopt."
            raise Refused(error("name-collision", message))
        return candidates[0]

    def _entry_of(self, owner: str) -> LockEntry | None:
        return self._new_entries.get(owner) or self.project.entries.get(owner)

    def _plan(self, folder: Path, candidate: Candidate) -> list[Finding]:
        """Add a release that a folder holds to the plan. Return the notes, or raise `Refused`."""
        project, content, pin = self.project, candidate.content, candidate.content.pin
        project.require_allowed(folder, pin.owner)
        if not os.access(folder, os.W_OK):
            raise Unreachable(f"You may not write to {folder}.")
        entry = self._entry_of(pin.owner)
        if entry and entry.pin != pin:
            message = (
                f"It equals {pin}, but {LOCK_FILE} has {entry.coordinate}, and takes only one."
            )
            raise Refused(error("pin-mismatch", message))
        planned = self.plan.folders.get(folder)
        receipts = planned.receipts if planned else project.skills_folder(folder).claims
        findings = []
        for name, claim in receipts.items():
            if claim.pin != pin and (name in content.receipts or claim.owner == pin.owner):
                message = f"It equals {pin}, but {name} is installed here from {claim.pin}."
                raise Refused(error("name-collision", message))
        for name, receipt in content.receipts.items():
            findings += refuse_errors(audit_skill(receipt, folder / name).findings)
        obtained = self.obtainer.obtain(
            candidate.exchange, candidate.release, project.keys_of(pin.publisher)
        )
        locked_folders = [*(project.folders_of(entry) if entry else ()), folder]
        new_entry = make_lock_entry(
            project, obtained, entry.range if entry else None, locked_folders
        )
        self._new_entries[pin.owner] = new_entry
        earlier = self.plan.changes.get(pin.owner)
        adopted_in = {**(earlier.folders if earlier else {}), folder: content}
        self.plan.changes[pin.owner] = OwnerChange(
            pin.owner, adopted_in, edits_lock=True, entry=new_entry
        )
        self.plan.folders[folder] = FolderPlan(receipts | content.receipts)
        return [*obtained.findings, *findings]

    def commit(self) -> list[Finding]:
        """Write the receipts and the lock file, all or none, and return the warnings."""
        for path, planned in self.plan.folders.items():
            folder = self.project.skills_folder(path)
            planned.replacements.append(receipts_replacement(folder, planned.receipts))
        self.obtainer.remember_keys()
        return changes.warnings(self.project, self.plan) + changes.commit(self.project, self.plan)
