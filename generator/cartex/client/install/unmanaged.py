"""Find the unmanaged skills in a project, which are those that Cartex didn't install.

This module reads folders and receipts, and writes nothing.
"""

import os
from collections.abc import Collection, Iterator
from pathlib import Path

from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.lock_file.lock import LOCK_FILE
from cartex.client.install.lock_file.lock_paths import real_path
from cartex.client.install.project import Project
from cartex.core.base.findings import Refused, error
from cartex.core.base.limits import LIMITS

UNSEARCHED_FOLDERS = frozenset((".git", "node_modules"))
"""A search for skills folders doesn't enter these."""
_MARKERS = frozenset(("skill.md", ".claude-plugin", "plugin.json"))


def is_skill_or_plugin(names: Collection[str]) -> bool:
    """Return whether a folder that has entries of these names is a skill or a plugin."""
    return not _MARKERS.isdisjoint(map(str.lower, names))


def unmanaged_skills(project: Project, folders: list[Path], failures: list[Failure]) -> list[Path]:
    """Return each skill or plugin in the skills folders that no receipt claims.

    Some hosts load skills from subfolders, so those are searched too. A link to a skill that is
    claimed in one of `folders` is that skill, and is left out. A folder that can't be read is added
    to `failures`, and one that is there already is skipped.
    """
    readable = set(filter(os.path.isdir, folders)) - {Path(each.name) for each in failures}
    skills: list[Path] = []
    for folder in sorted(readable):
        with recording_failure(folder, failures):
            skills += _unclaimed(project, folder, readable)
    return list(dict.fromkeys(skills))


def _unclaimed(project: Project, folder: Path, checked: Collection[Path]) -> Iterator[Path]:
    pending, seen = [folder], {folder}
    while pending:
        parent = pending.pop()
        for path in sorted(parent.iterdir()):
            real = real_path(path)
            if path.name == ".git" or not real.is_dir():
                continue
            if parent == folder and path.name in project.skills_folder(folder).claims:
                continue
            if real.parent in checked and real.name in project.skills_folder(real.parent).claims:
                continue
            if is_skill_or_plugin(os.listdir(path)):
                yield path
            elif real not in seen and not folder.is_relative_to(real):
                seen.add(real)
                LIMITS.enforce("cartridge_objects", len(seen), "The number of folders", str(folder))
                pending.append(path)


def unmanaged_failure(path: Path) -> Failure:
    """Return the failure with which `audit --strict` refuses a skill."""
    message = "Cartex didn't install this, so nothing vouches for it. Try `cartex adopt`."
    return Failure(str(path), Refused(error("skill-unmanaged", message, str(path))))


def other_host_folders(project: Project) -> Iterator[Path]:
    """Yield each `.NAME/skills` at any depth of a project, whether or not Cartex knows that host.

    A subfolder with its own lock file is another project, and is left out.
    """
    for parent, folders, files in os.walk(project.root) if project.root else ():
        path = Path(parent)
        if LOCK_FILE in files and path != project.root:
            folders.clear()
        folders[:] = sorted(set(folders) - UNSEARCHED_FOLDERS)
        for name in folders:
            if name.startswith(".") and os.path.isdir(path / name / "skills"):
                yield real_path(path / name / "skills")
        if path.name.startswith(".") and "skills" in folders:
            folders.remove("skills")
