"""Read the catalog, search index, keys and artifacts of an Exchange, and verify all that is read.

An Exchange is a static site of artifacts. Its root, `exchange.json`, is signed, and every other
file is checked against a digest that leads back to the root. Files come through the caller's
`Fetcher`, or from the artifact cache. What is read about withdrawals and keys is recorded in this
device's state.

An Exchange can be rebuilt between two requests, and the old build's files are then gone. So when a
read fails, the root is fetched again, and the read is repeated in the new build if there is one.
"""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from cartex.client.sources import cache
from cartex.client.sources.device import Device
from cartex.client.sources.learning import learn_from_new_build
from cartex.client.sources.locations import Fetcher
from cartex.core import verify
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, error, refuse_errors
from cartex.core.exchange.anchor import Anchor
from cartex.core.exchange.build import SignedBuild
from cartex.core.exchange.catalog import Catalog, CatalogEntry
from cartex.core.exchange.merkle import LARGEST_NODE, FileChanged, FileMissing, Manifest, uncovered
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE, Root, SignedRoot, read_root
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.core.verify import Verified
from cartex.system.exchange_folder import MAX_REBUILDS, keeps_changing
from cartex.system.files import located
from cartex.system.parallel import threads

if TYPE_CHECKING:
    from cartex.core.search.choosing import Choice
    from cartex.core.search.index import Hit, SearchIndex

Result = TypeVar("Result")

UPLOAD_PAUSE_SECONDS = 0.3
"""How long to wait, once, for the new root of an Exchange whose other files have changed."""


class Download(NamedTuple):
    """The bytes of a release's file, and the verified artifact that they hold."""

    data: bytes
    verified: Verified


class OpenExchange:
    """The current build of an Exchange, whose root is signed, accepted and not expired.

    `accept` is called with each root. It returns the root's anchor, or raises `Refused`.
    """

    def __init__(
        self,
        location: str,
        fetcher: Fetcher,
        context: Context,
        device: Device,
        accept: Callable[[SignedRoot], Anchor],
    ) -> None:
        self.location = location
        self.context = context
        self.device = device
        self.uses_cache = True
        """Whether `download` may take a file from the cache, and so miss a change to it here."""
        self._fetcher, self._accept = fetcher, accept
        self._has_paused = self._is_reading = False
        self._index: SearchIndex | None = None
        self.build: SignedBuild
        self.root_file: bytes
        self._root_file = b""
        """The root that was last fetched, even if it was refused."""
        self._retrying(lambda: self._adopt(self._fetch_root()), on_rebuild=lambda root_file: None)

    @property
    def signed(self) -> SignedRoot:
        """The build's root, with its signature and its digest."""
        return self.build.signed

    @property
    def root(self) -> Root:
        """The build's root."""
        return self.build.signed.root

    @property
    def manifest(self) -> Manifest:
        """The build's list of files. Use it inside `reading`."""
        return self.build.manifest

    @property
    def catalog(self) -> Catalog:
        """The build's list of releases. Use it inside `reading`."""
        return self.build.catalog

    def fetch(self, path: str, max_bytes: int) -> bytes:
        """Fetch a file that the caller must verify. Use it inside `reading`."""
        return self._fetcher.fetch(path, max_bytes)

    def reading(self, read: Callable[[], Result]) -> Result:
        """Return what `read` does, and call it again if the Exchange was rebuilt meanwhile."""
        if self._is_reading:  # The outermost call repeats all its work, so that it sees one build.
            return read()
        self._is_reading = True
        try:
            return self._retrying(read, on_rebuild=self._adopt)
        finally:
            self._is_reading = False

    def versions(self, publisher: str, name: str) -> list[CatalogEntry]:
        """Return every release with this publisher and id, of any kind."""
        releases = self.reading(lambda: self.build.catalog.versions(publisher, name))
        build, owner = self.build, f"{publisher}/{name}"
        self.device.update(lambda device: device.trust.learn_releases(build, owner))
        return releases

    def pinned(self, coordinate: Coordinate, digest: str) -> CatalogEntry:
        """Return a release's catalog entry. Raise `Refused` if it is gone, or has another digest."""
        releases = self.versions(coordinate.publisher, coordinate.id)
        release = next((each for each in releases if each.coordinate == coordinate), None)
        build, is_listed = self.build, release is not None and release.digest == digest
        # A large lock file would be slow if each of its healthy entries were saved by itself.
        self.device.update(
            lambda device: device.trust.learn_use(build, coordinate, digest), save=not is_listed
        )
        if release is None:
            message = "The Exchange no longer lists it. It may have been taken down: stop using it."
            raise Refused(error("release-withdrawn", message, str(coordinate)))
        if not is_listed:
            message = f"It is pinned at {digest}, but the Exchange now has other content there."
            raise Refused(error("pin-mismatch", message, str(coordinate)))
        return release

    def keys_of(self, publisher: str) -> PublisherKeys:
        """Return the keys, revocations and rotations that the Exchange lists for a publisher."""
        keys = self.reading(lambda: self.build.keys_of(publisher))
        build = self.build
        self.device.update(
            lambda device: device.trust.learn_keys(build, publisher),
            save=any(key.is_revoked for key in keys.keys),
        )
        return keys

    def objections(self, release: CatalogEntry) -> list[Finding]:
        """Return what this or any other Exchange has said against a release or its key."""
        self.keys_of(release.publisher)
        self.versions(release.publisher, release.id)
        return self.device.trust.objections(
            release.coordinate, release.digest, release.keyid, release.signed_at, self.anchor
        )

    def search(self, query: str, limit: int, include: tuple[str, ...] = ()) -> list["Hit"]:
        """Search the Exchange's index, as `SearchIndex.search` does."""
        hits = self.reading(lambda: self._search_index().search(query, limit, include=include))
        for hit in hits:
            if hit.document.about.get("status") == "withdrawn":
                self.versions(str(hit.document.about.get("publisher")), str(hit.id))
        return hits

    def choose(self, request: str) -> "Choice":
        """Choose among the Exchange's cartridges, as `SearchIndex.choose` does."""
        return self.reading(lambda: self._search_index().choose(f"kind:cartridge {request}"))

    def download(self, release: CatalogEntry) -> Download:
        """Fetch a release, and verify it under the Exchange's keys and all known revocations.

        Raise `Refused` if the file is not the release that the catalog describes.
        """
        coordinate = release.coordinate
        path = ARTIFACTS + coordinate.registry_path

        def read() -> tuple[bytes, PublisherKeys]:
            keys = self.keys_of(coordinate.publisher)
            self.pinned(coordinate, release.digest)
            if (entry := self.manifest.find(path)) is None:
                raise uncovered(path)
            cached = cache.read_artifact(entry.digest) if self.uses_cache else None
            return cached or self.manifest.read_entry(path, entry), keys

        data, keys = self.reading(read)
        with located(str(coordinate)):
            verified = verify.load(data, replace(self.context, policy=TrustPolicy(keys.registry)))
            actual = (verified.coordinate, verified.report.digest, verified.report.keyid)
            if actual != (coordinate, release.digest, release.keyid):
                message = (
                    "The Exchange serves other content in its place, "
                    f"signed as {verified.coordinate}."
                )
                raise Refused(error("pin-mismatch", message))
            refuse_errors(
                self.device.trust.revocation_findings(
                    coordinate.publisher, release.keyid, verified.signature.signed_at, self.anchor
                )
            )
        return Download(data, verified)

    def take_over_reads(self, earlier: "OpenExchange") -> bool:
        """Reuse the catalog and index that `earlier` has read, and return True, if it is this build."""
        if is_same_build := earlier.root_file == self.root_file:
            self.build, self._index = earlier.build, earlier._index
        return is_same_build

    def expect_all_files(self) -> None:
        """Prepare to fetch every file, which an OCI registry can send as one download."""
        self._fetcher.expect_all_files()

    def _fetch_root(self) -> bytes:
        self._root_file = self.fetch(ROOT_FILE, LARGEST_NODE)
        return self._root_file

    def _adopt(self, root_file: bytes) -> None:
        """Make the build that has this root the current one. Raise `Refused` if it isn't accepted."""
        signed = read_root(root_file, self.context)
        refuse_errors(signed.root.expiry_faults(self.context.now))
        self.anchor = self._accept(signed)
        self.root_file = root_file
        self.build = SignedBuild(signed, self._fetch_within_limits)
        self._index = None
        learn_from_new_build(self.device, self.build)

    def _retrying(self, read: Callable[[], Result], on_rebuild: Callable[[bytes], None]) -> Result:
        """Call `read` until it succeeds, or fails although the Exchange is the same as before."""
        for _ in range(MAX_REBUILDS):
            try:
                return read()
            except Refused as refusal:
                is_worth_repeating = self._fetcher.repair() or self._pause_for_upload(refusal)
                if self._has_new_root():
                    on_rebuild(self._root_file)
                elif not is_worth_repeating:
                    raise
        raise keeps_changing(self.location)

    def _has_new_root(self) -> bool:
        """Fetch the root again, and return whether it is another one with a valid signature."""
        before = self._root_file
        with suppress(Refused):
            read_root(self._fetch_root(), self.context)
            return self._root_file != before
        return False

    def _pause_for_upload(self, refusal: Refused) -> bool:
        """Wait if an upload or a copy may be about to finish, and return whether it waited."""
        if self._has_paused or not isinstance(refusal, FileChanged | FileMissing):
            return False
        self._has_paused = True
        time.sleep(UPLOAD_PAUSE_SECONDS)
        return True

    def _fetch_within_limits(self, path: str, max_bytes: int) -> bytes:
        """Fetch a file unless its listed size is over the limit. An operator can sign any size."""
        self.context.limits.enforce("cartridge_bytes", max_bytes, "The file's size", path)
        return self.fetch(path, max_bytes)

    def _search_index(self) -> "SearchIndex":
        """Return the build's search index, whose files are fetched as queries need them."""
        from cartex.core.search import layout
        from cartex.core.search.index import SearchIndex

        def fetch_one(name: str) -> bytes:
            return self.fetch(layout.file_path(name), self.context.limits.document_bytes)

        def fetch_all(names: list[str]) -> Iterable[bytes]:
            with threads() as pool:
                return list(pool.map(fetch_one, names))

        if self._index is None:
            self._index = SearchIndex(self.root.search, fetch_all)
        return self._index
