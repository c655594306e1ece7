"""The output that a build replaces: which of its files can stay, and how the rest change places."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from cartex.core.context import Context
from cartex.core.exchange.merkle import ROOT_FILE, Entry
from cartex.core.findings import Refused
from cartex.exchange.cache import Cache, Remembered
from cartex.system import renames
from cartex.system.exchange_folder import ExchangeFolder
from cartex.system.folders import swap
from cartex.system.parallel import on_every_core

MOST_LINKED = 4000
"""Up to so many unchanged files are linked into a new folder. With more, the old one is changed."""


class Previous:
    def __init__(self, out: Path, cache: Cache, context: Context) -> None:
        """Refused if `out` holds anything that no build put there."""
        self._out, folder = out, ExchangeFolder(out)
        remembered = None
        with suppress(Refused, OSError):
            remembered = cache.load(folder.fetch(ROOT_FILE, context.limits.document_bytes))
        self.remembered = remembered or Remembered()
        self.held: dict[str, Entry] = {}
        """The files that are still as the last build left them."""
        self._built: dict[str, Entry] = dict(self.remembered.other_files)
        if remembered is None:
            folder.require_replaceable(context)
            return
        for done in remembered.jobs.values():
            self._built |= done.files
        found = dict(_sizes(out, remembered.finished, len(self._built)))
        folder.refuse_foreign(found.keys() - self._built.keys())
        self.held = {
            path: entry
            for path, entry in self._built.items()
            if path in found and found[path] in (entry.size, entry)
        }

    def replace_with(self, staging: Path, new: Path, files: Mapping[str, Entry]) -> int:
        """Make the output `files`, of which `new` has those not held. Gives back when it was done."""
        kept = {path for path, entry in files.items() if self.held.get(path) == entry}
        if len(kept) > MOST_LINKED:
            changed = sorted(files.keys() - kept, key=lambda path: (path == ROOT_FILE, path))
            put = ((path, f"{new.name}/{path}") for path in changed)
            renames.commit(staging, self._out, put, self._built.keys() - files.keys())
        else:
            for path in kept:
                _link(self._out / path, new / path)
            swap(new, self._out)
        os.utime(self._out / ROOT_FILE)
        return _changed_at((self._out / ROOT_FILE).stat())


def _link(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source, target)
    except OSError:  # It is there already, or the file system has no hard links.
        shutil.copyfile(source, target)


def _changed_at(status: os.stat_result) -> int:
    return max(status.st_mtime_ns, status.st_ctime_ns)


Found = tuple[str, int | Entry | None]
"""A path with its size, if it is older than the build's end, or else with its digest too."""


def _sizes(out: Path, finished: int, expected: int) -> Iterator[Found]:
    folders, found = [""], list[Found]()
    while 0 < len(folders) < 200:
        level, folders = folders, []
        for prefix in level:
            found += _scan(str(out), prefix, finished, folders)
    yield from found
    costs = [1 + expected // 40 // len(folders) for _ in folders]
    for found in on_every_core(_walk, (str(out), finished), folders, costs):
        yield from found


def _walk(shared: tuple[str, int], prefix: str) -> list[Found]:
    (out, finished), pending, found = shared, [prefix], list[Found]()
    while pending:
        found += _scan(out, pending.pop(), finished, pending)
    return found


def _scan(out: str, prefix: str, finished: int, folders: list[str]) -> Iterator[Found]:
    with os.scandir(f"{out}/{prefix}") as entries:
        for entry in entries:
            path = prefix + entry.name
            if entry.is_dir(follow_symlinks=False):
                folders.append(f"{path}/")
            elif not entry.is_file(follow_symlinks=False):
                yield path, None
            elif _changed_at(status := entry.stat()) < finished:
                yield path, status.st_size
            else:
                yield path, Entry.of(Path(entry).read_bytes())
