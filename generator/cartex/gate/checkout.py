"""Check out one version of a repository for the gate, and keep the registry's links inside it.

The gate, which checks pull requests, runs the publishing pipeline in such a checkout. A link that
led out of it would let a stranger's pull request read or write the files of this machine. This
module writes only in the temporary folder that it is given.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from cartex.core.base.findings import Finding, error
from cartex.core.parsing.paths import fold
from cartex.system.files import entries_under
from cartex.system.git_merge import TrialRepository

_LEADS_OUTSIDE = "It leads out of the repository, so CI would use what no reviewer saw. Copy it in."
_BROKEN = "This link leads to nothing in the repository. Replace it with a file, or remove it."
_SUBMODULE = "The gate can't read this submodule. Run `git submodule update --init` before it."


class Unreadable(NamedTuple):
    """A link or submodule that the pipeline could read through, and the gate can't."""

    finding: Finding
    target: str
    """Where the link leads, or the submodule's commit."""


class Checkout:
    """A temporary copy of a git tree, which has a registry at the path `registry_folder`."""

    def __init__(
        self, repository: TrialRepository, tree: str, registry_folder: str, temporary_folder: Path
    ) -> None:
        # No link can leave the copy and come back, because its parent's name can't be guessed.
        self.root = Path(mkdtemp(dir=temporary_folder), repository.folder.name or "repository")
        self.registry_root = self.root / registry_folder
        self.entries = repository.entries(tree)
        """What git has at each path in the repository."""
        missing_submodules = repository.check_out(tree, self.root)
        links = [Path(entry.path) for _, entry in entries_under(self.root) if entry.is_symlink()]
        for link in links:
            if (target := link.readlink()).is_relative_to(repository.folder):
                link.unlink()  # It names the working tree by its absolute path.
                link.symlink_to(self.root / target.relative_to(repository.folder))
        self._reached = {self.registry_root}
        self.unreadable = list(self._follow_links(links))
        """The links among these that lead outside are removed from the copy."""
        for path in missing_submodules:
            if self._is_reached(self.root / path):
                finding = error("link-outside", _SUBMODULE, self._where(self.root / path))
                self.unreadable.append(Unreadable(finding, str(self.entries.get(path))))

    def holds(self, path: Path) -> bool:
        """Return whether `path`, with its links followed, is where a reviewer can see it."""
        real = Path(os.path.realpath(path))
        return real.is_relative_to(self.root) and ".git" not in map(
            fold, real.relative_to(self.root).parts
        )

    def in_registry(self, path: str) -> str | None:
        """Turn a path in the repository into one in the registry, or None if it lies elsewhere."""
        file = self.root / path
        is_inside = file.is_relative_to(self.registry_root)
        return file.relative_to(self.registry_root).as_posix() if is_inside else None

    def _where(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.registry_root)).as_posix()

    def _is_reached(self, path: Path) -> bool:
        """Return whether `path` is in the registry, on the way to it, or under a link's target."""
        on_the_way = self.registry_root.is_relative_to(path)
        return on_the_way or not self._reached.isdisjoint((path, *path.parents))

    def _follow_links(self, links: list[Path]) -> Iterator[Unreadable]:
        """Yield each link that the registry reaches, and that is broken or leads outside."""
        pending, outside = set(links), []
        while reached := sorted(filter(self._is_reached, pending)):
            pending -= set(reached)
            for link in reached:
                target = Path(os.path.realpath(link))
                if not self.holds(link):
                    outside.append(link)
                    finding = error("link-outside", _LEADS_OUTSIDE, self._where(link))
                elif not os.path.exists(link):
                    finding = error("not-a-file", _BROKEN, self._where(link))
                else:
                    self._reached.add(target)
                    if self.registry_root.is_relative_to(link):
                        self._reached.add(Path(os.path.realpath(self.registry_root)))
                    continue
                yield Unreadable(finding, self._where(target))
        for link in outside:
            link.unlink()
