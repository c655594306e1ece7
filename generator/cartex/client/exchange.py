"""An Exchange whose root has been verified. All else is read through that root."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from cartex.core import verification
from cartex.core.context import Context
from cartex.core.exchange.catalog import Catalog, Release
from cartex.core.exchange.merkle import Fetch, Manifest
from cartex.core.exchange.root import ARTIFACTS, ROOT_FILE, read_root
from cartex.core.findings import Refused, error, refuse_errors
from cartex.core.search import layout
from cartex.core.search.index import SearchIndex
from cartex.core.verification import Verified
from cartex.system.files import located

_LARGEST_ROOT = 1 << 20
PARALLEL = 8


class OpenExchange:
    def __init__(self, fetch: Fetch, context: Context) -> None:
        self.fetch, self.context = fetch, context
        self.root_file = fetch(ROOT_FILE, _LARGEST_ROOT)
        self.signed = read_root(self.root_file, context)
        self.root = self.signed.root
        refuse_errors(self.root.expiry_faults(context.now))
        self.manifest = Manifest(self.root.manifest, fetch)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.root.catalog, self.manifest)

    @cached_property
    def index(self) -> SearchIndex:
        def fetch_all(names: list[str]) -> Iterable[bytes]:
            with ThreadPoolExecutor(PARALLEL) as pool:
                return list(
                    pool.map(
                        lambda name: self.fetch(
                            layout.file_path(name), self.context.limits.document_bytes
                        ),
                        names,
                    )
                )

        return SearchIndex(self.root.search, fetch_all)

    def download(self, release: Release) -> tuple[bytes, Verified]:
        at = release.coordinate
        data = self.manifest.read(ARTIFACTS + at.registry_path)
        with located(str(at)):
            verified = verification.load(data, self.context)
            if (verified.coordinate, verified.report.digest, verified.report.keyid) != (
                at,
                release.digest,
                release.keyid,
            ):
                raise Refused(
                    error(
                        "pin-mismatch",
                        f"The Exchange serves {verified.coordinate} with other content in its place.",
                    )
                )
        return data, verified
