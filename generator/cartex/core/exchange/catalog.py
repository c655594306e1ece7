"""The catalog: what an Exchange says of each release, in shards that a client reads one at a time."""

from collections.abc import Iterator
from typing import Literal

from cartex.core.artifacts.lifecycle import Lifecycle
from cartex.core.artifacts.staffing_profile import Profile
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.digests import bare, sha256_hex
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

_SHARD_SIZE = 100


class CatalogEntry(CamelModel):
    kind: str
    publisher: Namespace
    id: Id
    version: Version
    digest: Digest
    """Of the signed content."""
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
    """A cartridge's. Its level is one that the build found proven."""

    @property
    def coordinate(self) -> Coordinate:
        return Coordinate(self.kind, self.publisher, self.id, self.version)


class CatalogShard(CamelModel):
    """Every version of the artifacts whose names hash to one shard."""

    schema_version: Literal["cartex.catalog-shard/1"] = "cartex.catalog-shard/1"
    releases: list[CatalogEntry]


class CatalogTop(CamelModel):
    """The shards of an Exchange's catalog."""

    schema_version: Literal["cartex.catalog/1"] = "cartex.catalog/1"
    shards: Some[Digest]


def catalog_path(digest: str) -> str:
    return f"data/catalog/{bare(digest)}.json"


def levels_path(rom_digest: str) -> str:
    return f"data/levels/{bare(rom_digest)}.json"


class LevelsFile(CamelModel):
    """The credentials that a registry keeps beside one cartridge, and their status lists."""

    schema_version: Literal["cartex.levels/1"] = "cartex.levels/1"
    credentials: list[jsontext.JsonObject] = []
    status_lists: list[jsontext.JsonObject] = []

    @classmethod
    def of(cls, manifest: Manifest, rom_digest: str) -> "LevelsFile":
        path = levels_path(rom_digest)
        return cls.read(jsontext.parse(manifest.read(path)), path) if manifest.find(path) else cls()


def shard_count(items: int, per_shard: int) -> int:
    """A power of two, so that one more item rarely moves the others."""
    return 1 << (max(0, items - 1) // per_shard).bit_length()


def _shard_of(publisher: str, name: str, shards: int) -> int:
    return int(sha256_hex(f"{publisher}/{name}".encode())[:8], 16) % shards


def shards_of(releases: list[Coordinate]) -> list[list[Coordinate]]:
    shards: list[list[Coordinate]] = [[] for _ in range(shard_count(len(releases), _SHARD_SIZE))]
    for at in releases:
        shards[_shard_of(at.publisher, at.id, len(shards))].append(at)
    return shards


class Catalog:
    def __init__(self, top: str, manifest: Manifest) -> None:
        self._manifest = manifest
        self._shards = CatalogTop.read(jsontext.parse(manifest.read(catalog_path(top)))).shards

    def _shard(self, digest: str) -> list[CatalogEntry]:
        return CatalogShard.read(jsontext.parse(self._manifest.read(catalog_path(digest)))).releases

    def versions(self, publisher: str, name: str) -> list[CatalogEntry]:
        """Every release under this name, of any kind."""
        shard = self._shard(self._shards[_shard_of(publisher, name, len(self._shards))])
        return [r for r in shard if (r.publisher, r.id) == (publisher, name)]

    def __iter__(self) -> Iterator[CatalogEntry]:
        for digest in dict.fromkeys(self._shards):
            yield from self._shard(digest)
