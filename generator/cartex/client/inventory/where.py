"""Find every copy of a release in a tree of checkouts, for `cartex where`.

Each project's lock file and receipts say which releases it claims to hold. A skill that nothing
claims is matched by its folder's name. Each release is looked up once, however many projects hold
it. This module may contact Exchanges, and writes nothing to a project.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from cartex.client.install.evidence import Evidence
from cartex.client.install.failures import Failure, recording_failure
from cartex.client.install.git_reader import GitReader
from cartex.client.install.listing import ClaimedCartridge
from cartex.client.install.lock_file.lock_paths import real_path
from cartex.client.install.project import Project
from cartex.client.install.receipts import ReleasePin
from cartex.client.install.unmanaged import unmanaged_skills
from cartex.client.inventory.copies import (
    FileState,
    check_copy,
    check_files,
    claimed_copies,
    upstream_of,
)
from cartex.client.inventory.tree import find_projects
from cartex.client.sources.locations import is_remote
from cartex.client.sources.pinning import Sources
from cartex.core.artifacts.cartridge.origin import Origin
from cartex.core.artifacts.cartridge.skills import SKILL_FILE
from cartex.core.base.findings import Refused, UsageError, error
from cartex.core.base.messages import quoted
from cartex.core.base.names import id_from
from cartex.core.base.versions import range_matcher
from cartex.core.reports import Reportable


class Wanted(NamedTuple):
    """What to look for."""

    name: str
    """A PUBLISHER/ID, an id, a skill's name or a signer's keyid, in lower case."""
    in_range: Callable[[str], bool] | None = None
    commit: str | None = None
    """The start of a commit's hash, which may be given in place of a range."""

    @classmethod
    def parse(cls, text: str) -> "Wanted":
        """Read NAME[@RANGE]. Raise `UsageError` if there is no name, or the range is invalid."""
        name, has_range, version_range = text.removeprefix("cartridge:").partition("@")
        if not name or name.count("/") > 1 or (has_range and not version_range):
            raise UsageError(f"{quoted(text)} is not NAME[@RANGE], as in org.example/review@^1.")
        if re.fullmatch(r"[0-9a-f]{7,40}", version_range):
            return cls(name.lower(), commit=version_range)
        return cls(name.lower(), range_matcher(version_range) if has_range else None)

    @property
    def short_name(self) -> str:
        """The name without its publisher."""
        return self.name.rpartition("/")[2]

    def names(self, item: ClaimedCartridge) -> bool:
        """Return whether the name fits a release or one of its skills, whatever its version.

        Unsigned content has no publisher, so it may be a copy of any publisher's skill.
        """
        pin, name = item.pin, self.name if item.pin.keyid else self.short_name
        paths = (path for claim in item.claims.values() for path in claim.files)
        return name in (pin.owner, pin.id, pin.keyid) or name in _names_of(item.claims, paths)

    def covers(self, pin: ReleasePin, commit: str | None) -> bool:
        """Return whether a release's version, or its upstream commit if known, may be wanted."""
        if self.commit:
            return commit is None or commit.startswith(self.commit)
        with suppress(ValueError):  # A commit in place of a version can't be ruled out.
            return self.in_range is None or self.in_range(pin.version)
        return True


def _names_of(folder_names: Iterable[str], paths: Iterable[str] = ()) -> set[str]:
    """Return the names that some folders, and the skills among `paths`, may be asked for by."""
    inner = (path.split("/")[-2] for path in paths if path.endswith(f"/{SKILL_FILE}"))
    names = {name.lower() for name in (*folder_names, *inner)}
    return names | set(filter(None, map(id_from, names)))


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
    """It is the commit for an install from git, and None if only the skill's name matches."""
    digest: str | None = None
    keyid: str | None = None
    """None for unsigned content."""
    upstream: Origin | None = None
    """The commit that it was republished from, or installed from."""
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
    search = _Search(wanted, tree.failures)
    for root, folders in sorted(tree.projects.items()):
        search.read_project(root, folders)
    with closing(GitReader(offline=sources is None)) as git:
        search.look_up_releases(lambda project: Evidence(project, sources, source, git))
    copies = [*search.check_claimed(), *search.check_unmanaged()]
    copies.sort(key=lambda copy: (copy.project, copy.path, copy.skills))
    return WhereResult(copies, search.failures, len(tree.projects))


class _Release(NamedTuple):
    """What is known of a release from its own content."""

    evidence: Evidence
    upstream: Origin | None
    commit: str | None
    """The upstream commit, "" if it has none, or None if its content was not found."""


class _Search:
    """One search. Call its public methods in the order in which they are defined."""

    def __init__(self, wanted: Wanted, failures: list[Failure]) -> None:
        self.wanted, self.failures = wanted, failures
        self._matches: list[tuple[Project, ClaimedCartridge]] = []
        self._releases: dict[ReleasePin, _Release] = {}
        self._skill_names = {wanted.short_name}
        self._unmanaged: dict[Path, Project] = {}

    def read_project(self, root: Path, found_folders: list[Path]) -> None:
        """Note what a project claims. If its lock file can't be read, its receipts still count."""
        project, failures = Project(is_global=False, root=root), list[Failure]()
        with recording_failure(project.lock_path, failures):
            if project.lock_path.is_symlink() and not project.lock_path.exists():
                raise Refused(error("not-a-file", "It is a link that leads to nothing."))
            with Project.reading(root=root) as loaded:
                project = loaded
        locked = (project.folders_of(entry) for entry in project.all_entries.values())
        folders = sorted(set(found_folders).union(*locked))
        # An empty list would mean every host's folder. The root has no receipts, or it would be listed.
        for item in claimed_copies(project, folders or [root], failures):
            if self.wanted.names(item):
                self._matches.append((project, item))
        self._unmanaged |= dict.fromkeys(unmanaged_skills(project, folders, failures), project)
        self.failures += failures

    def look_up_releases(self, evidence_for: Callable[[Project], Evidence]) -> None:
        """Find each matching release, asking each place that a lock file gives for it only once."""
        asked: set[tuple[ReleasePin, str | None]] = set()
        for project, item in self._matches:
            pin, known = item.pin, self._releases.get(item.pin)
            if known and known.commit is not None:
                continue
            place = item.entry.source if item.entry else None
            if place and not is_remote(place):
                place = os.path.normpath(project.lock_path.parent / place)
            if (pin, place) not in asked:
                asked.add((pin, place))
                evidence, upstream = evidence_for(project), None
                content = evidence.fetch_content(pin)
                with recording_failure(pin, self.failures):
                    upstream = upstream_of(project, pin, content)
                commit = upstream.commit if upstream else "" if content else None
                self._releases[pin] = _Release(evidence, upstream, commit)

    def check_claimed(self) -> Iterator[FoundCopy]:
        """Yield the copies that a lock file or a receipt claims to be of a wanted version."""
        for project, item in self._matches:
            release = self._releases[item.pin]
            signed = release.evidence.local_receipts(item.pin, item.claims)
            if self.wanted.name not in (item.pin.owner, item.pin.id, item.pin.keyid):
                skills = [
                    name for name in item.claims if self.wanted.short_name in _names_of([name])
                ]
            else:
                skills = [*item.claims, *(signed or ())]
            self._skill_names.update(map(str.lower, skills))
            with recording_failure(item.folder, self.failures):
                check = check_copy(item, signed)
                if self.wanted.covers(item.pin, release.commit):
                    yield FoundCopy(
                        project=str(project.root),
                        path=str(item.folder),
                        skills=list(item.claims),
                        **item.pin._asdict(),
                        upstream=release.upstream,
                        locked=item.entry is not None and item.entry.pin == item.pin,
                        files=check.state,
                        changed=check.changed,
                        leftovers=check.leftovers,
                    )
                elif check.state in ("changed", "unchecked"):
                    # Its files don't bear out its claim to be another version.
                    paths = filter(Path.is_dir, (item.folder / name for name in item.claims))
                    self._unmanaged |= dict.fromkeys(paths, project)

    def check_unmanaged(self) -> Iterator[FoundCopy]:
        """Yield each unmanaged skill or plugin with a wanted name, unless it is another version."""
        for path, project in self._unmanaged.items():
            with recording_failure(path, self.failures):
                in_plugin = (file.as_posix() for file in path.glob(f"skills/*/{SKILL_FILE}"))
                if self._skill_names.isdisjoint(_names_of([path.name], in_plugin)):
                    continue
                equal = list(self._releases_equal_to(real_path(path)))
                wanted = (p for p in equal if self.wanted.covers(p, self._releases[p].commit))
                if (pin := next(wanted, None)) or not equal:
                    yield FoundCopy(
                        project=str(project.root),
                        path=str(path.parent),
                        skills=[path.name],
                        **(pin._asdict() if pin else {}),
                        upstream=self._releases[pin].upstream if pin else None,
                        managed=False,
                        files="intact" if pin else "unchecked",
                    )

    def _releases_equal_to(self, skill: Path) -> Iterator[ReleasePin]:
        for pin, release in self._releases.items():
            receipt = (release.evidence.local_receipts(pin, {}) or {}).get(skill.name)
            if receipt and not check_files(skill.parent, {skill.name: receipt}).changed:
                yield pin
