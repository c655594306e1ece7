"""Describe a pull request to a registry, and make a copy of the registry as if it were merged.

The gate, which checks pull requests, works from these. This module runs git commands that only
read, and reads the working tree. It writes only inside the temporary folder that it is given.
"""

import os
from functools import cached_property
from pathlib import Path

from cartex.core.base.kinds import KINDS
from cartex.core.parsing.paths import fold
from cartex.registry.keyring import KEYS_FILE, ROTATIONS, TRUST_FILE
from cartex.registry.layout import CONFIG_FILE, SOURCES, TEMPLATES, Registry
from cartex.registry.ledger import ACX_STATUS_FILE, CARTEX_STATUS_FILE, Ledger
from cartex.registry.levels import LEVELS
from cartex.system.files import files_under, write_file
from cartex.system.git import Git
from cartex.system.renames import link_or_copy

KEYS_AND_SETTINGS = (CONFIG_FILE, TRUST_FILE, KEYS_FILE)
"""The files that say which keys and publishers are accepted."""
_IMMUTABLE_FOLDERS = (
    *(f"{kind.folder}/" for kind in KINDS.values()),
    f"{ROTATIONS}/",
    f"{LEVELS}/",
)
"""The folders in which a file may be added, but never changed."""
_PIPELINES = (".github/", ".gitlab-ci.yml")


class PullRequest:
    """The working tree, compared with the base branch into which it would be merged.

    The base may have new commits since the two diverged.
    """

    def __init__(self, registry: Registry, base: str, temporary_folder: Path) -> None:
        self.registry, self._temporary_folder, self._git = (
            registry,
            temporary_folder,
            Git(registry.root),
        )
        self._base_commit, self._fork_point = self._git.fork_point(base)
        self.changes = self._git.changes(self._fork_point)
        """The git status letter (A, D, M or T) of each changed path in the registry."""
        self._base_changes = self._git.changes(self._fork_point, self._base_commit)

    @cached_property
    def _repository_root(self) -> Path:
        return self._git.repository_root() or self.registry.root

    @cached_property
    def _repository_changes(self) -> dict[str, str]:
        return Git(self._repository_root).changes(self._fork_point)

    def pipeline_changes(self) -> list[str]:
        """Return the changed CI files, by their paths in the repository."""
        return [path for path in self._repository_changes if path.startswith(_PIPELINES)]

    def attribute_changes(self) -> list[str]:
        """Return the changed `.gitattributes` files, by their paths in the repository."""
        return [path for path in self._repository_changes if Path(path).name == ".gitattributes"]

    def links_to_registry(self) -> list[str]:
        """Return the new or changed symbolic links through which the registry's path leads.

        Such a link puts another folder in the registry's place, so that the base's registry would
        never be compared.
        """
        links: set[Path] = set()
        pending = [self.registry.root.absolute()]
        while pending:
            path = pending.pop()
            for step in filter(Path.is_symlink, (path, *path.parents)):
                link = step.parent.resolve() / step.name
                if link not in links:
                    links.add(link)
                    pending.append(link.parent / link.readlink())
        return [path for path in self._repository_changes if self._repository_root / path in links]

    def is_in_working_tree(self, path: Path) -> bool:
        """Return whether `path`, with its links followed, is where a reviewer can see it."""
        real, root = Path(os.path.realpath(path)), self._repository_root.resolve()
        return real.is_relative_to(root) and ".git" not in map(fold, real.relative_to(root).parts)

    def changed_published_files(self) -> dict[str, str]:
        """Return "changed" or "deleted" for each published file that differs from the base's.

        This includes a file that the base has published since the two diverged.
        """
        changed = {}
        for path, change in self.changes.items():
            if path.startswith(_IMMUTABLE_FOLDERS) and (
                change != "A" or path in self._base_changes
            ):
                file = self.registry.root / path
                content = file.read_bytes() if file.is_file() and not file.is_symlink() else None
                if file.is_symlink() or content != self._git.read(self._base_commit, path):
                    changed[path] = "deleted" if change == "D" else "changed"
        return changed

    def is_new(self, path: str) -> bool:
        """Return whether the pull request adds `path`, and the base has not added it too."""
        return self.changes.get(path) == "A" and path not in self._base_changes

    def _copy_from_base(self, folder: Path, paths: list[str]) -> None:
        """Make these paths in `folder` the same as in the base, removing those that it lacks."""
        for path in paths:
            (folder / path).unlink(missing_ok=True)
            if (data := self._git.read(self._base_commit, path)) is not None:
                write_file(folder / path, data)

    @cached_property
    def base_ledger(self) -> Ledger:
        """Return the statuses of releases as the base has them."""
        self._copy_from_base(self._temporary_folder / "base", [ACX_STATUS_FILE, CARTEX_STATUS_FILE])
        return Ledger(Registry(self._temporary_folder / "base"))

    @cached_property
    def merged(self) -> Registry:
        """Return a temporary copy of the registry as the merge would leave it, without sources.

        Its keys and settings are always the base's, so that a pull request can't approve itself.
        """
        source, folder = self.registry.root, self._temporary_folder / "merged"
        folder.mkdir()
        for path in files_under(source):
            if "/" not in path or path.startswith((*_IMMUTABLE_FOLDERS, f"{TEMPLATES}/")):
                _copy(source / path, folder / path)
        changed_only_in_base = [
            path
            for path in self._base_changes.keys() - self.changes.keys()
            if not path.startswith(f"{SOURCES}/")
        ]
        self._copy_from_base(folder, [*KEYS_AND_SETTINGS, *changed_only_in_base])
        return Registry(folder)


def _copy(source: Path, target: Path) -> None:
    """Copy a file. A link becomes a link to the null device, which later checks refuse."""
    if source.is_symlink():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(os.devnull)
    else:
        link_or_copy(source, target)
