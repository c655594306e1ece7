"""Run the `git` program to read a local repository, and to commit files to it.

Only `Git.commit` adds to the repository's history. Nothing here fetches or pushes.
"""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from cartex.core.base.findings import Unreachable, UsageError
from cartex.core.base.messages import quoted


class ForkPoint(NamedTuple):
    """Another branch's latest commit, and the last commit that it shares with HEAD."""

    tip: str
    merge_base: str


def work_tree_variables(folder: Path) -> dict[str, str]:
    """Return the variables that keep git, when run in `folder`, in the work tree around it.

    Git takes any folder with `HEAD`, `objects` and `refs` for a repository, and a commit can add
    those. Git would then use a stranger's settings, refs and index. No commit can add a `.git`.
    """
    folder = folder.resolve()
    has_lookalike = False
    for path in (folder, *folder.parents):
        if not os.path.lexists(path / ".git"):
            has_lookalike |= os.path.lexists(path / "HEAD")
        elif has_lookalike:
            # Git is asked, so that it still refuses a repository that belongs to another user.
            answer = Git(path)._run_unchecked("rev-parse", "--absolute-git-dir").stdout
            repository = os.fsdecode(answer).rstrip("\r\n") or os.devnull
            return {"GIT_DIR": repository, "GIT_WORK_TREE": str(path)}
        else:
            break
    return {}


class Git:
    """Runs git in one folder. Paths in arguments and results are relative to that folder.

    Every method raises `Unreachable` if git is not installed.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environment: dict[str, str] = {}
        """Variables to set for git, besides those of this process."""
        self.settings: tuple[str, ...] = ()
        """Settings, as NAME=VALUE, that override the user's and the repository's."""

    def _run_unchecked(
        self, *arguments: str, stdin: bytes = b""
    ) -> subprocess.CompletedProcess[bytes]:
        """Run git and return the finished process, whatever its exit status."""
        settings = [word for setting in self.settings for word in ("-c", setting)]
        command = ["git", "--literal-pathspecs", *settings, *arguments]
        environment = os.environ | self.environment
        if "GIT_DIR" not in environment:
            environment |= work_tree_variables(self.folder)
        try:
            return subprocess.run(
                command, cwd=self.folder, env=environment, input=stdin, capture_output=True
            )
        except FileNotFoundError:
            raise Unreachable("This needs git, which is not installed.") from None

    def _run(self, *arguments: str, stdin: bytes = b"") -> bytes:
        """Run git and return its output. Raise `Unreachable` if it fails."""
        process = self._run_unchecked(*arguments, stdin=stdin)
        if process.returncode:
            raise Unreachable(f"git failed: {quoted(os.fsdecode(process.stderr).strip(), 300)}.")
        return process.stdout

    def _run_for_fields(self, *arguments: str) -> list[str]:
        """Run a git command that was given `-z`, and return its NUL-terminated fields."""
        return os.fsdecode(self._run(*arguments)).split("\0")[:-1]

    def repository_root(self) -> Path | None:
        """Return the root folder of the working tree, or None outside a repository."""
        process = self._run_unchecked("rev-parse", "--show-toplevel")
        return None if process.returncode else Path(os.fsdecode(process.stdout).rstrip("\r\n"))

    def branch(self) -> str | None:
        """Return the current branch's name, or None if no branch is checked out."""
        return os.fsdecode(self._run_unchecked("branch", "--show-current").stdout).strip() or None

    def origin(self) -> str | None:
        """Return a string that identifies the repository in every clone, or None if there is none.

        That is the URL of the remote `origin` or, without one, the hash of the first commit.
        """
        for arguments in ("config --get remote.origin.url", "rev-list --max-parents=0 HEAD --"):
            process = self._run_unchecked(*arguments.split())
            if process.returncode == 0 and process.stdout.strip():
                return min(process.stdout.decode(errors="replace").strip().splitlines())
        return None

    def _require_repository(self) -> None:
        if self.repository_root() is None:
            raise UsageError(f"{self.folder} is not in a git repository.")

    def head(self) -> str:
        """Return the revision "HEAD" or, before the first commit, the hash of the empty tree.

        Raise `UsageError` if the folder is not in a repository.
        """
        self._require_repository()
        if self._run_unchecked("rev-parse", "--verify", "HEAD").returncode == 0:
            return "HEAD"
        return self._run("hash-object", "-t", "tree", "--stdin").decode().strip()

    def fork_point(self, ref: str) -> ForkPoint:
        """Return the commit that `ref` names, and its merge base with HEAD.

        Raise `UsageError` if there is no such commit, or it shares no history with HEAD.
        """
        self._require_repository()
        resolved = self._run_unchecked(
            "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}"
        )
        tip = resolved.stdout.decode().strip()
        merge_base = ""
        if resolved.returncode == 0:
            merge_base = self._run_unchecked("merge-base", tip, "HEAD").stdout.decode().strip()
        if not merge_base:
            raise UsageError(
                f"git has no commit {quoted(ref)} that shares history with this one. "
                "In CI, fetch the whole history."
            )
        return ForkPoint(tip, merge_base)

    def changes(self, old: str, new: str | None = None) -> dict[str, str]:
        """Map each path that differs between the commits `old` and `new` to git's status letter.

        The letters are A (added), D (deleted), M (modified) and T (type changed). Without `new`,
        compare with the working tree, including untracked files that are not ignored.
        """
        commits = [old, new] if new else [old]
        fields = self._run_for_fields(
            "diff",
            "--relative",
            "--name-status",
            "--no-renames",
            "--no-ext-diff",
            "-z",
            *commits,
            "--",
        )
        changed = dict(zip(fields[1::2], fields[::2], strict=True))
        if not new:
            for path in self._run_for_fields("ls-files", "-z", "--others", "--exclude-standard"):
                # `git diff` reports a file as deleted if it left the index but is still on disk.
                changed[path] = "M" if path in changed else "A"
        return changed

    def tracked(self, commit: str) -> set[str]:
        """Return the paths of the files under this folder in `commit`."""
        return set(self._run_for_fields("ls-tree", "-r", "-z", "--name-only", commit))

    def commit(self, paths: Iterable[str], message: str) -> None:
        """Commit these files, even ignored ones, and nothing else that is staged.

        If git has no email address configured, the author is "Cartex".
        """
        path_list = b"\0".join(map(os.fsencode, paths))
        from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
        has_identity = self._run_unchecked("config", "user.email").returncode == 0
        identity = () if has_identity else ("-c", "user.name=Cartex", "-c", "user.email=")
        self._run("add", "--force", *from_input, stdin=path_list)
        self._run(
            *identity, "commit", "--quiet", "--message", message, *from_input, stdin=path_list
        )
