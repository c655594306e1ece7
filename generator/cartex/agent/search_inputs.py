"""Open what `--in` names, so that it can be searched: Exchanges, artifacts and exports of `acs`.

An Exchange is a static site of signed artifacts. It and every artifact are verified. An export of
`acs`, the command line of the OACS memory store, is plain JSON records with no signature to check.

This module reads local files, and downloads index files and artifacts from Exchanges. It installs
nothing and pins no new Exchange, but this device remembers each build that it has seen.
For a cartridge with unsigned memories it calls `cartex.agent.memory`, which may run git.
"""

from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from cartex.client.install.failures import Failure, recording_failure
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
from cartex.core.base.findings import passes
from cartex.core.oacs.records import Record, find_records
from cartex.core.parsing import jsontext
from cartex.core.search import corpus, routing
from cartex.core.search.analysis import chunks
from cartex.core.search.documents import Document
from cartex.core.search.index import Hit, SearchIndex
from cartex.core.search.query import Query
from cartex.core.trust.context import Context
from cartex.system.files import located, read_input

_MAX_DOWNLOADS_FOR_ROUTING = 12


def is_exchange(location: str) -> bool:
    """Return whether `location` is a URL, a folder or a source's name, rather than a single file."""
    is_url_or_folder = (
        is_remote(location) or location.startswith("file:") or Path(location).is_dir()
    )
    return is_url_or_folder or location in Device.load().named


@dataclass
class SearchInputs:
    """The Exchanges, and the content of the files, that one command searches."""

    exchanges: list[OpenExchange] = field(default_factory=list)
    documents: list[Document] = field(default_factory=list)
    """The skills, knowledge and other content of the artifacts, apart from OACS records."""
    artifacts: list[Artifact] = field(default_factory=list)
    """The artifacts that were given as files, or downloaded."""
    records: list[Record] = field(default_factory=list)
    """The OACS records, from capsule bundles and exports."""
    memories: list[Document] = field(default_factory=list)
    """The active memories among `records`, as documents to search."""
    failures: list[Failure] | None = None
    """If this is a list, an input that fails is added to it, and the others are still searched."""

    @classmethod
    def open(
        cls, locations: Iterable[str], context: Context, failures: list[Failure] | None = None
    ) -> "SearchInputs":
        """Open each Exchange and read each file.

        If one fails verification, add it to `failures`, or without that list raise `Refused`.
        """
        inputs, sources = cls(failures=failures), Sources()
        for location in locations:
            with inputs._trying(location):
                if is_exchange(location):
                    inputs.exchanges.append(sources.open(location, pin=False))
                else:
                    with located(location):
                        inputs._add_file(read_input(Path(location)), context)
        return inputs

    def _trying(self, location: str) -> AbstractContextManager[None]:
        if self.failures is None:
            return nullcontext()
        return recording_failure(location, self.failures)

    def search(self, query: str, limit: int, include: Iterable[str] = ()) -> list[Hit]:
        """Return the best `limit` hits of all the inputs. `include` is as in `SearchIndex.search`.

        Each Exchange is searched in its own index, and all the files together in one more.
        """
        include = tuple(include)
        hits: list[Hit] = []
        for exchange in self.exchanges:
            with self._trying(exchange.location):
                hits += exchange.search(query, limit, include)
        documents = self.documents + self.memories
        if Query.parse(query).filters_on_content:
            documents = corpus.with_content_facets(documents, self.artifacts)
        hits += SearchIndex.from_documents(documents).search(query, limit, include=include)
        return sorted(hits, key=lambda hit: -hit.score)[:limit]

    def route(self, request: str) -> routing.RoutingDecision:
        """Return which skill should handle `request`. Only verified cartridges are considered.

        If the only input is an Exchange, and its best cartridges hold one skill each, its index
        decides. Otherwise the best cartridges are downloaded, and the skills in them are compared.
        """
        if len(self.exchanges) == 1 and not self.documents:
            choice = self.exchanges[0].choose(request)
            skills = [_skills_of(self.exchanges[0], hit) for hit in choice.candidates]
            if all(len(of_cartridge) == 1 for of_cartridge in skills):
                return routing.decision_of(choice, [skill for (skill,) in skills])
        # Without its quotes, the request demands no phrase.
        words = " ".join(chunks(request))
        self.download_best_matches(words, ["cartridge"], _MAX_DOWNLOADS_FOR_ROUTING)
        return routing.route(request, self.documents)

    def download_best_matches(self, query: str, kinds: Iterable[str], limit: int) -> None:
        """Download up to `limit` matching artifacts from each Exchange, and add their content.

        One that this device knows to be withdrawn, or signed by a revoked key, is left out.
        """
        # The final space stops the search from treating the last word as unfinished.
        filtered_query = " ".join([*(f"kind:{kind}" for kind in kinds), query, ""])
        for exchange in self.exchanges:
            for hit in exchange.search(filtered_query, limit):
                if artifact := _download(exchange, hit):
                    self._add_artifact(artifact)

    def _add_file(self, data: bytes, context: Context) -> None:
        """Add an artifact, or else the OACS records in a JSON file that is not an artifact."""
        try:
            self._add_artifact(verify.load(data, context).artifact)
        except (UnknownKind, jsontext.InvalidJson):
            records = list(find_records(jsontext.parse(data, context.limits, allow_nan=True)))
            self.records += records
            self.memories += corpus.oacs_memory_documents(records, {})

    def _add_artifact(self, artifact: Artifact) -> None:
        """Add an artifact's content, with those of its unsigned memories that this device uses."""
        self.artifacts.append(artifact)
        if isinstance(artifact, CapsuleBundle):
            self.records += artifact.records
            self.memories += corpus.documents_inside(artifact)
        else:
            self.documents += corpus.documents_inside(artifact)
        if isinstance(artifact, Cartridge) and artifact.save_rows:
            # Few cartridges have such memories, so other searches needn't wait for this import.
            from cartex.agent.memory import list_memories

            origin = corpus.origin_of(artifact) | {"zone": "save"}
            self.documents += (
                corpus.memory_document(Memory.read(memory.record), origin)
                for memory in list_memories(artifact)
                if memory.state == "usable"
            )


def _download(exchange: OpenExchange, hit: Hit) -> Artifact | None:
    """Return the verified artifact that `hit` stands for, or None if this device objects to it."""
    about = hit.document.about
    wanted = (about.get("kind"), about.get("version"))
    for release in exchange.versions(str(about.get("publisher")), str(hit.id)):
        if (release.kind, release.version) == wanted and passes(exchange.objections(release)):
            _, verified = exchange.download(release)
            return verified.artifact
    return None


def _skills_of(exchange: OpenExchange, hit: Hit) -> list[Document]:
    artifact = _download(exchange, hit)
    return routing.skills_among(corpus.documents_inside(artifact)) if artifact else []
