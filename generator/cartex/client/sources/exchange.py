"""Read the catalog, search index, keys and artifacts of an Exchange, and verify all that is read.

An Exchange is a static site of artifacts. Its root, `exchange.json`, is signed, and every other
file is checked against a digest that leads back to the root. Files come through the `fetch`
function that the caller gives, or from the artifact cache. This module writes nothing.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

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


class Download(NamedTuple):
    """The bytes of a release's file, and the verified artifact that they hold."""

    data: bytes
    verified: Verified


class OpenExchange:
    """One build of an Exchange, whose root has a valid signature and has not expired.

    This class does not check whose key signed the root. `pinning` does.
    """

    def __init__(self, location: str, fetch: Fetch, context: Context) -> None:
        self.location = location
        self.fetch = fetch
        self.context = context
        self.root_file = fetch(ROOT_FILE, LARGEST_NODE)
        self.signed = read_root(self.root_file, context)
        self.root = self.signed.root
        refuse_errors(self.root.expiry_faults(context.now))
        self.anchor = Anchor.first(self.signed, context.ed25519)
        self.manifest = Manifest(self.root.manifest, self._fetch_within_limits)
        self._keys: dict[str, PublisherKeys] = {}

    def _fetch_within_limits(self, path: str, max_bytes: int) -> bytes:
        """Fetch a file unless its listed size is over the limit. An operator can sign any size."""
        self.context.limits.enforce("cartridge_bytes", max_bytes, "The file's size", path)
        return self.fetch(path, max_bytes)

    @cached_property
    def catalog(self) -> Catalog:
        """The list of the Exchange's releases."""
        return Catalog(self.root.catalog, self.manifest)

    @cached_property
    def index(self) -> "SearchIndex":
        """The Exchange's search index, whose files are fetched as queries need them."""
        from cartex.core.search import layout
        from cartex.core.search.index import SearchIndex

        def fetch_one(name: str) -> bytes:
            return self.fetch(layout.file_path(name), self.context.limits.document_bytes)

        def fetch_all(names: list[str]) -> Iterable[bytes]:
            with threads() as pool:
                return list(pool.map(fetch_one, names))

        return SearchIndex(self.root.search, fetch_all)

    def keys_of(self, publisher: str) -> PublisherKeys:
        """Return the keys, revocations and rotations that the Exchange lists for a publisher."""
        if publisher not in self._keys:
            self._keys[publisher] = PublisherKeys.of(self.manifest, publisher)
        return self._keys[publisher]

    def download(self, release: CatalogEntry) -> Download:
        """Fetch a release, and verify it under the keys and revocations that the Exchange lists.

        Raise `Refused` if the file is not the release that the catalog describes.
        """
        coordinate = release.coordinate
        path = ARTIFACTS + coordinate.registry_path
        if (entry := self.manifest.find(path)) is None:
            raise uncovered(path)
        data = cache.read_artifact(entry.digest) or self.manifest.read_entry(path, entry)
        policy = TrustPolicy(self.keys_of(coordinate.publisher).registry)
        with located(str(coordinate)):
            verified = verify.load(data, replace(self.context, policy=policy))
            actual = (verified.coordinate, verified.report.digest, verified.report.keyid)
            if actual != (coordinate, release.digest, release.keyid):
                message = (
                    "The Exchange serves other content in its place, "
                    f"signed as {verified.coordinate}."
                )
                raise Refused(error("pin-mismatch", message))
        return Download(data, verified)
