"""Find the lock files and skills folders in a tree of checkouts.

This module lists folders, and reads no file. It follows no link, except one to a skills folder.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cartex.client.install.failures import Failure, describe_os_error
from cartex.client.install.lock_file.lock import LOCK_FILE
from cartex.client.install.lock_file.lock_paths import real_path
from cartex.client.install.skills_folder import RECEIPTS_FILE, RECORDS_FOLDER
from cartex.client.install.unmanaged import UNSEARCHED_FOLDERS
from cartex.core.base.findings import Unreachable


@dataclass
class CheckoutTree:
    """What a search of some folders found."""

    projects: dict[Path, list[Path]] = field(default_factory=dict)
    """The root of each project, with the skills folders that lie in it."""
    failures: list[Failure] = field(default_factory=list)
    """The folders that could not be listed."""


def find_projects(tops: Iterable[Path]) -> CheckoutTree:
    """Search `tops` at every depth.

    A project is a folder that has a lock file, a git work tree, or else the folder that holds a
    host's folder. A skills folder has receipts, or is a host's `.NAME/skills`.
    """
    tree, seen = CheckoutTree(), set()
    pending: list[tuple[str, Path | None]] = [(str(real_path(top)), None) for top in tops]
    while pending:
        folder, root = pending.pop()
        if folder in seen:
            continue
        seen.add(folder)
        try:
            with os.scandir(folder) as listing:
                entries = {entry.name: entry for entry in listing}
        except OSError as problem:
            tree.failures.append(Failure(folder, Unreachable(describe_os_error(problem))))
            continue
        if LOCK_FILE in entries or ".git" in entries:
            root = Path(folder)
            tree.projects.setdefault(root, [])
        if RECORDS_FOLDER in entries and os.path.lexists(
            Path(folder, RECORDS_FOLDER, RECEIPTS_FILE)
        ):
            path = Path(folder)
            is_hosts = path.parent.name.startswith(".")
            holder = root or (path.parent.parent if is_hosts else path.parent)
            tree.projects.setdefault(holder, []).append(path)
        for name, entry in entries.items():
            if name in UNSEARCHED_FOLDERS:
                continue
            if name.startswith(".") and os.path.isdir(skills := f"{entry.path}/skills"):
                tree.projects.setdefault(root or Path(folder), []).append(real_path(skills))
            if entry.is_dir(follow_symlinks=False):
                pending.append((entry.path, root))
    return tree
