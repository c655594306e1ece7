"""Collect the cartridges that could take part in a workflow, from files, folders and Exchanges.

A cartridge is a packaged agent. A workflow can ask that one has certain skills, or a level, which
is an independent verifier's signed rating. `cartex.core.artifacts.workflow.staffing` then chooses.

This module reads local files, and downloads catalogs and cartridges from Exchanges. It installs and
runs nothing. It pins no new Exchange, but this device remembers each build that it has seen.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from cartex.agent.search_inputs import is_exchange
from cartex.client.sources.exchange import OpenExchange
from cartex.client.sources.pinning import Sources
from cartex.core import verify
from cartex.core.artifacts.cartridge.artifact import Cartridge
from cartex.core.artifacts.reading import SQLITE_MAGIC
from cartex.core.artifacts.staffing_profile import Profile
from cartex.core.artifacts.workflow.staffing import TeamCandidate
from cartex.core.base import names
from cartex.core.base.coordinates import Coordinate
from cartex.core.base.findings import Finding, Refused, Unreachable, error, refuse_errors, warning
from cartex.core.exchange.catalog import CatalogEntry, LevelsFile, levels_path
from cartex.core.exchange.root import ROOT_FILE
from cartex.core.level.check import check_level, highest_proven
from cartex.core.parsing.jsontext import JsonObject
from cartex.core.trust.context import Context
from cartex.core.verify import Verified, load_cartridge
from cartex.registry.layout import CONFIG_FILE, Registry
from cartex.registry.ledger import Ledger
from cartex.registry.levels import LevelStore, read_document
from cartex.system.files import files_under, located, read_input


class _Listing(NamedTuple):
    exchange: OpenExchange
    entry: CatalogEntry


@dataclass
class CandidatePool:
    """The candidates for one workflow. Call `add` for each location, and `confirm` for each choice.

    If `context` says whom the user trusts to issue levels, every level is checked against that.
    Otherwise the levels that an Exchange or a registry accepts are used.
    """

    context: Context
    candidates: list[TeamCandidate] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    """A warning for each cartridge in a folder that was refused, and so is not a candidate."""
    _listings: dict[Coordinate, _Listing] = field(default_factory=dict)

    def add(self, location: str) -> None:
        """Add the cartridge file `location`, or all the cartridges in that folder or Exchange."""
        path = Path(location)
        if path.is_dir() and not (path / ROOT_FILE).exists():
            self._add_folder(path)
        elif is_exchange(location):
            self._add_exchange(Sources().open(location, pin=False))
        else:
            with located(path):
                verified, _ = load_cartridge(read_input(path), self.context)
                self.candidates.append(_candidate(verified, LevelStore([]), self.context, "active"))

    def confirm(self, coordinate: Coordinate) -> None:
        """Download a chosen cartridge, and raise `Refused` if its Exchange described it wrongly.

        A candidate from an Exchange is chosen by its catalog entry, so its own signed content must
        agree with that entry. A local candidate was read in full, and needs no such check.
        """
        if coordinate not in self._listings:
            return
        exchange, entry = self._listings[coordinate]
        assert entry.profile
        with located(str(coordinate)):
            context = self.context.with_spare_keys(exchange.keys_of(coordinate.publisher).registry)
            refuse_errors(exchange.objections(entry))
            data, _ = exchange.download(entry)
            verified = verify.load(data, context)
            actual = _candidate(verified, LevelStore([]), self.context, "active").profile
            # The level is not compared, because its credential may be stored outside the cartridge.
            if actual.model_copy(update={"level": entry.profile.level}) != entry.profile:
                message = (
                    "This cartridge is not what the Exchange's catalog says it is. "
                    "Tell the Exchange's operator."
                )
                raise Refused(error("pin-mismatch", message))

    @property
    def _user_names_issuers(self) -> bool:
        return bool(self.context.policy.registry or self.context.policy.issuer_keys)

    def _add_folder(self, folder: Path) -> None:
        """Add the cartridges under `folder`, with the levels in the JSON files under it.

        If the folder is a registry, each candidate also gets the status that it has there.
        """
        registry = Registry(folder)
        paths = [folder / name for name in sorted(files_under(folder))]
        documents: list[JsonObject] = []
        for path in paths:
            if path.suffix.lower() == ".json":
                with suppress(Refused, Unreachable):
                    documents.append(read_document(path))
        is_registry = (registry.root / CONFIG_FILE).exists()
        context = registry.context if is_registry and not self._user_names_issuers else self.context
        levels = LevelStore(documents)
        ledger = Ledger(registry) if is_registry else None
        for path in filter(_is_cartridge, paths):
            try:
                verified, _ = load_cartridge(read_input(path), context)
                status = ledger.lifecycle(verified.coordinate).status if ledger else "active"
                self.candidates.append(_candidate(verified, levels, context, status))
            except Refused as refusal:
                self.findings.append(
                    warning("candidate-refused", str(refusal.findings[0]), str(path))
                )

    def _add_exchange(self, exchange: OpenExchange) -> None:
        def read() -> list[tuple[CatalogEntry, TeamCandidate]]:
            return [
                (entry, self._listed_candidate(exchange, entry, entry.profile))
                for entry in exchange.catalog
                if entry.profile  # Only a cartridge has a profile.
            ]

        for entry, candidate in exchange.reading(read):
            self._listings[entry.coordinate] = _Listing(exchange, entry)
            self.candidates.append(candidate)

    def _listed_candidate(
        self, exchange: OpenExchange, entry: CatalogEntry, profile: Profile
    ) -> TeamCandidate:
        """Return the candidate for a catalog entry. It is downloaded only to check its level."""
        status = entry.lifecycle.status
        if self._user_names_issuers:
            has_credentials = exchange.manifest.find(levels_path(entry.digest))
            if has_credentials and status != "withdrawn":
                levels_file = LevelsFile.of(exchange.manifest, entry.digest)
                levels = LevelStore(levels_file.credentials + levels_file.status_lists)
                _, verified = exchange.download(entry)
                return _candidate(verified, levels, self.context, status)
            profile = profile.model_copy(update={"level": None})
        return TeamCandidate(entry.coordinate, entry.digest, profile, status)


def _candidate(
    verified: Verified, levels: LevelStore, context: Context, status: str
) -> TeamCandidate:
    """Return a verified cartridge as a candidate, with the best level that its credentials prove."""
    cartridge, coordinate, policy = verified.artifact, verified.coordinate, context.policy
    assert isinstance(cartridge, Cartridge)
    refuse_errors(names.check_name(names.VERSION, coordinate.version, "version"))
    context = replace(
        context, policy=replace(policy, status_lists=policy.status_lists + levels.status_lists)
    )
    credentials = cartridge.credentials + levels.about(cartridge.digest)
    level = highest_proven(
        check_level(credential, verified.report, context) for credential in credentials
    )
    profile = Profile.of(cartridge.contents(), level)
    return TeamCandidate(coordinate, cartridge.digest, profile, status)


def _is_cartridge(path: Path) -> bool:
    """Return whether `path` is a file that is named `*.acx`, or that has a cartridge's header."""
    if path.suffix.lower() == ".acx":
        return path.is_file()
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                header = file.read(72)
            # Bytes 68 to 71 of a SQLite file are its application id.
            return header.startswith(SQLITE_MAGIC) and header[68:] == b"ACX1"
    return False
