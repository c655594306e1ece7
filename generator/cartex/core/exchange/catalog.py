"""The format of an Exchange's catalog, which lists its releases, and a reader for it.

An Exchange is a published static site. Its catalog is split into JSON files called shards, by a
hash of each artifact's name, so that a client that looks up one name downloads one shard. This
module also defines the file that holds a cartridge's levels (signed ratings). Files are read only
through a `Manifest`, which checks each against the Exchange's signature.
"""

from collections.abc import Iterator
from typing import Literal

from cartex.core.artifacts.lifecycle import Lifecycle
from cartex.core.artifacts.staffing_profile import Profile
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import bare, sha256_hex
from cartex.core.base.digraph import adjacency
from cartex.core.base.limits import LIMITS
from cartex.core.exchange.merkle import Manifest
from cartex.core.parsing import jsontext
from cartex.core.parsing.models import (
    CamelModel,
    Digest,
    Id,
    KeyId,
    Namespace,
    Natural,
    Some,
    Time,
    Version,
)

CATALOG_FOLDER = "data/catalog/"
_RELEASES_PER_SHARD = 100


class CatalogEntry(CamelModel):
    """What an Exchange says about one release."""

    kind: str
    publisher: Namespace
    id: Id
    version: Version
    digest: Digest
    """The digest of the signed content, which is not that of the whole file."""
    size: Natural
    keyid: KeyId
    signed_at: Time
    trust: str
    """The signer's label under the Exchange's own trust registry, when it was built."""
    name: str
    description: str
    tags: list[str]
    latest: bool
    lifecycle: Lifecycle
    properties: dict[str, Literal["pass", "fail", "skipped", "unknown"]] = {}
    """The build's verdicts on a plan or a workflow."""
    profile: Profile | None = None
    """For a cartridge, what it offers a team. It has a level only if the build verified one."""

    @property
    def coordinate(self) -> Coordinate:
        """Return the release's kind, publisher, id and version."""
        return Coordinate(self.kind, self.publisher, self.id, self.version)


class CatalogShard(CamelModel):
    """Every version of the artifacts whose names hash to one shard."""

    schema_version: Literal["cartex.catalog-shard/1"] = "cartex.catalog-shard/1"
    releases: list[CatalogEntry]


class CatalogTop(CamelModel):
    """The file that lists the digests of the shards of an Exchange's catalog."""

    schema_version: Literal["cartex.catalog/1"] = "cartex.catalog/1"
    shards: Some[Digest]


def catalog_path(digest: str) -> str:
    """Return the path in an Exchange of the catalog file that has this digest."""
    return f"{CATALOG_FOLDER}{bare(digest)}.json"


def levels_path(rom_digest: str) -> str:
    """Return the path in an Exchange of the levels of the cartridge that has this digest."""
    return f"data/levels/{bare(rom_digest)}.json"


class LevelsFile(CamelModel):
    """The level credentials for one cartridge, and the lists that say which are revoked."""

    schema_version: Literal["cartex.levels/1"] = "cartex.levels/1"
    credentials: list[jsontext.JsonObject] = []
    status_lists: list[jsontext.JsonObject] = []

    @classmethod
    def of(cls, manifest: Manifest, rom_digest: str) -> "LevelsFile":
        """Read a cartridge's levels from an Exchange. The result is empty if it has none."""
        path = levels_path(rom_digest)
        return cls.read(jsontext.parse(manifest.read(path)), path) if manifest.find(path) else cls()


def shard_count(items: int, per_shard: int) -> int:
    """Return how many shards are needed for an average of at most `per_shard` items.

    The number is a power of two, so adding an item rarely changes it and moves the other items.
    """
    return 1 << (max(0, items - 1) // per_shard).bit_length()


def _shard_index(publisher: str, name: str, shards: int) -> int:
    return int(sha256_hex(f"{publisher}/{name}".encode())[:8], 16) % shards


def shards_of(releases: list[Coordinate]) -> list[list[Coordinate]]:
    """Divide releases into shards. All the versions of one name go into the same shard."""
    shards: list[list[Coordinate]] = [
        [] for _ in range(shard_count(len(releases), _RELEASES_PER_SHARD))
    ]
    for release in releases:
        shards[_shard_index(release.publisher, release.id, len(shards))].append(release)
    return shards


class Catalog:
    """Reads an Exchange's catalog, and fetches each shard only when it is needed."""

    def __init__(self, top_digest: str, manifest: Manifest) -> None:
        self._manifest = manifest
        self._shard_digests = CatalogTop.read(self._read_file(top_digest)).shards
        self._shards: dict[str, dict[tuple[str, str], list[CatalogEntry]]] = {}

    def _read_file(self, digest: str) -> object:
        """Fetch and parse the catalog file with this digest. Raise `Tampered` if it differs.

        The signed root gives the top file's digest, and the top file gives each shard's.
        """
        path = catalog_path(digest)
        return jsontext.parse(self._manifest.read_by_digest(path, digest, LIMITS.document_bytes))

    def _read_shard(self, digest: str) -> dict[tuple[str, str], list[CatalogEntry]]:
        """Return a shard's releases, by their publisher and id."""
        if digest not in self._shards:
            shard = CatalogShard.read(self._read_file(digest))
            self._shards[digest] = adjacency(
                ((entry.publisher, entry.id), entry) for entry in shard.releases
            )
        return self._shards[digest]

    def versions(self, publisher: str, name: str) -> list[CatalogEntry]:
        """Return every release with this publisher and id, of any kind."""
        digest = self._shard_digests[_shard_index(publisher, name, len(self._shard_digests))]
        return list(self._read_shard(digest).get((publisher, name), ()))

    def __iter__(self) -> Iterator[CatalogEntry]:
        for digest in dict.fromkeys(self._shard_digests):
            for releases in self._read_shard(digest).values():
                yield from releases
