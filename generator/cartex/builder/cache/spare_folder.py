"""Keep a second folder tree beside a large output, so that a rebuild can replace the output whole.

A new output is put together in another folder, and the two are then swapped. For tens of thousands
of files, making that folder and deleting the old one takes longer than the rest of a rebuild. So the
old one is kept as `.NAME.cartex-spare/files`, and the next build changes only what differs.

The spare's files are hard links to the output's, so only its folders take space. Nothing in it is
trusted: a file stays only if it is the very file that the output has at that path. It may be deleted
at any time between builds. Use it only inside `staging_for`, which holds the lock.
"""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cartex.system.files import entries_under
from cartex.system.folders import beside, remove_leftover, trade_places
from cartex.system.renames import remove_file


class SpareFolder:
    """The spare tree of the output folder `out`."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._top = beside(out, "spare")
        self._files = self._top / "files"

    def link_all(self, files: dict[str, os.DirEntry[str]]) -> bool:
        """Make the spare hold exactly the output's regular `files`, and return whether that worked.

        It fails on a file system that has no hard links, or no room. The spare is then deleted.
        """
        try:
            self._create()
            missing = dict(files)
            for path, entry in list(entries_under(self._files)):
                # Some file systems give every file the inode number 0.
                if path in files and entry.inode() and entry.inode() == files[path].inode():
                    del missing[path]
                else:
                    remove_file(self._files, path)
            for path, entry in missing.items():
                if entry.is_file(follow_symlinks=False):
                    os.link(entry.path, self._make_room_for(path))
        except OSError:
            self.discard()
            return False
        return True

    def _create(self) -> None:
        if self._top.is_symlink() or self._files.is_symlink():
            self.discard()  # A link could have come with a checkout, and lead to the user's files.
        self._files.mkdir(parents=True, exist_ok=True)
        ignore_file = self._top / ".gitignore"
        if not os.path.lexists(ignore_file):
            ignore_file.write_text("*\n")

    def _make_room_for(self, path: str) -> str:
        """Return the full path for a new file, after making its folder."""
        target = f"{self._files}/{path}"
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if os.path.isdir(target):  # A killed build can leave an empty folder anywhere.
            shutil.rmtree(target)
        return target

    def update(self, outdated: Iterable[str], new_folder: Path, changed: Iterable[str]) -> None:
        """Remove the `outdated` files, and move the `changed` ones in from `new_folder`."""
        for path in outdated:
            remove_file(self._files, path)
        for path in changed:
            os.rename(f"{new_folder}/{path}", self._make_room_for(path))

    def publish(self, outdated: Iterable[str]) -> None:
        """Make the spare the output, and keep the old output as the spare.

        Its `outdated` files are deleted at once, since they may hold a release that was taken down.
        """
        trade_places(self._files, self._out)
        with suppress(OSError):  # The build has succeeded, and the next one would remove them.
            for path in outdated:
                remove_file(self._files, path)

    def discard(self) -> None:
        """Delete the spare, if there is one."""
        remove_leftover(self._top)
