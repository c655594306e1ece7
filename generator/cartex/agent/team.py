"""The cartridges that could staff a workflow: those in folders, files and Exchanges."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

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


def _candidate(
    verified: Verified, levels: LevelStore, context: Context, status: str
) -> TeamCandidate:
    cartridge, at, policy = verified.artifact, verified.coordinate, context.policy
    assert isinstance(cartridge, Cartridge)
    refuse_errors(names.check_name(names.VERSION, at.version, "version"))
    context = replace(
        context, policy=replace(policy, status_lists=policy.status_lists + levels.status_lists)
    )
    credentials = cartridge.credentials + levels.about(cartridge.digest)
    proven = highest_proven(
        check_level(credential, verified.report, context) for credential in credentials
    )
    return TeamCandidate(at, cartridge.digest, Profile.of(cartridge.contents(), proven), status)


@dataclass
class Pool:
    """If the user names no issuer, an Exchange's or a registry's own judgement of levels stands."""

    context: Context
    candidates: list[TeamCandidate] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    _listed: dict[Coordinate, tuple[OpenExchange, CatalogEntry]] = field(default_factory=dict)

    @property
    def _judges_levels(self) -> bool:
        return bool(self.context.policy.registry or self.context.policy.issuer_keys)

    def gather(self, location: str) -> None:
        path = Path(location)
        if path.is_dir() and not (path / ROOT_FILE).exists():
            self._from_files(Registry(path), [path / name for name in sorted(files_under(path))])
        elif is_exchange(location):
            self.candidates += self._from_exchange(Sources().open(location, pin=False))
        else:
            with located(path):
                verified, _ = load_cartridge(read_input(path), self.context)
                self.candidates.append(_candidate(verified, LevelStore([]), self.context, "active"))

    def _from_files(self, folder: Registry, paths: list[Path]) -> None:
        documents: list[JsonObject] = []
        for path in paths:
            with suppress(Refused, Unreachable):
                documents += [read_document(path)] if path.suffix.lower() == ".json" else []
        is_registry = (folder.root / CONFIG_FILE).exists()
        context = folder.context if is_registry and not self._judges_levels else self.context
        levels, ledger = LevelStore(documents), Ledger(folder) if is_registry else None
        for path in filter(_is_cartridge, paths):
            try:
                verified, _ = load_cartridge(read_input(path), context)
                status = ledger.lifecycle(verified.coordinate).status if ledger else "active"
                self.candidates.append(_candidate(verified, levels, context, status))
            except Refused as refusal:
                self.findings.append(
                    warning("candidate-refused", str(refusal.findings[0]), str(path))
                )

    def _from_exchange(self, exchange: OpenExchange) -> Iterator[TeamCandidate]:
        for release in exchange.catalog:
            if profile := release.profile:
                self._listed[release.coordinate] = (exchange, release)
                status = release.lifecycle.status
                has_credentials = (
                    exchange.manifest.find(levels_path(release.digest))
                    if self._judges_levels
                    else None
                )
                if has_credentials and status != "withdrawn":
                    beside = LevelsFile.of(exchange.manifest, release.digest)
                    levels = LevelStore(beside.credentials + beside.status_lists)
                    yield _candidate(exchange.download(release)[1], levels, self.context, status)
                else:
                    profile = (
                        profile.model_copy(update={"level": None})
                        if self._judges_levels
                        else profile
                    )
                    yield TeamCandidate(release.coordinate, release.digest, profile, status)

    def confirm(self, at: Coordinate) -> None:
        """A catalog's word picks a cartridge. Its own signed content must then bear that out."""
        if at in self._listed:
            exchange, release = self._listed[at]
            with located(str(at)):
                context = self.context.with_spare_keys(exchange.keys_of(at.publisher).registry)
                verified = verify.load(exchange.download(release)[0], context)
                actual = _candidate(verified, LevelStore([]), self.context, "active").profile
                assert release.profile
                if actual.model_copy(update={"level": release.profile.level}) != release.profile:
                    raise Refused(
                        error("pin-mismatch", "It is not what the Exchange's catalog says.")
                    )


def _is_cartridge(path: Path) -> bool:
    if path.suffix.lower() == ".acx":
        return path.is_file()
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                head = file.read(72)
            return head.startswith(SQLITE_MAGIC) and head[68:] == b"ACX1"
    return False
