"""Write a verified cartridge's skills into a folder, keeping whatever the user put there."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cartex.client.receipts import InstalledFile, Receipt, Receipts
from cartex.client.skills_folder import SkillsFolder
from cartex.core.cartridge.artifact import Cartridge
from cartex.core.cartridge.skills import Skill, clash, name_clashes
from cartex.core.digests import digest_of
from cartex.core.findings import Finding, error, refuse_errors, warning
from cartex.core.paths import PORTABLE_SEGMENT, collisions, fold
from cartex.core.text import listing
from cartex.core.verification import Verified


@dataclass(frozen=True, slots=True)
class _Step:
    """What becomes of one skill's folder."""

    name: str
    skill: Skill | None
    """None if the skill is going away."""
    receipt: Receipt | None
    kept: list[str]
    """The user's own files and edits."""


def install(verified: Verified, cartridge: Cartridge, folder: SkillsFolder) -> list[Finding]:
    """Install or upgrade. Raises `Refused`, with nothing changed, if anything would be lost."""
    at = verified.coordinate
    refuse_errors([*name_clashes(cartridge.skills), *_unwritable(cartridge.skills)])
    identity = {"publisher": at.publisher, "id": at.id, "version": at.version}
    identity |= {"digest": cartridge.digest, "keyid": verified.signature.key.keyid}
    wanted = {
        skill.name: (skill, Receipt.read(identity | {"files": _files_of(skill)}))
        for skill in cartridge.skills
    }
    return _change(folder, f"{at.publisher}/{at.id}", wanted)


def uninstall(owner: str, folder: SkillsFolder) -> list[Finding]:
    return _change(folder, owner, {})


def _files_of(skill: Skill) -> dict[str, InstalledFile]:
    return {
        f.path: InstalledFile(digest=digest_of(f.read()), executable=f.executable)
        for f in skill.files
    }


def _unwritable(skills: list[Skill]) -> Iterator[Finding]:
    for skill in skills:
        if not PORTABLE_SEGMENT.fullmatch(skill.name):
            yield error("path-unsafe", "A skill's folder can't have this name.", skill.name)
        for file in skill.files if os.name == "nt" else ():
            if any(map(_windows_refuses, file.path.split("/"))):
                yield error(
                    "path-unsafe", "Windows can't hold this name.", f"{skill.name}/{file.path}"
                )


def _windows_refuses(part: str) -> bool:
    devices = {
        "con",
        "prn",
        "aux",
        "nul",
        *(f"{port}{n}" for port in ("com", "lpt") for n in range(10)),
    }
    return (
        bool(set(part) & set('<>:"|?*'))
        or part.endswith((".", " "))
        or part.partition(".")[0].lower() in devices
    )


def _change(
    folder: SkillsFolder, owner: str, wanted: dict[str, tuple[Skill, Receipt]]
) -> list[Finding]:
    """Make `wanted` the skills that `owner` has in the folder."""
    old = folder.receipts().skills
    findings = refuse_errors(_occupied(folder.path, owner, list(wanted), old))
    steps = []
    for name in sorted(
        wanted.keys() | {name for name, receipt in old.items() if receipt.owner == owner}
    ):
        skill, receipt = wanted.get(name, (None, None))
        kept, remarks = _local_work(folder.path / name, old.get(name), receipt)
        steps.append(_Step(name, skill, receipt, kept))
        findings += remarks
    refuse_errors(findings)

    for step in steps:
        _stage(step, folder.path / step.name, folder.staging / step.name)
    others = {name: receipt for name, receipt in old.items() if receipt.owner != owner}
    skills = others | {step.name: step.receipt for step in steps if step.receipt}
    folder.commit(Receipts(skills=dict(sorted(skills.items()))))
    return findings


def _occupied(
    path: Path, owner: str, names: list[str], old: dict[str, Receipt]
) -> Iterator[Finding]:
    present = {fold(entry): entry for entry in os.listdir(path)}
    for name in sorted(
        {*names, *(name for name, receipt in old.items() if receipt.owner == owner)}
    ):
        entry, receipt = present.get(fold(name)), old.get(name)
        if entry is None:
            continue
        if entry != name:
            yield clash(str(path / entry), name)
        elif receipt is None or (path / name).is_symlink() or not (path / name).is_dir():
            message = "Cartex didn't install this, and won't write over it. Move it away first."
            yield error("output-exists", message, str(path / name))
        elif receipt.owner != owner:
            message = f"{receipt.owner} has a skill of this name here. Uninstall it, or use another folder."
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
