"""An Exchange whose root has been verified. All else is read through that root."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from cartex.client.sources import cache
from cartex.core import verify
from cartex.core.base.findings import Refused, error, refuse_errors
from cartex.core.exchange.anchor import Anchor
from cartex.core.exchange.catalog import Catalog, CatalogEntry
from cartex.core.exchange.merkle import LARGEST_NODE, Fetch, Manifest, uncovered
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE, read_root
from cartex.core.trust.context import Context
from cartex.core.trust.policy import TrustPolicy
from cartex.core.verify import Verified
from cartex.system.files import located
from cartex.system.parallel import threads

if TYPE_CHECKING:
    from cartex.core.search.index import SearchIndex


class OpenExchange:
    def __init__(self, location: str, fetch: Fetch, context: Context) -> None:
        self.location, self.fetch, self.context = location, fetch, context
        self.root_file = fetch(ROOT_FILE, LARGEST_NODE)
        self.signed = read_root(self.root_file, context)
        self.root = self.signed.root
        refuse_errors(self.root.expiry_faults(context.now))
        self.anchor = Anchor.first(self.signed, context.ed25519)
        self.manifest = Manifest(self.root.manifest, self._fetch_within_limits)
        self._keys: dict[str, PublisherKeys] = {}

    def _fetch_within_limits(self, path: str, most: int) -> bytes:
        """The operator signs the sizes, and may sign any."""
        self.context.limits.enforce("cartridge_bytes", most, "The file's size", path)
        return self.fetch(path, most)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.root.catalog, self.manifest)

    @cached_property
    def index(self) -> "SearchIndex":
        from cartex.core.search import layout
        from cartex.core.search.index import SearchIndex

        def fetch_all(names: list[str]) -> Iterable[bytes]:
            most = self.context.limits.document_bytes
            with threads() as pool:
                return list(pool.map(lambda name: self.fetch(layout.file_path(name), most), names))

        return SearchIndex(self.root.search, fetch_all)

    def keys_of(self, publisher: str) -> PublisherKeys:
        if publisher not in self._keys:
            self._keys[publisher] = PublisherKeys.of(self.manifest, publisher)
        return self._keys[publisher]

    def download(self, release: CatalogEntry) -> tuple[bytes, Verified]:
        """It is verified under the keys and revocations that the Exchange publishes."""
        at = release.coordinate
        path = ARTIFACTS + at.registry_path
        if (entry := self.manifest.find(path)) is None:
            raise uncovered(path)
        data = cache.read(entry.digest) or self.manifest.read_entry(path, entry)
        policy = TrustPolicy(self.keys_of(at.publisher).registry)
        with located(str(at)):
            verified = verify.load(data, replace(self.context, policy=policy))
            found = (verified.coordinate, verified.report.digest, verified.report.keyid)
            if found != (at, release.digest, release.keyid):
                message = f"The Exchange serves other content in its place, signed as {found[0]}."
                raise Refused(error("pin-mismatch", message))
        return data, verified
