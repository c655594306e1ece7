"""Change a folder of installed skills, so that either all of a change happens or none of it does.

The caller writes the new skills under `.cartex/new`. Writing `.cartex/pending.json` commits the
change, and renames then carry it out. If the process is killed among them, whoever next opens the
folder finishes the change. The receipts, which list the installed files, end up in
`.cartex/installed.json`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cartex.client.install.receipts import Receipt, Receipts
from cartex.core.base.findings import Refused, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.paths import PORTABLE_SEGMENT
from cartex.system.files import read_as, write_file
from cartex.system.folders import locked
from cartex.system.windows import remove_tree

_STATE_FOLDER = ".cartex"


class SkillsFolder:
    """A folder with one subfolder for each skill, such as `.claude/skills`. Get one from `opened`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._state = path / _STATE_FOLDER
        self.staging = self._state / "new"
        self._discarded = self._state / "old"
        self._receipts_path = self._state / "installed.json"
        self._pending_path = self._state / "pending.json"

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["SkillsFolder"]:
        """Create and lock the folder, and finish any interrupted change.

        Whatever is staged but not committed when the block ends is discarded.
        """
        path.mkdir(parents=True, exist_ok=True)
        with locked(path):
            folder = cls(path)
            # A skills folder may come from a cloned repository, whose links can point anywhere.
            for state_path in (folder._state, folder.staging, folder._discarded):
                if state_path.is_symlink():
                    message = "Cartex keeps its records here; remove the link."
                    raise Refused(error("not-a-file", message, str(state_path)))
            folder._finish_and_clean_up()
            try:
                yield folder
            finally:
                folder._finish_and_clean_up()

    def receipts(self) -> Receipts:
        """Read the receipts. Raise `Refused` if a skill's name is not a plain folder name."""
        if not self._receipts_path.exists():
            return Receipts()
        receipts = read_as(Receipts, self._receipts_path)
        if not all(map(PORTABLE_SEGMENT.fullmatch, receipts.skills)):
            message = "It names a skill outside this folder."
            raise Refused(error("path-unsafe", message, str(self._receipts_path)))
        return receipts

    def commit(self, receipts: Receipts) -> None:
        """Move each folder in `staging` over the skill of the same name, and save `receipts`.

        An empty folder in `staging` removes the skill.
        """
        write_file(self._pending_path, jsontext.pretty(receipts.to_json()))
        self._finish_and_clean_up()

    def _finish_and_clean_up(self) -> None:
        """Carry out the committed change, if there is one, and remove the temporary folders."""
        if self._pending_path.exists():
            self._discarded.mkdir(exist_ok=True)
            staged_skills = sorted(self.staging.iterdir()) if self.staging.exists() else []
            for staged in staged_skills:
                target = self.path / staged.name
                if os.path.lexists(target):
                    target.rename(self._discarded / staged.name)
                if any(staged.iterdir()):
                    staged.rename(target)
                else:
                    staged.rmdir()
            self._pending_path.replace(self._receipts_path)
        for leftover in (self.staging, self._discarded):
            remove_tree(leftover)
        with suppress(OSError):
            self._state.rmdir()


def receipts_in(path: Path) -> dict[str, Receipt]:
    """Return the receipts of a skills folder by skill name. The folder need not exist.

    This opens the folder, and so finishes any interrupted change to it.
    """
    if not (path / _STATE_FOLDER).is_dir():
        return {}
    with SkillsFolder.opened(path) as folder:
        return folder.receipts().skills
