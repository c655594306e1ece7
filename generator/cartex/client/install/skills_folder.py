"""A folder of installed skills, changed all at once or not at all.

The new skills are written under `.cartex/new`. Writing `.cartex/pending.json` commits the change;
renames then carry it out. Whoever next opens the folder finishes a change that was cut short.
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

STATE = ".cartex"


class SkillsFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._state = path / STATE
        self.staging = self._state / "new"
        self._discarded = self._state / "old"
        self._installed = self._state / "installed.json"
        self._pending = self._state / "pending.json"

    @classmethod
    @contextmanager
    def opened(cls, path: Path) -> Iterator["SkillsFolder"]:
        path.mkdir(parents=True, exist_ok=True)
        with locked(path):
            folder = cls(path)
            # A skills folder may come from a cloned repository, with links planted in it.
            for own in (folder._state, folder.staging, folder._discarded):
                if own.is_symlink():
                    message = "Cartex keeps its records here; remove the link."
                    raise Refused(error("not-a-file", message, str(own)))
            folder._finish()
            try:
                yield folder
            finally:
                folder._finish()

    def receipts(self) -> Receipts:
        if not self._installed.exists():
            return Receipts()
        receipts = read_as(Receipts, self._installed)
        if not all(map(PORTABLE_SEGMENT.fullmatch, receipts.skills)):
            message = "It names a skill outside this folder."
            raise Refused(error("path-unsafe", message, str(self._installed)))
        return receipts

    def commit(self, receipts: Receipts) -> None:
        """Each folder in `staging` takes the place of its namesake. An empty one removes it."""
        write_file(self._pending, jsontext.pretty(receipts.to_json()))
        self._finish()

    def _finish(self) -> None:
        if self._pending.exists():
            self._discarded.mkdir(exist_ok=True)
            for staged in sorted(self.staging.iterdir()) if self.staging.exists() else ():
                target = self.path / staged.name
                if os.path.lexists(target):
                    target.rename(self._discarded / staged.name)
                if any(staged.iterdir()):
                    staged.rename(target)
                else:
                    staged.rmdir()
            self._pending.replace(self._installed)
        for leftover in (self.staging, self._discarded):
            remove_tree(leftover)
        with suppress(OSError):
            self._state.rmdir()


def receipts_in(path: Path) -> dict[str, Receipt]:
    """What is installed in a folder, which need not exist."""
    if not (path / STATE).is_dir():
        return {}
    with SkillsFolder.opened(path) as folder:
        return folder.receipts().skills
