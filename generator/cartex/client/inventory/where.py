"""Find every copy of a release in a tree of checkouts, for `cartex where`.

Each project's lock file and receipts say which releases it claims to hold. A skill that nothing
claims is matched by its folder's name. Each release is looked up once, however many projects hold
it. This module may contact Exchanges, and writes nothing to a project.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.listing import ClaimedCartridge
from cartex.client.install.lock_paths import real_path
from cartex.client.install.project import Project
from cartex.client.install.receipts import Receipt, ReleasePin
from cartex.client.install.unmanaged import unmanaged_skills
from cartex.client.inventory.copies import (
    FileState,
    check_copy,
    check_files,
    claimed_copies,
)
from cartex.client.inventory.tree import find_projects
from cartex.client.sources.pinning import Sources
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.messages import quoted
from cartex.core.base.versions import range_matcher
from cartex.core.reports import Reportable


class Wanted(NamedTuple):
    """What to look for."""

    name: str
    """A PUBLISHER/ID, an id, a skill's name or a signer's keyid."""
    in_range: Callable[[str], bool] | None

    @classmethod
    def parse(cls, text: str) -> "Wanted":
        """Read NAME[@RANGE]. Raise `UsageError` if there is no name, or the range is invalid."""
        name, has_range, version_range = text.removeprefix("cartridge:").partition("@")
        if not name or name.count("/") > 1 or (has_range and not version_range):
            raise UsageError(f"{quoted(text)} is not NAME[@RANGE], as in org.example/review@^1.")
        return cls(name, range_matcher(version_range) if has_range else None)

    def names(self, item: ClaimedCartridge) -> bool:
        """Return whether the name fits a release, whatever its version."""
        return self.name in (item.pin.owner, item.pin.id, item.pin.keyid, *item.claims)

    def covers(self, version: str) -> bool:
        """Return whether a version is wanted. A text that is no version can't be ruled out."""
        with suppress(ValueError):
            return self.in_range is None or self.in_range(version)
        return True


@dataclass(frozen=True, kw_only=True)
class FoundCopy(Reportable):
    """One copy in one folder. The field names are keys of `where --json`."""

    project: str
    path: str
    """The skills folder."""
    skills: list[str]
    publisher: str | None = None
    id: str | None = None
    version: str | None = None
    """None for a skill that matches only by its name."""
    digest: str | None = None
    keyid: str | None = None
    """None for unsigned content."""
    locked: bool = False
    managed: bool = True
    """False if Cartex didn't install it."""
    files: FileState
    changed: list[str] = field(default_factory=list)
    leftovers: list[str] = field(default_factory=list)


class WhereResult(NamedTuple):
    """The copies that were found, and whatever could not be searched."""

    copies: list[FoundCopy]
    failures: list[Failure]
    project_count: int


def where(
    wanted: Wanted, tops: Iterable[Path], sources: Sources | None, source: str | None
) -> WhereResult:
    """Search the projects under `tops`. Without `sources`, no Exchange is contacted.

    `source`, if given, is asked for releases instead of the sources in the lock files.
    """
    tree = find_projects(tops)
    search = _Search(wanted, sources, source, tree.failures)
    for root, folders in sorted(tree.projects.items()):
        search.search_project(root, folders)
    search.match_unmanaged()
    copies = sorted(search.copies, key=lambda copy: (copy.project, copy.path, copy.skills))
    return WhereResult(copies, search.failures, len(tree.projects))


class _Search:
    """Collects the copies in one project after another."""

    def __init__(
        self, wanted: Wanted, sources: Sources | None, source: str | None, failures: list[Failure]
    ) -> None:
        self.wanted, self.sources, self.source, self.failures = wanted, sources, source, failures
        self.copies: list[FoundCopy] = []
        self._evidence: dict[ReleasePin, Evidence] = {}
        self._asked: set[tuple[ReleasePin, str | None]] = set()
        self._signed: dict[ReleasePin, dict[str, Receipt]] = {}
        self._skill_names = {wanted.name.rpartition("/")[2]}
        self._unmanaged: dict[Path, Path] = {}
        self._claimed: set[Path] = set()

    def search_project(self, root: Path, found_folders: list[Path]) -> None:
        """Search one project. If its lock file can't be read, its receipts are still searched."""
        project, failures = Project(is_global=False, root=root), list[Failure]()
        with recording_failure(project.lock_path, failures):
            if project.lock_path.is_symlink() and not project.lock_path.exists():
                raise Refused(error("not-a-file", "It is a link that leads to nothing."))
            with Project.reading(root=root) as loaded:
                project = loaded
        locked = (path for entry in project.entries.values() for path in project.folders_of(entry))
        folders = sorted({*found_folders, *locked}) or [root]
        for item in claimed_copies(project, folders, failures):
            self._claimed.update(item.folder / name for name in item.claims)
            if self.wanted.names(item):
                with recording_failure(item.folder, failures):
                    self._add(project, item)
        if folders != [root] or found_folders:
            self._unmanaged |= dict.fromkeys(unmanaged_skills(project, folders, failures), root)
        self.failures += failures

    def _add(self, project: Project, item: ClaimedCartridge) -> None:
        signed = self._true_receipts(project, item)
        self._skill_names.update(item.claims, signed or ())
        if signed:
            self._signed[item.pin] = signed
        if not self.wanted.covers(item.pin.version):
            self._add_if_another_release(project, item, signed)
            return
        check = check_copy(item, signed)
        self.copies.append(
            FoundCopy(
                project=str(project.root),
                path=str(item.folder),
                skills=list(item.claims),
                **item.pin._asdict(),
                locked=item.entry is not None and item.entry.pin == item.pin,
                files=check.state,
                changed=check.changed,
                leftovers=check.leftovers,
            )
        )

    def _add_if_another_release(
        self, project: Project, item: ClaimedCartridge, signed: dict[str, Receipt] | None
    ) -> None:
        """Treat as unmanaged a copy whose files don't bear out its claim to be out of the range."""
        if check_copy(item, signed).state in ("changed", "unchecked"):
            paths = [item.folder / name for name in item.claims]
            self._unmanaged |= dict.fromkeys(filter(Path.is_dir, paths), project.lock_path.parent)
            self._claimed.difference_update(paths)

    def _true_receipts(self, project: Project, item: ClaimedCartridge) -> dict[str, Receipt] | None:
        """Look a release up, unless it is known or was looked for in the same place."""
        pin, known = item.pin, self._evidence.get(item.pin)
        place = project.source_of(item.entry) if item.entry else None
        if not (known and known.is_known(pin)) and (pin, place) not in self._asked:
            self._asked.add((pin, place))
            self._evidence[pin] = Evidence(project, self.sources, self.source)
            self._evidence[pin].receipts(pin, item.claims)
        return self._evidence[pin].local_receipts(pin, item.claims)

    def match_unmanaged(self) -> None:
        """Add each unmanaged skill that has a wanted name, unless it equals an unwanted version."""
        for path, root in self._unmanaged.items():
            real = real_path(path)
            if path.name not in self._skill_names or real in self._claimed:
                continue
            with recording_failure(path, self.failures):
                equal = [
                    pin
                    for pin, signed in self._signed.items()
                    if real.name in signed
                    and not check_files(real.parent, {real.name: signed[real.name]}).changed
                ]
                pin = next((each for each in equal if self.wanted.covers(each.version)), None)
                if pin or not equal:
                    self.copies.append(
                        FoundCopy(
                            project=str(root),
                            path=str(path.parent),
                            skills=[path.name],
                            **(pin._asdict() if pin else {}),
                            managed=False,
                            files="intact" if pin else "unchecked",
                        )
                    )
