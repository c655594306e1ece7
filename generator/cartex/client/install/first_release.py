"""Recover from an install that Cartex's first release left unfinished, without losing a file.

That release kept its journal in the skills folder. It wrote the new skills to `.cartex/new`, and
their receipts to `.cartex/pending.json`, and then moved each old skill to `.cartex/old`. A
repository can supply the same files, so this module never carries out such a journal, and deletes
none of it. The lock file stays as it is, and the next `cartex install` makes the skills agree.
"""

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from cartex.client.install.skills_folder import RECORDS_FOLDER, read_skills_folder
from cartex.core.base.findings import Finding, Refused, warning
from cartex.system.files import write_file
from cartex.system.folders import state_folder

_PENDING = "pending.json"


def _leftovers(path: Path) -> list[Path]:
    records = path / RECORDS_FOLDER
    candidates = () if records.is_symlink() else (_PENDING, "new", "old")
    return [records / name for name in candidates if os.path.lexists(records / name)]


def leftover_warnings(path: Path) -> list[Finding]:
    """Return a warning if a skills folder holds such a journal."""
    message = (
        "It holds an unfinished install, which Cartex won't carry out. Take any work of yours "
        f"from `new` and `old`, then delete those and `{_PENDING}`."
    )
    place = str(path / RECORDS_FOLDER)
    return [warning("install-interrupted", message, place)] if _leftovers(path) else []


def new_backup_folder() -> Path:
    """Create a folder, in the user's state folder, for files that Cartex dares not delete."""
    (backups := state_folder() / "kept").mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix="files-", dir=backups))


def recover_folder(path: Path) -> list[Finding]:
    """Put back a skill that was moved away, and move what is left out of the project.

    Call this only for a project in which the first release ran on this device. Pending receipts are
    saved for the skills that were already replaced, and are checked later like any other claim.
    """
    if not (leftovers := _leftovers(path)):
        return []
    folder, records = read_skills_folder(path), path / RECORDS_FOLDER
    if any(leftover.is_symlink() for leftover in leftovers):
        return []
    pending = {}
    with suppress(Refused):
        pending = read_skills_folder(path, _PENDING).claims
    replaced = {
        name: claim
        for name, claim in pending.items()
        if not os.path.lexists(records / "new" / name)
    }
    if replaced:
        write_file(folder.receipts_path, folder.serialize(folder.claims | replaced))
    for name in folder.claims:
        old = records / "old" / name
        was_moved_away = old.is_dir() and not old.is_symlink() and not os.path.lexists(path / name)
        if was_moved_away and os.path.lexists(records / "new" / name):
            old.rename(path / name)
    backup = new_backup_folder()
    for leftover in leftovers:
        shutil.move(leftover, backup)
    message = f"An earlier version left an install unfinished. Its files were moved to {backup}."
    return [warning("install-interrupted", message, str(path))]
