"""Prepare a change to a skills folder, keeping the files that the user edited or added.

The skills come from cartridges, which are signed files that the caller has verified. Receipts list
the files that Cartex installed earlier, and so tell the user's changes from the publisher's. This
module reads the installed skills, and writes only to the folder's staging area.
`SkillsFolder.commit` then moves the result into place.
"""

import os
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from cartex.client.install.receipts import InstalledFile, Receipt, Receipts
from cartex.client.install.skills_folder import SkillsFolder
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.skills import Skill, clash, name_clashes
from cartex.core.base.digests import digest_of
from cartex.core.base.findings import Finding, error, refuse_errors, warning
from cartex.core.base.messages import listing
from cartex.core.parsing.paths import PORTABLE_SEGMENT, collisions, fold
from cartex.core.verify import Verified
from cartex.system import windows


@dataclass(frozen=True, slots=True)
class _SkillChange:
    """What one skill's folder will hold after the change."""

    name: str
    skill: Skill | None
    """The skill to install, or None if it is being removed."""
    user_files: list[str]
    """The files that the user edited or added, which are kept."""


def receipts_for(verified: Verified) -> dict[str, Receipt]:
    """Return the receipts that installing this cartridge writes, by skill name."""
    coordinate = verified.coordinate
    release = {
        "publisher": coordinate.publisher,
        "id": coordinate.id,
        "version": coordinate.version,
        "digest": verified.artifact.digest,
        "keyid": verified.signature.key.keyid,
    }
    return {
        skill.name: Receipt.read(release | {"files": _installed_files(skill)})
        for skill in _skills_of(verified)
    }


def _skills_of(verified: Verified) -> list[Skill]:
    return verified.artifact.skills if isinstance(verified.artifact, Cartridge) else []


def _installed_files(skill: Skill) -> dict[str, InstalledFile]:
    return {
        file.path: InstalledFile(digest=digest_of(file.read()), executable=file.executable)
        for file in skill.files
    }


def _unsafe_name_errors(skills: list[Skill]) -> Iterator[Finding]:
    for skill in skills:
        if not PORTABLE_SEGMENT.fullmatch(skill.name):
            yield error("path-unsafe", "A skill's folder can't have this name.", skill.name)
        yield from windows.unwritable(f"{skill.name}/{file.path}" for file in skill.files)


def stage(
    folder: SkillsFolder, changes: Mapping[str, Verified | None]
) -> tuple[Receipts, list[Finding]]:
    """Write the changed skills to the staging area. Return the receipts to commit, and warnings.

    `changes` maps a PUBLISHER/ID to the cartridge to install under it, or to None to remove it.
    Raise `Refused` if the change would lose any of the user's files, or another cartridge's.
    """
    old = folder.receipts().skills
    cartridges = [verified for verified in changes.values() if verified]
    skills = [skill for verified in cartridges for skill in _skills_of(verified)]
    refuse_errors([*name_clashes(skills), *_unsafe_name_errors(skills)])
    new: dict[str, Receipt] = {}
    for verified in cartridges:
        new |= receipts_for(verified)
    unaffected = {name: receipt for name, receipt in old.items() if receipt.owner not in changes}
    affected_names = sorted(new.keys() | (old.keys() - unaffected.keys()))
    findings = refuse_errors(_name_taken_errors(folder.path, affected_names, old, unaffected))
    skills_by_name = {skill.name: skill for skill in skills}
    skill_changes = []
    for name in affected_names:
        user_files, skill_findings = _user_changes(folder.path / name, old.get(name), new.get(name))
        skill_changes.append(_SkillChange(name, skills_by_name.get(name), user_files))
        findings += skill_findings
    refuse_errors(findings)
    for change in skill_changes:
        _stage_skill(change, folder.path / change.name, folder.staging / change.name)
    return Receipts(skills=dict(sorted((unaffected | new).items()))), findings


def _name_taken_errors(
    folder: Path, names: list[str], old: dict[str, Receipt], unaffected: dict[str, Receipt]
) -> Iterator[Finding]:
    """Yield an error for each name in `folder` that holds something this change may not replace."""
    present = {fold(entry): entry for entry in os.listdir(folder)}
    for name in names:
        if (entry := present.get(fold(name))) is None:
            continue
        path = folder / entry
        if entry != name:
            yield clash(str(path), name)
        elif name not in old or path.is_symlink() or not path.is_dir():
            message = "Cartex didn't install this, and won't write over it. Move it away first."
            yield error("output-exists", message, str(path))
        elif name in unaffected:
            message = f"{old[name].owner} has a skill of this name here. Uninstall it, or use another folder."
            yield error("name-collision", message, str(path))


def _user_changes(
    skill_folder: Path, old: Receipt | None, new: Receipt | None
) -> tuple[list[str], list[Finding]]:
    """Return the files of a skill that the user edited or added, and the findings about the change.

    A file that both the user and the publisher changed is an error. A new signing key is a warning.
    """
    if old is None or not skill_folder.is_dir():
        return [], []
    new_files = new.files if new else {}
    edited, added = old.edited_files(skill_folder), old.added_files(skill_folder)
    conflicts = [
        name
        for name in edited
        if new and (name not in new_files or new_files[name].digest != old.files[name].digest)
    ]
    for first, second in collisions([*new_files, *added]):
        conflicts.append(second if second in added else first)
    message = "You changed this, and so did the publisher. Move your copy away, then try again."
    findings = [error("local-edits", message, str(skill_folder / name)) for name in conflicts]
    user_files = edited + added
    if user_files and not conflicts:
        message = f"Kept your own changes: {listing(user_files)}."
        findings.append(warning("local-edits", message, str(skill_folder)))
    if new and old.keyid != new.keyid:
        message = f"It was signed by {old.keyid} before."
        findings.append(warning("signer-changed", message, str(skill_folder)))
    return user_files, findings


def _stage_skill(change: _SkillChange, current: Path, staged: Path) -> None:
    """Fill `staged` with the user's files from `current`, and then the rest of the skill's."""
    staged.mkdir(parents=True)
    for name in change.user_files:
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(current / name, staged / name, follow_symlinks=False)
    if change.skill is None:
        return
    for file in change.skill.files:
        if file.path not in change.user_files:
            target = staged / file.path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch(0o777 if file.executable else 0o666, exist_ok=False)
            target.write_bytes(file.read())
