"""Change a project's lock file and its skills folders together, so that they always agree.

A project is a folder whose `cartex.lock` lists the installed cartridges, which are signed files of
skills. A cartridge's PUBLISHER/ID is called its `owner` here, as it owns the skills it installs.

Every skills folder is staged first. Writing the new lock file to the user's state folder then
commits the change. If the process is killed after that, whoever next opens the project finishes the
change from the artifact cache. This module does not use the network.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cartex.client.install.hosts import HOSTS, host_folder
from cartex.client.install.lock import LOCK_FILE, LockEntry, LockFile, parse_lock
from cartex.client.install.placements import (
    CartridgeInFolder,
    Placements,
    read_placements,
    write_placements,
)
from cartex.client.install.receipts import Receipts
from cartex.client.install.skills_folder import SkillsFolder, receipts_in
from cartex.client.install.staging import stage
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
"""For each skills folder, the cartridge to install under each PUBLISHER/ID, or None to remove it."""


def _find_project_root() -> Path:
    """Return the nearest folder with a lock file in this git work tree, or else the current one."""
    current = Path.cwd().resolve()
    ancestors = [current, *current.parents]
    git_depth = next((depth for depth, path in enumerate(ancestors) if (path / ".git").exists()), 0)
    in_work_tree = ancestors[: git_depth + 1]
    return next((path for path in in_work_tree if (path / LOCK_FILE).exists()), current)


def _read_lock(path: Path) -> dict[str, LockEntry]:
    with located(path):
        return parse_lock(read_input(path)) if path.exists() else {}


def load_from_cache(entry: LockEntry, context: Context) -> Verified:
    """Verify and return a locked cartridge. Raise `Unreachable` if it is not in the cache."""
    if (data := cache.read_artifact(entry.file)) is None:
        raise Unreachable(
            f"{entry.coordinate} is not in the cache. Install once without --offline."
        )
    with located(str(entry.coordinate)):
        verified, _ = load_cartridge(data, context.with_spare_keys(cache.read_key(entry.keyid)))
        require_matches_lock(entry, verified)
    return verified


def require_matches_lock(entry: LockEntry, verified: Verified) -> None:
    """Raise `Refused` unless the cartridge has the name, version, digest and key in `entry`."""
    actual = (verified.coordinate, verified.report.digest, verified.report.keyid)
    if actual != (entry.coordinate, entry.digest, entry.keyid):
        message = f"Its content or its key is not what {LOCK_FILE} pins. Don't use it."
        raise Refused(error("pin-mismatch", message))


class Project:
    """A lock file and the skills folders that it names. Get one from `opened`.

    The global project holds what is installed for the user as a whole. It has no `root`, and its
    lock file is in the user's config folder. `entries` is the lock file's content, by PUBLISHER/ID.
    """

    def __init__(self, *, is_global: bool) -> None:
        self.root = None if is_global else _find_project_root()
        self.lock_path = (self.root or config_folder()) / LOCK_FILE
        self.entries: dict[str, LockEntry] = {}
        self._state = state_folder() / "projects" / sha256_hex(os.fsencode(self.lock_path))[:32]
        self._pending_lock_path = self._state / "pending.lock"
        self._placements_path = self._state / "placed.json"
        self._placements: Placements = {}
        self._allowed_folders: set[Path] = set()

    @classmethod
    @contextmanager
    def opened(cls, *, is_global: bool = False) -> Iterator["Project"]:
        """Open the current or the global project, and finish any interrupted change to it.

        Other Cartex processes that open the same project wait until the block ends.
        """
        project = cls(is_global=is_global)
        project._state.mkdir(parents=True, exist_ok=True)
        with locked(project._state):
            project.entries = _read_lock(project.lock_path)
            project._placements = read_placements(project._placements_path)
            if project._pending_lock_path.exists():
                project._finish_interrupted_change(_read_lock(project._pending_lock_path))
            yield project

    def _finish_interrupted_change(self, entries: dict[str, LockEntry]) -> None:
        try:
            to_install = {
                owner: load_from_cache(entry, device_context())
                for owner, entry in entries.items()
                if self.entries.get(owner) != entry
            }
            self.apply(entries, self.changes_for(entries, to_install))
        except CartexError:
            # Give the change up. The old lock file still holds, and `cartex install` restores it.
            self._pending_lock_path.unlink(missing_ok=True)

    def spelled(self, location: Path | str) -> str:
        """Return a folder or a source as the lock file writes it: relative, if it is in the project."""
        if isinstance(location, str) and is_remote(location):
            return location
        path = Path(location).resolve()
        if self.root and path.is_relative_to(self.root):
            path = path.relative_to(self.root)
        return path.as_posix()

    def source_of(self, entry: LockEntry) -> str:
        """Return the address or absolute path of the Exchange that an entry came from."""
        if is_remote(entry.source):
            return entry.source
        return str(self.lock_path.parent / entry.source)

    def folders_of(self, entry: LockEntry) -> list[Path]:
        """Return an entry's skills folders as absolute paths, with links resolved."""
        return [Path(os.path.realpath(self.lock_path.parent / name)) for name in entry.folders]

    def choose(self, folders: Iterable[Path]) -> list[Path]:
        """Allow changes to the folders that the user named, and return their real paths.

        They may be anywhere, even outside the project.
        """
        self._allowed_folders = {Path(os.path.realpath(folder)) for folder in folders}
        return sorted(self._allowed_folders)

    def _belongs_to_project(self, folder: Path) -> bool:
        """Return whether the folder has a safe path inside the project. Any suits the global one."""
        path = self.spelled(folder)
        return self.root is None or path == "." or not path_flaw(path)

    def _outside_project_errors(
        self, changes: Changes, locked_owners: set[str]
    ) -> Iterator[Finding]:
        """Yield an error for each change outside the project that only the lock file asks for.

        A stranger may have written the lock file. So the user must name such a folder, or have
        installed the same cartridge there before.
        """
        for folder in sorted(changes.keys() - self._allowed_folders):
            if self._belongs_to_project(folder):
                continue
            for owner in sorted(locked_owners & changes[folder].keys()):
                if CartridgeInFolder(folder, owner) not in self._placements:
                    message = (
                        f"It has {owner} in {folder}, which is not the project's. "
                        "If you want that, name the folder with --dir."
                    )
                    yield error("path-unsafe", message, str(self.lock_path))

    def _is_listed(self, entries: dict[str, LockEntry], folder: Path, owner: str) -> bool:
        return owner in entries and folder in self.folders_of(entries[owner])

    def dropped_from_lock(self) -> list[CartridgeInFolder]:
        """Return what was installed from the lock file and is still there, but is no longer listed."""
        return [
            CartridgeInFolder(folder, owner)
            for (folder, owner), digest in sorted(self._placements.items())
            if self._belongs_to_project(folder)
            and not self._is_listed(self.entries, folder, owner)
            and any(
                receipt.owner == owner and receipt.digest == digest
                for receipt in receipts_in(folder).values()
            )
        ]

    def _save_placements(self, placements: Placements) -> None:
        if placements != self._placements:
            write_placements(self._placements_path, placements)
        self._placements = placements

    def known_folders(self) -> list[Path]:
        """Return every folder in which this project may have skills, whether or not it exists."""
        in_lock = (folder for entry in self.entries.values() for folder in self.folders_of(entry))
        of_hosts = (host_folder(host, self.root).resolve() for host in HOSTS)
        return sorted({*in_lock, *of_hosts, *(item.folder for item in self.dropped_from_lock())})

    def keys_of(self, publisher: str) -> set[str]:
        """Return the keyids that the lock file pins for a publisher's cartridges."""
        return {entry.keyid for entry in self.entries.values() if entry.publisher == publisher}

    def changes_for(
        self, entries: dict[str, LockEntry], to_install: Mapping[str, Verified]
    ) -> Changes:
        """Return the changes that lead from the current lock file to the new `entries`.

        Each cartridge in `to_install` goes to the folders of its entry. A cartridge is removed from
        any folder that the current lock file lists for it, and `entries` does not.
        """
        changes: dict[Path, dict[str, Verified | None]] = {}
        for owner, old_entry in self.entries.items():
            new_folders = self.folders_of(entries[owner]) if owner in entries else []
            for folder in set(self.folders_of(old_entry)) - set(new_folders):
                if folder.is_dir():
                    changes.setdefault(folder, {})[owner] = None
        for owner, verified in to_install.items():
            for folder in self.folders_of(entries[owner]):
                changes.setdefault(folder, {})[owner] = verified
        return changes

    def apply(self, entries: dict[str, LockEntry], changes: Changes) -> list[Finding]:
        """Make the changes to the skills folders, save `entries` as the lock, and return warnings.

        Raise `Refused`, with no skill changed, if any folder would lose a file or is not allowed.
        """
        refuse_errors(self._outside_project_errors(changes, {*self.entries, *entries}))
        new_placements = {
            CartridgeInFolder(folder, owner): entries[owner].digest
            for folder, cartridges in changes.items()
            for owner, verified in cartridges.items()
            if verified and self._is_listed(entries, folder, owner)
        }
        lock = LockFile(cartridges=[entry for _, entry in sorted(entries.items())])
        lock_data = jsontext.pretty(lock.to_json())
        findings: list[Finding] = []
        staged: dict[SkillsFolder, Receipts] = {}
        with ExitStack() as stack:
            for path in sorted(changes):
                _refuse_if_inside_skill(path, staged)
                folder = stack.enter_context(SkillsFolder.opened(path))
                staged[folder], warnings = stage(folder, changes[path])
                findings += warnings
            # Save these before committing, or the next run could not finish an interrupted change
            # to a folder outside the project.
            self._save_placements(self._placements | new_placements)
            if entries != self.entries:
                write_file(self._pending_lock_path, lock_data)
            for folder, receipts in staged.items():
                folder.commit(receipts)
        if entries != self.entries:
            write_file(self.lock_path, lock_data)
        self._pending_lock_path.unlink(missing_ok=True)
        unchanged_placements = {
            item: digest
            for item, digest in self._placements.items()
            if item.owner not in changes.get(item.folder, {})
        }
        self._save_placements(unchanged_placements | new_placements)
        self.entries = entries
        return findings


def _refuse_if_inside_skill(path: Path, staged: Mapping[SkillsFolder, Receipts]) -> None:
    for folder, receipts in staged.items():
        if any(path.is_relative_to(folder.path / name) for name in receipts.skills):
            message = "It is inside an installed skill. Name the folder that holds the skills."
            raise Refused(error("path-unsafe", message, str(path)))
