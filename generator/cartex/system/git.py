"""The few things that Cartex asks of git. Paths are relative to the folder given."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path

from cartex.core.base.findings import Unreachable, UsageError
from cartex.core.base.messages import quoted


class Git:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def _attempt(self, *arguments: str, given: bytes = b"") -> subprocess.CompletedProcess[bytes]:
        command = ["git", "--literal-pathspecs", *arguments]
        try:
            return subprocess.run(command, cwd=self.folder, input=given, capture_output=True)
        except FileNotFoundError:
            raise Unreachable("This needs git, which is not installed.") from None

    def _run(self, *arguments: str, given: bytes = b"") -> bytes:
        done = self._attempt(*arguments, given=given)
        if done.returncode:
            raise Unreachable(f"git failed: {quoted(os.fsdecode(done.stderr).strip(), 300)}.")
        return done.stdout

    def _names(self, *arguments: str) -> list[str]:
        return os.fsdecode(self._run(*arguments)).split("\0")[:-1]

    def top(self) -> Path | None:
        done = self._attempt("rev-parse", "--show-toplevel")
        return None if done.returncode else Path(os.fsdecode(done.stdout).rstrip("\r\n"))

    def branch(self) -> str | None:
        return os.fsdecode(self._attempt("branch", "--show-current").stdout).strip() or None

    def origin(self) -> str | None:
        """What names the codebase: the origin's address, or failing that the first commit."""
        for question in ("config --get remote.origin.url", "rev-list --max-parents=0 HEAD --"):
            done = self._attempt(*question.split())
            if done.returncode == 0 and done.stdout.strip():
                return min(done.stdout.decode(errors="replace").strip().splitlines())
        return None

    def _require_repository(self) -> None:
        if self.top() is None:
            raise UsageError(f"{self.folder} is not in a git repository.")

    def head(self) -> str:
        """The last commit, or before the first one, the empty tree."""
        self._require_repository()
        if self._attempt("rev-parse", "--verify", "HEAD").returncode == 0:
            return "HEAD"
        return self._run("hash-object", "-t", "tree", "--stdin").decode().strip()

    def fork_point(self, ref: str) -> tuple[str, str]:
        """(the commit that `ref` names, the last commit that it shares with HEAD)."""
        self._require_repository()
        found = self._attempt("rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}")
        tip = found.stdout.decode().strip()
        shared = (
            "" if found.returncode else self._attempt("merge-base", tip, "HEAD").stdout.decode()
        )
        if not shared:
            raise UsageError(
                f"git has no commit {quoted(ref)} that shares history with this one. "
                "In CI, fetch the whole history."
            )
        return tip, shared.strip()

    def changes(self, old: str, new: str | None = None) -> dict[str, str]:
        """Path -> A, D, M or T, from one commit to another, or to the working tree."""
        commits = [old, new] if new else [old]
        fields = self._names(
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
        for path in () if new else self._names("ls-files", "-z", "--others", "--exclude-standard"):
            changed[path] = "M" if path in changed else "A"
        return changed

    def tracked(self, commit: str) -> set[str]:
        return set(self._names("ls-tree", "-r", "-z", "--name-only", commit))

    def read(self, commit: str, path: str) -> bytes | None:
        """The file as a checkout would write it, Git LFS included."""
        if not self._run("ls-tree", commit, "--", path):
            return None
        return self._run("cat-file", "--filters", f"{commit}:./{path}")

    def commit(self, paths: Iterable[str], message: str) -> None:
        """Commit these files, and nothing else that is staged."""
        listed = b"\0".join(map(os.fsencode, paths))
        from_input = ("--pathspec-from-file=-", "--pathspec-file-nul")
        has_identity = self._attempt("config", "user.email").returncode == 0
        identity = () if has_identity else ("-c", "user.name=Cartex", "-c", "user.email=")
        self._run("add", "--force", *from_input, given=listed)
        self._run(*identity, "commit", "--quiet", "--message", message, *from_input, given=listed)
