"""Offer the skills of an Exchange, which is a static site of signed artifacts.

A search uses the Exchange's signed index, and downloads only cartridges that hold several skills. A
read fetches the root and the cartridge again, so it notices a withdrawal or a changed file however
long the process has run. The Exchange's key is pinned on first use, as an install pins it.
"""

import time
from collections.abc import Callable
from contextlib import suppress

from cartex.agent.skills.source import AdmittedCartridge, SkillHit, SkillSource
from cartex.client.sources.device import state_fingerprint
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.locations import is_remote
from cartex.client.sources.obtain import Obtainer
from cartex.client.sources.pinning import Sources
from cartex.core.base.findings import Refused, passes, refuse_errors
from cartex.core.base.kinds import CARTRIDGE
from cartex.core.base.specs import Spec
from cartex.core.exchange.catalog import CatalogEntry
from cartex.core.exchange.merkle import LARGEST_NODE
from cartex.core.exchange.root import ROOT_FILE
from cartex.core.search import corpus, routing
from cartex.core.search.documents import Document
from cartex.core.search.index import Hit, SearchIndex
from cartex.system import clock

MAX_AGE_SECONDS = 30
"""How long a search may rely on what a remote Exchange last said. A read never does."""
_SPARE_HITS = 5
"""How many more hits to ask the index for, since some may hold no skill that can be offered."""
_HITS_FOR_A_NAME = 50


class ExchangeSource(SkillSource):
    """The newest release of each cartridge in one Exchange."""

    def __init__(self, location: str, notify: Callable[[str], None]) -> None:
        self.location, self._notify = location, notify
        self._exchange: OpenExchange | None = None
        self._opened_at = 0.0
        self._device_state: object = None
        self._inner_indexes: dict[str, SearchIndex] = {}
        """An index of the skills in each cartridge that has several, by the cartridge's digest."""

    def exchange(self) -> OpenExchange:
        """Return the Exchange to search, and open it again if it or this device may have changed."""
        old = self._exchange
        if old and self._is_current(old):
            refuse_errors(old.root.expiry_faults(clock.now()))
            return old
        self._exchange = None
        new = Sources(self._notify).open(self.location)
        if not (old and new.take_over_reads(old)):
            self._inner_indexes.clear()
        self._exchange, self._opened_at, self._device_state = new, time.time(), state_fingerprint()
        return new

    def search(self, query: str, limit: int) -> list[SkillHit]:
        """Return the best skills. Those of one cartridge all get that cartridge's score."""
        exchange, found = self.exchange(), list[SkillHit]()
        # The final space marks the last word as complete, so that it is not matched as a prefix.
        for hit in exchange.search(f"kind:cartridge {query} ", limit + _SPARE_HITS):
            release = _release_of(exchange, hit)
            if release and passes(exchange.objections(release)):
                found += (
                    SkillHit(
                        name,
                        release.coordinate,
                        release.keyid,
                        description,
                        hit.score,
                        release.lifecycle.status,
                    )
                    for name, description in self._skills_in(exchange, release, hit, query).items()
                )
            if len(found) >= limit:
                break
        return found[:limit]

    def owners_of(self, name: str) -> set[str]:
        """Look the name up in the search index, since the catalog is ordered by publisher and id."""
        hits = self.exchange().search(
            f"kind:cartridge {name} ", _HITS_FOR_A_NAME, ("status:withdrawn",)
        )
        return {
            f"{hit.document.about['publisher']}/{hit.id}"
            for hit in hits
            if name in (hit.id, *_indexed_skills(hit.document))
        }

    def owners(self) -> list[str]:
        """Return the cartridges in the catalog."""
        exchange = self.exchange()
        releases = exchange.reading(lambda: list(exchange.catalog))
        return list({each.coordinate.owner for each in releases if each.kind == CARTRIDGE.name})

    def has(self, owner: str) -> bool:
        """Return whether the catalog lists a cartridge of this name."""
        publisher, _, name = owner.partition("/")
        releases = self.exchange().versions(publisher, name)
        return any(release.kind == CARTRIDGE.name for release in releases)

    def admit(self, owner: str, obtainer: Obtainer) -> AdmittedCartridge:
        """Download the release that an install would choose, and check it as an install does."""
        publisher, _, name = owner.partition("/")
        exchange, release = obtainer.find(
            Spec(CARTRIDGE.name, publisher, name, None), self.location
        )
        exchange.uses_cache = False
        obtained = obtainer.obtain(exchange, release)
        return AdmittedCartridge(obtained.verified, obtained.findings, obtained.vouched_by)

    def _is_current(self, exchange: OpenExchange) -> bool:
        if self._device_state != state_fingerprint():
            return False
        if is_remote(exchange.location):
            # A monotonic clock would stop while a laptop sleeps.
            return 0 <= time.time() - self._opened_at < MAX_AGE_SECONDS
        return exchange.fetch(ROOT_FILE, LARGEST_NODE) == exchange.root_file

    def _skills_in(
        self, exchange: OpenExchange, release: CatalogEntry, hit: Hit, query: str
    ) -> dict[str, str]:
        """Return the description of each of a cartridge's skills that match, the best first."""
        names = _indexed_skills(hit.document)
        if len(names) <= 1:
            return dict.fromkeys(names, hit.document.description)
        with suppress(Refused):  # One damaged cartridge doesn't hide the other hits.
            if release.digest not in self._inner_indexes:
                documents = corpus.documents_inside(exchange.download(release).verified.artifact)
                index = SearchIndex.from_documents(routing.skills_among(documents))
                self._inner_indexes[release.digest] = index
            index = self._inner_indexes[release.digest]
            # If only the cartridge's own name or description matched, any of its skills may fit.
            inner = index.search(f"{query} ", 3) or index.search("kind:skill", 3)
            return {each.id: each.document.description for each in inner}
        return {}


def _indexed_skills(document: Document) -> set[str]:
    """Return the names of the skills whose instructions a cartridge's index entry holds."""
    paths = (file.partition("/") for file, _ in document.body)
    return {folder for folder, _, name in paths if name.lower() == "skill.md"}


def _release_of(exchange: OpenExchange, hit: Hit) -> CatalogEntry | None:
    about = hit.document.about
    releases = exchange.versions(str(about.get("publisher")), str(hit.id))
    wanted = (CARTRIDGE.name, about.get("version"))
    return next((each for each in releases if (each.kind, each.version) == wanted), None)
