"""Read the releases and the publishers' keys of one build of an Exchange (a published static site).

All that is returned was checked against the build's signed root, and each file is fetched only
once. The caller supplies the function that fetches a file.
"""

from functools import cached_property

from cartex.core.exchange.catalog import Catalog
from cartex.core.exchange.merkle import Fetch, Manifest
from cartex.core.exchange.publishers import PublisherKeys
from cartex.core.exchange.root import SignedRoot


class SignedBuild:
    """A signed root, and the files that it covers. The key that signed it may be untrusted."""

    def __init__(self, signed: SignedRoot, fetch: Fetch) -> None:
        self.signed = signed
        self.manifest = Manifest(signed.root.manifest, fetch)
        self._keys: dict[str, PublisherKeys] = {}

    @cached_property
    def catalog(self) -> Catalog:
        """The list of the build's releases."""
        return Catalog(self.signed.root.catalog, self.manifest)

    def keys_of(self, publisher: str) -> PublisherKeys:
        """Return the keys, revocations and rotations that the build lists for a publisher."""
        if publisher not in self._keys:
            self._keys[publisher] = PublisherKeys.of(self.manifest, publisher)
        return self._keys[publisher]
