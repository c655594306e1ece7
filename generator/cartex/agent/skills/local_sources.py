"""Offer the skills of cartridge files, or of the cartridges that a project has installed.

Both keep a search index in memory, and build it again when their files change. They write nothing
to a project. `InstalledSource` contacts the Exchanges in the lock file, to learn of withdrawals.
"""

import os
import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cartex.agent.skills.exchange_source import MAX_AGE_SECONDS
from cartex.agent.skills.source import AdmittedCartridge, SkillHit, SkillSource, owner_of
from cartex.client.install.comparison import compare_skill
from cartex.client.install.content import content_of
from cartex.client.install.lock_file.lock import LockEntry
from cartex.client.install.lock_file.locked import (
    confirmed_origin,
    load_from_cache,
    require_matches_lock,
)
from cartex.client.install.project import Project
from cartex.client.sources.device import Device, state_fingerprint
from cartex.client.sources.obtain import Obtainer
from cartex.client.sources.pinning import Sources
from cartex.core.base.findings import CartexError, Refused, Unreachable, error, passes, warning
from cartex.core.base.messages import listing
from cartex.core.reports import Report
from cartex.core.search import corpus, routing
from cartex.core.search.documents import Document
from cartex.core.search.index import SearchIndex
from cartex.core.verify import Verified, load_cartridge
from cartex.system.context import device_context
from cartex.system.files import located, read_input


class _Indexes:
    """The skills of verified cartridges, without the cartridges themselves."""

    def __init__(self, cartridges: Iterator[Verified]) -> None:
        self.reports: dict[str, Report] = {}
        self.documents: list[Document] = []
        for verified in cartridges:
            if (
                self.reports.setdefault(verified.coordinate.owner, verified.report)
                is verified.report
            ):
                inside = corpus.documents_inside(verified.artifact)
                self.documents += (each for each in inside if each.about["kind"] == "skill")

    @cached_property
    def for_search(self) -> SearchIndex:
        return SearchIndex.from_documents(self.documents)

    @cached_property
    def for_routing(self) -> SearchIndex:
        return SearchIndex.from_documents(routing.skills_among(self.documents))


class LocalSource(SkillSource):
    """Cartridges on this device, which have no signed index."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        self._notify = notify
        self._built: tuple[object, _Indexes] | None = None
        self._loaded: tuple[object, Device] | None = None

    def search(self, query: str, limit: int) -> list[SkillHit]:
        """Return the best skills of the cartridges that verified when the index was built."""
        indexes, device, found = self._indexes(), self._device(), []
        for hit in indexes.for_search.search(f"{query} ", 2 * limit):
            report = indexes.reports[owner_of(hit.document)]
            release, digest, keyid = report.coordinate, report.digest, report.keyid
            assert release
            assert digest
            assert keyid
            objections = device.objections(release, digest, keyid)
            if passes([*objections.revocations, *objections.others]):
                found.append(SkillHit(hit.id, release, keyid, hit.document.description, hit.score))
        return found[:limit]

    def routing_index(self) -> SearchIndex:
        """Return the index by which `cartex route` would choose among these skills."""
        return self._indexes().for_routing

    def owners_of(self, name: str) -> set[str]:
        """Return the cartridges that have this id or, failing that, a skill of this name."""
        by_id = {owner for owner in self.owners() if owner.partition("/")[2] == name}
        return by_id or {owner_of(each) for each in self._indexes().documents if each.id == name}

    def has(self, owner: str) -> bool:
        """Return whether this is one of the cartridges."""
        return owner in self.owners()

    def _indexes(self) -> _Indexes:
        fingerprint = self._fingerprint()
        if self._built is None or self._built[0] != fingerprint:
            self._built = fingerprint, _Indexes(self._cartridges())
        return self._built[1]

    def _device(self) -> Device:
        fingerprint = state_fingerprint()
        if self._loaded is None or self._loaded[0] != fingerprint:
            self._loaded = fingerprint, Device.load()
        return self._loaded[1]

    @abstractmethod
    def _fingerprint(self) -> object:
        """Return a value that changes when the cartridges do."""

    @abstractmethod
    def _cartridges(self) -> Iterator[Verified]:
        """Yield each cartridge that verifies, and report the others through `notify`."""


class FileSource(LocalSource):
    """Cartridge files that the user named. Raise `Refused` if one doesn't verify at the start."""

    def __init__(self, paths: list[Path], notify: Callable[[str], None]) -> None:
        super().__init__(notify)
        self._paths: dict[str, Path] = {}
        for path in paths:
            self._paths.setdefault(_load(path).coordinate.owner, path.absolute())

    def owners(self) -> list[str]:
        """Return the cartridges that the files held at the start."""
        return list(self._paths)

    def admit(self, owner: str, obtainer: Obtainer) -> AdmittedCartridge:
        """Read and verify the file again."""
        path = self._paths[owner]
        with located(path):
            verified, _ = load_cartridge(read_input(path), obtainer.context)
            if verified.coordinate.owner != owner:
                message = f"The file held {owner}, but now holds {verified.coordinate}."
                raise Refused(error("pin-mismatch", message))
            return AdmittedCartridge(verified, obtainer.admit(verified, os.path.realpath(path)))

    def _fingerprint(self) -> object:
        return [_file_fingerprint(path) for path in self._paths.values()]

    def _cartridges(self) -> Iterator[Verified]:
        for path in self._paths.values():
            try:
                yield _load(path)
            except CartexError as problem:
                self._notify(str(problem))


class InstalledSource(LocalSource):
    """The signed cartridges in the current project's lock file, at their locked versions."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        super().__init__(notify)
        self._read: tuple[object, Project] | None = None
        self._asked_at = 0.0

    def owners(self) -> list[str]:
        """Return the locked entries. Unsigned ones are among them, so that a read can say why not."""
        return list(self._project().all_entries)

    def admit(self, owner: str, obtainer: Obtainer) -> AdmittedCartridge:
        """Ask the entry's Exchange about it, verify it, and compare it with the installed files.

        If the Exchange can't be reached, the cached cartridge is used, with a warning.
        """
        project = self._project()
        if (entry := project.entries.get(owner)) is None:
            message = (
                "It was installed from git, and has no signature. Only signed skills are served. "
                "`cartex upstream add` republishes a repository under your own key."
            )
            raise Refused(error("unsigned", message, owner))
        location, keys = project.source_of(entry), project.keys_of(entry.publisher)
        try:
            exchange = obtainer.sources.open(location, expected=entry.exchange)
            obtained = obtainer.obtain(
                exchange, exchange.pinned(entry.coordinate, entry.digest), keys
            )
            require_matches_lock(entry, obtained.verified)
            admitted = AdmittedCartridge(obtained.verified, obtained.findings, obtained.vouched_by)
        except Unreachable as problem:
            verified = load_from_cache(entry, obtainer.context)
            origin = confirmed_origin(entry, location, obtainer.sources.device)
            findings = obtainer.admit(verified, origin, keys, entry.exchange)
            message = f"Cartex couldn't check whether this release is withdrawn. {problem}"
            admitted = AdmittedCartridge(verified, [*findings, warning("unreadable", message)])
        _require_unedited(project, entry, admitted.verified)
        return admitted

    def _project(self) -> Project:
        fingerprint = self._fingerprint()
        if self._read is None or self._read[0] != fingerprint:
            with Project.reading() as project:
                self._read = fingerprint, project
        return self._read[1]

    def _fingerprint(self) -> object:
        return _file_fingerprint(Project(is_global=False).lock_path)

    def _device(self) -> Device:
        """Return this device's state, after it has learnt what the locked Exchanges say now."""
        if not 0 <= time.time() - self._asked_at < MAX_AGE_SECONDS:
            project, sources = self._project(), Sources(self._notify)
            anchors = {project.source_of(each): each.exchange for each in project.entries.values()}
            for location, anchor in anchors.items():
                with suppress(CartexError):  # A read reports the cause.
                    sources.open(location, expected=anchor)
            self._asked_at = time.time()
        return super()._device()

    def _cartridges(self) -> Iterator[Verified]:
        project, sources = self._project(), Sources(self._notify)
        for failure in project.lock_failures():
            self._notify(str(failure[1]))
        for entry in project.entries.values():
            try:
                yield _locked_cartridge(project, entry, sources)
            except CartexError as problem:
                self._notify(f"{entry.owner} is left out of searches. {problem}")
        sources.close()


def _load(path: Path) -> Verified:
    with located(path):
        return load_cartridge(read_input(path), device_context())[0]


def _file_fingerprint(path: Path) -> object:
    with suppress(OSError):
        status = path.stat()
        return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return None


def _locked_cartridge(project: Project, entry: LockEntry, sources: Sources) -> Verified:
    """Return the cartridge that an entry pins, from the cache or else from its Exchange."""
    with suppress(Unreachable):
        return load_from_cache(entry, device_context())
    exchange = sources.open(project.source_of(entry), expected=entry.exchange)
    verified = exchange.download(exchange.pinned(entry.coordinate, entry.digest)).verified
    require_matches_lock(entry, verified)
    return verified


def _require_unedited(project: Project, entry: LockEntry, verified: Verified) -> None:
    """Raise `Refused` if an installed file was edited or deleted, since an agent may run those."""
    for name, receipt in content_of(verified).receipts.items():
        for folder in (each / name for each in project.folders_of(entry)):
            differences = compare_skill(receipt, folder) if folder.is_dir() else None
            if changed := differences and [*differences.edited, *differences.missing]:
                message = (
                    f"These installed files are not as they were signed: {listing(changed)}. "
                    "Run `cartex audit`."
                )
                raise Refused(error("content-changed", message, project.shown(folder)))
