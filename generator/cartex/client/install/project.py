"""Open a project, either to read it or to change it.

A project is a folder whose `cartex.lock` lists the installed cartridges, which are signed files of
skills. A cartridge's PUBLISHER/ID is called its `owner` here, as it owns the skills it installs.

Everything in a project may have come from a stranger's repository. What this device knows about it
is kept in the user's state folder. A project that is opened to be read refuses to commit, and
recovers nothing. This module does not use the network.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from pathlib import Path

from cartex.client.install import first_release, git_effects, transaction
from cartex.client.install.failures import Failure
from cartex.client.install.hosts import HOSTS, host_folder
from cartex.client.install.lock_file import lock_paths
from cartex.client.install.lock_file.lock import (
    LOCK_FILE,
    AnyEntry,
    GitEntry,
    LockEntry,
    ParsedLock,
)
from cartex.client.install.lock_file.lock_location import (
    find_project_root,
    find_work_tree,
    read_lock,
    require_own_link,
)
from cartex.client.install.lock_file.lock_paths import real_path
from cartex.client.install.placements import (
    CartridgeInFolder,
    Placements,
    read_placements,
    serialize_placements,
)
from cartex.client.install.skills_folder import SkillsFolder, read_skills_folder
from cartex.client.install.transaction import Replacement, fingerprint
from cartex.client.sources.device import Device
from cartex.client.sources.locations import is_remote
from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import CartexError, Finding, Refused, error
from cartex.core.parsing.paths import path_flaw
from cartex.core.policy.evaluator import Policies
from cartex.system.folders import config_folder, locked, state_folder
from cartex.system.git_remote import is_path
from cartex.system.policies import load_policies

_PLACEMENTS_FILE = "placed.json"


class Project:
    """A lock file and the skills folders that it names. Get one from `reading` or `changing`.

    The global project holds what is installed for the user as a whole. It has no `root`, and its
    lock file is in the user's config folder.
    """

    def __init__(self, *, is_global: bool, root: Path | None = None) -> None:
        self.root = None if is_global else root or find_project_root()
        self.lock_path = (self.root or config_folder()) / LOCK_FILE
        self.lock = ParsedLock({}, [])
        self.placements: Placements = {}
        self.notices: list[Finding] = []
        """What the user should be told about the recovery of an interrupted change."""
        key = sha256_hex(os.fsencode(self.lock_path))[:32]
        self._state = state_folder() / "installs" / key
        self._first_release_state = state_folder() / "projects" / key
        self._is_writable = False
        self._lock_fingerprint: str | None = None
        self._named_folders: set[Path] = set()
        self._linked_folders: set[Path] = set()
        self._real_paths: dict[str, Path] = {}
        self._skills_folders: dict[Path, SkillsFolder] = {}

    @classmethod
    @contextmanager
    def reading(cls, *, is_global: bool = False, root: Path | None = None) -> Iterator["Project"]:
        """Open a project, by default the current one, once no other process is changing it."""
        project = cls(is_global=is_global, root=root)
        with locked(project._state) if project._state.is_dir() else nullcontext():
            project._load()
            yield project

    @classmethod
    @contextmanager
    def changing(cls, *, is_global: bool = False) -> Iterator["Project"]:
        """Open a project to change it, and first recover from any interrupted change.

        Other Cartex processes that open the same project wait until the block ends.
        """
        project = cls(is_global=is_global)
        project._is_writable = True
        project._state.mkdir(parents=True, exist_ok=True)
        with locked(project._state):
            with locked(project._state.parent):
                project.notices += transaction.recover(project._state)
            # The first release would otherwise put this lock file in place, if it ever ran again.
            (project._first_release_state / "pending.lock").unlink(missing_ok=True)
            project._load()
            yield project

    def _load(self) -> None:
        self._lock_fingerprint = fingerprint(real_path(self.lock_path))
        self.lock = read_lock(self.lock_path)
        has_own_record = (self._state / _PLACEMENTS_FILE).exists()
        state = self._state if has_own_record else self._first_release_state
        self.placements = read_placements(state / _PLACEMENTS_FILE)

    @cached_property
    def entries(self) -> dict[str, LockEntry]:
        """The usable entries of signed cartridges in the lock file, by PUBLISHER/ID."""
        return self.lock.entries

    @cached_property
    def git_entries(self) -> dict[str, GitEntry]:
        """The usable entries of unsigned content from git, by `unsigned/ID`."""
        return self.lock.git_entries

    @property
    def all_entries(self) -> dict[str, AnyEntry]:
        """The entries of both kinds."""
        return self.lock.all_entries

    @cached_property
    def policies(self) -> Policies:
        """The policy files that apply here. Raise `Refused` if one of them can't be read."""
        return load_policies(self.root)

    @cached_property
    def is_inherited(self) -> bool:
        """Whether Cartex's first release ran in this project on this device."""
        return self._first_release_state.is_dir()

    def lock_failures(self) -> list[Failure]:
        """Return a failure for each malformed entry of the lock file."""
        return [
            Failure(item.owner or LOCK_FILE, item.refusal.within(str(self.lock_path)))
            for item in self.lock.malformed
        ]

    def interruptions(self) -> list[Failure]:
        """Return a failure if a change was interrupted, and is still to be recovered from."""
        if not transaction.is_interrupted(self._state):
            return []
        message = "A change to this project was interrupted. Run `cartex install` to finish it."
        return [Failure(str(self.lock_path), Refused(error("install-interrupted", message)))]

    def spelled(self, location: Path | str) -> str:
        """Return a folder or a source as the lock file writes it, so that it holds elsewhere too."""
        if isinstance(location, str) and is_remote(location):
            return location
        work_tree = self.root and find_work_tree(self.root)
        return lock_paths.write_path(real_path(location), self.root, work_tree)

    def shown(self, folder: Path | str) -> str:
        """Return a real path as commands print it: relative, if it is in the project."""
        path = Path(folder)
        is_inside = self.root and path.is_relative_to(self.root)
        return (path.relative_to(self.root) if self.root and is_inside else path).as_posix()

    def source_of(self, entry: LockEntry) -> str:
        """Return the address or absolute path of the Exchange that an entry came from.

        A folder may be elsewhere on this machine, or as seen from this worktree. If it is missing,
        a source that this device has pinned with the same id and key stands in for it.
        """
        if is_remote(entry.source):
            return entry.source
        folder = lock_paths.read_path(entry.source, self.lock_path.parent)
        if os.path.isdir(folder):
            return str(folder)
        return self._pinned_sources.get((entry.exchange.id, entry.exchange.keyid), str(folder))

    def url_of(self, entry: GitEntry) -> str:
        """Return the URL or the real path of the repository that an entry came from."""
        if not is_path(entry.source):
            return entry.source
        return os.path.realpath(lock_paths.read_path(entry.source, self.lock_path.parent))

    @cached_property
    def _pinned_sources(self) -> dict[tuple[str, str], str]:
        """A location for each Exchange that this device has used, by the Exchange's id and key."""
        return {
            (source.anchor.id, source.anchor.keyid): location
            for location, source in Device.load().sources.items()
            if is_remote(location) or os.path.isdir(location)
        }

    def folders_of(self, entry: AnyEntry) -> list[Path]:
        """Return an entry's skills folders as absolute paths, with links resolved."""
        for name in entry.folders:
            if name not in self._real_paths:
                folder = real_path(lock_paths.read_path(name, self.lock_path.parent))
                is_meant = folder in self._named_folders or folder in self._used_folders
                if self.root is None and os.path.isabs(name) and not is_meant:
                    folder = lock_paths.in_own_home(folder)
                self._real_paths[name] = folder
        return list(dict.fromkeys(self._real_paths[name] for name in entry.folders))

    def choose(self, folders: Iterable[Path]) -> list[Path]:
        """Allow changes to the folders that the user named, and return their real paths.

        They may be anywhere. But a link in the project may be a stranger's, so naming a path that
        goes through one doesn't allow the place that it leads to.
        """
        for folder in folders:
            named, real = Path(os.path.abspath(folder)), Path(os.path.realpath(folder))
            is_linked = named != real and self.root and named.is_relative_to(self.root)
            (self._linked_folders if is_linked else self._named_folders).add(real)
        return sorted(self._named_folders | self._linked_folders)

    def _belongs_to_project(self, folder: Path) -> bool:
        """Return whether a real path is a safe one inside the project. Any suits the global one."""
        if self.root is None or folder == self.root:
            return True
        is_inside = folder.is_relative_to(self.root)
        return is_inside and not path_flaw(folder.relative_to(self.root).as_posix())

    @cached_property
    def _used_folders(self) -> set[Path]:
        return {placement.folder for placement in self.placements}

    @cached_property
    def _host_folders(self) -> set[Path]:
        return {real_path(host_folder(host, self.root)) for host in HOSTS}

    def _is_users(self, folder: Path) -> bool:
        """Return whether a real path in the global lock file is this user's, on this machine."""
        return folder in self._host_folders or folder.is_relative_to(real_path(Path.home()))

    def require_allowed(self, folder: Path, owner: str) -> None:
        """Raise `Refused` if only the lock file, or a link, asks for a change outside the project.

        A stranger may have written either. So the user must name such a folder, or have installed
        there before.
        """
        if (
            folder in self._named_folders
            or (self._belongs_to_project(folder) if self.root else self._is_users(folder))
            or CartridgeInFolder(folder, owner) in self.placements
            or (folder in self._linked_folders and folder in self._used_folders)
        ):
            return
        cause = "A link leads to" if folder in self._linked_folders else f"{LOCK_FILE} has it in"
        message = (
            f"{cause} {folder}, which is not the project's. "
            "If you want that, name that folder with --dir."
        )
        raise Refused(error("path-unsafe", message, owner))

    def skills_folder(self, path: Path) -> SkillsFolder:
        """Return a skills folder's claims, which are read only once."""
        if path not in self._skills_folders:
            is_allowed = path in self._named_folders or path in self._used_folders
            may_change = self._is_writable and (is_allowed or self._belongs_to_project(path))
            if may_change and self.is_inherited:
                self.notices += first_release.recover_folder(path)
            self._skills_folders[path] = read_skills_folder(path)
            self.notices += first_release.leftover_warnings(path)
            link_warnings = git_effects.link_as_text_warnings(path)
            self.notices += [item for item in link_warnings if item not in self.notices]
        return self._skills_folders[path]

    def dropped_from_lock(self) -> list[CartridgeInFolder]:
        """Return what was installed from the lock file and is still there, but is no longer listed.

        A cartridge whose entry is malformed has not left the lock file.
        """
        malformed_owners = {item.owner for item in self.lock.malformed}
        if None in malformed_owners:  # That entry could be any cartridge's.
            return []
        dropped = []
        for (folder, owner), digest in sorted(self.placements.items()):
            entry = self.all_entries.get(owner)
            if owner in malformed_owners or (entry and folder in self.folders_of(entry)):
                continue
            follows_variable = entry and any(map(lock_paths.follows_variable, entry.folders))
            if follows_variable and folder not in self._host_folders:
                continue  # The host used this folder when its variable had another value.
            # The folder may have been replaced by a link since.
            if self._belongs_to_project(folder) and os.path.realpath(folder) == str(folder):
                with suppress(CartexError):  # Commands report an unreadable folder themselves.
                    claims = self.skills_folder(folder).claims_by_owner.get(owner, {})
                    if any(claim.digest == digest for claim in claims.values()):
                        dropped.append(CartridgeInFolder(folder, owner))
        return dropped

    def known_folders(self) -> list[Path]:
        """Return every folder in which this project may have skills, whether or not it exists."""
        in_lock = (path for entry in self.all_entries.values() for path in self.folders_of(entry))
        used_before = filter(self._belongs_to_project, self._used_folders)
        return sorted({*in_lock, *self._host_folders, *map(real_path, used_before)})

    @cached_property
    def _keys_by_publisher(self) -> dict[str, set[str]]:
        keys: dict[str, set[str]] = {}
        for entry in self.entries.values():
            keys.setdefault(entry.publisher, set()).add(entry.keyid)
        return keys

    def keys_of(self, publisher: str) -> set[str]:
        """Return the keyids that the lock file pins for a publisher's cartridges."""
        return self._keys_by_publisher.get(publisher, set())

    def commit(
        self,
        replacements: list[Replacement],
        lock_edits: Mapping[str, AnyEntry | None],
        placements: Placements,
    ) -> None:
        """Replace skills and receipts, the record of placements and the lock file, all or none.

        Only `changes.commit` calls this, and only once for each time that a project is opened.
        """
        assert self._is_writable, "The project was opened for reading."
        self._is_writable = False
        steps = list(replacements)
        if placements != self.placements:
            path = self._state / _PLACEMENTS_FILE
            steps.append(
                _file_replacement(path, fingerprint(path), serialize_placements(placements))
            )
        if (lock := self.lock.edited(lock_edits)) != self.lock:
            if self.root:
                require_own_link(self.lock_path)
            target = real_path(self.lock_path)
            steps.append(_file_replacement(target, self._lock_fingerprint, lock.serialize()))
        with locked(self._state.parent):  # Another project may use the same skills folder.
            transaction.replace_together(self._state, steps)


def _file_replacement(path: Path, before: str | None, data: bytes) -> Replacement:
    return Replacement(path, before, lambda new: new.write_bytes(data), path.parent)
