"""Whatever `--in` can name, opened and verified: Exchanges, artifacts, and `acs` exports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from cartex.client.sources.device import Device
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.locations import is_remote
from cartex.client.sources.pinning import Sources
from cartex.core import verify
from cartex.core.artifacts.base import Artifact
from cartex.core.artifacts.capsule.artifact import CapsuleBundle
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.cartridge.records import Memory
from cartex.core.artifacts.reading import UnknownKind
from cartex.core.oacs.records import Record, find_records
from cartex.core.parsing import jsontext
from cartex.core.search import corpus
from cartex.core.search.documents import Document
from cartex.core.search.index import Hit, SearchIndex
from cartex.core.trust.context import Context
from cartex.system.files import located, read_input


def is_exchange(location: str) -> bool:
    is_place = is_remote(location) or location.startswith("file:") or Path(location).is_dir()
    return is_place or location in Device.load().named


@dataclass
class Library:
    exchanges: list[OpenExchange] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    """What is inside the artifacts, OACS memories aside."""
    records: list[Record] = field(default_factory=list)
    memories: list[Document] = field(default_factory=list)
    """The memories among `records`, to search."""

    @classmethod
    def open(cls, locations: Iterable[str], context: Context) -> "Library":
        library = cls()
        for location in locations:
            if is_exchange(location):
                library.exchanges.append(Sources().open(location, pin=False))
            else:
                with located(location):
                    library._add_file(read_input(Path(location)), context)
        return library

    def _add_file(self, data: bytes, context: Context) -> None:
        try:
            self._add_artifact(verify.load(data, context).artifact)
        except (UnknownKind, jsontext.InvalidJson):
            records = list(find_records(jsontext.parse(data, context.limits, allow_nan=True)))
            self.records += records
            self.memories += corpus.memories(records, {})

    def _add_artifact(self, artifact: Artifact) -> None:
        if isinstance(artifact, CapsuleBundle):
            self.records += artifact.records
            self.memories += corpus.inside(artifact)
        else:
            self.documents += corpus.inside(artifact)
        if isinstance(artifact, Cartridge) and artifact.save_rows:
            from cartex.agent.memory import memory_rows

            origin = corpus.origin_of(artifact) | {"zone": "save"}
            usable = (row for row in memory_rows(artifact) if row.state == "usable")
            self.documents += (
                corpus.memory_document(Memory.read(row.record), origin) for row in usable
            )

    def search(self, query: str, limit: int, include: Iterable[str] = ()) -> list[Hit]:
        indexes = [exchange.index for exchange in self.exchanges]
        indexes.append(SearchIndex.from_documents(self.documents + self.memories))
        hits = [
            hit for index in indexes for hit in index.search(query, limit, include=tuple(include))
        ]
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def fetch_best(self, query: str, kinds: Iterable[str], most: int) -> None:
        """Download the artifacts of each Exchange that best match, to look inside them."""
        filtered = " ".join([*(f"kind:{kind}" for kind in kinds), query, ""])
        for exchange in self.exchanges:
            for hit in exchange.index.search(filtered, most):
                about = hit.document.about
                for release in exchange.catalog.versions(str(about.get("publisher")), str(hit.id)):
                    if (release.kind, release.version) == (about.get("kind"), about.get("version")):
                        self._add_artifact(exchange.download(release)[1].artifact)
