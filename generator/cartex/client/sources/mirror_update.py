"""Move downloaded files into a mirror's folder, so that a full drive leaves it old or new.

1. Everything that needs room is done first, and can be undone. New files go to their own paths,
   where the old build ignores them. Files that replace others go to a hidden folder in the mirror.
2. The update is then committed. What remains is to delete and to rename, which needs no room.

A journal lets the next run undo or finish an update that was killed. It is kept in the user's state
folder, so that nobody can plant one in or beside a mirror.
"""

import errno
import os
import shutil
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import CamelModel
from cartex.system import windows
from cartex.system.files import TEMPORARY, write_file
from cartex.system.folders import state_folder
from cartex.system.renames import remove_file


class _Journal(CamelModel):
    """One update of a mirror. Every path is relative to the mirror's folder."""

    schema_version: Literal["cartex.mirror-update/1"] = "cartex.mirror-update/1"
    hidden: str
    """The hidden folder. Its name is random, so the journal fits no other folder at this path."""
    add: list[str]
    replace: list[str]
    """These are renamed in this order. Each waits in the hidden folder, under its index."""
    remove: list[str]


class MirrorUpdate:
    """Changes the files in the folder `out`, which the caller must keep locked."""

    def __init__(self, out: Path) -> None:
        self._out = out
        name = sha256_hex(os.fsencode(out))[:32]
        self._preparing = state_folder() / "mirrors" / f"{name}.preparing.json"
        self._committed = self._preparing.with_name(f"{name}.committed.json")

    def apply(self, files: Mapping[str, Path], remove: Collection[str]) -> None:
        """Move each downloaded file to its path in the mirror, and delete the paths in `remove`.

        Raise `Unreachable`, with the mirror as it was, if the files can't be written.
        """
        self._refuse_links([*files, *remove])
        is_blocked = {
            path: os.path.lexists(self._out / path)
            or any(parent.as_posix() in remove for parent in Path(path).parents)
            for path in files
        }
        journal = _Journal(
            hidden=TEMPORARY + os.urandom(6).hex(),
            add=[path for path in files if not is_blocked[path]],
            replace=[path for path in files if is_blocked[path]],
            remove=sorted(remove),
        )
        write_file(self._preparing, jsontext.compact(journal.to_json()))
        try:
            self._prepare(journal, files)
        except OSError as problem:
            message = f"Can't write to {self._out}: {problem.strerror}. The mirror is as it was."
            raise Unreachable(message) from None
        finally:
            self.recover()

    def recover(self) -> None:
        """Finish an update that was committed, or undo one that was not."""
        for path in (self._preparing, self._committed):
            if not path.exists():
                continue
            with suppress(Refused):  # A damaged journal can't be followed.
                journal = _Journal.read(jsontext.parse(path.read_bytes()))
                if (self._out / journal.hidden).is_dir():
                    if path == self._committed:
                        self._finish(journal)
                    else:
                        for added in journal.add:
                            remove_file(self._out, added)
                    shutil.rmtree(self._out / journal.hidden)
            path.unlink()

    def _refuse_links(self, paths: list[str]) -> None:
        """Raise `Refused` if a link would lead a change out of the mirror."""
        for folder in sorted({parent for path in paths for parent in Path(path).parents[:-1]}):
            if (self._out / folder).is_symlink():
                message = "It is a link, and Cartex won't write through it. Move it away."
                raise Refused(error("path-unsafe", message, str(self._out / folder)))

    def _prepare(self, journal: _Journal, files: Mapping[str, Path]) -> None:
        hidden = self._out / journal.hidden
        hidden.mkdir()
        for index, path in enumerate(journal.replace):
            _move_or_copy(files[path], hidden / str(index))
        for path in journal.add:
            (self._out / path).parent.mkdir(parents=True, exist_ok=True)
            _move_or_copy(files[path], self._out / path)
        self._preparing.replace(self._committed)

    def _finish(self, journal: _Journal) -> None:
        for path in journal.remove:
            remove_file(self._out, path)
        for index, path in enumerate(journal.replace):
            waiting, target = self._out / journal.hidden / str(index), self._out / path
            if waiting.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                if windows.IS_WINDOWS:
                    windows.replace_when_free(waiting, target)
                else:
                    waiting.replace(target)


def _move_or_copy(source: Path, target: Path) -> None:
    """Rename a file, or copy it if the target is on another file system, such as a USB drive."""
    try:
        source.rename(target)
    except OSError as problem:
        if problem.errno != errno.EXDEV:
            raise
        with source.open("rb") as reader, target.open("xb") as writer:
            shutil.copyfileobj(reader, writer)
            writer.flush()
            os.fsync(writer.fileno())  # Some file systems report a lack of room only now.
