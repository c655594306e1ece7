"""A proposed change to a registry, and the registry as it would be once that is merged."""

import os
from functools import cached_property
from pathlib import Path

from cartex.core.base.kinds import KINDS
from cartex.core.parsing.paths import fold
from cartex.registry.keyring import KEYS_FILE, ROTATIONS, TRUST_FILE
from cartex.registry.layout import CONFIG_FILE, SOURCES, TEMPLATES, Registry
from cartex.registry.ledger import ACX_FILE, OWN_FILE, Ledger
from cartex.registry.levels import LEVELS
from cartex.system.files import files_under, write_file
from cartex.system.git import Git
from cartex.system.renames import link_or_copy

POLICY = (CONFIG_FILE, TRUST_FILE, KEYS_FILE)
PUBLISHED = (*(f"{kind.folder}/" for kind in KINDS.values()), f"{ROTATIONS}/", f"{LEVELS}/")
"""The folders whose files never change."""
_PIPELINES = (".github/", ".gitlab-ci.yml")


class Proposal:
    """The working tree, against a base that may have moved on since the branch left it."""

    def __init__(self, registry: Registry, base: str, scratch: Path) -> None:
        self.registry, self._scratch, self._git = registry, scratch, Git(registry.root)
        self._tip, self._fork = self._git.fork_point(base)
        self.changes = self._git.changes(self._fork)
        self._upstream = self._git.changes(self._fork, self._tip)

    @cached_property
    def top(self) -> Path:
        return self._git.top() or self.registry.root

    @cached_property
    def _all_changes(self) -> dict[str, str]:
        return Git(self.top).changes(self._fork)

    def pipeline_changes(self) -> list[str]:
        return [path for path in self._all_changes if path.startswith(_PIPELINES)]

    def attribute_changes(self) -> list[str]:
        return [path for path in self._all_changes if Path(path).name == ".gitattributes"]

    def diversions(self) -> list[str]:
        """Links that it puts on the way to the registry, so that the base's is never compared."""
        links: set[Path] = set()
        pending = [self.registry.root.absolute()]
        while pending:
            way = pending.pop()
            for step in filter(Path.is_symlink, (way, *way.parents)):
                if (link := step.parent.resolve() / step.name) not in links:
                    links.add(link)
                    pending.append(link.parent / link.readlink())
        return [path for path in self._all_changes if self.top / path in links]

    def holds(self, path: Path) -> bool:
        """Whether a reviewer can see it: with its links followed, it is in the work tree."""
        real, top = Path(os.path.realpath(path)), self.top.resolve()
        return real.is_relative_to(top) and ".git" not in map(fold, real.relative_to(top).parts)

    def rewritten(self) -> dict[str, str]:
        """Published paths that it changes or deletes, even ones published since it branched."""
        found = {}
        for path, change in self.changes.items():
            if path.startswith(PUBLISHED) and (change != "A" or path in self._upstream):
                own = self.registry.root / path
                content = own.read_bytes() if own.is_file() and not own.is_symlink() else None
                if own.is_symlink() or content != self._git.read(self._tip, path):
                    found[path] = "deleted" if change == "D" else "changed"
        return found

    def is_new(self, path: str) -> bool:
        return self.changes.get(path) == "A" and path not in self._upstream

    def _from_base(self, folder: Path, paths: list[str]) -> None:
        for path in paths:
            (folder / path).unlink(missing_ok=True)
            if (data := self._git.read(self._tip, path)) is not None:
                write_file(folder / path, data)

    @cached_property
    def base_ledger(self) -> Ledger:
        self._from_base(self._scratch / "base", [ACX_FILE, OWN_FILE])
        return Ledger(Registry(self._scratch / "base"))

    @cached_property
    def merged(self) -> Registry:
        """A copy to try things in. Its keys and settings are the base's, whatever is proposed."""
        source, folder = self.registry.root, self._scratch / "merged"
        folder.mkdir()
        for path in files_under(source):
            if "/" not in path or path.startswith((*PUBLISHED, f"{TEMPLATES}/")):
                _copy(source / path, folder / path)
        behind = [
            path
            for path in self._upstream.keys() - self.changes.keys()
            if not path.startswith(f"{SOURCES}/")
        ]
        self._from_base(folder, [*POLICY, *behind])
        return Registry(folder)


def _copy(source: Path, target: Path) -> None:
    if source.is_symlink():
        target.parent.mkdir(parents=True, exist_ok=True)
        target.symlink_to(os.devnull)  # It is refused as a link, and leads nowhere until then.
    else:
        link_or_copy(source, target)
