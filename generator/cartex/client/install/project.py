"""A lock file and the skills folders that it names, changed all at once or not at all.

Every folder is staged first. Writing the new lock to the user's state folder commits the change.
Whoever next opens the project finishes one that was cut short, from the cache.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cartex.client.install.hosts import HOSTS, host_folder
from cartex.client.install.lock import LOCK_FILE, Locked, LockFile, read_lock
from cartex.client.install.placements import Placements, read_placements, write_placements
from cartex.client.install.placing import stage
from cartex.client.install.receipts import Receipts
from cartex.client.install.skills_folder import SkillsFolder, receipts_in
from cartex.client.sources import cache
from cartex.client.sources.locations import is_remote
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import (
    CartexError,
    Finding,
    Refused,
    Unreachable,
    error,
    refuse_errors,
)
from cartex.core.parsing import jsontext
from cartex.core.parsing.paths import path_flaw
from cartex.core.trust.context import Context
from cartex.core.verify import Verified, load_cartridge
from cartex.system.context import device_context
from cartex.system.files import located, read_input, write_file
from cartex.system.folders import config_folder, locked, state_folder

Changes = Mapping[Path, Mapping[str, Verified | None]]
"""For each folder, what becomes of each PUBLISHER/ID. None takes it away."""


def _project_root() -> Path:
    """The nearest folder with a lock file in this git work tree, or else the current one."""
    here = Path.cwd().resolve()
    upward = [here, *here.parents]
    top = next((index for index, path in enumerate(upward) if (path / ".git").exists()), 0)
    return next((path for path in upward[: top + 1] if (path / LOCK_FILE).exists()), here)


def _read_lock(path: Path) -> dict[str, Locked]:
    with located(path):
        return read_lock(read_input(path)) if path.exists() else {}


def cached(entry: Locked, context: Context) -> Verified:
    """The locked cartridge, from the cache alone."""
    if (data := cache.read(entry.file)) is None:
        raise Unreachable(
            f"{entry.coordinate} is not in the cache. Install once without --offline."
        )
    with located(str(entry.coordinate)):
        verified, _ = load_cartridge(data, context.with_spare_keys(cache.spare_keys(entry.keyid)))
        require_locked(entry, verified)
    return verified


def require_locked(entry: Locked, verified: Verified) -> None:
    found = (verified.coordinate, verified.report.digest, verified.report.keyid)
    if found != (entry.coordinate, entry.digest, entry.keyid):
        message = f"Its content or its key is not what {LOCK_FILE} pins. Don't use it."
        raise Refused(error("pin-mismatch", message))


class Project:
    def __init__(self, *, is_global: bool) -> None:
        self.root = None if is_global else _project_root()
        self.lock_path = (self.root or config_folder()) / LOCK_FILE
        state = state_folder() / "projects" / sha256_hex(os.fsencode(self.lock_path))[:32]
        self._pending = state / "pending.lock"
        self._record = state / "placed.json"
        self._placed: Placements = {}
        self._chosen: set[Path] = set()
        self.entries: dict[str, Locked] = {}

    @classmethod
    @contextmanager
    def opened(cls, *, is_global: bool = False) -> Iterator["Project"]:
        project = cls(is_global=is_global)
        project._pending.parent.mkdir(parents=True, exist_ok=True)
        with locked(project._pending.parent):
            project.entries = _read_lock(project.lock_path)
            project._placed = read_placements(project._record)
            if project._pending.exists():
                project._finish(_read_lock(project._pending))
            yield project

    def _finish(self, entries: dict[str, Locked]) -> None:
        try:
            changed = [
                entry for owner, entry in entries.items() if self.entries.get(owner) != entry
            ]
            wanted = {entry.owner: cached(entry, device_context()) for entry in changed}
            self.apply(entries, self.changes_for(entries, wanted))
        except CartexError:  # The old lock stands, and a bare `install` goes back to it.
            self._pending.unlink(missing_ok=True)

    def spelled(self, place: Path | str) -> str:
        """How the lock file writes a folder or a source."""
        if isinstance(place, str) and is_remote(place):
            return place
        path = Path(place).resolve()
        is_inside = self.root and path.is_relative_to(self.root)
        return (path.relative_to(self.root) if self.root and is_inside else path).as_posix()

    def source_of(self, entry: Locked) -> str:
        return (
            entry.source if is_remote(entry.source) else str(self.lock_path.parent / entry.source)
        )

    def folders_of(self, entry: Locked) -> list[Path]:
        return [Path(os.path.realpath(self.lock_path.parent / name)) for name in entry.folders]

    def choose(self, folders: Iterable[Path]) -> list[Path]:
        """The user names these folders, so they may be changed wherever they are."""
        self._chosen = {Path(os.path.realpath(folder)) for folder in folders}
        return sorted(self._chosen)

    def _is_own(self, folder: Path) -> bool:
        name = self.spelled(folder)
        return self.root is None or name == "." or not path_flaw(name)

    def _trespasses(self, changes: Changes, owners: set[str]) -> Iterator[Finding]:
        """A lock file may be a stranger's, so it reaches out of its project only where the user did."""
        for folder in sorted(changes.keys() - self._chosen):
            for owner in () if self._is_own(folder) else sorted(owners & changes[folder].keys()):
                if (folder, owner) not in self._placed:
                    message = (
                        f"It has {owner} in {folder}, which is not the project's. "
                        "If you want that, name the folder with --dir."
                    )
                    yield error("path-unsafe", message, str(self.lock_path))

    def _pins(self, entries: dict[str, Locked], folder: Path, owner: str) -> bool:
        return owner in entries and folder in self.folders_of(entries[owner])

    def dropped(self) -> list[tuple[Path, str]]:
        """What was installed from the lock, and is still there, though the lock no longer has it."""
        return [
            (folder, owner)
            for (folder, owner), digest in sorted(self._placed.items())
            if self._is_own(folder)
            and not self._pins(self.entries, folder, owner)
            and any((r.owner, r.digest) == (owner, digest) for r in receipts_in(folder).values())
        ]

    def _remember(self, placed: Placements) -> None:
        if placed != self._placed:
            write_placements(self._record, placed)
        self._placed = placed

    def known_folders(self) -> list[Path]:
        """Wherever this project may have skills."""
        named = (folder for entry in self.entries.values() for folder in self.folders_of(entry))
        usual = (host_folder(host, self.root).resolve() for host in HOSTS)
        return sorted({*named, *usual, *(folder for folder, _ in self.dropped())})

    def keys_of(self, publisher: str) -> set[str]:
        return {entry.keyid for entry in self.entries.values() if entry.publisher == publisher}

    def changes_for(self, entries: dict[str, Locked], wanted: Mapping[str, Verified]) -> Changes:
        """Install `wanted` where `entries` says, and remove what the lock had and `entries` lacks."""
        changes: dict[Path, dict[str, Verified | None]] = {}
        for owner, entry in self.entries.items():
            kept = self.folders_of(entries[owner]) if owner in entries else []
            for folder in filter(Path.is_dir, set(self.folders_of(entry)) - set(kept)):
                changes.setdefault(folder, {})[owner] = None
        for owner, verified in wanted.items():
            for folder in self.folders_of(entries[owner]):
                changes.setdefault(folder, {})[owner] = verified
        return changes

    def apply(self, entries: dict[str, Locked], changes: Changes) -> list[Finding]:
        """Raises `Refused`, with nothing changed, if any folder would lose something."""
        refuse_errors(self._trespasses(changes, {*self.entries, *entries}))
        touched = {(folder, owner) for folder in changes for owner in changes[folder]}
        arriving = {
            (folder, owner): entries[owner].digest
            for folder, owner in touched
            if changes[folder][owner] and self._pins(entries, folder, owner)
        }
        lock = LockFile(cartridges=[entry for _, entry in sorted(entries.items())])
        data, findings = jsontext.pretty(lock.to_json()), []
        staged: list[tuple[SkillsFolder, Receipts]] = []
        with ExitStack() as stack:
            for path in sorted(changes):
                if any(path.is_relative_to(f.path / n) for f, r in staged for n in r.skills):
                    message = (
                        "It is inside an installed skill. Name the folder that holds the skills."
                    )
                    raise Refused(error("path-unsafe", message, str(path)))
                folder = stack.enter_context(SkillsFolder.opened(path))
                receipts, remarks = stage(folder, changes[path])
                staged.append((folder, receipts))
                findings += remarks
            self._remember(self._placed | arriving)  # Finishing after a kill needs it.
            if entries != self.entries:
                write_file(self._pending, data)
            for folder, receipts in staged:
                folder.commit(receipts)
        if entries != self.entries:
            write_file(self.lock_path, data)
        self._pending.unlink(missing_ok=True)
        self._remember({at: d for at, d in self._placed.items() if at not in touched} | arriving)
        self.entries = entries
        return findings
