"""Write a verified cartridge's skills into a folder, keeping whatever the user put there."""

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
class _Step:
    """What becomes of one skill's folder."""

    name: str
    skill: Skill | None
    """None if the skill is going away."""
    kept: list[str]
    """The user's own files and edits."""


def receipts_for(verified: Verified) -> dict[str, Receipt]:
    """What installing this cartridge writes, by skill."""
    at = verified.coordinate
    identity = {"publisher": at.publisher, "id": at.id, "version": at.version}
    identity |= {"digest": verified.artifact.digest, "keyid": verified.signature.key.keyid}
    return {s.name: Receipt.read(identity | {"files": _files_of(s)}) for s in _skills(verified)}


def _skills(verified: Verified | None) -> list[Skill]:
    return verified.artifact.skills if verified and isinstance(verified.artifact, Cartridge) else []


def _files_of(skill: Skill) -> dict[str, InstalledFile]:
    return {
        f.path: InstalledFile(digest=digest_of(f.read()), executable=f.executable)
        for f in skill.files
    }


def _unwritable(skills: list[Skill]) -> Iterator[Finding]:
    for skill in skills:
        if not PORTABLE_SEGMENT.fullmatch(skill.name):
            yield error("path-unsafe", "A skill's folder can't have this name.", skill.name)
        yield from windows.unwritable(f"{skill.name}/{file.path}" for file in skill.files)


def stage(
    folder: SkillsFolder, changes: Mapping[str, Verified | None]
) -> tuple[Receipts, list[Finding]]:
    """Prepare to give each PUBLISHER/ID these skills, or none. The receipts are for the commit.

    Raises `Refused` if anything would be lost.
    """
    old, skills = folder.receipts().skills, [s for v in changes.values() for s in _skills(v)]
    refuse_errors([*name_clashes(skills), *_unwritable(skills)])
    new = {
        n: r
        for verified in filter(None, changes.values())
        for n, r in receipts_for(verified).items()
    }
    others = {name: receipt for name, receipt in old.items() if receipt.owner not in changes}
    touched = sorted(new.keys() | (old.keys() - others.keys()))
    findings = refuse_errors(_occupied(folder.path, touched, old, others))
    by_name, steps = {skill.name: skill for skill in skills}, []
    for name in touched:
        kept, remarks = _local_work(folder.path / name, old.get(name), new.get(name))
        steps.append(_Step(name, by_name.get(name), kept))
        findings += remarks
    refuse_errors(findings)
    for step in steps:
        _stage(step, folder.path / step.name, folder.staging / step.name)
    return Receipts(skills=dict(sorted((others | new).items()))), findings


def _occupied(
    path: Path, names: list[str], old: dict[str, Receipt], others: dict[str, Receipt]
) -> Iterator[Finding]:
    present = {fold(entry): entry for entry in os.listdir(path)}
    for name in names:
        if (entry := present.get(fold(name))) is None:
            continue
        if entry != name:
            yield clash(str(path / entry), name)
        elif name not in old or (path / name).is_symlink() or not (path / name).is_dir():
            message = "Cartex didn't install this, and won't write over it. Move it away first."
            yield error("output-exists", message, str(path / name))
        elif name in others:
            message = f"{old[name].owner} has a skill of this name here. Uninstall it, or use another folder."
            yield error("name-collision", message, str(path / name))


def _local_work(
    place: Path, old: Receipt | None, new: Receipt | None
) -> tuple[list[str], list[Finding]]:
    """The user's files to keep. An edit is kept as long as the publisher left that file alone."""
    if old is None or not place.is_dir():
        return [], []
    coming = new.files if new else {}
    edited, added = old.edited(place), old.added(place)
    both = [
        name
        for name in edited
        if new and (name not in coming or coming[name].digest != old.files[name].digest)
    ]
    both += [
        second if second in added else first for first, second in collisions([*coming, *added])
    ]
    message = "You changed this, and so did the publisher. Move your copy away, then try again."
    findings = [error("local-edits", message, str(place / name)) for name in both]
    if (kept := edited + added) and not both:
        findings.append(
            warning("local-edits", f"Kept your own changes: {listing(kept)}.", str(place))
        )
    if new and old.keyid != new.keyid:
        findings.append(
            warning("signer-changed", f"It was signed by {old.keyid} before.", str(place))
        )
    return kept, findings


def _stage(step: _Step, current: Path, staged: Path) -> None:
    staged.mkdir(parents=True)
    for name in step.kept:
        (staged / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(current / name, staged / name, follow_symlinks=False)
    for file in step.skill.files if step.skill else ():
        if file.path not in step.kept:
            target = staged / file.path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.touch(0o777 if file.executable else 0o666, exist_ok=False)
            target.write_bytes(file.read())
