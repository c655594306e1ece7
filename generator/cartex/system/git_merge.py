"""Try a git merge of the working tree, and check out its result, without changing the repository.

The index and the objects that this needs are written to a temporary folder, and no hook is run.
The repository's filters are applied as in any checkout, so Git LFS may download a file.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cartex.core.base.findings import Unreachable
from cartex.core.base.messages import quoted
from cartex.system.git import Git

_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "core.safecrlf=false",
    "user.name=Cartex",
    "user.email=cartex@invalid",
)
_FULL_LINUX_CHECKOUT = ("core.sparseCheckout=false", "core.autocrlf=false", "core.eol=lf")
_TYPES = {"100755": "executable file", "120000": "link", "160000": "submodule"}


class TreeEntry(NamedTuple):
    """One path of a git tree."""

    type: str
    """One of "file", "executable file", "link" and "submodule"."""
    object_id: str


class Merge(NamedTuple):
    """The tree that a merge gives. It is of no use if there are conflicts."""

    tree: str
    conflicts: list[str]


class TrialRepository(Git):
    """The repository at `root`, with all writes going to the new folder `scratch`."""

    def __init__(self, root: Path, scratch: Path) -> None:
        super().__init__(root)
        self._scratch = scratch
        objects, self._real_index = self._git_path("objects"), self._git_path("index")
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
        self.environment = {
            "GIT_OBJECT_DIRECTORY": str(scratch / "objects"),
            "GIT_INDEX_FILE": str(scratch / "index"),
        }
        self.settings = _SETTINGS

    def _git_path(self, name: str) -> Path:
        return self.folder / self._run_for_line("rev-parse", "--git-path", name)

    def _run_for_line(self, *arguments: str) -> str:
        return os.fsdecode(self._run(*arguments)).rstrip("\r\n")

    def merge_working_tree(self, base: str) -> Merge:
        """Merge the working tree, as `git add --all` would commit it, into the commit `base`."""
        with suppress(FileNotFoundError):  # The index says which ignored files are tracked.
            shutil.copy2(self._real_index, self._scratch / "index")
        self._run("add", "--all")
        tree = self._run_for_line("write-tree")
        if self._run_unchecked("merge-base", "--is-ancestor", base, "HEAD").returncode == 0:
            return Merge(tree, [])
        commit = self._run_for_line("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "-", tree)
        process = self._run_unchecked(
            "merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", base, commit
        )
        if process.returncode > 1 or not process.stdout:
            raise Unreachable(
                f"git can't try the merge: {quoted(os.fsdecode(process.stderr).strip(), 200)}. "
                "This needs git 2.38 or later. With an older git, merge the base branch first."
            )
        tree, *conflicts = filter(None, os.fsdecode(process.stdout).split("\0"))
        # Some conflicts, such as those between renamed folders, belong to no one file.
        return Merge(tree, (conflicts or ["."]) if process.returncode else [])

    def entries(self, tree: str) -> dict[str, TreeEntry]:
        """Return everything in a tree or commit except folders, by its path in the repository."""
        entries = {}
        for line in self._run_for_fields("ls-tree", "-r", "-z", tree):
            details, _, path = line.partition("\t")
            mode, _, object_id = details.split()
            entries[path] = TreeEntry(_TYPES.get(mode, "file"), object_id)
        return entries

    def check_out(self, tree: str, target: Path) -> list[str]:
        """Write the files of a tree or commit into `target`, as a fresh clone would have them.

        A submodule is written too if this clone has its commit. Return the paths of the others.
        """
        target.mkdir(parents=True, exist_ok=True)
        git = Git(self.folder)
        git.settings = (*_SETTINGS, *_FULL_LINUX_CHECKOUT)
        git.environment = self.environment | {"GIT_WORK_TREE": str(target)}
        (self._scratch / "index").unlink(missing_ok=True)
        git._run("read-tree", tree)
        git._run("checkout-index", "--all", "--force")
        missing = []
        for path, entry in self.entries(tree).items():
            if entry.type == "submodule":
                missing += self._check_out_submodule(path, entry.object_id, target)
        return missing

    def _check_out_submodule(self, path: str, commit: str, target: Path) -> list[str]:
        clone = self.folder / path
        if not (clone / ".git").exists() or (
            Git(clone)._run_unchecked("cat-file", "-e", commit).returncode
        ):
            return [path]
        scratch = self._scratch / os.urandom(6).hex()
        missing = TrialRepository(clone, scratch).check_out(commit, target / path)
        return [f"{path}/{inner}" for inner in missing]
