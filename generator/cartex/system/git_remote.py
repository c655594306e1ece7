"""Fetch a commit from someone else's git repository, which is untrusted input.

git downloads with the user's own settings and credentials, into a bare repository in the user's
cache folder. Nothing is ever checked out, so no hook, filter or attribute has any effect, and no
submodule is fetched. `git_export` writes a commit's files to a folder.
"""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cartex.core.base.digests import sha256_hex
from cartex.core.base.findings import Unreachable, UsageError
from cartex.core.base.messages import quoted
from cartex.system.folders import cache_folder, locked

COMMIT_HASH = re.compile(r"[0-9a-f]{40}")

_REF = re.compile(r"(?![-+/.])(?!.*(\.\.|@\{))[^\x00-\x20\x7f~^:?*\[\\]{1,255}")
_LOGIN = re.compile(r"(?<=://)[^/]*@")
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=false",
    "protocol.ext.allow=never",  # An ext:: URL is a command to run.
    "protocol.fd.allow=never",
    "gc.autoDetach=false",
    "fetch.unpackLimit=1",  # One pack is faster to write than many loose objects.
)
_VARIABLES_OF_ANOTHER_REPOSITORY = (
    *("GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"),
    *("GIT_NAMESPACE", "GIT_SHALLOW_FILE", "GIT_QUARANTINE_PATH"),
)
"""git sets some of these for a hook, from which Cartex may be run."""
_DEPTHS = (32, 1024, 2**31 - 1)
"""How much history to fetch in turn when looking for an ancestor. To git the last means all."""


def check_location(url: str, ref: str | None = None) -> None:
    """Raise `UsageError` if git could take the URL or the ref for an option or a refspec."""
    if not url or url.startswith("-") or not url.isprintable():
        raise UsageError(f"{quoted(without_login(url))} is not the URL or path of a repository.")
    if ref is not None and not _REF.fullmatch(ref):
        raise UsageError(f"{quoted(ref)} is not the name of a branch or tag, or a commit's hash.")


def is_path(url: str) -> bool:
    """Return whether git takes this for a path. It does so unless a colon comes before any slash."""
    return os.path.isabs(url) or ":" not in url.partition("/")[0]


def without_login(url: str) -> str:
    """Return the URL without a password or token, so that it can be shown or published.

    The user name of an SSH URL is kept, because it is part of the address.
    """
    if url.startswith("ssh://"):
        return _LOGIN.sub(lambda login: login[0][:-1].partition(":")[0] + "@", url, count=1)
    return _LOGIN.sub("", url, count=1)


class RemoteRepository:
    """What has been fetched from one URL. Get one from `open_remote`.

    Every method raises `Unreachable` if git is missing or fails.
    """

    def __init__(self, url: str, folder: Path) -> None:
        self._url, self._folder = url, folder

    def fetch(self, ref: str | None = None) -> str:
        """Fetch a branch, a tag or a commit's full hash, and return the hash of its commit.

        The default is the repository's default branch. A commit that was fetched before needs no
        network.
        """
        check_location(self._url, ref)
        if ref and COMMIT_HASH.fullmatch(ref) and self.has(ref):
            return ref
        self._download(ref or "HEAD", depth=1)
        if commit := self._commit_at(_local_ref(ref or "HEAD")):
            return commit
        raise Unreachable(f"{quoted(ref)} is not a commit in {without_login(self._url)}.")

    def has(self, commit: str) -> bool:
        """Return whether `fetch` can find this commit without the network."""
        return self._commit_at(_local_ref(commit)) == commit

    def keep(self, commit: str) -> None:
        """Keep a fetched commit in the cache, even after its branch has moved on."""
        self._run("update-ref", _local_ref(commit), commit)

    def descends_from(self, commit: str, ancestor: str) -> bool:
        """Return whether `ancestor` is in the history of `commit`, fetching as much as is needed."""
        if commit == ancestor:
            return True
        for depth in _DEPTHS:
            self._download(commit, depth)
            history = self._run("rev-list", commit, "--").stdout.decode().split()
            if ancestor in history or len(history) < depth:
                break
        return ancestor in history

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        """Start git in the bare repository, with pipes for its input, output and errors."""
        environment = {
            name: value
            for name, value in os.environ.items()
            if name not in _VARIABLES_OF_ANOTHER_REPOSITORY
        }
        environment |= {"GIT_DIR": str(self._folder), "LC_ALL": "C", "GIT_NO_REPLACE_OBJECTS": "1"}
        has_terminal = bool(sys.stdin and sys.stdin.isatty())
        if not has_terminal:
            environment["GIT_TERMINAL_PROMPT"] = "0"
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            return subprocess.Popen(
                ["git", *settings, *arguments],
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
            )
        except FileNotFoundError:
            raise Unreachable("This needs git, which is not installed.") from None

    def _run(self, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        with self.start(*arguments) as process:
            output, errors = process.communicate()
        return subprocess.CompletedProcess(arguments, process.returncode, output, errors)

    def _commit_at(self, local_ref: str) -> str:
        """Return the hash of the commit that a local ref leads to, or "" if there is none."""
        found = self._run("rev-parse", "--verify", "--quiet", f"{local_ref}^{{commit}}")
        return found.stdout.decode().strip()

    def _download(self, ref: str, depth: int) -> None:
        if not (self._folder / "objects").is_dir():
            self._run("init", "--quiet", "--bare", "--template=")
        fetch = ("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--update-shallow")
        source = ("--end-of-options", self._url, f"+{ref}:{_local_ref(ref)}")
        result = self._run(*fetch, f"--depth={depth}", *source)
        if b"does not support shallow" in result.stderr:  # It is a plain web server.
            result = self._run(*fetch, *source)
        if result.returncode:
            shown = without_login(self._url)
            said = os.fsdecode(result.stderr).replace(self._url, shown).strip().partition("\n")[0]
            message = f"Can't fetch {ref} from {shown}. git says: {quoted(said, 300)}."
            raise Unreachable(message + _advice(self._url, ref))


def _advice(url: str, ref: str) -> str:
    """Return what to give instead, if the URL or the ref has a form that git can't fetch."""
    if re.search(r"://.+/(tree|blob)/", url):
        return " Give the repository's own URL, and not that of a page in it."
    if re.fullmatch(r"[0-9a-f]{7,39}", ref):
        return " A commit needs its full hash, of 40 digits."
    if is_path(url) and not os.path.exists(url):
        return " There is no such folder. A repository on a server needs its whole URL."
    return ""


def _local_ref(ref: str) -> str:
    """Return the name under which the cache keeps what was fetched for `ref`."""
    return f"refs/fetched/{sha256_hex(ref.encode(errors='replace'))[:32]}"


@contextmanager
def open_remote(url: str) -> Iterator[RemoteRepository]:
    """Yield the cached copy of the repository at `url`, locked against other Cartex processes.

    `url` is anything that `git fetch` takes. A relative path starts at the current folder.
    """
    check_location(url)
    if is_path(url) and os.path.exists(url):
        url = os.path.abspath(url)
    folder = cache_folder().absolute() / "git" / sha256_hex(os.fsencode(url))[:32]
    folder.mkdir(parents=True, exist_ok=True, mode=0o700)
    with locked(folder):
        yield RemoteRepository(url, folder)
