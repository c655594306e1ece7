"""Merge a pull request to a registry in a temporary folder, and check it out beside its base.

The gate, which checks pull requests, works from these two checkouts. This module runs git and reads
the working tree. It writes only inside the temporary folder that it is given.
"""

from collections.abc import Iterator
from pathlib import Path

from cartex.core.base.findings import Finding, UsageError, error, refuse_errors
from cartex.core.base.kinds import KINDS
from cartex.gate.checkout import Checkout
from cartex.registry.keyring import ROTATIONS
from cartex.registry.levels import LEVELS
from cartex.system.git import Git
from cartex.system.git_merge import TrialRepository

IMMUTABLE_FOLDERS = (*(kind.folder for kind in KINDS.values()), ROTATIONS, LEVELS)
"""The folders of a registry in which a file may be added, but never changed."""


def published_changed(path: str, change: str) -> Finding:
    """Return the error for a published file that is "changed" or "deleted"."""
    advice = "Publish a new version, or use `cartex status`."
    return error("published-changed", f"It is published, and can't be {change}. {advice}", path)


class PullRequest:
    """The working tree merged into the git ref `base`, which may have moved on since they diverged.

    Creating one raises `Refused` if the merge has conflicts, or a link replaces the registry.
    """

    def __init__(self, registry_root: Path, base: str, temporary_folder: Path) -> None:
        git = Git(registry_root)
        base_commit = git.fork_point(base).tip
        root = (git.repository_root() or registry_root).resolve()
        folder = registry_root.resolve().relative_to(root).as_posix()
        repository = TrialRepository(root, temporary_folder / "git")
        merge = repository.merge_working_tree(base_commit)
        self.base = Checkout(repository, base_commit, folder, temporary_folder)
        refuse_errors(map(self._conflict, merge.conflicts))
        self.merged = Checkout(repository, merge.tree, folder, temporary_folder)
        before, after = self.base.entries, self.merged.entries
        self.changed_paths = sorted({path for path, _ in before.items() ^ after.items()})
        """Each path in the repository that the merge adds, changes or removes."""
        # Such a link would keep the base's registry from ever being compared.
        links = set(_links_on_the_way(registry_root))
        refuse_errors(
            error("not-a-file", f"The link {path} puts another folder in the registry's place.")
            for path in self.changed_paths
            if root / path in links
        )
        if not self.merged.registry_root.is_dir():
            raise UsageError(
                f"After the merge, git would have no file in {registry_root}. "
                "Check that the folder is not ignored, and that the base has not moved it."
            )

    def _conflict(self, path: str) -> Finding:
        where = self.base.in_registry(path) or ""
        if where.partition("/")[0] in IMMUTABLE_FOLDERS and path in self.base.entries:
            return published_changed(where, "changed")
        message = (
            f"The change to {path} conflicts with the base's. Merge the base into this branch."
        )
        return error("merge-conflict", message, where)


def _links_on_the_way(folder: Path) -> Iterator[Path]:
    """Yield each symbolic link through which the path `folder` leads."""
    seen: set[Path] = set()
    pending = [folder.absolute()]
    while pending:
        path = pending.pop()
        for step in filter(Path.is_symlink, (path, *path.parents)):
            link = step.parent.resolve() / step.name
            if link not in seen:
                seen.add(link)
                pending.append(link.parent / link.readlink())
                yield link
