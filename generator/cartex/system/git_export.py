"""Write the files of a commit from someone else's repository to a folder, byte for byte.

`fetch_files` does it all in one call. A file is written only under the given folder, and a link
only if it stays inside. Whatever is not written gets a finding that says why.
"""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cartex.core.base.findings import Finding, Unreachable, error
from cartex.core.base.limits import LIMITS, Limits
from cartex.core.parsing.paths import collisions, path_flaw
from cartex.core.parsing.text import is_lfs_pointer
from cartex.system.git_remote import RemoteRepository, open_remote

_LINK, _SUBMODULE, _EXECUTABLE = "120000", "160000", "100755"
_MAX_LINK_BYTES = 1024
_DAMAGED = "git can't read the commit that it fetched. Delete the folder `git` in Cartex's cache."

_IS_SUBMODULE = "This is a submodule, and Cartex fetches none. Use that repository's own URL."
_IS_LFS_POINTER = (
    "This is a Git LFS pointer, and Cartex doesn't fetch the file that it stands for. Clone the "
    "repository with Git LFS, and pack the folder."
)
_LEADS_OUTSIDE = "This link leads out of the repository, so it is not followed."


class CommittedFile(NamedTuple):
    """A file, link or submodule, as a commit lists it."""

    mode: str
    blob: str
    """git's hash of the content."""
    size: int

    @property
    def is_link(self) -> bool:
        """Whether it is a symbolic link."""
        return self.mode == _LINK

    @property
    def is_regular(self) -> bool:
        """Whether it is neither a link nor a submodule."""
        return self.mode not in (_LINK, _SUBMODULE)


@dataclass(frozen=True, slots=True)
class ExportedCommit:
    """A folder that holds the files of a commit."""

    commit: str
    folder: Path
    omitted: dict[str, Finding] = field(default_factory=dict)
    """An error for each submodule, LFS pointer, link out and unsafe path, none of which is written."""

    def omitted_under(self, prefix: str) -> list[Finding]:
        """Return the errors for what is missing from a folder, given as "" or with a final slash."""
        return [finding for path, finding in self.omitted.items() if path.startswith(prefix)]


@contextmanager
def fetch_files(url: str, ref: str | None = None) -> Iterator[ExportedCommit]:
    """Fetch a branch, tag or commit, and yield its files in a temporary folder.

    The folder is named after the repository, as a clone would be. Raise `UsageError` for a bad URL
    or ref, `Unreachable` if git can't fetch it, and `LimitExceeded` if it is too large.
    """
    with tempfile.TemporaryDirectory(prefix="cartex-git-") as temporary:
        with open_remote(url) as remote:
            commit = remote.fetch(ref)
            folder = Path(temporary, repository_name(url))
            exported = export(remote, commit, list_files(remote, commit), folder)
        yield exported


def repository_name(url: str) -> str:
    """Return the name that `git clone` would give the folder."""
    path = url.replace("\\", "/").replace(":", "/").rstrip("/").removesuffix(".git").rstrip("/")
    name = path.rpartition("/")[2]
    return "repository" if path_flaw(name) else name


def list_files(
    remote: RemoteRepository, commit: str, limits: Limits = LIMITS
) -> dict[str, CommittedFile]:
    """Return all that a fetched commit holds, by path. Raise `LimitExceeded` if it is too much."""
    files: dict[str, CommittedFile] = {}
    entry_count = total_size = 0
    # A tiny repository can list billions of paths, so the limits are checked while git prints.
    with remote.start("ls-tree", "-r", "-t", "-l", "-z", "--full-tree", commit) as process:
        assert process.stdout
        rest = b""
        while chunk := process.stdout.read(1 << 16):
            *records, rest = (rest + chunk).split(b"\0")
            for record in records:
                details, _, path = os.fsdecode(record).partition("\t")
                mode, kind, blob, size = details.split()
                if kind != "tree":
                    files[path] = CommittedFile(mode, blob, int(size) if size.isdigit() else 0)
                    total_size += files[path].size
            entry_count += len(records)
            limits.enforce("repository_files", entry_count, "The repository's number of files")
            limits.enforce("repository_bytes", total_size, "The size of the repository's files")
    if process.returncode:
        raise Unreachable(_DAMAGED)
    return files


def export(
    remote: RemoteRepository, commit: str, files: dict[str, CommittedFile], folder: Path
) -> ExportedCommit:
    """Create `folder`, and write `files` to it. They are all or part of what `list_files` gave."""
    folder.mkdir(parents=True)
    folder = folder.resolve()
    omitted = dict(_unwritable(files))
    wanted = {path: file for path, file in files.items() if path not in omitted}
    for parent in {os.path.dirname(path) for path in wanted}:
        os.makedirs(folder / parent, exist_ok=True)
    links = {}
    for path, data in zip(wanted, read_blobs(remote, wanted.values()), strict=True):
        if wanted[path].is_link:
            links[path] = os.fsdecode(data)
        elif is_lfs_pointer(data):
            omitted[path] = error("stand-in-file", _IS_LFS_POINTER, path)
        else:
            _write(f"{folder}/{path}", data, 0o755 if wanted[path].mode == _EXECUTABLE else 0o644)
    omitted |= _write_links(
        folder, links
    )  # They come last, so that no file is written through one.
    return ExportedCommit(commit, folder, dict(sorted(omitted.items())))


def read_blobs(remote: RemoteRepository, files: Iterable[CommittedFile]) -> Iterator[bytes]:
    """Yield the content of each file, exactly as it was committed."""
    with remote.start("cat-file", "--batch") as process:
        assert process.stdin
        assert process.stdout
        for file in files:
            process.stdin.write(f"{file.blob}\n".encode())
            process.stdin.flush()
            if process.stdout.readline().split()[1:] != [b"blob", b"%d" % file.size]:
                raise Unreachable(_DAMAGED)
            yield process.stdout.read(file.size)
            process.stdout.read(1)


def _unwritable(files: dict[str, CommittedFile]) -> Iterator[tuple[str, Finding]]:
    for path, file in files.items():
        if flaw := path_flaw(path):
            yield path, error("path-unsafe", f"This path {flaw}.", path)
        elif file.mode == _SUBMODULE:
            yield path, error("submodule", _IS_SUBMODULE, path)
        elif file.is_link and not 0 < file.size <= _MAX_LINK_BYTES:
            yield path, error("not-a-file", "This is a broken link.", path)
    for first, second in collisions(files):
        message = f"Its name collides with {first} on some systems."
        yield second, error("name-collision", message, second)


def _write(path: str, data: bytes, mode: int) -> None:
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)


def _write_links(folder: Path, links: dict[str, str]) -> dict[str, Finding]:
    """Create the links that stay inside `folder`, and return an error for each of the others."""
    omitted = {}
    for path, target in links.items():
        place = os.path.normpath(os.path.join(os.path.dirname(path), target))
        if os.path.isabs(place) or os.path.splitdrive(place)[0] or place.split(os.sep)[0] == "..":
            omitted[path] = error("link-outside", _LEADS_OUTSIDE, path)
            continue
        try:
            os.symlink(target, folder / path, target_is_directory=os.path.isdir(folder / place))
        except (OSError, ValueError) as problem:
            omitted[path] = error("not-a-file", f"This link can't be made here: {problem}.", path)
    # A link that looks harmless by itself can still lead out by way of another.
    leading_out = [
        path
        for path in links.keys() - omitted.keys()
        if not Path(os.path.realpath(folder / path)).is_relative_to(folder)
    ]
    for path in leading_out:
        (folder / path).unlink()
        omitted[path] = error("link-outside", _LEADS_OUTSIDE, path)
    return omitted
