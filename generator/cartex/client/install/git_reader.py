"""Fetch the commits that a command needs into the user's cache, and read their skills and plugins.

Most projects have nothing from git, so the code that reads a commit is imported only when one is
fetched. This module writes nothing to a project.
"""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from cartex.client.install.lock_file.lock import LOCK_FILE, GitEntry
from cartex.core.base.findings import Refused, Unreachable, error
from cartex.system.git_remote import open_remote, without_login

if TYPE_CHECKING:
    from cartex.client.install.git_content import GitCommit, GitContent


class GitReader:
    """Fetches commits for one command, each of them once. With `offline`, it only uses the cache.

    Their files are kept in a temporary folder until `close` is called.
    """

    def __init__(self, *, offline: bool = False) -> None:
        self._offline = offline
        self._commits: dict[tuple[str, str | None], GitCommit | Unreachable] = {}
        self._ancestry: dict[tuple[str, str, str], bool] = {}
        self._folders: list[tempfile.TemporaryDirectory[str]] = []

    def close(self) -> None:
        """Delete the temporary files. Content that has been read stays usable."""
        for folder in self._folders:
            folder.cleanup()

    def commit(self, url: str, ref: str | None) -> "GitCommit":
        """Return the commit that a branch, tag or hash names. The default is the default branch."""
        if (url, ref) not in self._commits:
            try:
                self._commits[url, ref] = self._fetch(url, ref)
            except Unreachable as problem:  # Each skill of the repository would wait for it again.
                self._commits[url, ref] = problem
        if isinstance(found := self._commits[url, ref], Unreachable):
            raise found
        return found

    def pinned(self, entry: GitEntry, url: str) -> "GitContent":
        """Return exactly what a lock entry pins. Raise `Refused` if the commit has other content."""
        found = self.commit(url, entry.commit).read_locked(entry)
        if found.content.pin != entry.pin:
            message = f"Its content is not what {LOCK_FILE} pins. Don't use it."
            raise Refused(error("pin-mismatch", message, entry.owner))
        return found

    def descends_from(self, url: str, commit: str, ancestor: str) -> bool:
        """Return whether `ancestor` is in the history of `commit`. The answer is fetched once."""
        if (key := (url, commit, ancestor)) not in self._ancestry:
            with open_remote(url) as remote:
                self._ancestry[key] = remote.descends_from(commit, ancestor)
        return self._ancestry[key]

    def _fetch(self, url: str, ref: str | None) -> "GitCommit":
        from cartex.author.collection import find_collection
        from cartex.client.install.git_content import GitCommit
        from cartex.system.git_export import export, list_files, repository_name

        with open_remote(url) as remote:
            if self._offline and not (ref and remote.has(ref)):
                raise Unreachable(
                    f"That commit of {without_login(url)} is not in the cache. "
                    "Install once without --offline."
                )
            commit = remote.fetch(ref)
            remote.keep(commit)
            self._folders.append(tempfile.TemporaryDirectory(prefix="cartex-git-"))
            folder = Path(self._folders[-1].name, repository_name(url))
            exported = export(remote, commit, list_files(remote, commit), folder)
        return GitCommit(exported, find_collection(exported.folder))
